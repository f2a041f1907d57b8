rules:
  # kedacore/charts keda/values.yaml
  - name: keda-chart
    match:
      kind: [HelmRelease, Application]
      installs: keda
      values: { crds.install: [true, null] }
    provides: { groups: [keda.sh, eventing.keda.sh], owned: true }
    because: The keda chart installs this kind.

  # kedacore/keda controllers/keda/scaledobject_controller.go
  - name: keda-target
    match: { group: keda.sh, kind: ScaledObject }
    to: ready
    needs:
      group: [apps, argoproj.io]
      kind: [Deployment, StatefulSet, Rollout]
      nameFrom: self.spec.scaleTargetRef.name
      where: other.kind == self.spec.scaleTargetRef.?kind.orValue('Deployment')
      state: exists
    because: A ScaledObject is ready only once the workload that it scales exists.

  # kedacore/keda controllers/keda/scaledobject_finalizer.go, and those beside it
  - name: keda-finalizer
    match: { group: keda.sh, kind: [ScaledObject, ScaledJob, TriggerAuthentication, ClusterTriggerAuthentication] }
    finalizer: finalizer.keda.sh

  # kedacore/keda apis/keda/v1alpha1/triggerauthentication_types.go: it has no conditions.
  - name: keda-authentication-status
    match: { group: keda.sh, kind: [TriggerAuthentication, ClusterTriggerAuthentication] }
    readyWhen: 'true'

  # kedacore/keda apis/keda/v1alpha1/scaledobject_webhook.go: verifyCPUMemoryScalers skips a dry run.
  - name: keda-webhook-target
    match:
      group: keda.sh
      kind: ScaledObject
      where: self.spec.triggers.exists(trigger, trigger.type in ['cpu', 'memory'])
    to: write
    dryRun: false
    needs:
      group: apps
      kind: [Deployment, StatefulSet]
      nameFrom: self.spec.scaleTargetRef.name
      where: >-
        other.kind == self.spec.scaleTargetRef.?kind.orValue('Deployment') &&
        self.spec.scaleTargetRef.?apiVersion.orValue('apps/v1') == 'apps/v1'
      state: exists
    because: KEDA's webhook refuses a cpu or memory trigger while the workload is missing.

  # kedacore/keda apis/keda/v1alpha1/scaledobject_webhook.go, verifyHpas
  - name: keda-webhook-autoscaler
    match:
      group: keda.sh
      kind: ScaledObject
      where: self.metadata.?annotations[?'scaledobject.keda.sh/transfer-hpa-ownership'].orValue('') != 'true'
    to: write
    needs:
      group: autoscaling
      kind: HorizontalPodAutoscaler
      where: >-
        other.spec.scaleTargetRef.name == self.spec.scaleTargetRef.name &&
        other.spec.scaleTargetRef.kind == self.spec.scaleTargetRef.?kind.orValue('Deployment') &&
        other.metadata.?annotations[?'validations.keda.sh/hpa-ownership'].orValue('') != 'false'
      state: gone
    because: KEDA's webhook refuses a ScaledObject while another autoscaler has its workload.

  # kedacore/keda apis/keda/v1alpha1/scaledobject_webhook.go, verifyScaledObjects
  - name: keda-webhook-rival
    match: { group: keda.sh, kind: ScaledObject }
    to: write
    needs:
      group: keda.sh
      kind: ScaledObject
      where: >-
        other.metadata.name != self.metadata.name &&
        other.spec.scaleTargetRef.name == self.spec.scaleTargetRef.name &&
        other.spec.scaleTargetRef.?kind.orValue('Deployment') == self.spec.scaleTargetRef.?kind.orValue('Deployment')
      state: gone
    because: KEDA's webhook refuses a second ScaledObject for one workload.
