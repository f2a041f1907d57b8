import { brings, subscription } from '../example.ts';

const groups = {
  keda: 'keda.sh',
  postgresql: 'postgres-operator.crunchydata.com',
  'ack-s3-controller': 's3.services.k8s.aws',
  'rhacs-operator': 'platform.stackrox.io',
  'lvms-operator': 'lvm.topolvm.io',
  'local-storage-operator': 'local.storage.openshift.io',
  'redhat-oadp-operator': 'oadp.openshift.io',
  'cluster-logging': 'observability.openshift.io',
  'loki-operator': 'loki.grafana.com',
  'gpu-operator-certified': 'nvidia.com',
  'kubevirt-hyperconverged': 'hco.kubevirt.io',
};

export default [
  ...Object.entries(groups).map(([name, group]) => [
    brings(subscription(name), `Sample.${group}`, 'kind'),
    brings(subscription(`${name}-console`), `Sample.${group}`, 'nothing'),
  ]),
  brings(subscription('ack-s3-controller'), 'Role.iam.services.k8s.aws', 'nothing'),
  // OpenShift serves these kinds before any Subscription.
  brings(subscription('prometheus'), 'ServiceMonitor.monitoring.coreos.com', 'nothing'),
];
