import { chartUnless, finalizer, reports } from '../example.ts';

const group = 'redis.redis.opstreelabs.in';

export default [
  chartUnless('redis-operator', 'skip', `Redis.${group}`, 'operator'),
  ['', 'Cluster', 'Replication', 'Sentinel'].map((mode) =>
    finalizer(`Redis${mode}.${group} cache`, `redis${mode}Finalizer`),
  ),
  reports(`RedisCluster.${group} cache`, 'state: Ready'),
];
