rules:
  # kyverno/kyverno charts/kyverno/values.yaml, charts/kyverno/charts/crds
  - name: kyverno-chart
    match:
      kind: [HelmRelease, Application]
      installs: kyverno
      where: >-
        !(self.spec.?values.?crds.?install.orValue(true) == false ||
        self.spec.?sources.orValue([self.spec.?source.orValue({})]).exists(s,
        s.?helm.?valuesObject.?crds.?install.orValue(true) == false ||
        s.?helm.?values.orValue('').matches('crds:[\\s\\S]*install: .?false') ||
        s.?helm.?parameters.orValue([]).exists(p, p.name == 'crds.install' && p.value == 'false')))
    provides: { groups: [kyverno.io, reports.kyverno.io], owned: true }
    because: The kyverno chart installs this kind.

  # kyverno/kyverno pkg/controllers: none adds a finalizer.
  - name: kyverno-no-finalizer
    match: { group: kyverno.io }
    finalizer: false

  # kyverno/kyverno api/kyverno/v2/policy_exception_types.go: it has no status.
  - name: kyverno-exception-status
    match: { group: kyverno.io, kind: PolicyException }
    readyWhen: 'true'
