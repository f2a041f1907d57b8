rules:
  # OT-CONTAINER-KIT/redis-operator charts/redis-operator/crds
  - name: redis-chart
    match:
      kind: [HelmRelease, Application]
      installs: redis-operator
      where: >-
        self.spec.?install.?crds.orValue('') != 'Skip' &&
        !self.spec.?sources.orValue([self.spec.?source.orValue({})]).exists(s, s.?helm.?skipCrds.orValue(false))
    provides: { groups: [redis.redis.opstreelabs.in], owned: true }
    because: The redis-operator chart installs this kind.

  # OT-CONTAINER-KIT/redis-operator internal/controller/redis/redis_controller.go
  - name: redis-standalone-finalizer
    match: { group: redis.redis.opstreelabs.in, kind: Redis }
    finalizer: redisFinalizer

  # OT-CONTAINER-KIT/redis-operator internal/controller/rediscluster/rediscluster_controller.go
  - name: redis-cluster-finalizer
    match: { group: redis.redis.opstreelabs.in, kind: RedisCluster }
    finalizer: redisClusterFinalizer

  # OT-CONTAINER-KIT/redis-operator internal/controller/redisreplication/redisreplication_controller.go
  - name: redis-replication-finalizer
    match: { group: redis.redis.opstreelabs.in, kind: RedisReplication }
    finalizer: redisReplicationFinalizer

  # OT-CONTAINER-KIT/redis-operator internal/controller/redissentinel/redissentinel_controller.go
  - name: redis-sentinel-finalizer
    match: { group: redis.redis.opstreelabs.in, kind: RedisSentinel }
    finalizer: redisSentinelFinalizer

  # OT-CONTAINER-KIT/redis-operator api/rediscluster/v1beta2/rediscluster_types.go
  - name: redis-cluster-status
    match: { group: redis.redis.opstreelabs.in, kind: RedisCluster }
    readyWhen: self.status.state == 'Ready'
