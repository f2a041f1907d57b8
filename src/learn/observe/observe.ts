// Learns rules from the objects of a cluster. It only reads.
import { isDeepStrictEqual } from 'node:util';
import { takeInventory, type ClusterInventory, type KindQuery } from '../../cluster/inventory.ts';
import type { Cluster, ResourceType } from '../../cluster/port.ts';
import { LONG_RUNNING } from '../../diagnose/live/object-state.ts';
import { CRD } from '../../kube/crd.ts';
import { isCustom } from '../../kube/group-kind.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import type { Clock } from '../../model/clock.ts';
import { compareText, distinct, groupBy } from '../../model/collections.ts';
import { recordAt } from '../../model/json.ts';
import { typeOf } from '../../model/object.ts';
import { listed } from '../../model/phrases.ts';
import { RBAC_TYPES } from '../../needs/kubernetes/rbac.ts';
import type { Rule, RuleSpec } from '../../needs/rules/rule.ts';
import type { Learned } from '../learned-rules.ts';
import { findContradictions } from './contradictions.ts';
import { FinalizerLearner } from './finalizers.ts';
import { KindLearner } from './installed-kinds.ts';
import { learnMadeObjects } from './made-objects.ts';
import { Observations } from './observations.ts';
import { ObservedCluster } from './observed-cluster.ts';
import { Workloads } from './workloads.ts';

/** These are many, come and go, and show nothing that a manifest needs. */
const SKIPPED = new Set([
  ...['Event', 'Event.events.k8s.io', 'Lease.coordination.k8s.io', 'ControllerRevision.apps', 'ComponentStatus'],
  ...['Pod', 'ReplicaSet.apps', 'Endpoints', 'EndpointSlice.discovery.k8s.io'],
  ...['PodMetrics.metrics.k8s.io', 'NodeMetrics.metrics.k8s.io'],
]);
/** Of any other built-in kind, Secrets among them, only the metadata is asked for. */
const READ_WHOLE = new Set([CRD, ...LONG_RUNNING, ...RBAC_TYPES, 'Service', 'Ingress.networking.k8s.io']);

interface ObserveOptions {
  readonly clock: Clock;
  /** What is already known. */
  readonly rules: readonly Rule[];
  /** Where to look for the kinds that may not be listed across the cluster. */
  readonly namespace: string;
}

interface Observed extends Learned {
  readonly objects: number;
  readonly contradicted: number;
  /** How many kinds, or API groups, could not be read in full. */
  readonly unseen: number;
}

export async function observe(cluster: Cluster, { clock, rules, namespace }: ObserveOptions): Promise<Observed> {
  return learnFrom(await takeInventory(cluster, { clock, queryFor, fallbackNamespaces: [namespace] }), rules);
}

function queryFor(type: ResourceType): KindQuery | undefined {
  if (SKIPPED.has(typeOf(type))) return undefined;
  return { metadataOnly: !isCustom(type) && !READ_WHOLE.has(typeOf(type)), trim: withoutBulk };
}

/** It drops a CRD's schemas, and kubectl's copy of the manifest, which holds a Secret's values. */
function withoutBulk(live: LiveObject): LiveObject {
  const { 'kubectl.kubernetes.io/last-applied-configuration': copy, ...annotations } = live.metadata.annotations ?? {};
  const { versions, ...spec } = recordAt(live, 'spec');
  const metadata = { ...live.metadata, annotations };
  return live.kind === 'CustomResourceDefinition' ? { ...live, metadata, spec } : { ...live, metadata };
}

export function learnFrom(inventory: ClusterInventory, known: readonly Rule[]): Observed {
  const cluster = new ObservedCluster(inventory, known);
  const [workloads, seen] = [new Workloads(cluster), new Observations()];
  new FinalizerLearner(cluster, workloads, seen).learn();
  learnMadeObjects(cluster, seen);
  new KindLearner(cluster, workloads, seen).learn();
  findContradictions(cluster, seen);

  const stated = known.map(claimOf);
  const inOrder = (items: readonly string[]): string[] => distinct(items).sort(compareText);
  return {
    rules: seen.rules.filter((rule) => !stated.some(isSameAs(claimOf(rule)))),
    notes: [
      { heading: 'Rules that the cluster contradicts', items: inOrder(seen.contradictions) },
      { heading: 'Seen, but too little for a rule', items: inOrder(seen.undecided) },
      { heading: 'Not seen', items: inOrder(unseenIn(inventory)) },
    ],
    objects: cluster.objects.length,
    contradicted: seen.contradictions.length,
    unseen: inventory.listings.filter(({ unseen }) => unseen).length + inventory.discovery.unavailable.length,
  };
}

/** What a rule says, without its name and its evidence. */
function claimOf({ match, to, needs, provides, operator, finalizer }: RuleSpec): unknown {
  return JSON.parse(JSON.stringify({ match, to, needs, provides, operator, finalizer }));
}

function isSameAs(claim: unknown): (other: unknown) => boolean {
  return (other) => isDeepStrictEqual(claim, other);
}

function unseenIn({ listings, discovery }: ClusterInventory): string[] {
  const gaps = listings.flatMap(({ type, unseen }) => {
    if (!unseen) return [];
    const where = unseen.except.length > 0 ? ` outside namespace ${listed(unseen.except)}` : '';
    const why = unseen.why === 'forbidden' ? `This account may not list${where}` : `The server did not list${where}`;
    return { type, why };
  });
  const kinds = [...groupBy(gaps, ({ why }) => why)].map(([why, members]) => {
    return `${why}: ${listed(members.map(({ type }) => typeOf(type)).sort(compareText))}.`;
  });
  return [...kinds, ...discovery.unavailable.map((group) => `The API ${group} did not answer.`)];
}
