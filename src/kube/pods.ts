import { listAt, recordAt, type Json } from '../model/json.ts';
import type { StringMap } from '../model/object.ts';
import { isOwnedBy, type LiveObject } from './live-object.ts';

const REVISION = 'deployment.kubernetes.io/revision';

/** Whether a ReplicaSet is that of the Deployment's current template. */
export function isNewReplicaSet(set: LiveObject, deployment: LiveObject): boolean {
  const revisionOf = ({ metadata }: LiveObject): string | undefined => metadata.annotations?.[REVISION];
  return isOwnedBy(set, deployment) && revisionOf(set) === revisionOf(deployment);
}

export function podLabelsOf(workload: LiveObject): StringMap {
  return recordAt(workload, 'spec', 'selector', 'matchLabels') as StringMap;
}

export function containerStatusesOf(pod: Json): Json[] {
  return ['initContainerStatuses', 'containerStatuses'].flatMap((field) => listAt(pod, 'status', field));
}
