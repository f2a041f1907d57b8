rules:
  # operator-framework/operator-lifecycle-manager pkg/controller/operators/catalog/subscription/state.go
  - name: olm-catalog
    match: { group: operators.coreos.com, kind: Subscription }
    to: ready
    needs:
      group: operators.coreos.com
      kind: CatalogSource
      nameFrom: self.spec.source
      namespaceFrom: self.spec.sourceNamespace
    because: A Subscription finds its package in that catalog.

  # operator-framework/operator-lifecycle-manager pkg/lib/scoped/querier.go
  - name: olm-operator-group
    match: { group: operators.coreos.com, kind: [Subscription, ClusterServiceVersion] }
    to: ready
    needs: { group: operators.coreos.com, kind: OperatorGroup, state: exists, count: 1 }
    because: OLM installs an operator only in a namespace that has an OperatorGroup.

  # operator-framework/operator-lifecycle-manager doc/design/architecture.md: an upgrade may wait for approval for ever.
  - name: olm-subscription-status
    match: { group: operators.coreos.com, kind: Subscription }
    readyWhen: >-
      self.status.installedCSV != '' &&
      (self.status.state == 'AtLatestKnown' || self.spec.?installPlanApproval.orValue('') == 'Manual')
    failedWhen: self.status.conditions.exists(c, c.type == 'InstallPlanFailed' && c.status == 'True')

  # operator-framework/operator-lifecycle-manager pkg/controller/operators/catalog/operator.go
  - name: olm-catalog-status
    match: { group: operators.coreos.com, kind: CatalogSource }
    readyWhen: self.status.connectionState.lastObservedState == 'READY'

  # operator-framework/operator-lifecycle-manager pkg/lib/scoped/querier.go: a group only has to exist.
  - name: olm-group-status
    match: { group: operators.coreos.com, kind: OperatorGroup }
    readyWhen: 'true'

  # operator-framework/operator-lifecycle-manager pkg/controller/operators: only a ClusterServiceVersion gets one.
  - name: olm-no-finalizer
    match: { group: operators.coreos.com, kind: [Subscription, CatalogSource, OperatorGroup] }
    finalizer: false

  # operator-framework/operator-lifecycle-manager pkg/controller/operators/olm/requirements.go
  - name: olm-version-definitions
    match: { group: operators.coreos.com, kind: ClusterServiceVersion }
    to: ready
    needs:
      servedFrom: >-
        self.spec.customresourcedefinitions.?required.orValue([])
        .map(crd, crd.kind + crd.name.substring(crd.name.indexOf('.')))
    because: A ClusterServiceVersion stays Pending until the CRDs that it requires exist.

  # operator-framework/operator-lifecycle-manager pkg/controller/operators/olm/requirements.go
  - name: olm-version-own-definitions
    match: { group: operators.coreos.com, kind: ClusterServiceVersion }
    to: ready
    needs:
      group: apiextensions.k8s.io
      kind: CustomResourceDefinition
      nameFrom: self.spec.customresourcedefinitions.owned.map(crd, crd.name)
    because: A ClusterServiceVersion stays Pending until the CRDs that it owns exist.
