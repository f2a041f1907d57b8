import { chart, chartUnless, finalizer, needs } from '../example.ts';

const nodeClass = 'EC2NodeClass.karpenter.k8s.aws /general';

export default [
  chartUnless('karpenter', 'skip', 'NodePool.karpenter.sh', 'operator'),
  chart('karpenter-crd', 'NodePool.karpenter.sh', 'kind'),
  needs(
    'NodePool.karpenter.sh /spot spec: {template: {spec: {nodeClassRef: {kind: EC2NodeClass, name: general}}}}',
    [nodeClass, 'NodePool.karpenter.sh /general'],
    'ready: EC2NodeClass general ready',
  ),
  finalizer(nodeClass, 'karpenter.k8s.aws/termination'),
  finalizer('NodePool.karpenter.sh /spot', false),
];
