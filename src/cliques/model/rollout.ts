// A rolling update replaces the pods of a standalone clique, or the replicas of a group, by one rule.
import type { LiveObject } from '../../kube/live-object.ts';
import { distinct } from '../../model/collections.ts';
import { listAt, numberAt, recordAt, textAt, type Json, type JsonObject } from '../../model/json.ts';
import { dueSteps } from './gates.ts';
import type { CliquePod } from './pod.ts';
import { isAvailable, standaloneCliques, type Clique, type Replica, type ScalingGroup } from './replica.ts';
import type { Scalable } from './template.ts';

interface RolloutMember<Part> {
  /** A pod's name, or the index of a group's replica. */
  readonly id: string | number;
  readonly part: Part;
  readonly isOutdated: boolean;
  readonly isAvailable: boolean;
}

export interface Rollout<Part = unknown> {
  readonly object?: LiveObject;
  /** The members, in the order in which they are replaced. */
  readonly members: readonly RolloutMember<Part>[];
  readonly replicas: number;
  readonly minAvailable: number;
  readonly isOutdated: boolean;
  /** The fields of `status.updateProgress` that name this update. */
  readonly revision: JsonObject;
  /** Its `status.updateProgress`, unless that is of an earlier update. */
  readonly progress?: Readonly<JsonObject>;
  /** The field of the progress that records which available members were taken. */
  readonly selection: string;
}

export function isOutdated({ object, hash, pods, template }: Clique): boolean {
  return object !== undefined && (hash !== template.hash || pods.some((pod) => pod.hash !== template.hash));
}

export function cliqueRollout(replica: Replica, clique: Clique): Rollout<CliquePod> {
  const { object, replicas, minAvailable, template } = clique;
  const members = clique.pods
    .toSorted((a, b) => a.createdAt - b.createdAt || a.index - b.index)
    .map((part) => ({
      id: part.object.metadata.name,
      part,
      isOutdated: part.hash !== template.hash,
      isAvailable: part.isReady,
    }));
  return {
    object,
    members,
    replicas,
    minAvailable,
    isOutdated: isOutdated(clique),
    revision: { podTemplateHash: template.hash, podCliqueSetGenerationHash: replica.template.hash },
    progress: progressIf(object, 'podTemplateHash', template.hash),
    selection: 'readyPodsSelectedToUpdate',
  };
}

export function groupRollout(
  replica: Replica,
  { object, replicas, template }: ScalingGroup,
): Rollout<readonly Clique[]> {
  const members = replicas.map((part, id) => ({
    id,
    part,
    isOutdated: part.some(isOutdated),
    isAvailable: part.every(isAvailable),
  }));
  return {
    object,
    members,
    replicas: replicas.length,
    minAvailable: template.minAvailable,
    isOutdated: members.some((member) => member.isOutdated),
    revision: { podCliqueSetGenerationHash: replica.template.hash },
    progress: progressIf(object, 'podCliqueSetGenerationHash', replica.template.hash),
    selection: 'readyReplicaIndicesSelectedToUpdate',
  };
}

function progressIf(object: LiveObject | undefined, field: string, hash: string): Readonly<JsonObject> | undefined {
  const progress = recordAt(object, 'status', 'updateProgress');
  return progress[field] === hash ? progress : undefined;
}

export function replacedMembers({ progress, selection, members }: Rollout): Json[] {
  const { current } = recordAt(progress, selection);
  const outdated = new Set<Json>(members.filter((member) => member.isOutdated).map(({ id }) => id));
  const selected = [...listAt(progress, selection, 'completed'), ...(current === undefined ? [] : [current])];
  return selected.filter((id) => !outdated.has(id));
}

/** Whether everything that the update took down has an available replacement. */
function hasCaughtUp(rollout: Rollout): boolean {
  if (textAt(rollout.progress, 'updateEndedAt')) return true;
  const outdated = rollout.members.filter((member) => member.isOutdated).length;
  const renewed = rollout.members.filter((member) => member.isAvailable && !member.isOutdated).length;
  return renewed >= Math.min(replacedMembers(rollout).length, rollout.replicas - outdated);
}

const availableIn = ({ members }: Rollout): number => members.filter((member) => member.isAvailable).length;

/**
 * Returns the next available member to replace. Availability drops below `minAvailable` only if that equals `replicas`.
 */
export function nextToReplace<Part>(rollout: Rollout<Part>): RolloutMember<Part> | undefined {
  const available = availableIn(rollout);
  if (!hasCaughtUp(rollout) || (available <= rollout.minAvailable && available < rollout.replicas)) return undefined;
  return rollout.members.find((member) => member.isOutdated && member.isAvailable);
}

export function isRolloutComplete(rollout: Rollout): boolean {
  const quorum = Math.min(rollout.minAvailable, rollout.replicas);
  return !rollout.isOutdated && hasCaughtUp(rollout) && availableIn(rollout) >= quorum;
}

/** Returns the rollout of each standalone clique and of each group, by its template. */
export function rolloutsOf(replica: Replica): Map<Scalable, Rollout> {
  return new Map<Scalable, Rollout>([
    ...standaloneCliques(replica).map((clique) => [clique.template, cliqueRollout(replica, clique)] as const),
    ...replica.groups.map((group) => [group.template, groupRollout(replica, group)] as const),
  ]);
}

export function updatingIndex(set: LiveObject): number | undefined {
  return numberAt(set, 'status', 'updateProgress', 'currentlyUpdating', 0, 'replicaIndex');
}

export function takesUpdates({ template, set, index }: Replica): boolean {
  return !template.isRolling || updatingIndex(set) === index;
}

/** Whether an update is in progress. During one, falling below `minAvailable` does not terminate the gang. */
export function isRolling(replica: Replica, rollout: Rollout): boolean {
  if (!replica.template.isRolling || !takesUpdates(replica)) return false;
  const isUnderWay = rollout.progress !== undefined && !rollout.progress.updateEndedAt;
  return rollout.isOutdated || (isUnderWay && !isRolloutComplete(rollout));
}

/**
 * Returns the standalone cliques and whole groups that may be updated now, in their start-up order. A group that is
 * both before and after a clique goes first.
 */
export function dueForUpdate(replica: Replica): Set<Scalable> {
  const { cliques } = replica.template;
  const units = new Map(cliques.map((clique) => [clique.name, clique.group ?? clique]));
  const nameOf = ({ path }: Scalable): string => path.join();
  const steps = [...rolloutsOf(replica)].map(([unit, rollout]) => {
    const parents = cliques.flatMap(({ name, parents }) => (units.get(name) === unit ? parents : []));
    const after = distinct(parents.flatMap((parent) => units.get(parent) ?? [])).filter((other) => other !== unit);
    const yields = 'cliqueNames' in unit;
    return { unit, name: nameOf(unit), after: after.map(nameOf), isDone: isRolloutComplete(rollout), yields };
  });
  return new Set([...dueSteps(steps)].map(({ unit }) => unit));
}
