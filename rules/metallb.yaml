rules:
  # metallb/metallb charts/metallb/values.yaml, charts/metallb/charts/crds
  - name: metallb-chart
    match:
      kind: [HelmRelease, Application]
      installs: metallb
      where: >-
        !(self.spec.?values.?crds.?enabled.orValue(true) == false ||
        self.spec.?sources.orValue([self.spec.?source.orValue({})]).exists(s,
        s.?helm.?valuesObject.?crds.?enabled.orValue(true) == false ||
        s.?helm.?values.orValue('').matches('crds:[\\s\\S]*enabled: .?false') ||
        s.?helm.?parameters.orValue([]).exists(p, p.name == 'crds.enabled' && p.value == 'false')))
    provides: { groups: [metallb.io], owned: true }
    because: The metallb chart installs this kind.

  # metallb/metallb api/v1beta1, internal/k8s: no conditions and no finalizers.
  - name: metallb-configuration
    match:
      group: metallb.io
      kind: [IPAddressPool, L2Advertisement, BGPAdvertisement, BGPPeer, BFDProfile, Community]
    finalizer: false
    readyWhen: 'true'
