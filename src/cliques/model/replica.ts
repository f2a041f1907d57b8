import type { LiveObject } from '../../kube/live-object.ts';
import { groupBy, range } from '../../model/collections.ts';
import { numberAt, textsAt } from '../../model/json.ts';
import { STOPPING_ANNOTATION } from './labels.ts';
import { cliquePodOf, type CliquePod } from './pod.ts';
import { templateOf, type CliqueTemplate, type GroupTemplate, type SetTemplate } from './template.ts';

interface DesiredClique {
  readonly name: string;
  /** The name without the replica's prefix, for messages. */
  readonly shortName: string;
  readonly template: CliqueTemplate;
  /** For a member of a scaling group, the index of the group's replica. */
  readonly groupIndex?: number;
  readonly gang: string;
  readonly isScaled: boolean;
  readonly parents: readonly string[];
}

/** Lists the PodCliques that a replica should have, those of the base gang first. */
function layoutOf(set: SetTemplate, replica: string, replicasOf: (group: GroupTemplate) => number): DesiredClique[] {
  const byName = new Map(set.cliques.map((clique) => [clique.name, clique]));
  const shortNameOf = ({ name, group }: CliqueTemplate, groupIndex?: number): string =>
    group ? `${group.name}-${groupIndex}-${name}` : name;

  const desired = (template: CliqueTemplate, groupIndex?: number): DesiredClique => {
    const { group } = template;
    const beyondBase = group ? groupIndex! - group.minAvailable : -1;
    const parents = template.parents.flatMap((name) => {
      const parent = byName.get(name);
      if (!parent?.group) return name;
      if (beyondBase >= 0 && parent.group === group) return shortNameOf(parent, groupIndex);
      return range(parent.group.minAvailable).map((base) => shortNameOf(parent, base));
    });
    const shortName = shortNameOf(template, groupIndex);
    return {
      name: `${replica}-${shortName}`,
      shortName,
      template,
      groupIndex,
      gang: beyondBase >= 0 ? `${replica}-${group!.name}-${beyondBase}` : replica,
      isScaled: beyondBase >= 0,
      parents: parents.map((parent) => `${replica}-${parent}`),
    };
  };
  return set.cliques
    .flatMap((clique) =>
      clique.group ? range(replicasOf(clique.group)).map((j) => desired(clique, j)) : desired(clique),
    )
    .sort((a, b) => Number(a.isScaled) - Number(b.isScaled) || (a.groupIndex ?? 0) - (b.groupIndex ?? 0));
}

export interface Clique extends DesiredClique {
  /** Absent until the PodClique is created, and while an earlier one of the same name stops. */
  readonly object?: LiveObject;
  /** The hash of the template that its PodClique has. */
  readonly hash?: string;
  readonly replicas: number;
  readonly minAvailable: number;
  readonly pods: readonly CliquePod[];
  /** The pods that are terminating or due for replacement. */
  readonly leaving: readonly CliquePod[];
}

export interface ScalingGroup {
  readonly name: string;
  readonly template: GroupTemplate;
  readonly object?: LiveObject;
  /** The cliques of each of its replicas. */
  readonly replicas: readonly (readonly Clique[])[];
}

export interface Replica {
  readonly set: LiveObject;
  readonly template: SetTemplate;
  readonly index: number;
  /** Its base gang and headless Service have this name too. */
  readonly name: string;
  /** False once the set is deleted or scaled in past this replica, which then has no cliques. */
  readonly isWanted: boolean;
  readonly cliques: readonly Clique[];
  readonly groups: readonly ScalingGroup[];
  /** The PodCliques that are no longer wanted, or are being recreated. */
  readonly stopping: readonly { readonly object: LiveObject; readonly pods: readonly CliquePod[] }[];
}

/** The live objects of one replica. They are found by owner UID, so a reused name cannot confuse them. */
interface ReplicaObjects {
  readonly cliques: readonly LiveObject[];
  readonly groups: readonly LiveObject[];
  readonly podsOf: (clique: LiveObject) => readonly LiveObject[];
}

