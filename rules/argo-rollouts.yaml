rules:
  # argoproj/argo-helm charts/argo-rollouts/values.yaml
  - name: argo-rollouts-chart
    match:
      kind: [HelmRelease, Application]
      installs: argo-rollouts
      values: { installCRDs: [true, null] }
    provides:
      groups: [argoproj.io]
      kinds: [Rollout, Experiment, AnalysisRun, AnalysisTemplate, ClusterAnalysisTemplate]
      owned: true
    because: The argo-rollouts chart installs this kind.

  # argoproj/argo-rollouts rollout/controller.go, getReferencedServices
  - name: argo-rollouts-services
    match: { group: argoproj.io, kind: Rollout }
    to: ready
    needs:
      group: ''
      kind: Service
      nameFrom: >-
        [self.spec.?strategy.?blueGreen.?activeService.orValue(''),
        self.spec.?strategy.?blueGreen.?previewService.orValue(''),
        self.spec.?strategy.?canary.?stableService.orValue(''),
        self.spec.?strategy.?canary.?canaryService.orValue('')]
      state: exists
    because: A Rollout is invalid until the Services that it switches exist.

  # argoproj/argo-rollouts pkg/apis/rollouts/v1alpha1/types.go: observedGeneration is a string. Before 1.0 there is no phase.
  - name: argo-rollouts-status
    match: { group: argoproj.io, kind: Rollout }
    finalizer: false
    readyWhen: >-
      has(self.status.phase)
      ? self.status.phase == 'Healthy' && self.status.observedGeneration == string(self.metadata.generation)
      : [self.status.replicas, self.status.updatedReplicas, self.status.availableReplicas].all(n, n == self.spec.replicas) &&
      self.status.conditions.all(c, (c.status == 'True') == (c.type in ['Available', 'Progressing']))
    failedWhen: >-
      self.status.phase == 'Degraded' && self.status.observedGeneration == string(self.metadata.generation) &&
      !self.status.conditions.exists(c, c.type == 'InvalidSpec' && c.status == 'True')

  # argoproj/argo-rollouts pkg/apis/rollouts/v1alpha1/analysis_types.go: they have no status.
  - name: argo-rollouts-template-status
    match: { group: argoproj.io, kind: [AnalysisTemplate, ClusterAnalysisTemplate] }
    readyWhen: 'true'
