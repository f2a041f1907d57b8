rules:
  # mariadb-operator/mariadb-operator deploy/charts/mariadb-operator/values.yaml: the CRDs are off by default.
  - name: mariadb-chart
    match:
      kind: [HelmRelease, Application]
      installs: mariadb-operator
      values: { crds.enabled: true }
    provides: { groups: [k8s.mariadb.com], owned: true }
    because: The mariadb-operator chart installs this kind.

  # mariadb-operator/mariadb-operator deploy/charts/mariadb-operator-crds
  - name: mariadb-crd-chart
    match: { kind: [HelmRelease, Application], installs: mariadb-operator-crds }
    provides: { groups: [k8s.mariadb.com] }
    because: The mariadb-operator-crds chart installs this kind.

  # mariadb-operator/mariadb-operator pkg/controller/sql/controller.go
  - name: mariadb-server
    match:
      group: k8s.mariadb.com
      kind: [Database, User, Grant]
      where: self.spec.mariaDbRef.?kind.orValue('MariaDB') == 'MariaDB'
    to: ready
    needs:
      group: k8s.mariadb.com
      kind: MariaDB
      nameFrom: self.spec.mariaDbRef.name
      namespaceFrom: self.spec.mariaDbRef.namespace
    because: It is created in the running MariaDB that it names.

  # mariadb-operator/mariadb-operator internal/controller/database_controller_finalizer.go
  - name: mariadb-database-finalizer
    match: { group: k8s.mariadb.com, kind: Database }
    finalizer: database.k8s.mariadb.com/finalizer

  # mariadb-operator/mariadb-operator internal/controller/user_controller_finalizer.go
  - name: mariadb-user-finalizer
    match: { group: k8s.mariadb.com, kind: User }
    finalizer: user.k8s.mariadb.com/finalizer

  # mariadb-operator/mariadb-operator internal/controller/grant_controller_finalizer.go
  - name: mariadb-grant-finalizer
    match: { group: k8s.mariadb.com, kind: Grant }
    finalizer: grant.k8s.mariadb.com/finalizer

  # mariadb-operator/mariadb-operator api/v1alpha1/connection_types.go
  - name: mariadb-connection-secret
    match: { group: k8s.mariadb.com, kind: Connection }
    provides: { kind: Secret, nameFrom: 'self.spec.?secretName.orValue(self.metadata.name)' }
    because: The operator writes the connection string to that Secret.
