rules:
  # elastic/cloud-on-k8s deploy/eck-operator/values.yaml
  - name: eck-chart
    match:
      kind: [HelmRelease, Application]
      installs: eck-operator
      values: { installCRDs: [true, null] }
    provides: { groups: ['*.k8s.elastic.co'], owned: true }
    because: The eck-operator chart installs this kind.

  # elastic/cloud-on-k8s deploy/eck-operator/charts/eck-operator-crds
  - name: eck-crd-chart
    match: { kind: [HelmRelease, Application], installs: eck-operator-crds }
    provides: { groups: ['*.k8s.elastic.co'] }
    because: The eck-operator-crds chart installs this kind.

  # elastic/cloud-on-k8s hack/operatorhub/config.yaml
  - name: eck-package
    match: { kind: Subscription, installs: [elastic-cloud-eck, elasticsearch-eck-operator-certified] }
    provides: { groups: ['*.k8s.elastic.co'] }
    because: The ECK package installs this kind.

  # elastic/cloud-on-k8s pkg/apis/elasticsearch/v1/name.go
  - name: eck-elastic-user
    match:
      group: elasticsearch.k8s.elastic.co
      kind: Elasticsearch
      where: '!self.spec.?auth.?disableElasticUser.orValue(false)'
    provides: { kind: Secret, nameFrom: "self.metadata.name + '-es-elastic-user'" }
    because: ECK writes the password of the elastic user to that Secret.

  # elastic/cloud-on-k8s pkg/controller/common/certificates/secret.go
  - name: eck-public-certificate
    match: { group: elasticsearch.k8s.elastic.co, kind: Elasticsearch }
    provides: { kind: Secret, nameFrom: "self.metadata.name + '-es-http-certs-public'" }
    because: ECK writes the certificate of the cluster to that Secret.

  # elastic/cloud-on-k8s pkg/controller/kibana/driver.go
  - name: eck-kibana-cluster
    match: { group: kibana.k8s.elastic.co, kind: Kibana }
    to: ready
    needs:
      group: elasticsearch.k8s.elastic.co
      kind: Elasticsearch
      nameFrom: self.spec.elasticsearchRef.name
      namespaceFrom: self.spec.elasticsearchRef.namespace
      state: exists
    because: Kibana is started only once the Elasticsearch that it names exists.

  # elastic/cloud-on-k8s pkg/apis/elasticsearch/v1/status.go; its controller only removes finalizers.
  - name: eck-elasticsearch-status
    match: { group: elasticsearch.k8s.elastic.co, kind: Elasticsearch }
    finalizer: false
    readyWhen: self.status.phase == 'Ready'

  # elastic/cloud-on-k8s pkg/apis/common/v1/common.go; its controller only removes finalizers.
  - name: eck-kibana-status
    match: { group: kibana.k8s.elastic.co, kind: Kibana }
    finalizer: false
    readyWhen: self.status.health == 'green'
