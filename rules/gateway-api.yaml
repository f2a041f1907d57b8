rules:
  # kubernetes-sigs/gateway-api apis/v1/gateway_types.go
  - name: gateway-api-class
    match: { group: gateway.networking.k8s.io, kind: Gateway }
    to: ready
    needs: { group: gateway.networking.k8s.io, kind: GatewayClass, nameFrom: self.spec.gatewayClassName, state: exists }
    because: No controller takes up a Gateway until its class exists.

  # kubernetes-sigs/gateway-api apis/v1/shared_types.go
  - name: gateway-api-route-parent
    match: { group: gateway.networking.k8s.io, kind: [HTTPRoute, GRPCRoute, TLSRoute, TCPRoute, UDPRoute] }
    to: ready
    needs:
      group: gateway.networking.k8s.io
      kind: Gateway
      namespace: '*'
      where: >-
        self.spec.parentRefs.exists(parent,
        parent.?kind.orValue('Gateway') == 'Gateway' && parent.name == other.metadata.name &&
        parent.?namespace.orValue(self.metadata.namespace) == other.metadata.namespace)
      state: exists
    because: A route is accepted only by a Gateway that exists.

  # kubernetes-sigs/gateway-api apis/v1/gatewayclass_types.go
  - name: gateway-api-class-status
    match: { group: gateway.networking.k8s.io, kind: GatewayClass }
    readyWhen: self.status.conditions.exists(c, c.type == 'Accepted' && c.status == 'True')

  # kubernetes-sigs/gateway-api apis/v1/gateway_types.go
  - name: gateway-api-gateway-status
    match: { group: gateway.networking.k8s.io, kind: Gateway }
    readyWhen: self.status.conditions.exists(c, c.type == 'Programmed' && c.status == 'True')

  # kubernetes-sigs/gateway-api apis/v1/shared_types.go
  - name: gateway-api-route-status
    match: { group: gateway.networking.k8s.io, kind: [HTTPRoute, GRPCRoute, TLSRoute, TCPRoute, UDPRoute] }
    readyWhen: >-
      size(self.spec.?parentRefs.orValue([])) == 0 || size(self.status.parents) > 0 &&
      self.status.parents.all(p, p.conditions.exists(c, c.type == 'Accepted' && c.status == 'True'))

  # kubernetes-sigs/gateway-api apis/v1/referencegrant_types.go: it has no status.
  - name: gateway-api-grant-status
    match: { group: gateway.networking.k8s.io, kind: ReferenceGrant }
    readyWhen: 'true'
