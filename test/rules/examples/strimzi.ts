import { brings, chartUnless, finalizer, makes, needs, passive, subscription } from '../example.ts';

const kafka = (spec = '') => `Kafka.kafka.strimzi.io bus spec: {${spec}}`;
const member = (kind: string) => `${kind}.kafka.strimzi.io orders metadata: {labels: {strimzi.io/cluster: bus}};`;
const noFinalizers = 'template: {topicOperatorContainer: {env: [{name: STRIMZI_USE_FINALIZERS, value: "false"}]}}';

export default [
  chartUnless('strimzi-kafka-operator', 'skip', 'Kafka.kafka.strimzi.io', 'operator'),
  brings(subscription('strimzi-kafka-operator'), 'Kafka.kafka.strimzi.io', 'kind'),
  makes(kafka(), 'Secret/bus-cluster-ca-cert', 'left behind'),
  makes(kafka('clientsCa: {generateCertificateAuthority: false}'), 'Secret/bus-clients-ca-cert', 'not made'),
  makes(kafka(), 'Service/bus-kafka-bootstrap', 'owned'),
  makes(`${member('KafkaUser')} spec: {authentication: {type: tls}}`, 'Secret/orders', 'owned'),
  makes(`${member('KafkaUser')} spec: {authentication: {type: tls-external}}`, 'Secret/orders', 'not made'),
  needs(
    kafka(),
    [member('KafkaNodePool'), 'KafkaNodePool.kafka.strimzi.io other'],
    'ready: KafkaNodePool orders exists',
  ),
  needs(
    member('KafkaTopic'),
    [kafka('entityOperator: {topicOperator: {}}')],
    'ready: Kafka bus ready',
    'delete: Kafka bus ready',
  ),
  needs(
    member('KafkaTopic'),
    [kafka(`entityOperator: {topicOperator: {}, ${noFinalizers}}`)],
    'ready: Kafka bus ready',
  ),
  passive(member('KafkaNodePool')),
  finalizer(kafka(), false),
];
