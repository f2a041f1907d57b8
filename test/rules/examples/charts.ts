import { application, needs, release } from '../example.ts';

const GROUPS: Record<string, string> = {
  ServiceMonitor: 'monitoring.coreos.com',
  PodMonitor: 'monitoring.coreos.com',
  PrometheusRule: 'monitoring.coreos.com',
  Certificate: 'cert-manager.io',
  HTTPRoute: 'gateway.networking.k8s.io',
  ClusterPolicy: 'kyverno.io',
  Server: 'policy.linkerd.io',
};
const crd = (kind: string) =>
  `CustomResourceDefinition.apiextensions.k8s.io /it spec: {group: ${GROUPS[kind]}, names: {kind: ${kind}}}`;
const SERVED = 'ready: CustomResourceDefinition it ready';
const withSettings = (chart: string, settings: readonly string[]) => {
  const parameters = settings
    .map((setting) => setting.split('='))
    .map(([name, value]) => `{name: ${name}, value: "${value}"}`);
  return application(chart, `parameters: [${parameters.join(', ')}]`);
};

/** The chart needs the kind with these settings, and not without the first. With none, another chart does not. */
function renders(chart: string, kind: string, ...settings: string[]) {
  const isConventional =
    settings.some((setting) => /^(metrics\.)?serviceMonitor\.enabled/.test(setting)) &&
    !['external-secrets', 'velero'].includes(chart);
  const lookAlike = withSettings(settings.length > 0 ? chart : `${chart}-ui`, settings.slice(1));
  return [
    needs(withSettings(chart, settings), [crd(kind)], SERVED, ...(isConventional ? [`${SERVED}, a guess`] : [])),
    needs(lookAlike, [crd(kind)]),
  ];
}

const secrets = (version: string) =>
  release(`external-secrets, version: ${version}`, 'values: {serviceMonitor: {enabled: true}}');

