rules:
  # metallb/metallb charts/metallb/values.yaml, charts/metallb/charts/crds
  - name: metallb-chart
    match:
      kind: [HelmRelease, Application]
      installs: metallb
      values: { crds.enabled: [true, null] }
    provides: { groups: [metallb.io], owned: true }
    because: The metallb chart installs this kind.

  # metallb/metallb api/v1beta1, internal/k8s: no conditions and no finalizers.
  - name: metallb-configuration
    match:
      group: metallb.io
      kind: [IPAddressPool, L2Advertisement, BGPAdvertisement, BGPPeer, BFDProfile, Community]
    finalizer: false
    readyWhen: 'true'
