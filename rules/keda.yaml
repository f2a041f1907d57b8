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
