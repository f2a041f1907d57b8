rules:
  # Altinity/clickhouse-operator deploy/helm/clickhouse-operator/crds
  - name: clickhouse-chart
    match:
      kind: [HelmRelease, Application]
      installs: altinity-clickhouse-operator
      where: >-
        self.spec.?install.?crds.orValue('') != 'Skip' &&
        !self.spec.?sources.orValue([self.spec.?source.orValue({})]).exists(s, s.?helm.?skipCrds.orValue(false))
    provides: { groups: [clickhouse.altinity.com, clickhouse-keeper.altinity.com], owned: true }
    because: The Altinity operator chart installs this kind.

  # Altinity/clickhouse-operator deploy/builder/operatorhub.sh
  - name: clickhouse-package
    match: { kind: Subscription, installs: clickhouse }
    provides: { groups: [clickhouse.altinity.com, clickhouse-keeper.altinity.com] }
    because: The clickhouse package installs this kind.

  # Altinity/clickhouse-operator pkg/controller/chi/worker.go
  - name: clickhouse-finalizer
    match: { group: clickhouse.altinity.com, kind: ClickHouseInstallation }
    finalizer: finalizer.clickhouseinstallation.altinity.com

  # Altinity/clickhouse-operator pkg/apis/clickhouse.altinity.com/v1/type_status.go, and its twin for Keeper
  - name: clickhouse-status
    match:
      group: [clickhouse.altinity.com, clickhouse-keeper.altinity.com]
      kind: [ClickHouseInstallation, ClickHouseKeeperInstallation]
    readyWhen: self.status.status == 'Completed'
    failedWhen: self.status.status == 'Aborted'
