rules:
  # cert-manager/cert-manager deploy/charts/cert-manager/templates/servicemonitor.yaml
  - name: charts-cert-manager-service-monitor
    match:
      kind: [HelmRelease, Application]
      installs: cert-manager
      values: { prometheus.servicemonitor.enabled: true, prometheus.enabled: [true, null] }
    to: ready
    needs: { served: [ServiceMonitor.monitoring.coreos.com] }
    because: With prometheus.servicemonitor.enabled set, the chart renders a ServiceMonitor.

  # cert-manager/cert-manager deploy/charts/cert-manager/templates/podmonitor.yaml
  - name: charts-cert-manager-pod-monitor
    match:
      kind: [HelmRelease, Application]
      installs: cert-manager
      values: { prometheus.podmonitor.enabled: true, prometheus.enabled: [true, null] }
    to: ready
    needs: { served: [PodMonitor.monitoring.coreos.com] }
    because: With prometheus.podmonitor.enabled set, the chart renders a PodMonitor.

  # cert-manager/trust-manager deploy/charts/trust-manager/templates/certificate.yaml
  - name: charts-trust-manager-certificate
    match:
      kind: [HelmRelease, Application]
      installs: trust-manager
      values: { app.webhook.tls.helmCert.enabled: [false, null] }
    to: ready
    needs: { served: [Certificate.cert-manager.io] }
    because: By default the chart renders a Certificate.

  # cert-manager/trust-manager deploy/charts/trust-manager/templates/metrics-servicemonitor.yaml
  - name: charts-trust-manager-service-monitor
    match:
      kind: [HelmRelease, Application]
      installs: trust-manager
      values: { app.metrics.service.servicemonitor.enabled: true, app.metrics.service.enabled: [true, null] }
    to: ready
    needs: { served: [ServiceMonitor.monitoring.coreos.com] }
    because: With app.metrics.service.servicemonitor.enabled set, the chart renders a ServiceMonitor.

  # external-secrets/external-secrets deploy/charts/external-secrets/templates/servicemonitor.yaml
  - name: charts-external-secrets-service-monitor
    match:
      kind: [HelmRelease, Application]
      installs: external-secrets
      values: { serviceMonitor.enabled: true, serviceMonitor.renderMode: [alwaysRender, failIfMissing] }
    to: ready
    needs: { served: [ServiceMonitor.monitoring.coreos.com] }
    because: With serviceMonitor.enabled set, the chart renders a ServiceMonitor.

  # external-secrets/external-secrets deploy/charts/external-secrets/templates/webhook-certificate.yaml
  - name: charts-external-secrets-certificate
    match:
      kind: [HelmRelease, Application]
      installs: external-secrets
      values: { webhook.certManager.enabled: true, webhook.certManager.cert.create: [true, null], webhook.create: [true, null] }
    to: ready
    needs: { served: [Certificate.cert-manager.io] }
    because: With webhook.certManager.enabled set, the chart renders a Certificate.

  # kubernetes/ingress-nginx charts/ingress-nginx/templates/controller-servicemonitor.yaml
  - name: charts-ingress-nginx-service-monitor
    match:
      kind: [HelmRelease, Application]
      installs: ingress-nginx
      values: { controller.metrics.serviceMonitor.enabled: true, controller.metrics.enabled: true }
    to: ready
    needs: { served: [ServiceMonitor.monitoring.coreos.com] }
    because: With controller.metrics.serviceMonitor.enabled set, the chart renders a ServiceMonitor.

  # kubernetes/ingress-nginx charts/ingress-nginx/templates/controller-prometheusrule.yaml
  - name: charts-ingress-nginx-prometheus-rule
    match:
      kind: [HelmRelease, Application]
      installs: ingress-nginx
      values: { controller.metrics.prometheusRule.enabled: true, controller.metrics.enabled: true }
    to: ready
    needs: { served: [PrometheusRule.monitoring.coreos.com] }
    because: With controller.metrics.prometheusRule.enabled set, the chart renders a PrometheusRule.

  # kubernetes/ingress-nginx charts/ingress-nginx/templates/admission-webhooks/cert-manager.yaml
  - name: charts-ingress-nginx-certificate
    match:
      kind: [HelmRelease, Application]
      installs: ingress-nginx
      values: { controller.admissionWebhooks.certManager.enabled: true, controller.admissionWebhooks.enabled: [true, null] }
    to: ready
    needs: { served: [Certificate.cert-manager.io] }
    because: With controller.admissionWebhooks.certManager.enabled set, the chart renders a Certificate.

  # kedacore/charts keda/templates/manager/servicemonitor.yaml
  - name: charts-keda-service-monitor
    match:
      kind: [HelmRelease, Application]
      installs: keda
      values: { prometheus.operator.serviceMonitor.enabled: true, prometheus.operator.enabled: true }
    to: ready
    needs: { served: [ServiceMonitor.monitoring.coreos.com] }
    because: With prometheus.operator.serviceMonitor.enabled set, the chart renders a ServiceMonitor.

  # kedacore/charts keda/templates/manager/podmonitor.yaml
  - name: charts-keda-pod-monitor
    match:
      kind: [HelmRelease, Application]
      installs: keda
      values: { prometheus.operator.podMonitor.enabled: true, prometheus.operator.enabled: true }
    to: ready
    needs: { served: [PodMonitor.monitoring.coreos.com] }
    because: With prometheus.operator.podMonitor.enabled set, the chart renders a PodMonitor.

  # kedacore/charts keda/templates/cert-manager/keda-tls-certificate.yaml
  - name: charts-keda-certificate
    match:
      kind: [HelmRelease, Application]
      installs: keda
      values: { certificates.certManager.enabled: true }
    to: ready
    needs: { served: [Certificate.cert-manager.io] }
    because: With certificates.certManager.enabled set, the chart renders a Certificate.

  # kyverno/kyverno charts/kyverno/templates/admission-controller/servicemonitor.yaml
  - name: charts-kyverno-service-monitor
    match:
      kind: [HelmRelease, Application]
      installs: kyverno
      values: { admissionController.serviceMonitor.enabled: true }
    to: ready
    needs: { served: [ServiceMonitor.monitoring.coreos.com] }
    because: With admissionController.serviceMonitor.enabled set, the chart renders a ServiceMonitor.

  # kyverno/kyverno charts/kyverno/templates/admission-controller/cert-manager-certificates.yaml
  - name: charts-kyverno-certificate
    match:
      kind: [HelmRelease, Application]
      installs: kyverno
      values: { admissionController.certManager.enabled: true, admissionController.createSelfSignedCert: [false, null] }
    to: ready
    needs: { served: [Certificate.cert-manager.io] }
    because: With admissionController.certManager.enabled set, the chart renders a Certificate.

  # kyverno/kyverno charts/kyverno-policies/templates: the same chart installs both kinds of policy.
  - name: charts-kyverno-policies-cluster-policy
    match:
      kind: [HelmRelease, Application]
      installs: kyverno-policies
    to: ready
    needs: { served: [ClusterPolicy.kyverno.io] }
    because: The chart renders a ClusterPolicy.

  # argoproj/argo-helm charts/argo-cd/templates/argocd-server/certificate.yaml
  - name: charts-argo-cd-certificate
    match:
      kind: [HelmRelease, Application]
      installs: argo-cd
      values: { server.certificate.enabled: true }
    to: ready
    needs: { served: [Certificate.cert-manager.io] }
    because: With server.certificate.enabled set, the chart renders a Certificate.

  # argoproj/argo-helm charts/argo-cd/templates/argocd-server/httproute.yaml
  - name: charts-argo-cd-httproute
    match:
      kind: [HelmRelease, Application]
      installs: argo-cd
      values: { server.httproute.enabled: true }
    to: ready
    needs: { served: [HTTPRoute.gateway.networking.k8s.io] }
    because: With server.httproute.enabled set, the chart renders an HTTPRoute.

  # argoproj/argo-helm charts/argo-rollouts/templates/controller/servicemonitor.yaml, and its twin in argo-events
  - name: charts-argo-rollouts-service-monitor
    match:
      kind: [HelmRelease, Application]
      installs: [argo-rollouts, argo-events]
      values: { controller.metrics.serviceMonitor.enabled: true, controller.metrics.enabled: true }
    to: ready
    needs: { served: [ServiceMonitor.monitoring.coreos.com] }
    because: With controller.metrics.serviceMonitor.enabled set, the chart renders a ServiceMonitor.

  # argoproj/argo-helm charts/argocd-image-updater/templates/servicemonitor.yaml
  - name: charts-argocd-image-updater-service-monitor
    match:
      kind: [HelmRelease, Application]
      installs: argocd-image-updater
      values: { metrics.serviceMonitor.enabled: true, metrics.enabled: true }
    to: ready
    needs: { served: [ServiceMonitor.monitoring.coreos.com] }
    because: With metrics.serviceMonitor.enabled set, the chart renders a ServiceMonitor.

  # traefik/traefik-helm-chart traefik/templates/servicemonitor.yaml: it fails to render without the kind.
  - name: charts-traefik-service-monitor
    match:
      kind: [HelmRelease, Application]
      installs: traefik
      values: { metrics.prometheus.serviceMonitor.enabled: true }
    to: ready
    needs: { served: [ServiceMonitor.monitoring.coreos.com] }
    because: With metrics.prometheus.serviceMonitor.enabled set, the chart renders a ServiceMonitor.

  # traefik/traefik-helm-chart traefik/templates/prometheusrules.yaml
  - name: charts-traefik-prometheus-rule
    match:
      kind: [HelmRelease, Application]
      installs: traefik
      values: { metrics.prometheus.prometheusRule.enabled: true }
    to: ready
    needs: { served: [PrometheusRule.monitoring.coreos.com] }
    because: With metrics.prometheus.prometheusRule.enabled set, the chart renders a PrometheusRule.

  # cloudnative-pg/charts charts/cloudnative-pg/templates/podmonitor.yaml
  - name: charts-cloudnative-pg-pod-monitor
    match:
      kind: [HelmRelease, Application]
      installs: cloudnative-pg
      values: { monitoring.podMonitorEnabled: true }
    to: ready
    needs: { served: [PodMonitor.monitoring.coreos.com] }
    because: With monitoring.podMonitorEnabled set, the chart renders a PodMonitor.

  # cloudnative-pg/charts charts/plugin-barman-cloud/templates/server-certificate.yaml
  - name: charts-plugin-barman-cloud-certificate
    match:
      kind: [HelmRelease, Application]
      installs: plugin-barman-cloud
      values: { certificate.createServerCertificate: [true, null] }
    to: ready
    needs: { served: [Certificate.cert-manager.io] }
    because: By default the chart renders a Certificate.

  # aws/eks-charts stable/aws-load-balancer-controller/templates/servicemonitor.yaml
  - name: charts-aws-load-balancer-controller-service-monitor
    match:
      kind: [HelmRelease, Application]
      installs: aws-load-balancer-controller
      values: { serviceMonitor.enabled: true }
    to: ready
    needs: { served: [ServiceMonitor.monitoring.coreos.com] }
    because: With serviceMonitor.enabled set, the chart renders a ServiceMonitor.

  # aws/eks-charts stable/aws-load-balancer-controller/templates/webhook.yaml
  - name: charts-aws-load-balancer-controller-certificate
    match:
      kind: [HelmRelease, Application]
      installs: aws-load-balancer-controller
      values: { enableCertManager: true }
    to: ready
    needs: { served: [Certificate.cert-manager.io] }
    because: With enableCertManager set, the chart renders a Certificate.

  # kubernetes-sigs/metrics-server charts/metrics-server/templates/servicemonitor.yaml
  - name: charts-metrics-server-service-monitor
    match:
      kind: [HelmRelease, Application]
      installs: metrics-server
      values: { serviceMonitor.enabled: true, metrics.enabled: true }
    to: ready
    needs: { served: [ServiceMonitor.monitoring.coreos.com] }
    because: With serviceMonitor.enabled set, the chart renders a ServiceMonitor.

  # kubernetes-sigs/metrics-server charts/metrics-server/templates/certificate.yaml
  - name: charts-metrics-server-certificate
    match:
      kind: [HelmRelease, Application]
      installs: metrics-server
      values: { tls.type: cert-manager }
    to: ready
    needs: { served: [Certificate.cert-manager.io] }
    because: With tls.type set, the chart renders a Certificate.

  # kubernetes-sigs/external-dns charts/external-dns/templates/servicemonitor.yaml
  - name: charts-external-dns-service-monitor
    match:
      kind: [HelmRelease, Application]
      installs: external-dns
      values: { serviceMonitor.enabled: true }
    to: ready
    needs: { served: [ServiceMonitor.monitoring.coreos.com] }
    because: With serviceMonitor.enabled set, the chart renders a ServiceMonitor.

  # kubernetes-sigs/cluster-api-operator config/chart/kustomization.yaml
  - name: charts-cluster-api-operator-certificate
    match:
      kind: [HelmRelease, Application]
      installs: cluster-api-operator
    to: ready
    needs: { served: [Certificate.cert-manager.io] }
    because: The chart renders a Certificate.

  # metallb/metallb charts/metallb/templates/servicemonitor.yaml
  - name: charts-metallb-service-monitor
    match:
      kind: [HelmRelease, Application]
      installs: metallb
      values: { prometheus.serviceMonitor.enabled: true }
    to: ready
    needs: { served: [ServiceMonitor.monitoring.coreos.com] }
    because: With prometheus.serviceMonitor.enabled set, the chart renders a ServiceMonitor.

  # metallb/metallb charts/metallb/templates/podmonitor.yaml
  - name: charts-metallb-pod-monitor
    match:
      kind: [HelmRelease, Application]
      installs: metallb
      values: { prometheus.podMonitor.enabled: true }
    to: ready
    needs: { served: [PodMonitor.monitoring.coreos.com] }
    because: With prometheus.podMonitor.enabled set, the chart renders a PodMonitor.

  # metallb/metallb charts/metallb/templates/prometheusrules.yaml
  - name: charts-metallb-prometheus-rule
    match:
      kind: [HelmRelease, Application]
      installs: metallb
      values: { prometheus.prometheusRule.enabled: true }
    to: ready
    needs: { served: [PrometheusRule.monitoring.coreos.com] }
    because: With prometheus.prometheusRule.enabled set, the chart renders a PrometheusRule.

  # longhorn/charts charts/longhorn/templates/servicemonitor.yaml
  - name: charts-longhorn-service-monitor
    match:
      kind: [HelmRelease, Application]
      installs: longhorn
      values: { metrics.serviceMonitor.enabled: true }
    to: ready
    needs: { served: [ServiceMonitor.monitoring.coreos.com] }
    because: With metrics.serviceMonitor.enabled set, the chart renders a ServiceMonitor.

  # hashicorp/vault-helm templates/prometheus-servicemonitor.yaml
  - name: charts-vault-service-monitor
    match:
      kind: [HelmRelease, Application]
      installs: vault
      values: { serverTelemetry.serviceMonitor.enabled: true }
    to: ready
    needs: { served: [ServiceMonitor.monitoring.coreos.com] }
    because: With serverTelemetry.serviceMonitor.enabled set, the chart renders a ServiceMonitor.

  # vmware-tanzu/helm-charts charts/velero/templates/servicemonitor.yaml
  - name: charts-velero-service-monitor
    match:
      kind: [HelmRelease, Application]
      installs: velero
      values: { metrics.serviceMonitor.enabled: true, metrics.serviceMonitor.autodetect: false, metrics.enabled: [true, null] }
    to: ready
    needs: { served: [ServiceMonitor.monitoring.coreos.com] }
    because: With metrics.serviceMonitor.enabled set, the chart renders a ServiceMonitor.

  # stakater/Reloader deployments/kubernetes/chart/reloader/templates/podmonitor.yaml
  - name: charts-reloader-pod-monitor
    match:
      kind: [HelmRelease, Application]
      installs: reloader
      values: { reloader.podMonitor.enabled: true }
    to: ready
    needs: { served: [PodMonitor.monitoring.coreos.com] }
    because: With reloader.podMonitor.enabled set, the chart renders a PodMonitor.

  # grafana/helm-charts charts/promtail/templates/servicemonitor.yaml
  - name: charts-promtail-service-monitor
    match:
      kind: [HelmRelease, Application]
      installs: promtail
      values: { serviceMonitor.enabled: true }
    to: ready
    needs: { served: [ServiceMonitor.monitoring.coreos.com] }
    because: With serviceMonitor.enabled set, the chart renders a ServiceMonitor.

  # open-telemetry/opentelemetry-helm-charts charts/opentelemetry-operator/templates/certmanager.yaml
  - name: charts-opentelemetry-operator-certificate
    match:
      kind: [HelmRelease, Application]
      installs: opentelemetry-operator
      values: { admissionWebhooks.certManager.enabled: [true, null], admissionWebhooks.create: [true, null] }
    to: ready
    needs: { served: [Certificate.cert-manager.io] }
    because: By default the chart renders a Certificate.

  # open-telemetry/opentelemetry-helm-charts charts/opentelemetry-operator/templates/servicemonitor.yaml
  - name: charts-opentelemetry-operator-service-monitor
    match:
      kind: [HelmRelease, Application]
      installs: opentelemetry-operator
      values: { manager.serviceMonitor.enabled: true }
    to: ready
    needs: { served: [ServiceMonitor.monitoring.coreos.com] }
    because: With manager.serviceMonitor.enabled set, the chart renders a ServiceMonitor.

  # open-telemetry/opentelemetry-helm-charts charts/opentelemetry-collector/templates/podmonitor.yaml
  - name: charts-opentelemetry-collector-pod-monitor
    match:
      kind: [HelmRelease, Application]
      installs: opentelemetry-collector
      values: { podMonitor.enabled: true }
    to: ready
    needs: { served: [PodMonitor.monitoring.coreos.com] }
    because: With podMonitor.enabled set, the chart renders a PodMonitor.

  # prometheus-community/helm-charts charts/kube-prometheus-stack/templates/prometheus-operator/certmanager.yaml
  - name: charts-kube-prometheus-stack-certificate
    match:
      kind: [HelmRelease, Application]
      installs: kube-prometheus-stack
      values: { prometheusOperator.admissionWebhooks.certManager.enabled: true }
    to: ready
    needs: { served: [Certificate.cert-manager.io] }
    because: With prometheusOperator.admissionWebhooks.certManager.enabled set, the chart renders a Certificate.

  # prometheus-community/helm-charts charts/kube-state-metrics/templates/servicemonitor.yaml, and its twin in the node exporter
  - name: charts-kube-state-metrics-service-monitor
    match:
      kind: [HelmRelease, Application]
      installs: [kube-state-metrics, prometheus-node-exporter]
      values: { prometheus.monitor.enabled: true }
    to: ready
    needs: { served: [ServiceMonitor.monitoring.coreos.com] }
    because: With prometheus.monitor.enabled set, the chart renders a ServiceMonitor.

  # prometheus-community/helm-charts charts/prometheus-adapter/templates/certmanager.yaml
  - name: charts-prometheus-adapter-certificate
    match:
      kind: [HelmRelease, Application]
      installs: prometheus-adapter
      values: { certManager.enabled: true }
    to: ready
    needs: { served: [Certificate.cert-manager.io] }
    because: With certManager.enabled set, the chart renders a Certificate.

  # linkerd/linkerd2 charts/linkerd-control-plane/templates/podmonitor.yaml
  - name: charts-linkerd-control-plane-pod-monitor
    match:
      kind: [HelmRelease, Application]
      installs: linkerd-control-plane
      values: { podMonitor.enabled: true, podMonitor.controller.enabled: [true, null] }
    to: ready
    needs: { served: [PodMonitor.monitoring.coreos.com] }
    because: With podMonitor.enabled set, the chart renders a PodMonitor.

  # linkerd/linkerd2 viz/charts/linkerd-viz/templates/tap-policy.yaml
  - name: charts-linkerd-viz-server
    match:
      kind: [HelmRelease, Application]
      installs: linkerd-viz
    to: ready
    needs: { served: [Server.policy.linkerd.io] }
    because: The chart renders a Server.

  # external-secrets/external-secrets deploy/charts/external-secrets/templates/servicemonitor.yaml: 0.9.5 looks for the kind.
  - name: charts-external-secrets-old-service-monitor
    match:
      kind: [HelmRelease, Application]
      installs: external-secrets
      values: { serviceMonitor.enabled: true }
      where: >-
        ([self.spec.?chart.?spec.?version.orValue('')] +
        self.spec.?sources.orValue([self.spec.?source.orValue({})]).filter(s, has(s.chart)).map(s, s.targetRevision)
        ).exists(version, string(version).matches('^v?0[.]([5-8][.].*|9[.][0-4])$'))
    to: ready
    needs: { served: [ServiceMonitor.monitoring.coreos.com] }
    because: With serviceMonitor.enabled set, this version of the chart renders a ServiceMonitor.

  # prometheus-community/helm-charts charts/*: most charts call the switch so, and some first look for the kind.
  - name: charts-conventional-service-monitor
    match:
      kind: [HelmRelease, Application]
      installs: '*'
      values: { serviceMonitor.enabled: true }
      where: &may-not-look >-
        !([self.spec.?chart.?spec.?chart.orValue(''), self.spec.?chartRef.?name.orValue('')] +
        self.spec.?sources.orValue([self.spec.?source.orValue({})]).map(s, s.?chart.orValue(''))
        ).exists(chart, chart.matches('(^|/)(external-secrets|velero)$'))
    to: ready
    needs: { served: [ServiceMonitor.monitoring.coreos.com] }
    guess: &unconditional The chart is taken to render it even where the kind is not served.
    because: With serviceMonitor.enabled set, a chart renders a ServiceMonitor.

  # argoproj/argo-helm charts/argocd-image-updater/values.yaml: the other common place for that switch.
  - name: charts-conventional-metrics-monitor
    match:
      kind: [HelmRelease, Application]
      installs: '*'
      values: { metrics.serviceMonitor.enabled: true, metrics.enabled: [true, null] }
      where: *may-not-look
    to: ready
    needs: { served: [ServiceMonitor.monitoring.coreos.com] }
    guess: *unconditional
    because: With metrics.serviceMonitor.enabled set, a chart renders a ServiceMonitor.
