rules:
  # argoproj/argo-helm charts/argo-workflows/values.yaml
  - name: argo-workflows-chart
    match:
      kind: [HelmRelease, Application]
      installs: argo-workflows
      where: >-
        !(self.spec.?values.?crds.?install.orValue(true) == false ||
        self.spec.?sources.orValue([self.spec.?source.orValue({})]).exists(s,
        s.?helm.?valuesObject.?crds.?install.orValue(true) == false ||
        s.?helm.?values.orValue('').matches('crds:[\\s\\S]*install: .?false') ||
        s.?helm.?parameters.orValue([]).exists(p, p.name == 'crds.install' && p.value == 'false')))
    provides:
      groups: [argoproj.io]
      kinds: [Workflow, WorkflowTemplate, ClusterWorkflowTemplate, CronWorkflow, WorkflowEventBinding]
      owned: true
    because: The argo-workflows chart installs this kind.

  # argoproj/argo-workflows pkg/apis/workflow/v1alpha1/workflow_phase.go
  - name: argo-workflows-status
    match: { group: argoproj.io, kind: Workflow }
    readyWhen: self.status.phase == 'Succeeded'
    failedWhen: self.status.phase in ['Failed', 'Error']

  # argoproj/argo-workflows pkg/apis/workflow/v1alpha1/workflow_template_types.go: it has no status.
  - name: argo-workflows-template-status
    match: { group: argoproj.io, kind: [WorkflowTemplate, ClusterWorkflowTemplate] }
    readyWhen: 'true'

  # argoproj/argo-workflows pkg/apis/workflow/v1alpha1/cron_workflow_types.go: it has no status before its first run.
  - name: argo-workflows-cron-status
    match: { group: argoproj.io, kind: CronWorkflow }
    readyWhen: >-
      self.?status.?conditions.orValue(null) == null ||
      !self.status.conditions.exists(c, c.type.endsWith('Error') && c.status == 'True')
