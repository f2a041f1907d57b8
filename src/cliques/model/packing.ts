// Packs pods under a scheduler that knows no topology constraints.
//
// Required pod affinity counts only the pods that match all of a pod's terms, so it can express one scope but not
// several nested ones. Pods therefore wait behind a scheduling gate until the scheduler has placed the first pod of
// each scope, and are then confined to that pod's domain by node affinity.
import { conditionOf } from '../../kube/conditions.ts';
import { requestsOf, type NodeRoom } from '../../kube/nodes.ts';
import { REQUIRED } from '../../kube/scheduling.ts';
import { distinct } from '../../model/collections.ts';
import { listAt, recordAt, type JsonObject } from '../../model/json.ts';
import { copiesOn, domainsBy, shortageIn } from './domain-room.ts';
import { gangScopes, isRequired, scopesAround, scopesIn, type PackScope, type RequiredScope } from './pack-scopes.ts';
import { gatesWithout, schedulingGatesOf, type CliquePod } from './pod.ts';
import { replicaPrefix, type Clique, type Replica } from './replica.ts';
import { gangSchedulerOf } from './template.ts';
import type { Topology } from './topology.ts';

const TOPOLOGY_GATE = 'tideway.dev/topology';
/** An annotation with the scopes to whose domains a pod is confined, since other pods of theirs were there. */
const PACKED_WITH = 'tideway.dev/packed-with';
/** A label on a pod that has outlasted its grace period, as on a lost node. It no longer draws others to its domain. */
export const OVERDUE = 'tideway.dev/overdue';

const PREFERRED = 'preferredDuringSchedulingIgnoredDuringExecution';
const WEIGHT = 100;
const MOST_DOMAINS_NAMED = 32;

type FindNode = (name: string) => NodeRoom | undefined;

/** Adds the constraints of a clique's scopes to the spec of a new pod, unless its scheduler reads a PodGroup. */
export function packedSpec(spec: JsonObject, replica: Replica, clique: Clique, topology?: Topology): JsonObject {
  if (!topology || gangSchedulerOf(replica.template)) return spec;
  const gangs = gangScopes(replica, topology);
  const scopes = scopesAround(gangs.get(clique.gang)!, clique);
  const term = ({ labels }: PackScope, topologyKey: string): JsonObject => ({
    labelSelector: { matchLabels: labels, matchExpressions: [{ key: OVERDUE, operator: 'DoesNotExist' }] },
    topologyKey,
  });
  const preference = (scope: PackScope, level = scope.preferred): JsonObject[] =>
    level ? [{ weight: WEIGHT, podAffinityTerm: term(scope, level.key) }] : [];
  const base = clique.isScaled ? gangs.get(replica.name) : undefined;
  const preferences = [
    ...scopes.map((scope) => preference(scope)),
    base ? preference(base, base.required ?? base.preferred) : [],
  ];

  const required = scopes.filter(isRequired);
  const own = recordAt(spec, 'affinity', 'podAffinity');
  const terms = distinct(required.map((scope) => scope.required.key)).map((key) => term(required.at(-1)!, key));
  const podAffinity = {
    // No pod would match both the author's terms and ours. The node affinity does the work alone then.
    [REQUIRED]: listAt(own, REQUIRED).length > 0 ? own[REQUIRED] : terms,
    [PREFERRED]: [...listAt(own, PREFERRED), ...preferences.flat()],
  };
  return {
    ...spec,
    affinity: { ...recordAt(spec, 'affinity'), podAffinity },
    schedulingGates: [...listAt(spec, 'schedulingGates'), ...(required.length > 0 ? [{ name: TOPOLOGY_GATE }] : [])],
  };
}

export const isHeld = (pod: CliquePod): boolean => schedulingGatesOf(pod.object).includes(TOPOLOGY_GATE);
const podsOf = ({ cliques }: PackScope): CliquePod[] => cliques.flatMap(({ pods }) => pods);

/** Whether an unplaced pod may yet have to be released or replaced. */
export const isBeingPacked = (pod: CliquePod): boolean =>
  isHeld(pod) || PACKED_WITH in (pod.object.metadata.annotations ?? {});

