rules:
  # kyverno/kyverno charts/kyverno/values.yaml, charts/kyverno/charts/crds
  - name: kyverno-chart
    match:
      kind: [HelmRelease, Application]
      installs: kyverno
      values: { crds.install: [true, null] }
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
