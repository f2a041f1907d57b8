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
    readyWhen: >-
      self.status.conditions.exists(c, c.type == 'Programmed' && c.status == 'True') &&
      !self.status.?listeners.orValue([]).exists(listener,
      listener.?conditions.orValue([]).exists(c, c.type == 'ResolvedRefs' && c.status == 'False'))

  # kubernetes-sigs/gateway-api apis/v1/shared_types.go
  - name: gateway-api-route-status
    match: { group: gateway.networking.k8s.io, kind: [HTTPRoute, GRPCRoute, TLSRoute, TCPRoute, UDPRoute] }
    readyWhen: >-
      size(self.spec.?parentRefs.orValue([])) == 0 || size(self.status.parents) > 0 &&
      self.status.parents.all(p, p.conditions.exists(c, c.type == 'Accepted' && c.status == 'True') &&
      !p.conditions.exists(c, c.type == 'ResolvedRefs' && c.status == 'False'))

  # kubernetes-sigs/gateway-api apis/v1/referencegrant_types.go: it has no status.
  - name: gateway-api-grant-status
    match: { group: gateway.networking.k8s.io, kind: ReferenceGrant }
    readyWhen: 'true'

  # kubernetes-sigs/gateway-api apis/v1/shared_types.go, RouteReasonBackendNotFound
  - name: gateway-api-route-backend
    match: &attached-route
      group: gateway.networking.k8s.io
      kind: [HTTPRoute, GRPCRoute, TLSRoute, TCPRoute, UDPRoute]
      where: size(self.spec.parentRefs) > 0
    to: ready
    needs:
      referencesFrom: >-
        self.spec.rules.map(rule, rule.?backendRefs.orValue([]) + rule.?filters.orValue([])
        .filter(filter, has(filter.requestMirror)).map(filter, filter.requestMirror.backendRef)).flatten()
        .map(ref, {'group': ref.?group.orValue(''), 'kind': ref.?kind.orValue('Service'), 'name': ref.name,
        'namespace': ref.?namespace.orValue('')})
      state: exists
    because: A route has unresolved references while a backend is missing.

  # kubernetes-sigs/gateway-api apis/v1/httproute_types.go: a filter that cannot be resolved must not be skipped.
  - name: gateway-api-route-filter
    match: *attached-route
    to: ready
    needs:
      referencesFrom: >-
        self.spec.rules.map(rule, rule.?filters.orValue([])).flatten()
        .filter(filter, has(filter.extensionRef)).map(filter, filter.extensionRef)
      state: exists
    guess: The route's controller is taken to report a missing filter in the route's status, which not all do.
    because: A route answers with errors while one of its filters is missing.

  # kubernetes-sigs/gateway-api apis/v1/shared_types.go, RouteReasonRefNotPermitted
  - name: gateway-api-route-grant
    match: *attached-route
    to: ready
    needs:
      group: gateway.networking.k8s.io
      kind: ReferenceGrant
      namespace: '*'
      where: >-
        other.metadata.namespace != self.metadata.namespace &&
        other.spec.from.exists(from, from.kind == self.kind && from.namespace == self.metadata.namespace) &&
        self.spec.rules.map(rule, rule.?backendRefs.orValue([])).flatten().exists(ref,
        ref.?namespace.orValue('') == other.metadata.namespace &&
        other.spec.to.exists(to, to.kind == ref.?kind.orValue('Service') && to.?name.orValue(ref.name) == ref.name))
      state: exists
      count: 1
    because: A route may use a backend in another namespace only with a ReferenceGrant there.

  # kubernetes-sigs/gateway-api apis/v1/gateway_types.go, ListenerReasonInvalidCertificateRef
  - name: gateway-api-listener-certificate
    match: { group: gateway.networking.k8s.io, kind: Gateway }
    to: ready
    needs:
      group: ''
      kind: Secret
      referencesFrom: >-
        self.spec.listeners.filter(listener, listener.?tls.?mode.orValue('Terminate') == 'Terminate')
        .map(listener, listener.?tls.?certificateRefs.orValue([])).flatten()
      state: exists
    because: A listener has unresolved references while its certificate is missing.

  # kubernetes-sigs/gateway-api apis/v1/gateway_types.go, ListenerReasonRefNotPermitted
  - name: gateway-api-listener-grant
    match: { group: gateway.networking.k8s.io, kind: Gateway }
    to: ready
    needs:
      group: gateway.networking.k8s.io
      kind: ReferenceGrant
      namespace: '*'
      where: >-
        other.metadata.namespace != self.metadata.namespace &&
        other.spec.from.exists(from, from.kind == 'Gateway' && from.namespace == self.metadata.namespace) &&
        self.spec.listeners.map(listener, listener.?tls.?certificateRefs.orValue([])).flatten().exists(ref,
        ref.?namespace.orValue('') == other.metadata.namespace &&
        other.spec.to.exists(to, to.kind == 'Secret' && to.?name.orValue(ref.name) == ref.name))
      state: exists
      count: 1
    because: A listener may use a certificate in another namespace only with a ReferenceGrant there.

  # kubernetes-sigs/gateway-api apis/v1/gatewayclass_types.go and gateway_types.go, InvalidParameters
  - name: gateway-api-parameters
    match: { group: gateway.networking.k8s.io, kind: [GatewayClass, Gateway] }
    to: ready
    needs:
      referencesFrom: "self.kind == 'Gateway' ? self.spec.infrastructure.parametersRef : self.spec.parametersRef"
      state: exists
    because: It is not accepted while its parameters are missing.

  # kubernetes-sigs/gateway-api apis/v1/backendtlspolicy_types.go, BackendTLSPolicyReasonInvalidCACertificateRef
  - name: gateway-api-backend-authority
    match: { group: gateway.networking.k8s.io, kind: BackendTLSPolicy }
    to: ready
    needs: { group: '', referencesFrom: self.spec.validation.caCertificateRefs, state: exists }
    because: A BackendTLSPolicy has unresolved references while its CA certificate is missing.
