import { listAt, numberAt, textAt, valueAt, type JsonObject } from '../model/json.ts';
import { conditionOf } from './conditions.ts';
import { isOwnedBy, type LiveObject } from './live-object.ts';

/** The names of the claims that Kubernetes deletes with a StatefulSet. */
export function claimsDeletedWith(set: JsonObject): (name: string) => boolean {
  return (name) => deletesClaims(set, 'whenDeleted') && hasPodFor(set, ordinalOfClaim(set, name));
}

/** The names of the claims that Kubernetes deletes when an update takes pods away from a StatefulSet. */
export function claimsDeletedByScaling(before: JsonObject, after: JsonObject): (name: string) => boolean {
  return (name) => {
    const ordinal = ordinalOfClaim(before, name);
    const remains = hasPodFor({ spec: after.spec }, ordinal);
    return deletesClaims(after, 'whenScaled') && hasPodFor(before, ordinal) && !remains;
  };
}

export function losesPods(before: JsonObject, after: JsonObject): boolean {
  const [had, has] = [ordinalsOf(before), ordinalsOf({ spec: after.spec })];
  return had.start < had.end && (had.start < has.start || had.end > has.end);
}

export function deletesClaims(set: JsonObject, when: 'whenDeleted' | 'whenScaled'): boolean {
  return textAt(set, 'spec', 'persistentVolumeClaimRetentionPolicy', when) === 'Delete';
}

/** Each claim of the set is named with one of these and the ordinal of its pod. */
export function claimPrefixesOf(set: JsonObject): string[] {
  return listAt(set, 'spec', 'volumeClaimTemplates').map(
    (template) => `${textAt(template, 'metadata', 'name')}-${textAt(set, 'metadata', 'name')}-`,
  );
}

function ordinalOfClaim(set: JsonObject, name: string): number {
  const suffixes = claimPrefixesOf(set).flatMap((prefix) => (name.startsWith(prefix) ? name.slice(prefix.length) : []));
  return Number(suffixes.find((suffix) => /^\d+$/.test(suffix)));
}

function hasPodFor(set: JsonObject, ordinal: number): boolean {
  const { start, end } = ordinalsOf(set);
  return ordinal >= start && ordinal < end;
}

/** The pods of an earlier scale-down count for as long as the status shows them. */
function ordinalsOf(set: JsonObject): { start: number; end: number } {
  const start = numberAt(set, 'spec', 'ordinals', 'start') ?? 0;
  const pods = Math.max(numberAt(set, 'spec', 'replicas') ?? 1, numberAt(set, 'status', 'replicas') ?? 0);
  return { start, end: start + pods };
}

/**
 * Whether a pod blocks its StatefulSet's rolling update: it is not of the update revision, and not ready. Under
 * `OrderedReady` the controller waits for such a pod to be ready before it replaces any. A pod below the partition, or
 * under `OnDelete`, is not due for an update, and one beyond `replicas` is removed by the scale-down.
 */
export function blocksUpdate(pod: LiveObject, set: LiveObject): boolean {
  const isObserved = (numberAt(set, 'status', 'observedGeneration') ?? 0) >= (set.metadata.generation ?? 1);
  const strategy = valueAt(set, 'spec', 'updateStrategy');
  if (!isObserved || textAt(strategy, 'type') === 'OnDelete' || !isOwnedBy(pod, set)) return false;
  const index = Number(pod.metadata.name.split('-').at(-1)) - (numberAt(set, 'spec', 'ordinals', 'start') ?? 0);
  const partition = numberAt(strategy, 'rollingUpdate', 'partition') ?? 0;
  const isDue = index >= partition && index < (numberAt(set, 'spec', 'replicas') ?? 1);
  const [own, wanted] = [podRevisionOf(pod), textAt(set, 'status', 'updateRevision')];
  const isOutdated = own !== undefined && wanted !== undefined && own !== wanted;
  return isDue && isOutdated && !pod.metadata.deletionTimestamp && !conditionOf(pod, 'Ready')?.isTrue;
}

/** Whether a pod is of a revision that was replaced before it was ever rolled out in full. */
export function isOfAbandonedRevision(pod: LiveObject, set: LiveObject): boolean {
  return ['currentRevision', 'updateRevision'].every((field) => textAt(set, 'status', field) !== podRevisionOf(pod));
}

export function podRevisionOf({ metadata }: LiveObject): string | undefined {
  return metadata.labels?.['controller-revision-hash'];
}
