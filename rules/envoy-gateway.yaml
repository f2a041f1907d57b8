rules:
  # envoyproxy/gateway charts/gateway-helm/charts/crds
  - name: envoy-gateway-chart
    match:
      kind: [HelmRelease, Application]
      installs: [gateway-helm, envoy-gateway]
      values: { crds.enabled: [true, null] }
      where: >-
        self.spec.?install.?crds.orValue('') != 'Skip' &&
        !self.spec.?sources.orValue([self.spec.?source.orValue({})]).exists(s, s.?helm.?skipCrds.orValue(false))
    provides: { groups: [gateway.envoyproxy.io], owned: true }
    because: The Envoy Gateway chart installs this kind.

  # envoyproxy/gateway charts/gateway-helm/charts/crds: not owned, as another controller may run these.
  - name: envoy-gateway-chart-gateway-api
    match:
      kind: [HelmRelease, Application]
      installs: [gateway-helm, envoy-gateway]
      values: { crds.enabled: [true, null] }
      where: >-
        self.spec.?install.?crds.orValue('') != 'Skip' &&
        !self.spec.?sources.orValue([self.spec.?source.orValue({})]).exists(s, s.?helm.?skipCrds.orValue(false))
    provides: { groups: [gateway.networking.k8s.io] }
    because: The Envoy Gateway chart installs this kind.

  # envoyproxy/gateway internal/provider/kubernetes/controller.go
  - name: envoy-gateway-class-in-use
    match:
      group: gateway.networking.k8s.io
      kind: GatewayClass
      where: self.spec.controllerName == 'gateway.envoyproxy.io/gatewayclass-controller'
    to: delete
    needs:
      group: gateway.networking.k8s.io
      kind: Gateway
      namespace: '*'
      where: other.spec.gatewayClassName == self.metadata.name
      state: gone
    because: Envoy Gateway keeps a GatewayClass while a Gateway uses it.