export function observeReplica(set: LiveObject, index: number, objects: ReplicaObjects): Replica {
  const template = templateOf(set);
  const name = `${template.name}-${index}`;
  const isWanted = index < template.replicas && !set.metadata.deletionTimestamp;
  const groupObject = (group: GroupTemplate): LiveObject | undefined =>
    objects.groups.find(({ metadata }) => metadata.name === `${name}-${group.name}`);
  const replicasOf = (group: GroupTemplate): number =>
    numberAt(groupObject(group), 'spec', 'replicas') ?? group.replicas;
  const podsOf = (object: LiveObject): CliquePod[] => objects.podsOf(object).map(cliquePodOf);

  const unclaimed = new Map(objects.cliques.map((object) => [object.metadata.name, object]));
  const cliques = (isWanted ? layoutOf(template, name, replicasOf) : []).map((desired): Clique => {
    const found = unclaimed.get(desired.name);
    const object = found && !isStopping(found) ? found : undefined;
    if (object) unclaimed.delete(desired.name);
    const pods = object ? podsOf(object) : [];
    // A spread that is followed by more fields is many times slower.
    return Object.assign(desired, {
      object,
      hash: object?.metadata.labels?.[template.api.labels.hash],
      parents: object ? textsAt(object, 'spec', 'startsAfter') : desired.parents,
      replicas: numberAt(object, 'spec', 'replicas') ?? desired.template.replicas,
      minAvailable: numberAt(object, 'spec', 'minAvailable') ?? desired.template.minAvailable,
      pods: pods.filter((pod) => pod.isActive),
      leaving: pods.filter((pod) => !pod.isActive),
    });
  });
  const members = groupBy(cliques, (clique) => clique.template.group);
  const groups = (isWanted ? template.groups : []).map((group) => ({
    name: `${name}-${group.name}`,
    template: group,
    object: groupObject(group),
    replicas: [...groupBy(members.get(group) ?? [], (clique) => clique.groupIndex).values()],
  }));
  const stopping = [...unclaimed.values()].map((object) => ({ object, pods: podsOf(object) }));
  return { set, template, index, name, isWanted, cliques, groups, stopping };
}

function isStopping({ metadata }: LiveObject): boolean {
  return Boolean(metadata.deletionTimestamp) || STOPPING_ANNOTATION in (metadata.annotations ?? {});
}

/** Begins a message about a replica, if its set has several. */
export function replicaPrefix({ template, index }: Replica): string {
  return template.replicas > 1 ? `replica ${index}: ` : '';
}

export function standaloneCliques({ cliques }: Replica): Clique[] {
  return cliques.filter((clique) => !clique.template.group);
}

/** Returns the indices of the pods that a clique has yet to get. */
export function freeIndices({ object, pods, leaving, replicas }: Clique): number[] {
  if (!object || pods.length >= replicas) return [];
  const existing = [...pods, ...leaving.filter((pod) => !pod.object.metadata.deletionTimestamp)];
  const held = new Set(existing.map((pod) => pod.index));
  const free: number[] = [];
  for (let index = 0; existing.length + free.length < replicas; index++) if (!held.has(index)) free.push(index);
  return free;
}

/** Returns the name of the ComputeDomain that the template gives a clique. */
export function domainName({ name }: Replica, { template: { mnnvlGroup } }: Clique): string | undefined {
  return mnnvlGroup && `${name}-${mnnvlGroup}`;
}

export const countPods = ({ pods }: Clique, counts: (pod: CliquePod) => boolean): number => pods.filter(counts).length;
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

export function isReplicaAvailable(replica: Replica): boolean {
  const hasQuorum = (group: ScalingGroup): boolean => countReplicas(group, isAvailable) >= group.template.minAvailable;
  return replica.isWanted && standaloneCliques(replica).every(isAvailable) && replica.groups.every(hasQuorum);
}
