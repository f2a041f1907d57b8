import { hasStatus } from '../../cluster/port.ts';
import { hasLabels } from '../../kube/label-selector.ts';
import { LABELS } from '../model/labels.ts';
import { byDeletionPriority, type CliquePod } from '../model/pod.ts';
import { controllerUidOf, type Clique, type Replica } from '../model/replica.ts';
import { MANAGED_BY_TIDEWAY } from './child-manifests.ts';
import type { CliqueContext, RequeueAt } from './context.ts';
import { placeableGangs } from './open-pod-gates.ts';
import { cliquePodManifest } from './pod-manifest.ts';

/** Limits creations in one reconcile, so that a changed spec takes effect soon. Each new pod requeues the replica. */
const MOST_CREATIONS = 500;
/** A pod that its node rejects at once is not replaced in a tight loop. */
const MIN_POD_AGE = 2000;

/** Deletes pods that have ended, share an index or exceed `replicas`. Terminating pods are not counted. */
export async function removeExcessPods(context: CliqueContext, replica: Replica, wakeAt: RequeueAt): Promise<void> {
  const { caches, writer, runtime } = context;
  const excess = replica.cliques.flatMap((clique) => {
    const spent = clique.leaving.filter((pod) => pod.needsReplacement && !pod.object.metadata.deletionTimestamp);
    const young = spent.filter((pod) => pod.createdAt + MIN_POD_AGE > runtime.clock.now());
    for (const pod of young) wakeAt(pod.createdAt + MIN_POD_AGE);
    return [...spent.filter((pod) => !young.includes(pod)), ...excessOf(clique)];
  });
  await writer.each(excess, (pod) => writer.remove(caches.pods, pod.object, { anyVersion: true }));
}

function excessOf({ object, pods, replicas }: Clique): CliquePod[] {
  if (pods.length <= replicas && new Set(pods.map((pod) => pod.index)).size === pods.length) return [];
  const ranked = pods.toSorted(byDeletionPriority(object?.metadata.labels?.[LABELS.hash]));
  const bestByIndex = new Map(ranked.map((pod) => [pod.index, pod]));
  const unique = ranked.filter((pod) => bestByIndex.get(pod.index) === pod);
  const kept = new Set(unique.slice(Math.max(0, unique.length - replicas)));
  return ranked.filter((pod) => !kept.has(pod));
}

/** How many pods a clique has after one round of creations. */
type Round = (clique: Clique) => number;

/** Creates one pod of each clique of the base gang, to find out whether admission accepts them. */
export function createFirstPods(context: CliqueContext, replica: Replica): Promise<void> {
  return createInRounds(context, replica, [(clique) => (clique.isScaled ? 0 : 1)]);
}

/** Creates the base gang's quorum first, so that scaled gangs and spare pods cannot use up a quota that it needs. */
export function createMissingPods(context: CliqueContext, replica: Replica): Promise<void> {
  return createInRounds(context, replica, [
    (clique) => (clique.isScaled ? 0 : clique.minAvailable),
    (clique) => clique.minAvailable,
    (clique) => clique.replicas,
  ]);
}

async function createInRounds(
  context: CliqueContext,
  { set, index, cliques }: Replica,
  rounds: readonly Round[],
): Promise<void> {
  if (cliques.every(({ pods, replicas }) => pods.length >= replicas)) return;
  let budget = MOST_CREATIONS;
  for (const target of rounds) {
    const replica = context.caches.replica(set, index);
    const missing = replica.cliques.flatMap((clique) =>
      freeIndices(clique)
        .slice(0, Math.max(0, target(clique) - clique.pods.length))
        .map((free) => ({ clique, free })),
    );
    const placeable = placeableGangs(context.caches, replica);
    await context.writer.each(missing.slice(0, budget), ({ clique, free }) =>
      createPod(context, replica, clique, free, !placeable.has(clique.gang)),
    );
    if ((budget -= missing.length) <= 0) return;
  }
}

function freeIndices({ object, pods, leaving, replicas }: Clique): number[] {
  if (!object || pods.length >= replicas) return [];
  const existing = [...pods, ...leaving.filter((pod) => !pod.object.metadata.deletionTimestamp)];
  const held = new Set(existing.map((pod) => pod.index));
  const free: number[] = [];
  for (let index = 0; existing.length + free.length < replicas; index++) if (!held.has(index)) free.push(index);
  return free;
}

async function createPod(
  context: CliqueContext,
  replica: Replica,
  clique: Clique,
  index: number,
  isGated: boolean,
): Promise<void> {
  const { caches, podNames, runtime, settings } = context;
  const owner = clique.object!;
  const name = podNames.nameFor(owner, index);
  const address = { type: caches.pods.type, namespace: owner.metadata.namespace!, name };
  try {
    const body = cliquePodManifest(replica, clique, { name, index, isGated, waitImage: settings.waitImage });
    caches.pods.wrote(await runtime.cluster.create(address, body));
  } catch (error) {
    const existing = hasStatus(error, 409) && error.reason === 'AlreadyExists' && (await runtime.cluster.get(address));
    if (!existing) throw error;
    if (
      controllerUidOf(existing) === owner.metadata.uid &&
      hasLabels(existing.metadata.labels ?? {}, MANAGED_BY_TIDEWAY)
    )
      return caches.pods.wrote(existing);
    podNames.recordPredecessor(owner, index, existing);
    return createPod(context, replica, clique, index, isGated);
  }
}