function isUnschedulable(pod: CliquePod): boolean {
  const scheduled = conditionOf(pod.object, 'PodScheduled');
  return !pod.isScheduled && scheduled !== undefined && scheduled.reason !== 'SchedulingGated';
}

/** Whether the scheduler has a pod, and has yet to say where it goes. */
export const awaitsVerdict = (pod: CliquePod): boolean =>
  !pod.isScheduled && schedulingGatesOf(pod.object).length === 0 && !isUnschedulable(pod);

/** Returns the domain that a scope's placed pods are in. */
function placedDomainOf(scope: RequiredScope, find: FindNode): string | undefined {
  const { key } = scope.required;
  const valueFor = (pod: CliquePod): string | undefined => find(pod.nodeName ?? '')?.labels[key];
  const placed = podsOf(scope).find((pod) => valueFor(pod) !== undefined);
  return placed && valueFor(placed);
}

/** Lists the unplaced pods that are confined to a domain which the rest of their scope has left. */
export function strandedPods(gang: PackScope): CliquePod[] {
  const empty = scopesIn(gang).filter((scope) => isRequired(scope) && !podsOf(scope).some(({ nodeName }) => nodeName));
  const follows = ({ object }: CliquePod, { name }: PackScope): boolean =>
    object.metadata.annotations?.[PACKED_WITH]?.split(',').includes(name) ?? false;
  return distinct(empty.flatMap((scope) => podsOf(scope).filter((pod) => follows(pod, scope))));
}

interface Release {
  readonly pod: CliquePod;
  /** A merge patch that lifts the gate. */
  readonly patch: JsonObject;
}

/**
 * Returns the held pods of a gang whose domains are all known. If there are none, it returns one pod that goes first
 * in a scope, which prefers the domains that `rooms` shows to have room for all of the scope.
 */
export function nextReleases(gang: PackScope, find: FindNode, rooms: () => readonly NodeRoom[]): Release[] {
  if (podsOf(gang).some(({ hasGangGate }) => hasGangGate)) return [];
  const domains = new Map(
    scopesIn(gang).map((scope) => [scope, isRequired(scope) ? placedDomainOf(scope, find) : undefined]),
  );
  const held = gang.cliques
    .filter(({ pods }) => pods.some(isHeld))
    .map((clique) => {
      const scopes = scopesAround(gang, clique).filter(isRequired);
      const open = scopes.filter((scope) => domains.get(scope) === undefined);
      return { clique, scopes, open, pods: clique.pods.filter(isHeld) };
    });
  const followers = held.filter(({ open }) => open.length === 0);
  if (followers.length > 0)
    return followers.flatMap(({ scopes, pods }) => pods.map((pod) => release(pod, scopes, domains, [])));

  // A pod on a node that has not been seen yet settles the domain too.
  const isOnItsWay = (pod: CliquePod): boolean => !isHeld(pod) && !find(pod.nodeName ?? '');
  const [first] = held
    .filter(({ open }) => !podsOf(open[0]!).some(isOnItsWay))
    // A scope that has begun is finished before the next one begins.
    .sort((a, b) => a.open.length - b.open.length || byDemand(a.clique, b.clique));
  if (!first) return [];
  const pod = first.pods.reduce((a, b) => (b.index < a.index ? b : a));
  return [release(pod, first.scopes, domains, roomyDomains(first.scopes, domains, rooms()))];
}

/** The pod that is hardest to place goes first, so that a frontend does not lead workers to a rack without GPUs. */
function byDemand(a: Clique, b: Clique): number {
  const [its, others] = [a, b].map(({ template }) => requestsOf(template.podSpec));
  const devices = distinct([...its!.keys(), ...others!.keys()]).filter((resource) => resource.includes('/'));
  const excess = [...devices.sort(), 'cpu', 'memory'].map((name) => (others!.get(name) ?? 0) - (its!.get(name) ?? 0));
  return excess.find((amount) => amount !== 0) ?? 0;
}

type Domains = ReadonlyMap<PackScope, string | undefined>;

