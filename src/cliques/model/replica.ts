import type { LiveObject } from '../../kube/live-object.ts';
import { groupBy } from '../../model/collections.ts';
import { numberAt, textsAt } from '../../model/json.ts';
import { STOPPING } from './labels.ts';
import { layoutOf, replicaName, type Slot } from './layout.ts';
import { cliquePodOf, type CliquePod } from './pod.ts';
import { templateOf, type GroupTemplate, type SetTemplate } from './template.ts';

/** A slot and what fills it. */
export interface Clique extends Slot {
  /** Absent until it is made, and while an earlier one of its name stops. */
  readonly object?: LiveObject;
  readonly replicas: number;
  readonly minAvailable: number;
  /** The active pods. */
  readonly pods: readonly CliquePod[];
  /** Those that are terminating or spent. */
  readonly leaving: readonly CliquePod[];
}

export interface Group {
  readonly name: string;
  readonly template: GroupTemplate;
  readonly object?: LiveObject;
  /** The cliques of each of its replicas. */
  readonly replicas: readonly (readonly Clique[])[];
}

/** A PodClique that has lost its slot, or is to be made anew. */
export interface Stopping {
  readonly object: LiveObject;
  readonly pods: readonly CliquePod[];
}

/** One replica of a set, as it is now. */
export interface Replica {
  readonly set: LiveObject;
  readonly template: SetTemplate;
  readonly index: number;
  readonly name: string;
  /** False once the set is deleted or scaled in past it. It then has no slots. */
  readonly isWanted: boolean;
  readonly cliques: readonly Clique[];
  readonly groups: readonly Group[];
  readonly stopping: readonly Stopping[];
}

/** The objects of one replica. They are found by their owners' uids, so no name can be mistaken for another. */
export interface Holdings {
  readonly cliques: readonly LiveObject[];
  readonly groups: readonly LiveObject[];
  readonly podsOf: (clique: LiveObject) => readonly LiveObject[];
}

export function observeReplica(set: LiveObject, index: number, holdings: Holdings): Replica {
  const template = templateOf(set);
  const name = replicaName(template, index);
  const isWanted = index < template.replicas && !set.metadata.deletionTimestamp;
  const groupObject = (group: GroupTemplate): LiveObject | undefined =>
    holdings.groups.find(({ metadata }) => metadata.name === `${name}-${group.name}`);
  const replicasOf = (group: GroupTemplate): number =>
    numberAt(groupObject(group), 'spec', 'replicas') ?? group.replicas;
  const podsOf = (object: LiveObject): CliquePod[] => holdings.podsOf(object).map(cliquePodOf);

  const unclaimed = new Map(holdings.cliques.map((object) => [object.metadata.name, object]));
  const cliques = (isWanted ? layoutOf(template, index, replicasOf) : []).map((slot): Clique => {
    const found = unclaimed.get(slot.name);
    const object = found && !isStopping(found) ? found : undefined;
    if (object) unclaimed.delete(slot.name);
    const pods = object ? podsOf(object) : [];
    return {
      ...slot,
      object,
      parents: object ? textsAt(object, 'spec', 'startsAfter') : slot.parents,
      replicas: numberAt(object, 'spec', 'replicas') ?? slot.template.replicas,
      minAvailable: numberAt(object, 'spec', 'minAvailable') ?? slot.template.minAvailable,
      pods: pods.filter((pod) => pod.isActive),
      leaving: pods.filter((pod) => !pod.isActive),
    };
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
  return Boolean(metadata.deletionTimestamp) || STOPPING in (metadata.annotations ?? {});
}

/** The uid of the object that controls this one. */
export function ownerOf({ metadata }: LiveObject): string | undefined {
  return metadata.ownerReferences?.find((owner) => 'controller' in owner && owner.controller === true)?.uid;
}

export function standalone({ cliques }: Replica): Clique[] {
  return cliques.filter((clique) => !clique.template.group);
}
