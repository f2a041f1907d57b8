rules:
  # open-telemetry/opentelemetry-helm-charts charts/opentelemetry-operator/values.yaml
  - name: opentelemetry-chart
    match:
      kind: [HelmRelease, Application]
      installs: opentelemetry-operator
      values: { crds.create: [true, null] }
    provides: { groups: [opentelemetry.io], owned: true }
    because: The opentelemetry-operator chart installs this kind.

  # open-telemetry/opentelemetry-operator apis/v1alpha1/instrumentation_types.go: it has no conditions.
  - name: opentelemetry-instrumentation-status
    match: { group: opentelemetry.io, kind: Instrumentation }
    readyWhen: 'true'

  # open-telemetry/opentelemetry-operator pkg/instrumentation/podmutator.go
  - name: opentelemetry-instrumentation
    match:
      group: [apps, batch, argoproj.io]
      kind: [Deployment, StatefulSet, DaemonSet, Job, Rollout]
    to: start
    needs:
      group: opentelemetry.io
      kind: Instrumentation
      namespace: '*'
      where: >-
        self.spec.template.metadata.annotations.exists(key, key.startsWith('instrumentation.opentelemetry.io/inject-') &&
        self.spec.template.metadata.annotations[key] in [other.metadata.namespace + '/' + other.metadata.name] +
        (other.metadata.namespace == self.metadata.namespace ? ['true', other.metadata.name] : []))
      state: exists
      count: 1
    guess: Its pods are taken to be of no use without instrumentation, though they do start.
    because: A pod that is created before its Instrumentation is not instrumented until it is replaced.
