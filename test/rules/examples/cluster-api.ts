import { finalizer, makes } from '../example.ts';

export default [
  finalizer('Cluster.cluster.x-k8s.io edge', 'cluster.cluster.x-k8s.io'),
  finalizer('MachineDeployment.cluster.x-k8s.io workers', 'cluster.x-k8s.io/machinedeployment'),
  makes('Cluster.cluster.x-k8s.io edge', 'Secret/edge-kubeconfig', 'left behind'),
];
