rules:
  # cert-manager/cert-manager deploy/charts/cert-manager/values.yaml: the CRDs are off by default.
  - name: cert-manager-chart
    match:
      kind: [HelmRelease, Application]
      installs: cert-manager
      values: { crds.enabled: true }
    provides: { groups: [cert-manager.io, acme.cert-manager.io], owned: true }
    because: The cert-manager chart installs this kind.

  # cert-manager/cert-manager deploy/charts/cert-manager/values.yaml: the older name of that value.
  - name: cert-manager-chart-install-crds
    match:
      kind: [HelmRelease, Application]
      installs: cert-manager
      values: { installCRDs: true }
    provides: { groups: [cert-manager.io, acme.cert-manager.io], owned: true }
    because: The cert-manager chart installs this kind.

  # cert-manager/cert-manager pkg/apis/certmanager/v1/types.go: a temporary certificate comes before readiness.
  - name: cert-manager-certificate-secret
    match:
      group: cert-manager.io
      kind: Certificate
      where: self.metadata.?annotations[?'cert-manager.io/issue-temporary-certificate'].orValue('') != 'true'
    provides: { kind: Secret, nameFrom: self.spec.secretName }
    because: cert-manager writes that Secret when it issues the Certificate.

  # cert-manager/cert-manager pkg/controller/certificate-shim/sync.go
  - name: cert-manager-ingress-secret
    match:
      group: networking.k8s.io
      kind: Ingress
      where: >-
        ['cert-manager.io/issuer', 'cert-manager.io/cluster-issuer'].exists(key, key in self.metadata.annotations)
    provides: { kind: Secret, nameFrom: 'self.spec.tls.filter(t, has(t.secretName)).map(t, t.secretName)' }
    because: cert-manager writes that Secret for the annotated Ingress.

  # cert-manager/cert-manager pkg/controller/certificaterequests/sync.go
  - name: cert-manager-certificate-issuer
    match:
      group: cert-manager.io
      kind: Certificate
      where: >-
        self.spec.issuerRef.?kind.orValue('Issuer') == 'Issuer' &&
        self.spec.issuerRef.?group.orValue('') in ['', 'cert-manager.io']
    to: ready
    needs: { group: cert-manager.io, kind: Issuer, nameFrom: self.spec.issuerRef.name }
    because: A Certificate is issued only once its Issuer is ready.

  # cert-manager/cert-manager pkg/controller/certificaterequests/sync.go
  - name: cert-manager-certificate-cluster-issuer
    match:
      group: cert-manager.io
      kind: Certificate
      where: >-
        self.spec.issuerRef.?kind.orValue('Issuer') == 'ClusterIssuer' &&
        self.spec.issuerRef.?group.orValue('') in ['', 'cert-manager.io']
    to: ready
    needs: { group: cert-manager.io, kind: ClusterIssuer, nameFrom: self.spec.issuerRef.name }
    because: A Certificate is issued only once its ClusterIssuer is ready.

  # cert-manager/cert-manager pkg/issuer/ca/setup.go
  - name: cert-manager-issuer-ca
    match: { group: cert-manager.io, kind: Issuer }
    to: ready
    needs: { group: '', kind: Secret, nameFrom: self.spec.ca.secretName, state: exists }
    because: A CA issuer signs with the key in that Secret.

  # cert-manager/cert-manager pkg/issuer/ca/setup.go, pkg/controller/helper.go, deploy/charts/cert-manager/templates/deployment.yaml
  - name: cert-manager-cluster-issuer-ca
    match: { group: cert-manager.io, kind: ClusterIssuer }
    to: ready
    needs:
      group: ''
      kind: Secret
      nameFrom: self.spec.ca.secretName
      namespaceOf:
        - group: apps
          kind: Deployment
          labels: { app.kubernetes.io/name: cert-manager, app.kubernetes.io/component: controller }
          namespaceFrom: >-
            self.spec.template.spec.containers[0].args.filter(arg, arg.startsWith('--cluster-resource-namespace='))
            .map(arg, arg.split('=')[1].replace('$(POD_NAMESPACE)', self.metadata.namespace)).reverse()
        - kind: HelmRelease
          installs: cert-manager
          namespaceFrom: >-
            [self.spec.?values.?clusterResourceNamespace.orValue(''), self.spec.?values.?namespace.orValue(''),
            self.spec.?targetNamespace.orValue(''), self.metadata.namespace]
        - kind: Application
          installs: cert-manager
          values: { clusterResourceNamespace: ['', null], namespace: ['', null] }
          namespaceFrom: self.spec.destination.namespace
        - kind: Application
          installs: cert-manager
          namespaceFrom: >-
            self.spec.?sources.orValue([self.spec.?source.orValue({})])
            .map(source, source.?helm.?valuesObject.?clusterResourceNamespace.orValue(''))
      namespace: cert-manager
      state: exists
    because: A CA issuer signs with the key in that Secret.

  # cert-manager/cert-manager pkg/controller: only acmechallenges adds one.
  - name: cert-manager-no-finalizer
    match: { group: cert-manager.io, kind: [Certificate, CertificateRequest, Issuer, ClusterIssuer] }
    finalizer: false

  # cert-manager/cert-manager pkg/controller/certificate-shim/sync.go: it skips a listener without a hostname.
  - name: cert-manager-gateway-secret
    match:
      group: gateway.networking.k8s.io
      kind: Gateway
      where: >-
        ['cert-manager.io/issuer', 'cert-manager.io/cluster-issuer'].exists(key, key in self.metadata.annotations)
    provides:
      kind: Secret
      nameFrom: >-
        self.spec.listeners.filter(listener, has(listener.hostname))
        .map(listener, listener.?tls.?certificateRefs.orValue([])).flatten()
        .filter(ref, ref.?namespace.orValue(self.metadata.namespace) == self.metadata.namespace).map(ref, ref.name)
    because: cert-manager writes that Secret for the annotated Gateway.
