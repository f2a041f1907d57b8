rules:
  # prometheus-community/helm-charts charts/kube-prometheus-stack/charts/crds
  - name: prometheus-operator-chart
    match:
      kind: [HelmRelease, Application]
      installs: kube-prometheus-stack
      values: { crds.enabled: [true, null] }
      where: >-
        self.spec.?install.?crds.orValue('') != 'Skip' &&
        !self.spec.?sources.orValue([self.spec.?source.orValue({})]).exists(s, s.?helm.?skipCrds.orValue(false))
    provides: { groups: [monitoring.coreos.com], owned: true }
    because: The kube-prometheus-stack chart installs this kind.

  # prometheus-community/helm-charts charts/prometheus-operator-crds
  - name: prometheus-operator-crd-chart
    match: { kind: [HelmRelease, Application], installs: prometheus-operator-crds }
    provides: { groups: [monitoring.coreos.com] }
    because: The prometheus-operator-crds chart installs this kind.

  # prometheus-operator/prometheus-operator pkg/prometheus/server/statefulset.go, and its twins
  - name: prometheus-operator-account
    match:
      group: monitoring.coreos.com
      kind: [Prometheus, PrometheusAgent, Alertmanager, ThanosRuler]
      where: self.spec.serviceAccountName != 'default'
    to: ready
    needs: { group: '', kind: ServiceAccount, nameFrom: self.spec.serviceAccountName, state: exists }
    because: Its pods run under that service account.

  # prometheus-operator/prometheus-operator pkg/prometheus/common.go, pkg/alertmanager/statefulset.go
  - name: prometheus-operator-secrets
    match: { group: monitoring.coreos.com, kind: [Prometheus, PrometheusAgent, Alertmanager, ThanosRuler] }
    to: ready
    needs: { group: '', kind: Secret, nameFrom: self.spec.secrets, state: exists }
    because: Its pods mount that Secret.

  # prometheus-operator/prometheus-operator pkg/prometheus/common.go, pkg/alertmanager/statefulset.go
  - name: prometheus-operator-config-maps
    match: { group: monitoring.coreos.com, kind: [Prometheus, PrometheusAgent, Alertmanager, ThanosRuler] }
    to: ready
    needs: { group: '', kind: ConfigMap, nameFrom: self.spec.configMaps, state: exists }
    because: Its pods mount that ConfigMap.

  # prometheus-operator/prometheus-operator pkg/apis/monitoring/v1/types.go; pkg/operator/config.go: no finalizer by default.
  - name: prometheus-operator-server-status
    match: { group: monitoring.coreos.com, kind: [Prometheus, PrometheusAgent, Alertmanager, ThanosRuler] }
    finalizer: false
    readyWhen: self.status.conditions.exists(c, c.type == 'Available' && c.status == 'True')

  # prometheus-operator/prometheus-operator pkg/operator/config.go: their status is behind a feature gate that is off.
  - name: prometheus-operator-configuration
    match:
      group: monitoring.coreos.com
      kind: [ServiceMonitor, PodMonitor, Probe, PrometheusRule, ScrapeConfig, AlertmanagerConfig]
    finalizer: false
    readyWhen: 'true'
