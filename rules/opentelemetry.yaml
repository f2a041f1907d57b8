rules:
  # open-telemetry/opentelemetry-helm-charts charts/opentelemetry-operator/values.yaml
  - name: opentelemetry-chart
    match:
      kind: [HelmRelease, Application]
      installs: opentelemetry-operator
      where: >-
        !(self.spec.?values.?crds.?create.orValue(true) == false ||
        self.spec.?sources.orValue([self.spec.?source.orValue({})]).exists(s,
        s.?helm.?valuesObject.?crds.?create.orValue(true) == false ||
        s.?helm.?values.orValue('').matches('crds:[\\s\\S]*create: .?false') ||
        s.?helm.?parameters.orValue([]).exists(p, p.name == 'crds.create' && p.value == 'false')))
    provides: { groups: [opentelemetry.io], owned: true }
    because: The opentelemetry-operator chart installs this kind.

  # open-telemetry/opentelemetry-operator apis/v1alpha1/instrumentation_types.go: it has no conditions.
  - name: opentelemetry-instrumentation-status
    match: { group: opentelemetry.io, kind: Instrumentation }
    readyWhen: 'true'
