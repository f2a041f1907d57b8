rules:
  # istio/istio manifests/charts/base: CRDs only. Its name is common, so the source must mention Istio.
  - name: istio-base-chart
    match:
      kind: [HelmRelease, Application]
      installs: [base, istio-base]
      where: >-
        ([self.metadata.name, self.spec.?chart.?spec.?sourceRef.?name.orValue('')] +
        self.spec.?sources.orValue([self.spec.?source.orValue({})]).map(s, s.?repoURL.orValue(''))
        ).exists(text, text.contains('istio'))
    provides: { groups: [networking.istio.io, security.istio.io, telemetry.istio.io, extensions.istio.io] }
    because: The Istio base chart installs this kind.

  # istio/istio manifests/charts/istio-operator/crds, at 1.20
  - name: istio-operator-chart
    match:
      kind: [HelmRelease, Application]
      installs: istio-operator
      where: >-
        self.spec.?install.?crds.orValue('') != 'Skip' &&
        !self.spec.?sources.orValue([self.spec.?source.orValue({})]).exists(s, s.?helm.?skipCrds.orValue(false))
    provides: { groups: [install.istio.io], owned: true }
    because: The istio-operator chart installs this kind.

  # istio/istio operator/pkg/controller/istiocontrolplane/istiocontrolplane_controller.go, before 1.24
  - name: istio-operator-status
    match: { group: install.istio.io, kind: IstioOperator }
    finalizer: istio-finalizer.install.istio.io
    readyWhen: self.status.status == 'HEALTHY'
    failedWhen: self.status.status == 'ERROR'

  # istio/istio pilot/pkg/config, pilot/pkg/features/experimental.go: status analysis is off by default.
  - name: istio-configuration
    match: { group: [networking.istio.io, security.istio.io, telemetry.istio.io, extensions.istio.io] }
    finalizer: false
    readyWhen: 'true'
