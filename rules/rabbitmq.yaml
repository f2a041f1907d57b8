rules:
  # rabbitmq/cluster-operator internal/controller/reconcile_finalizer.go
  - name: rabbitmq-cluster-finalizer
    match: { group: rabbitmq.com, kind: RabbitmqCluster }
    finalizer: deletion.finalizers.rabbitmqclusters.rabbitmq.com

  # rabbitmq/cluster-operator internal/status/status.go
  - name: rabbitmq-cluster-status
    match: { group: rabbitmq.com, kind: RabbitmqCluster }
    readyWhen: self.status.conditions.exists(c, c.type == 'AllReplicasReady' && c.status == 'True')

  # rabbitmq/cluster-operator internal/resource/default_user_secret.go
  - name: rabbitmq-default-user
    match: { group: rabbitmq.com, kind: RabbitmqCluster, where: '!has(self.spec.secretBackend)' }
    provides: { kind: Secret, nameFrom: "self.metadata.name + '-default-user'", owned: true }
    because: The operator writes the credentials of the default user to that Secret.

  # rabbitmq/messaging-topology-operator internal/controller/user_controller.go
  - name: rabbitmq-user-secret
    match: { group: rabbitmq.com, kind: User }
    provides: { kind: Secret, nameFrom: "self.metadata.name + '-user-credentials'" }
    because: The operator writes the credentials of the User to that Secret.

  # rabbitmq/messaging-topology-operator internal/controller/topology_controller.go
  - name: rabbitmq-topology-cluster
    match: { group: rabbitmq.com, kind: [Queue, Exchange, Binding, User, Vhost, Permission, Policy] }
    to: ready
    needs:
      group: rabbitmq.com
      kind: RabbitmqCluster
      nameFrom: self.spec.rabbitmqClusterReference.name
      namespaceFrom: self.spec.rabbitmqClusterReference.namespace
    because: It is declared in the running RabbitmqCluster that it names.

  # rabbitmq/messaging-topology-operator internal/controller/utils.go
  - name: rabbitmq-queue-finalizer
    match: { group: rabbitmq.com, kind: Queue }
    finalizer: deletion.finalizers.queues.rabbitmq.com

  # rabbitmq/messaging-topology-operator internal/controller/utils.go
  - name: rabbitmq-exchange-finalizer
    match: { group: rabbitmq.com, kind: Exchange }
    finalizer: deletion.finalizers.exchanges.rabbitmq.com

  # rabbitmq/messaging-topology-operator internal/controller/utils.go
  - name: rabbitmq-binding-finalizer
    match: { group: rabbitmq.com, kind: Binding }
    finalizer: deletion.finalizers.bindings.rabbitmq.com

  # rabbitmq/messaging-topology-operator internal/controller/utils.go
  - name: rabbitmq-user-finalizer
    match: { group: rabbitmq.com, kind: User }
    finalizer: deletion.finalizers.users.rabbitmq.com

  # rabbitmq/messaging-topology-operator internal/controller/utils.go
  - name: rabbitmq-vhost-finalizer
    match: { group: rabbitmq.com, kind: Vhost }
    finalizer: deletion.finalizers.vhosts.rabbitmq.com

  # rabbitmq/messaging-topology-operator internal/controller/utils.go
  - name: rabbitmq-permission-finalizer
    match: { group: rabbitmq.com, kind: Permission }
    finalizer: deletion.finalizers.permissions.rabbitmq.com

  # rabbitmq/messaging-topology-operator internal/controller/utils.go
  - name: rabbitmq-policy-finalizer
    match: { group: rabbitmq.com, kind: Policy }
    finalizer: deletion.finalizers.policies.rabbitmq.com
