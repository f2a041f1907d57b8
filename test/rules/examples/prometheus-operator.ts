import { chart, chartUnless, conditions, needs, passive, reports } from '../example.ts';

const monitor = 'ServiceMonitor.monitoring.coreos.com';
const server = 'Prometheus.monitoring.coreos.com main';

export default [
  chartUnless('kube-prometheus-stack', 'crds.enabled=false', monitor, 'operator'),
  chartUnless('kube-prometheus-stack', 'skip', monitor, 'operator'),
  chart('prometheus-operator-crds', monitor, 'kind'),
  needs(
    `${server} spec: {serviceAccountName: a, secrets: [b], configMaps: [c]}`,
    ['ServiceAccount a', 'Secret b', 'ConfigMap c'],
    'ready: ServiceAccount a exists',
    'ready: Secret b exists',
    'ready: ConfigMap c exists',
  ),
  reports(server, conditions({ Available: true })),
  passive(`${monitor} web`),
];