export default [
  renders('cert-manager', 'ServiceMonitor', 'prometheus.servicemonitor.enabled=true'),
  renders('cert-manager', 'PodMonitor', 'prometheus.podmonitor.enabled=true'),
  renders('trust-manager', 'Certificate'),
  renders('trust-manager', 'ServiceMonitor', 'app.metrics.service.servicemonitor.enabled=true'),
  renders(
    'external-secrets',
    'ServiceMonitor',
    'serviceMonitor.enabled=true',
    'serviceMonitor.renderMode=alwaysRender',
  ),
  renders('external-secrets', 'Certificate', 'webhook.certManager.enabled=true'),
  renders(
    'ingress-nginx',
    'ServiceMonitor',
    'controller.metrics.serviceMonitor.enabled=true',
    'controller.metrics.enabled=true',
  ),
  renders(
    'ingress-nginx',
    'PrometheusRule',
    'controller.metrics.prometheusRule.enabled=true',
    'controller.metrics.enabled=true',
  ),
  renders('ingress-nginx', 'Certificate', 'controller.admissionWebhooks.certManager.enabled=true'),
  renders(
    'keda',
    'ServiceMonitor',
    'prometheus.operator.serviceMonitor.enabled=true',
    'prometheus.operator.enabled=true',
  ),
  renders('keda', 'PodMonitor', 'prometheus.operator.podMonitor.enabled=true', 'prometheus.operator.enabled=true'),
  renders('keda', 'Certificate', 'certificates.certManager.enabled=true'),
  renders('kyverno', 'ServiceMonitor', 'admissionController.serviceMonitor.enabled=true'),
  renders('kyverno', 'Certificate', 'admissionController.certManager.enabled=true'),
  renders('kyverno-policies', 'ClusterPolicy'),
  renders('argo-cd', 'Certificate', 'server.certificate.enabled=true'),
  renders('argo-cd', 'HTTPRoute', 'server.httproute.enabled=true'),
  renders(
    'argo-rollouts',
    'ServiceMonitor',
    'controller.metrics.serviceMonitor.enabled=true',
    'controller.metrics.enabled=true',
  ),
  renders('argocd-image-updater', 'ServiceMonitor', 'metrics.serviceMonitor.enabled=true', 'metrics.enabled=true'),
  renders('traefik', 'ServiceMonitor', 'metrics.prometheus.serviceMonitor.enabled=true'),
  renders('traefik', 'PrometheusRule', 'metrics.prometheus.prometheusRule.enabled=true'),
  renders('cloudnative-pg', 'PodMonitor', 'monitoring.podMonitorEnabled=true'),
  renders('plugin-barman-cloud', 'Certificate'),
  renders('aws-load-balancer-controller', 'ServiceMonitor', 'serviceMonitor.enabled=true'),
  renders('aws-load-balancer-controller', 'Certificate', 'enableCertManager=true'),
  renders('metrics-server', 'ServiceMonitor', 'serviceMonitor.enabled=true', 'metrics.enabled=true'),
  renders('metrics-server', 'Certificate', 'tls.type=cert-manager'),
  renders('external-dns', 'ServiceMonitor', 'serviceMonitor.enabled=true'),
  renders('cluster-api-operator', 'Certificate'),
  renders('metallb', 'ServiceMonitor', 'prometheus.serviceMonitor.enabled=true'),
  renders('metallb', 'PodMonitor', 'prometheus.podMonitor.enabled=true'),
  renders('metallb', 'PrometheusRule', 'prometheus.prometheusRule.enabled=true'),
  renders('longhorn', 'ServiceMonitor', 'metrics.serviceMonitor.enabled=true'),
  renders('vault', 'ServiceMonitor', 'serverTelemetry.serviceMonitor.enabled=true'),
  renders('velero', 'ServiceMonitor', 'metrics.serviceMonitor.enabled=true', 'metrics.serviceMonitor.autodetect=false'),
  renders('reloader', 'PodMonitor', 'reloader.podMonitor.enabled=true'),
  renders('promtail', 'ServiceMonitor', 'serviceMonitor.enabled=true'),
  renders('opentelemetry-operator', 'Certificate'),
  renders('opentelemetry-operator', 'ServiceMonitor', 'manager.serviceMonitor.enabled=true'),
  renders('opentelemetry-collector', 'PodMonitor', 'podMonitor.enabled=true'),
  renders('kube-prometheus-stack', 'Certificate', 'prometheusOperator.admissionWebhooks.certManager.enabled=true'),
  renders('kube-state-metrics', 'ServiceMonitor', 'prometheus.monitor.enabled=true'),
  renders('prometheus-adapter', 'Certificate', 'certManager.enabled=true'),
  renders('linkerd-control-plane', 'PodMonitor', 'podMonitor.enabled=true'),
  renders('linkerd-viz', 'Server'),

  needs(secrets('0.9.4'), [crd('ServiceMonitor')], SERVED),
  needs(secrets('0.9.13'), [crd('ServiceMonitor')]),
  needs(withSettings('any', ['metrics.serviceMonitor.enabled=true', 'metrics.enabled=false']), [crd('ServiceMonitor')]),
  needs(withSettings('trust-manager', ['app.webhook.tls.helmCert.enabled=true']), [crd('Certificate')]),
  needs(application('trust-manager', 'valueFiles: [more.yaml]'), [crd('Certificate')], `${SERVED}, a guess`),
  needs(
    application('trust-manager'),
    [release('cert-manager', 'values: {installCRDs: true}')],
    'ready: HelmRelease release ready',
  ),
  needs('Application.argoproj.io trust spec: {source: {chart: trust-manager}, destination: {name: remote}}', [
    crd('Certificate'),
  ]),
  needs(
    'Application.argoproj.io trust spec: {source: {chart: trust-manager}, syncPolicy: {syncOptions: [SkipDryRunOnMissingResource=true]}}',
    [crd('Certificate')],
  ),
];
