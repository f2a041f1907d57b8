import type { CliquePod } from './pod.ts';
import { standaloneCliques, type Clique, type Replica, type ScalingGroup } from './replica.ts';

export function countPods({ pods }: Clique, counts: (pod: CliquePod) => boolean): number {
  let count = 0;
  for (const pod of pods) if (counts(pod)) count++;
  return count;
}

export const readyPods = (clique: Clique): number => countPods(clique, (pod) => pod.isReady);
export const scheduledPods = (clique: Clique): number => countPods(clique, (pod) => pod.isScheduled);
export const healthyPods = (clique: Clique): number => countPods(clique, (pod) => pod.isScheduled && !pod.isFailing);
export const updatedPods = (clique: Clique): number => countPods(clique, (pod) => pod.hash === clique.template.hash);

export const isAvailable = (clique: Clique): boolean => readyPods(clique) >= clique.minAvailable;
export const isScheduled = (clique: Clique): boolean => scheduledPods(clique) >= clique.minAvailable;
/** Pods that are still starting count as healthy, so waiting for a parent is no breach. */
export const isBreached = (clique: Clique): boolean => healthyPods(clique) < clique.minAvailable;

export function countReplicas({ replicas }: ScalingGroup, holds: (clique: Clique) => boolean): number {
  return replicas.filter((cliques) => cliques.every(holds)).length;
}

export function isGroupBreached(group: ScalingGroup): boolean {
  return countReplicas(group, (clique) => !isBreached(clique)) < group.template.minAvailable;
}

function isGroupAvailable(group: ScalingGroup): boolean {
  return countReplicas(group, isAvailable) >= group.template.minAvailable;
}

export function isReplicaAvailable(replica: Replica): boolean {
  return replica.isWanted && standaloneCliques(replica).every(isAvailable) && replica.groups.every(isGroupAvailable);
}
