rules:
  # grafana/grafana-operator deploy/helm/grafana-operator/charts/crds
  - name: grafana-chart
    match:
      kind: [HelmRelease, Application]
      installs: grafana-operator
      where: >-
        self.spec.?install.?crds.orValue('') != 'Skip' &&
        !self.spec.?sources.orValue([self.spec.?source.orValue({})]).exists(s, s.?helm.?skipCrds.orValue(false))
    provides: { groups: [grafana.integreatly.org], owned: true }
    because: The grafana-operator chart installs this kind.

  # grafana/grafana-operator controllers/controller_shared.go
  - name: grafana-instance
    match:
      group: grafana.integreatly.org
      kind: [GrafanaDashboard, GrafanaDatasource, GrafanaFolder]
      where: '!self.spec.?allowCrossNamespaceImport.orValue(false)'
    to: ready
    needs:
      group: grafana.integreatly.org
      kind: Grafana
      where: >-
        self.spec.instanceSelector.matchLabels.all(key,
        other.metadata.labels[key] == self.spec.instanceSelector.matchLabels[key])
      count: 1
    because: It is loaded into a running Grafana that it selects.

  # grafana/grafana-operator controllers/controller_shared.go, dashboard_controller.go and those beside it
  - name: grafana-content-status
    match: { group: grafana.integreatly.org, kind: [GrafanaDashboard, GrafanaDatasource, GrafanaFolder] }
    finalizer: operator.grafana.com/finalizer
    readyWhen: self.status.conditions.exists(c, c.type.endsWith('Synchronized') && c.status == 'True')

  # grafana/grafana-operator api/v1beta1/grafana_types.go
  - name: grafana-instance-status
    match: { group: grafana.integreatly.org, kind: Grafana }
    readyWhen: self.status.stage == 'complete' && self.status.stageStatus == 'success'