/** Returns a preferred node affinity for each scope that has no domain yet, and would not fit some. */
function roomyDomains(scopes: readonly RequiredScope[], domains: Domains, all: readonly NodeRoom[]): JsonObject[] {
  let nodes = all;
  return scopes.flatMap((scope) => {
    const [{ key }, settled] = [scope.required, domains.get(scope)];
    const candidates = domainsBy(key, nodes);
    const fitting = [...candidates.keys()].filter((name) =>
      settled === undefined ? copiesOn(scope, candidates.get(name)!) >= 1 : name === settled,
    );
    if (fitting.length === 0 || fitting.length === candidates.size) return [];
    const values = fitting.sort().slice(0, MOST_DOMAINS_NAMED);
    nodes = values.flatMap((name) => candidates.get(name)!);
    const preference = { matchExpressions: [{ key, operator: 'In', values }] };
    return settled === undefined ? { weight: WEIGHT, preference } : [];
  });
}

/** While a pod has a gate, Kubernetes lets each term of its node affinity be narrowed. */
function release(
  pod: CliquePod,
  scopes: readonly RequiredScope[],
  domains: Domains,
  preferences: JsonObject[],
): Release {
  const expressions = scopes.map((scope): JsonObject => {
    const [{ key }, domain] = [scope.required, domains.get(scope)];
    return domain === undefined ? { key, operator: 'Exists' } : { key, operator: 'In', values: [domain] };
  });
  const own = recordAt(pod.object, 'spec', 'affinity', 'nodeAffinity');
  const terms = listAt(own, REQUIRED, 'nodeSelectorTerms');
  const nodeSelectorTerms = (terms.length > 0 ? terms : [{}]).map((term) => ({
    ...recordAt(term),
    matchExpressions: [...listAt(term, 'matchExpressions'), ...expressions],
  }));
  const nodeAffinity = { [REQUIRED]: { nodeSelectorTerms }, [PREFERRED]: [...listAt(own, PREFERRED), ...preferences] };
  const settled = scopes.filter((scope) => domains.get(scope) !== undefined).map(({ name }) => name);
  const patch = {
    metadata: { annotations: { [PACKED_WITH]: settled.join() || undefined } },
    spec: {
      affinity: scopes.length > 0 ? { nodeAffinity } : undefined,
      schedulingGates: gatesWithout(pod.object, TOPOLOGY_GATE),
    },
  };
  return { pod, patch };
}

interface DomainWait {
  readonly message: string;
  /** A pod that the scheduler has turned down. */
  readonly pod: CliquePod;
  /** Set if some domain is large enough, but the scope's placed pods hold it to one without room. */
  readonly packed?: PackScope;
}

/** Says which domain a replica lacks, for the first gang that the scheduler has turned down. */
export function domainWait(replica: Replica, topology: Topology, nodes: readonly NodeRoom[]): DomainWait | undefined {
  const prefix = replicaPrefix(replica);
  for (const gang of gangScopes(replica, topology).values()) {
    const isShort = ({ pods, minAvailable }: Clique): boolean =>
      pods.some(isUnschedulable) && pods.filter(({ isScheduled }) => isScheduled).length < minAvailable;
    const clique = gang.cliques.find(isShort);
    if (!clique) continue;
    const pod = clique.pods.find(isUnschedulable)!;
    const shortage = shortageIn(gang, nodes);
    if (shortage) return { message: prefix + shortage.message, pod };
    const byName = new Map(nodes.map((node) => [node.name, node]));
    const [scopes, id] = [scopesAround(gang, clique).filter(isRequired), `${clique.shortName}-${pod.index}`];
    for (const packed of scopes.toReversed()) {
      const domain = placedDomainOf(packed, (name) => byName.get(name));
      const place = `${prefix}${packed.title} is packed into ${packed.required.domain} ${domain}`;
      if (domain) return { message: `${place}, where no node takes ${id}`, pod, packed };
    }
    const [scope] = scopes;
    if (scope)
      return { message: `${prefix}no ${scope.required.domain} takes ${scope.title} now: ${id} is Unschedulable`, pod };
  }
  return undefined;
}
