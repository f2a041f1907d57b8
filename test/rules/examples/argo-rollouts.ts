import { chart, chartUnless, conditions, needs, reports, status } from '../example.ts';

const rollout = 'Rollout.argoproj.io web metadata: {generation: 2};';
const degraded = (invalid: boolean) =>
  `observedGeneration: "2", phase: Degraded, ${conditions({ InvalidSpec: invalid })}`;

export default [
  chartUnless('argo-rollouts', 'installCRDs=false', 'Rollout.argoproj.io', 'operator'),
  chart('argo-rollouts', 'AppProject.argoproj.io', 'nothing'),
  needs(
    `${rollout} spec: {strategy: {canary: {stableService: a, canaryService: b}}}`,
    ['Service a', 'Service b'],
    'ready: Service a exists',
    'ready: Service b exists',
  ),
  reports(rollout, 'observedGeneration: "2", phase: Healthy', degraded(false)),
  status(`${rollout} status: {observedGeneration: "1", phase: Healthy}`, 'waiting'),
  status(`${rollout} status: {${degraded(true)}}`, 'waiting'),
  ...[3, 2].map((updated) =>
    status(
      `${rollout} spec: {replicas: 3}, status: {replicas: 3, availableReplicas: 3, updatedReplicas: ${updated}, ${conditions({ Available: true })}}`,
      updated === 3 ? 'ready' : 'waiting',
    ),
  ),
  status('AnalysisTemplate.argoproj.io errors', 'ready'),
];
