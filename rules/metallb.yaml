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

  # metallb/metallb controller/service.go, internal/allocator/allocator.go
  - name: metallb-address-in-use
    match: { group: '', kind: Service, where: "self.spec.type == 'LoadBalancer'" }
    exclusive:
      to: ready
      namesFrom: >-
        ['metallb.io/loadBalancerIPs', 'metallb.universe.tf/loadBalancerIPs']
          .filter(key, key in self.metadata.annotations)
          .map(key, self.metadata.annotations[key].split(',').map(address, self.spec.ports.map(port,
            'the address ' + address.trim() + ':' + string(port.port) + '/' + port.?protocol.orValue('TCP')))).flatten(2)
    because: MetalLB gives an address and port to one Service.
