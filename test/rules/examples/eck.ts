import { brings, chart, chartUnless, makes, needs, reports, subscription } from '../example.ts';

const elasticsearch = 'Elasticsearch.elasticsearch.k8s.elastic.co';
const kibana = 'Kibana.kibana.k8s.elastic.co view';

export default [
  chartUnless('eck-operator', 'installCRDs=false', elasticsearch, 'operator'),
  chart('eck-operator-crds', elasticsearch, 'kind'),
  brings(subscription('elastic-cloud-eck'), elasticsearch, 'kind'),
  makes(`${elasticsearch} logs spec: {}`, 'Secret/logs-es-elastic-user', 'left behind'),
  makes(`${elasticsearch} logs spec: {auth: {disableElasticUser: true}}`, 'Secret/logs-es-elastic-user', 'not made'),
  makes(`${elasticsearch} logs`, 'Secret/logs-es-http-certs-public', 'left behind'),
  needs(
    `${kibana} spec: {elasticsearchRef: {name: logs}}`,
    [`${elasticsearch} logs`],
    'ready: Elasticsearch logs exists',
  ),
  reports(`${elasticsearch} logs`, 'phase: Ready'),
  reports(kibana, 'health: green'),
];
