import { conditions, finalizer, passive, reports, status } from '../example.ts';

const ours = 'PodCliqueSet.tideway.dev/v1alpha1 llm';
const groves = (spec = '') =>
  `PodCliqueSet.grove.io/v1alpha1 llm metadata: {generation: 2}; spec: {replicas: 2, ${spec}},`;
const counts = (available: number, updated: number) =>
  `observedGeneration: 2, availableReplicas: ${available}, updatedReplicas: ${updated}`;
const invalid = (generation: number) =>
  `conditions: [{type: Ready, status: "False", reason: Invalid, observedGeneration: ${generation}}]`;

export default [
  reports(ours, conditions({ Ready: true }), 'conditions: [{type: Ready, status: "False", reason: Invalid}]'),
  status(`${ours} status: {conditions: [{type: Ready, status: "False", reason: Waiting}]}`, 'waiting'),
  finalizer(ours, 'tideway.dev/ordered-stop'),
  reports(groves(), counts(2, 2)),
  status(`${groves()} status: {${counts(1, 2)}}`, 'waiting'),
  status(`${groves()} status: {${counts(2, 1)}}`, 'waiting'),
  status(`${groves()} status: {${counts(2, 2)}, updateProgress: {updateStartedAt: then}}`, 'waiting'),
  status(`${groves()} status: {observedGeneration: 1, availableReplicas: 2, updatedReplicas: 2}`, 'waiting'),
  status(`${groves('updateStrategy: {type: OnDelete}')} status: {${counts(2, 0)}}`, 'ready'),
  status(`${groves()} status: {${counts(2, 2)}, ${invalid(2)}}`, 'failed'),
  status(`${groves()} status: {${counts(2, 2)}, ${invalid(1)}}`, 'ready'),
  finalizer(groves(), 'grove.io/podcliqueset.grove.io'),
  ...passive('ClusterTopologyBinding.grove.io/v1alpha1 dc'),
];
