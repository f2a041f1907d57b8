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
