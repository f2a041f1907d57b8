// Creates and deletes a replica's pods, and releases them from their gang's scheduling gate and their start annotation.
import { hasStatus } from '../../cluster/port.ts';
import { shardLabelsOf } from '../../controller-runtime/shard.ts';
import { hasLabels } from '../../kube/label-selector.ts';
import { controllerUidOf } from '../../kube/live-object.ts';
import { recordAt } from '../../model/json.ts';
import { placeableGangs, startableCliques } from '../model/gates.ts';
import { START_ANNOTATION } from '../model/labels.ts';
import { packedSpec } from '../model/packing.ts';
import { byDeletionPriority, gatesWithout, type CliquePod } from '../model/pod.ts';
import { freeIndices, type Clique, type Replica } from '../model/replica.ts';
import type { CliqueContext, ReplicaContext } from './context.ts';
import { referencedPods } from './pod-gangs.ts';
import { cliquePodManifest } from './pod-manifest.ts';
import { hasDevices } from './sync-devices.ts';

/** Limits creations in one reconcile, so that a changed spec takes effect soon. Each new pod requeues the replica. */
const MOST_CREATIONS = 500;
/** A pod that its node rejects at once is not replaced in a tight loop. */
const MIN_POD_AGE = 2000;

/** Deletes pods that have ended, share an index or exceed `replicas`. Terminating pods are not counted. */
export function removeExcessPods({ caches, writer, hasCome }: ReplicaContext, { cliques }: Replica): Promise<void> {
  const isSpent = ({ needsReplacement, object, createdAt }: CliquePod): boolean =>
    needsReplacement && !object.metadata.deletionTimestamp && hasCome(createdAt + MIN_POD_AGE);
  const excess = cliques.flatMap((clique) => [...clique.leaving.filter(isSpent), ...excessOf(clique)]);
  return writer.each(excess, (pod) => writer.remove(caches.pods, pod.object, { anyVersion: true }));
}

function excessOf({ hash, pods, replicas }: Clique): CliquePod[] {
  if (pods.length <= replicas && new Set(pods.map((pod) => pod.index)).size === pods.length) return [];
  const ranked = pods.toSorted(byDeletionPriority(hash));
  const bestByIndex = new Map(ranked.map((pod) => [pod.index, pod]));
  const unique = ranked.filter((pod) => bestByIndex.get(pod.index) === pod);
  const kept = new Set(unique.slice(Math.max(0, unique.length - replicas)));
  return ranked.filter((pod) => !kept.has(pod));
}

/** Creates one pod of each clique of the base gang, to find out whether admission accepts them. */
export const createFirstPods = createInRounds((clique) => (clique.isScaled ? 0 : 1));

/** Creates the base gang's quorum first, so that scaled gangs and spare pods cannot use up a quota that it needs. */
export const createMissingPods = createInRounds(
  (clique) => (clique.isScaled ? 0 : clique.minAvailable),
  (clique) => clique.minAvailable,
  (clique) => clique.replicas,
);

/** Each round says how many pods a clique has after it. */
function createInRounds(...rounds: ((clique: Clique) => number)[]) {
  return async (context: CliqueContext, { set, index, cliques }: Replica): Promise<void> => {
    if (cliques.every(({ pods, replicas }) => pods.length >= replicas)) return;
    let budget = MOST_CREATIONS;
    for (const target of rounds) {
      const replica = context.caches.replica(set, index);
      const missing = replica.cliques.flatMap((clique) =>
        freeIndices(clique)
          .slice(0, Math.max(0, target(clique) - clique.pods.length))
          .filter((free) => hasDevices(context.caches, replica, clique, free))
          .map((free) => ({ clique, free })),
      );
      const placeable = placeableGangs(replica, context.caches.hasQuota(set));
      // A pod is listed in its PodGang before the scheduler sees it.
      const isGated = ({ gang }: Clique): boolean => context.caches.podGangs !== undefined || !placeable.has(gang);
      await context.writer.each(missing.slice(0, budget), ({ clique, free }) =>
        createPod(context, replica, clique, free, isGated(clique)),
      );
      if ((budget -= missing.length) <= 0) return;
    }
  };
}

async function createPod(
  context: CliqueContext,
  replica: Replica,
  clique: Clique,
  index: number,
  isGated: boolean,
): Promise<void> {
  const { caches, podNames, runtime, waitImage } = context;
  const owner = clique.object!;
  const name = podNames.nameFor(owner, index);
  const address = { type: caches.pods.type, namespace: owner.metadata.namespace!, name };
  try {
    const body = cliquePodManifest(replica, clique, { name, index, isGated, waitImage });
    const spec = packedSpec(recordAt(body, 'spec'), replica, clique, context.topologies.of(replica.set));
    caches.pods.wrote(await runtime.cluster.create(address, { ...body, spec }));
  } catch (error) {
    const existing = hasStatus(error, 409) && error.reason === 'AlreadyExists' && (await runtime.cluster.get(address));
    if (!existing) throw error;
    const isOurs = controllerUidOf(existing) === owner.metadata.uid;
    if (isOurs && hasLabels(existing.metadata.labels ?? {}, caches.api.managedBy)) {
      const labels = shardLabelsOf(runtime.shard);
      // The shard that had the set before may have made it.
      if (labels) return context.writer.patch(caches.pods, existing, { metadata: { labels } });
      return caches.pods.wrote(existing);
    }
    podNames.recordPredecessor(owner, index, existing);
    return createPod(context, replica, clique, index, isGated);
  }
}

export async function openStarts({ caches, writer }: CliqueContext, replica: Replica): Promise<void> {
  // A pod that Grove made has no annotation: its init container watches the parents itself.
  const isHeld = ({ awaitsStart, object }: CliquePod): boolean =>
    awaitsStart && START_ANNOTATION in (object.metadata.annotations ?? {});
  if (!replica.cliques.some(({ pods }) => pods.some(isHeld))) return;
  const due = startableCliques(replica).flatMap(({ pods }) => pods.filter(isHeld));
  const patch = { metadata: { annotations: { [START_ANNOTATION]: 'open' } } };
  await writer.each(due, (pod) => writer.patch(caches.pods, pod.object, patch, { anyVersion: true }));
}

export async function liftGangGates({ caches, writer }: CliqueContext, replica: Replica): Promise<void> {
  const placeable = placeableGangs(replica, caches.hasQuota(replica.set));
  const due = replica.cliques
    .filter(({ gang, pods }) => placeable.has(gang) && pods.some((pod) => pod.hasGangGate))
    .flatMap((clique) => referencedPods(caches, clique).filter((pod) => pod.hasGangGate));
  await writer.each(due, async ({ object: { metadata } }) => {
    // The patch replaces the whole list, so it is built from the latest version and carries its resourceVersion.
    const pod = caches.pods.get(metadata.namespace!, metadata.name);
    if (pod?.metadata.uid !== metadata.uid) return;
    await writer.patch(caches.pods, pod, { spec: { schedulingGates: gatesWithout(pod, caches.api.gangGate) } });
  });
}
