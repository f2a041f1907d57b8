rules:
  # strimzi/strimzi-kafka-operator helm-charts/helm3/strimzi-kafka-operator/crds
  - name: strimzi-chart
    match:
      kind: [HelmRelease, Application]
      installs: strimzi-kafka-operator
      where: >-
        self.spec.?install.?crds.orValue('') != 'Skip' &&
        !self.spec.?sources.orValue([self.spec.?source.orValue({})]).exists(s, s.?helm.?skipCrds.orValue(false))
    provides: { groups: [kafka.strimzi.io, core.strimzi.io], owned: true }
    because: The strimzi-kafka-operator chart installs this kind.

  # strimzi/strimzi-kafka-operator documentation/shared/attributes.adoc
  - name: strimzi-package
    match: { kind: Subscription, installs: strimzi-kafka-operator }
    provides: { groups: [kafka.strimzi.io, core.strimzi.io] }
    because: The Strimzi package installs this kind.

  # strimzi/strimzi-kafka-operator api/src/main/java/io/strimzi/api/kafka/model/kafka/KafkaResources.java
  - name: strimzi-ca-secrets
    match: { group: kafka.strimzi.io, kind: Kafka }
    provides:
      kind: Secret
      nameFrom: >-
        ['cluster', 'clients'].filter(ca, self.spec[?ca + 'Ca'].?generateCertificateAuthority.orValue(true))
        .map(ca, self.metadata.name + '-' + ca + '-ca-cert')
    because: Strimzi writes the CA certificate of the cluster to that Secret.

  # strimzi/strimzi-kafka-operator api/src/main/java/io/strimzi/api/kafka/model/kafka/KafkaResources.java
  - name: strimzi-bootstrap-service
    match: { group: kafka.strimzi.io, kind: Kafka }
    provides: { kind: Service, nameFrom: "self.metadata.name + '-kafka-bootstrap'", owned: true }
    because: Strimzi makes that Service for the cluster.

  # strimzi/strimzi-kafka-operator user-operator/src/main/java/io/strimzi/operator/user/model/KafkaUserModel.java
  - name: strimzi-user-secret
    match:
      group: kafka.strimzi.io
      kind: KafkaUser
      where: self.spec.authentication.type in ['tls', 'scram-sha-512']
    provides: { kind: Secret, owned: true }
    because: Strimzi writes the credentials of the KafkaUser to that Secret.

  # strimzi/strimzi-kafka-operator cluster-operator: KafkaAssemblyOperator.java
  - name: strimzi-node-pool
    match: { group: kafka.strimzi.io, kind: Kafka }
    to: ready
    needs:
      group: kafka.strimzi.io
      kind: KafkaNodePool
      where: other.metadata.labels['strimzi.io/cluster'] == self.metadata.name
      state: exists
      count: 1
    because: A Kafka cluster has no nodes without a KafkaNodePool.

  # strimzi/strimzi-kafka-operator topic-operator, user-operator: both work through the brokers.
  - name: strimzi-entity-cluster
    match: { group: kafka.strimzi.io, kind: [KafkaTopic, KafkaUser] }
    to: ready
    needs: { group: kafka.strimzi.io, kind: Kafka, nameFrom: "self.metadata.labels['strimzi.io/cluster']" }
    because: It is created in the running Kafka cluster that its label names.

  # strimzi/strimzi-kafka-operator documentation/modules/operators/con-deleting-managed-topics.adoc
  - name: strimzi-topic-cleanup
    match: { group: kafka.strimzi.io, kind: KafkaTopic }
    to: delete
    needs:
      group: kafka.strimzi.io
      kind: Kafka
      nameFrom: self.metadata.labels['strimzi.io/cluster']
      where: >-
        !other.spec.entityOperator.?template.?topicOperatorContainer.?env.orValue([]).exists(e,
        e.name == 'STRIMZI_USE_FINALIZERS' && e.value == 'false') &&
        has(other.spec.entityOperator.topicOperator)
    because: Only the Topic Operator of that Kafka cluster removes the finalizer of a KafkaTopic.

  # strimzi/strimzi-kafka-operator cluster-operator: KafkaPool.java reports only warnings.
  - name: strimzi-pool-status
    match: { group: kafka.strimzi.io, kind: KafkaNodePool }
    finalizer: false
    readyWhen: 'true'

  # strimzi/strimzi-kafka-operator cluster-operator, user-operator: only topics and automatic rebalances get one.
  - name: strimzi-no-finalizer
    match:
      group: kafka.strimzi.io
      kind: [Kafka, KafkaUser, KafkaConnect, KafkaConnector, KafkaBridge, KafkaMirrorMaker2]
    finalizer: false
