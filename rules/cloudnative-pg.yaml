rules:
  # cloudnative-pg/charts charts/cloudnative-pg/values.yaml
  - name: cloudnative-pg-chart
    match:
      kind: [HelmRelease, Application]
      installs: cloudnative-pg
      values: { crds.create: [true, null] }
    provides: { groups: [postgresql.cnpg.io], owned: true }
    because: The cloudnative-pg chart installs this kind.

  # cloudnative-pg/cloudnative-pg Makefile
  - name: cloudnative-pg-package
    match: { kind: Subscription, installs: cloudnative-pg }
    provides: { groups: [postgresql.cnpg.io] }
    because: The cloudnative-pg package installs this kind.

  # cloudnative-pg/cloudnative-pg internal/controller/cluster_create.go
  - name: cloudnative-pg-app-secret
    match:
      group: postgresql.cnpg.io
      kind: Cluster
      where: "!self.spec.?bootstrap.orValue({}).exists(method, 'secret' in self.spec.bootstrap[method])"
    provides: { kind: Secret, nameFrom: "self.metadata.name + '-app'", owned: true }
    because: The operator writes the credentials of the Cluster to that Secret.

  # cloudnative-pg/cloudnative-pg internal/controller/cluster_create.go
  - name: cloudnative-pg-superuser-secret
    match:
      group: postgresql.cnpg.io
      kind: Cluster
      where: self.spec.enableSuperuserAccess && !has(self.spec.superuserSecret)
    provides: { kind: Secret, nameFrom: "self.metadata.name + '-superuser'", owned: true }
    because: The operator writes the superuser credentials of the Cluster to that Secret.

  # cloudnative-pg/cloudnative-pg internal/controller/cluster_create.go
  - name: cloudnative-pg-services
    match: { group: postgresql.cnpg.io, kind: Cluster }
    provides: { kind: Service, nameFrom: "['-rw', '-ro', '-r'].map(suffix, self.metadata.name + suffix)", owned: true }
    because: The operator makes that Service for the Cluster.

  # cloudnative-pg/cloudnative-pg pkg/specs/jobs.go
  - name: cloudnative-pg-initdb-secret
    match: { group: postgresql.cnpg.io, kind: Cluster }
    to: ready
    needs: { group: '', kind: Secret, nameFrom: self.spec.bootstrap.initdb.secret.name, state: exists }
    because: The database is initialised only once the Secret of its owner exists.

  # cloudnative-pg/cloudnative-pg internal/management/controller: the primary instance reconciles these kinds.
  - name: cloudnative-pg-database-cluster
    match: { group: postgresql.cnpg.io, kind: [Database, Publication, Subscription] }
    to: ready
    needs: { group: postgresql.cnpg.io, kind: Cluster, nameFrom: self.spec.cluster.name }
    because: It is created in the running Cluster that it names.

  # cloudnative-pg/cloudnative-pg pkg/utils/finalizers.go, api/v1/database_types.go
  - name: cloudnative-pg-database-status
    match: { group: postgresql.cnpg.io, kind: Database }
    finalizer: cnpg.io/deleteDatabase
    readyWhen: self.status.applied

  # cloudnative-pg/cloudnative-pg pkg/utils/finalizers.go, api/v1/publication_types.go
  - name: cloudnative-pg-publication-status
    match: { group: postgresql.cnpg.io, kind: Publication }
    finalizer: cnpg.io/deletePublication
    readyWhen: self.status.applied

  # cloudnative-pg/cloudnative-pg pkg/utils/finalizers.go, api/v1/subscription_types.go
  - name: cloudnative-pg-subscription-status
    match: { group: postgresql.cnpg.io, kind: Subscription }
    finalizer: cnpg.io/deleteSubscription
    readyWhen: self.status.applied

  # cloudnative-pg/cloudnative-pg api/v1/backup_types.go
  - name: cloudnative-pg-backup-status
    match: { group: postgresql.cnpg.io, kind: Backup }
    readyWhen: self.status.phase == 'completed'
    failedWhen: self.status.phase == 'failed'

  # cloudnative-pg/cloudnative-pg pkg/utils/finalizers.go lists them all.
  - name: cloudnative-pg-no-finalizer
    match:
      group: postgresql.cnpg.io
      kind: [Cluster, Pooler, Backup, ScheduledBackup, ImageCatalog, ClusterImageCatalog]
    finalizer: false
