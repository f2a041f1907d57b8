import { conditions, finalizer, makes, needs, reports } from '../example.ts';

const cluster = 'RabbitmqCluster.rabbitmq.com bus';
const plurals = {
  RabbitmqCluster: 'rabbitmqclusters',
  Queue: 'queues',
  Exchange: 'exchanges',
  Binding: 'bindings',
  User: 'users',
  Vhost: 'vhosts',
  Permission: 'permissions',
  Policy: 'policies',
};

export default [
  Object.entries(plurals).map(([kind, plural]) =>
    finalizer(`${kind}.rabbitmq.com sample`, `deletion.finalizers.${plural}.rabbitmq.com`),
  ),
  reports(cluster, conditions({ AllReplicasReady: true })),
  makes(`${cluster} spec: {}`, 'Secret/bus-default-user', 'owned'),
  makes(`${cluster} spec: {secretBackend: {vault: {}}}`, 'Secret/bus-default-user', 'not made'),
  makes('User.rabbitmq.com ada', 'Secret/ada-user-credentials', 'left behind'),
  needs(
    'Queue.rabbitmq.com orders spec: {rabbitmqClusterReference: {name: bus}}',
    [cluster],
    'ready: RabbitmqCluster bus ready',
  ),
];
