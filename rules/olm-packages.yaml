rules:
  # operator-framework/community-operators */PACKAGE/VERSION: the CRDs that the newest ClusterServiceVersion owns, in July 2021.
  - name: olm-packages-community
    match: { group: operators.coreos.com, kind: Subscription }
    provides:
      groupsFrom: >-
        {'akka-cluster-operator': ['app.lightbend.com'],
        'anchore-engine': ['anchore.com'],
        'api-operator': ['wso2.com'],
        'apicurio-registry': ['registry.apicur.io'],
        'apicurito': ['apicur.io'],
        'appdynamics-operator': ['appdynamics.com'],
        'aqua': ['operator.aquasec.com'],
        'assisted-service-operator': ['agent-install.openshift.io', 'extensions.hive.openshift.io'],
        'atlasmap-operator': ['atlasmap.io'],
        'aws-efs-operator': ['aws-efs.managed.openshift.io'],
        'azure-service-operator': ['azure.microsoft.com'],
        'banzaicloud-kafka-operator': ['kafka.banzaicloud.io'],
        'camel-k': ['camel.apache.org'],
        'cassandra-operator': ['cassandraoperator.instaclustr.com'],
        'cert-manager': ['acme.cert-manager.io', 'cert-manager.io'],
        'chaosblade-operator': ['chaosblade.io'],
        'cloud-native-postgresql': ['postgresql.k8s.enterprisedb.io'],
        'community-kubevirt-hyperconverged': ['cdi.kubevirt.io', 'hco.kubevirt.io', 'hostpathprovisioner.kubevirt.io', 'kubevirt.io', 'networkaddonsoperator.network.kubevirt.io', 'nodemaintenance.kubevirt.io', 'ssp.kubevirt.io', 'v2v.kubevirt.io'],
        'couchbase-enterprise': ['couchbase.com'],
        'couchdb-operator': ['couchdb.databases.cloud.ibm.com'],
        'datadog-operator': ['datadoghq.com'],
        'dell-csi-operator': ['storage.dell.com'],
        'druid-operator': ['druid.apache.org'],
        'dynatrace-operator': ['dynatrace.com'],
        'eclipse-che': ['org.eclipse.che'],
        'enmasse': ['admin.enmasse.io', 'enmasse.io', 'iot.enmasse.io', 'user.enmasse.io'],
        'etcd': ['etcd.database.coreos.com'],
        'ext-postgres-operator': ['db.movetokube.com'],
        'falco': ['falco.org'],
        'gitlab-runner-operator': ['apps.gitlab.com'],
        'grafana-operator': ['integreatly.org'],
        'hawtio-operator': ['hawt.io'],
        'hive-operator': ['hive.openshift.io', 'hiveinternal.openshift.io'],
        'hpe-csi-operator': ['storage.hpe.com'],
        'infinispan': ['infinispan.org'],
        'instana-agent': ['instana.io'],
        'intel-device-plugins-operator': ['deviceplugin.intel.com', 'fpga.intel.com'],
        'istio': ['istio.banzaicloud.io'],
        'jaeger': ['jaegertracing.io'],
        'jenkins-operator': ['jenkins.io'],
        'keda': ['keda.sh'],
        'keycloak-operator': ['keycloak.org'],
        'kiali': ['kiali.io', 'monitoring.kiali.io'],
        'knative-operator': ['operator.knative.dev'],
        'koku-metrics-operator': ['koku-metrics-cfg.openshift.io'],
        'konveyor-forklift-operator': ['forklift.konveyor.io'],
        'kube-arangodb': ['backup.arangodb.com', 'database.arangodb.com', 'replication.database.arangodb.com'],
        'kubeflow': ['kfdef.apps.kubeflow.org'],
        'kubemod': ['api.kubemod.io'],
        'kubemq-operator': ['core.k8s.kubemq.io'],
        'kubernetes-imagepuller-operator': ['che.eclipse.org'],
        'kubernetes-nmstate-operator': ['nmstate.io'],
        'litmuschaos': ['litmuschaos.io'],
        'logging-operator': ['logging.opstreelabs.in'],
        'maistraoperator': ['maistra.io'],
        'mattermost-operator': ['mattermost.com'],
        'metallb-operator': ['metallb.io'],
        'microcks': ['microcks.github.io'],
        'mongodb-atlas-kubernetes': ['atlas.mongodb.com'],
        'mongodb-enterprise': ['mongodb.com'],
        'neuvector-community-operator': ['apm.neuvector.com'],
        'neuvector-operator': ['apm.neuvector.com'],
        'nexus-operator-m88i': ['apps.m88i.io'],
        'nfd-operator': ['nfd.kubernetes.io'],
        'node-healthcheck-operator': ['remediation.medik8s.io'],
        'noobaa-operator': ['noobaa.io'],
        'open-liberty': ['openliberty.io'],
        'opendatahub-operator': ['kfdef.apps.kubeflow.org'],
        'openebs': ['openebs.io'],
        'opentelemetry-operator': ['opentelemetry.io'],
        'percona-server-mongodb-operator': ['psmdb.percona.com'],
        'percona-xtradb-cluster-operator': ['pxc.percona.com'],
        'portworx': ['core.libopenstorage.org'],
        'portworx-essentials': ['core.libopenstorage.org'],
        'postgres-operator': ['acid.zalan.do'],
        'redis-enterprise': ['app.redislabs.com'],
        'redis-operator': ['redis.redis.opstreelabs.in'],
        'rocketmq-operator': ['rocketmq.apache.org'],
        'rook-ceph': ['ceph.rook.io'],
        'runtime-component-operator': ['app.stacks'],
        'sap-btp-operator': ['services.cloud.sap.com'],
        'sealed-secrets-operator-helm': ['bitnami.com'],
        'seldon-operator': ['machinelearning.seldon.io'],
        'service-binding-operator': ['binding.operators.coreos.com'],
        'snapscheduler': ['snapscheduler.backube'],
        'spark-gcp': ['sparkoperator.k8s.io'],
        'splunk': ['enterprise.splunk.com'],
        'starboard-operator': ['aquasecurity.github.io'],
        'storageos': ['storageos.com'],
        'submariner': ['submariner.io'],
        'syndesis': ['syndesis.io'],
        'sysdig': ['sysdig.com'],
        'tackle-operator': ['tackle.io'],
        'tektoncd-operator': ['operator.tekton.dev'],
        'tidb-operator': ['pingcap.com'],
        'topolvm-operator': ['topolvm.cybozu.com'],
        'universal-crossplane': ['apiextensions.crossplane.io', 'pkg.crossplane.io'],
        'vault': ['vault.banzaicloud.com'],
        'victoriametrics-operator': ['operator.victoriametrics.com'],
        'wildfly': ['wildfly.org'],
        'yugabyte-operator': ['yugabyte.com']}[self.spec.name]
    because: OLM installs this kind with that package.

  # k8s-operatorhub/community-operators operators/PACKAGE/VERSION/manifests
  - name: olm-packages-operatorhub
    match: { group: operators.coreos.com, kind: Subscription }
    provides:
      groupsFrom: >-
        {'authorino-operator': ['operator.authorino.kuadrant.io'],
        'mariadb-operator': ['mariadb.mmontes.io'],
        'postgresql': ['postgres-operator.crunchydata.com'],
        'tempo-operator': ['tempo.grafana.com']}[self.spec.name]
    because: OLM installs this kind with that package.

  # k8s-operatorhub/community-operators operators/ack-s3-controller/1.0.7/manifests: one package for each service.
  - name: olm-packages-ack
    match: { kind: Subscription, installs: 'ack-*-controller' }
    provides: { groupsFrom: "self.spec.name.split('-')[1] + '.services.k8s.aws'" }
    because: OLM installs this kind with that package.

  # redhat-cop/gitops-catalog PROJECT/operator and PROJECT/instance: each Subscription, and the kinds that configure it.
  - name: olm-packages-openshift
    match: { group: operators.coreos.com, kind: Subscription }
    provides:
      groupsFrom: >-
        {'advanced-cluster-management': ['operator.open-cluster-management.io', 'observability.open-cluster-management.io'],
        'amq-broker-rhel8': ['broker.amq.io'],
        'ansible-automation-platform-operator': ['automationcontroller.ansible.com', 'automationhub.ansible.com'],
        'businessautomation-operator': ['app.kiegroup.org'],
        'cluster-logging': ['logging.openshift.io'],
        'compliance-operator': ['compliance.openshift.io'],
        'costmanagement-metrics-operator': ['costmanagement-metrics-cfg.openshift.io'],
        'crunchy-postgres-operator': ['postgres-operator.crunchydata.com'],
        'devspaces': ['org.eclipse.che'],
        'external-secrets-operator': ['operator.external-secrets.io'],
        'file-integrity-operator': ['fileintegrity.openshift.io'],
        'gatekeeper-operator': ['operator.gatekeeper.sh'],
        'grafana-operator': ['grafana.integreatly.org'],
        'kueue-operator': ['kueue.openshift.io'],
        'nfd': ['nfd.openshift.io'],
        'odf-operator': ['ocs.openshift.io', 'odf.openshift.io'],
        'openshift-cert-manager-operator': ['cert-manager.io'],
        'quay-operator': ['quay.redhat.com'],
        'red-hat-camel-k': ['camel.apache.org'],
        'rhacs-operator': ['platform.stackrox.io'],
        'rhcl-operator': ['kuadrant.io'],
        'rhdh': ['rhdh.redhat.com'],
        'rhods-operator': ['datasciencecluster.opendatahub.io', 'dscinitialization.opendatahub.io'],
        'rhsso-operator': ['keycloak.org'],
        'sandboxed-containers-operator': ['kataconfiguration.openshift.io'],
        'serverless-operator': ['operator.knative.dev', 'operator.serverless.openshift.io'],
        'service-registry-operator': ['registry.apicur.io'],
        'servicemeshoperator': ['maistra.io'],
        'servicemeshoperator3': ['sailoperator.io'],
        'sriov-network-operator': ['sriovnetwork.openshift.io'],
        'tempo-product': ['tempo.grafana.com']}[self.spec.name]
    because: OLM installs this kind with that package.

  # openshift/lvm-operator bundle/manifests
  - name: olm-packages-lvms
    match: { kind: Subscription, installs: lvms-operator }
    provides: { groups: [lvm.topolvm.io] }
    because: OLM installs this kind with that package.

  # openshift/local-storage-operator config/manifests/stable
  - name: olm-packages-local-storage
    match: { kind: Subscription, installs: local-storage-operator }
    provides: { groups: [local.storage.openshift.io] }
    because: OLM installs this kind with that package.

  # openshift/oadp-operator bundle/manifests
  - name: olm-packages-oadp
    match: { kind: Subscription, installs: [redhat-oadp-operator, oadp-operator] }
    provides: { groups: [oadp.openshift.io] }
    because: OLM installs this kind with that package.

  # openshift/cluster-logging-operator bundle/manifests
  - name: olm-packages-log-forwarding
    match: { kind: Subscription, installs: cluster-logging }
    provides: { groups: [observability.openshift.io] }
    because: OLM installs this kind with that package.

  # grafana/loki operator/bundle/openshift/manifests
  - name: olm-packages-loki
    match: { kind: Subscription, installs: loki-operator }
    provides: { groups: [loki.grafana.com] }
    because: OLM installs this kind with that package.

  # NVIDIA/gpu-operator bundle/manifests
  - name: olm-packages-gpu
    match: { kind: Subscription, installs: gpu-operator-certified }
    provides: { groups: [nvidia.com] }
    because: OLM installs this kind with that package.

  # kubevirt/hyperconverged-cluster-operator deploy/crds
  - name: olm-packages-kubevirt
    match: { kind: Subscription, installs: kubevirt-hyperconverged }
    provides: { groups: [hco.kubevirt.io] }
    because: OLM installs this kind with that package.
