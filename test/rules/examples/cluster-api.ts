import { brings, chart, finalizer, makes, needs } from '../example.ts';

const infra = 'infrastructure.cluster.x-k8s.io';
const ref = (kind: string, name: string) => `{apiGroup: ${infra}, kind: ${kind}, name: ${name}}`;
const edge = `Cluster.cluster.x-k8s.io edge spec: {infrastructureRef: ${ref('AWSCluster', 'edge')}, controlPlaneRef: {apiVersion: controlplane.cluster.x-k8s.io/v1beta1, kind: KubeadmControlPlane, name: edge}}`;
const templates = ['small', 'large'].map((name) => `AWSMachineTemplate.${infra} ${name}`);
const small = ref('AWSMachineTemplate', 'small');
const withTopology = (topology: string) => `Cluster.cluster.x-k8s.io edge spec: {topology: {${topology}}}`;
const classes = ['ClusterClass.cluster.x-k8s.io quick', 'ClusterClass.cluster.x-k8s.io shared/large'];
const provider = (type: string, spec = '') => `${type}Provider.operator.cluster.x-k8s.io it spec: {${spec}}`;

export default [
  finalizer('Cluster.cluster.x-k8s.io edge', 'cluster.cluster.x-k8s.io'),
  finalizer('MachineDeployment.cluster.x-k8s.io workers', 'cluster.x-k8s.io/machinedeployment'),
  makes('Cluster.cluster.x-k8s.io edge', 'Secret/edge-kubeconfig', 'left behind'),

  finalizer('MachinePool.cluster.x-k8s.io workers', 'machinepool.cluster.x-k8s.io'),
  finalizer('KubeadmControlPlane.controlplane.cluster.x-k8s.io edge', 'kubeadm.controlplane.cluster.x-k8s.io'),
  needs(
    edge,
    [`AWSCluster.${infra} edge`, `AWSCluster.${infra} other`, 'KubeadmControlPlane.controlplane.cluster.x-k8s.io edge'],
    'ready: AWSCluster edge exists',
    'ready: KubeadmControlPlane edge exists',
    'delete: AWSCluster edge exists',
  ),
  needs(`AWSCluster.${infra} edge`, [edge], 'ready: Cluster edge exists'),
  needs(`AWSMachineTemplate.${infra} edge`, [edge]),
  needs(withTopology('class: quick'), classes, 'ready: ClusterClass quick ready'),
  needs(withTopology('classRef: {name: large, namespace: shared}'), classes, 'ready: ClusterClass large ready'),
  needs(withTopology('class: large'), classes),
  needs(classes[0]!, [withTopology('class: quick')], 'delete: Cluster edge gone'),
  needs(classes[1]!, [withTopology('classRef: {name: large, namespace: shared}')], 'delete: Cluster edge gone'),
  needs(classes[1]!, [withTopology('class: large')]),
  [
    `controlPlane: {machineInfrastructure: {templateRef: ${small}}}`,
    `workers: {machineDeployments: [{template: {infrastructure: {ref: ${small}}}}]}`,
  ].map((spec) => needs(`${classes[0]} spec: {${spec}}`, templates, 'ready: AWSMachineTemplate small exists')),
  needs(
    `MachineDeployment.cluster.x-k8s.io workers spec: {clusterName: edge, template: {spec: {infrastructureRef: ${small}}}}`,
    [edge, ...templates],
    'ready: Cluster edge exists',
    'ready: AWSMachineTemplate small exists',
  ),
  needs('MachineDeployment.cluster.x-k8s.io workers spec: {clusterName: other}', [edge, ...templates]),
  [`infrastructureRef: ${small}`, `spec: {infrastructureRef: ${small}}`].map((template) =>
    needs(
      `KubeadmControlPlane.controlplane.cluster.x-k8s.io edge spec: {machineTemplate: {${template}}}`,
      templates,
      'ready: AWSMachineTemplate small exists',
    ),
  ),
  chart('cluster-api-operator', 'CoreProvider.operator.cluster.x-k8s.io', 'operator'),
  brings(provider('Core'), 'Cluster.cluster.x-k8s.io', 'operator'),
  brings(provider('Infrastructure'), `AWSCluster.${infra}`, 'operator'),
  brings(provider('Core'), `AWSCluster.${infra}`, 'nothing'),
  needs(
    provider('Infrastructure', 'configSecret: {name: keys}'),
    [provider('Core'), 'Secret keys', 'Secret other'],
    'ready: CoreProvider it ready',
    'ready: Secret keys exists',
  ),
  ['Secret', 'VSphereClusterIdentity'].map((kind) =>
    needs(
      `VSphereCluster.${infra} edge spec: {identityRef: {kind: ${kind}, name: login}}`,
      ['Secret login', `VSphereClusterIdentity.${infra} /login`],
      `ready: ${kind} login exists`,
    ),
  ),
];
