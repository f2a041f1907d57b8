// Releases the pods that wait behind the topology gate. `model/packing.ts` says why they wait.
import { objectKey, splitKey, type Informer } from '../../cluster/informer.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { roomOf, type NodeRoom } from '../../kube/nodes.ts';
import { distinct } from '../../model/collections.ts';
import { recordAt, type JsonObject } from '../../model/json.ts';
import { messageOf } from '../../model/problem.ts';
import { besides } from '../model/domain-room.ts';
import { PART_OF } from '../model/labels.ts';
import { gangScopes } from '../model/pack-scopes.ts';
import { awaitsVerdict, isBeingPacked, nextReleases, OVERDUE, strandedPods } from '../model/packing.ts';
import { cliquePodOf } from '../model/pod.ts';
import type { Replica } from '../model/replica.ts';
import { gangSchedulerOf } from '../model/template.ts';
import type { Topology } from '../model/topology.ts';
import { replicaIndexOf } from './caches.ts';
import type { CliqueContext, ReplicaContext } from './context.ts';
import { isConflict } from './writer.ts';

/** A pod whose binding is slow, as for a volume, holds up the other replicas for this long at most. */
const PATIENCE = 2000;
const NODE_DELAY = 500;

const setKeyOf = ({ metadata }: LiveObject): string => `${metadata.namespace}/${metadata.labels?.[PART_OF]}`;
const specOf = (pod: LiveObject): JsonObject => recordAt(pod, 'spec');
const nodeNameOf = (pod: LiveObject): string | undefined => cliquePodOf(pod).nodeName;

/** The replica that last had pods released, and when. */
interface Turn {
  readonly index: number;
  readonly time: number;
}

/**
 * Packs pods, by set. The replicas of a set take turns, so that each first pod is released when the room that the
 * others have taken shows. `requeue` is called for a set whose status may have changed.
 */
export function startPacking(context: CliqueContext, queueName: string, requeue: (set: LiveObject) => void): void {
  const { runtime, caches, topologies, writer } = context;
  const unplacedOf = caches.pods.index((pod) => (nodeNameOf(pod) || !cliquePodOf(pod).isActive ? [] : [setKeyOf(pod)]));
  const podsOn = caches.pods.index((pod) => (cliquePodOf(pod).isActive ? [nodeNameOf(pod) ?? []].flat() : []));
  const turns = new Map<string, Turn>();
  let nodes: Promise<Informer> | undefined;

  const waitingSets = (): LiveObject[] =>
    [...caches.sets.all()].filter((set) => topologies.of(set) && unplacedOf(objectKey(set)).length > 0);
  const revisit = runtime.queue(`${queueName}-nodes`, 1, () => {
    for (const set of waitingSets()) {
      queue.add(objectKey(set));
      requeue(set);
    }
    return Promise.resolve();
  });
  const watchNodes = async (): Promise<Informer> => {
    const informer = await topologies.watchNodes();
    informer.onChange(() => revisit.addAfter('all', NODE_DELAY));
    return informer;
  };

  const step = async (set: LiveObject, topology: Topology, informer: Informer): Promise<void> => {
    const key = objectKey(set);
    const [turn, unplaced] = [turns.get(key), unplacedOf(key).map(cliquePodOf)];
    const left = turn ? turn.time + PATIENCE - runtime.clock.now() : 0;
    const isShortOfPods = ({ index }: Turn): boolean =>
      caches.replica(set, index).cliques.some(({ pods, replicas }) => pods.length < replicas);
    if (left > 0 && (unplaced.some(awaitsVerdict) || isShortOfPods(turn!))) return queue.addAfter(key, left);

    const find = (name: string): NodeRoom | undefined => informer.get('', name) && roomOf(informer.get('', name)!);
    const rooms = (): NodeRoom[] =>
      [...informer.all()].map(roomOf).map((node) => besides(node, podsOn(node.name).map(specOf)));
    const indices = distinct(unplaced.filter(isBeingPacked).map(({ object }) => replicaIndexOf(object)));
    for (const index of distinct([turn?.index ?? [], indices.sort((a, b) => a - b)].flat())) {
      for (const gang of gangScopes(caches.replica(set, index), topology).values()) {
        const stranded = strandedPods(gang);
        // Each write carries the pod's version, so it fails if the scheduler has been faster.
        if (stranded.length > 0) return writer.each(stranded, (pod) => writer.remove(caches.pods, pod.object));
        const releases = nextReleases(gang, find, rooms);
        if (releases.length === 0) continue;
        turns.set(key, { index, time: runtime.clock.now() });
        return writer.each(releases, ({ pod, patch }) => writer.patch(caches.pods, pod.object, patch));
      }
    }
  };

  const queue = runtime.queue(queueName, 4, async (key) => {
    const [namespace, name] = splitKey(key);
    const set = caches.sets.get(namespace, name);
    const topology = set && topologies.of(set);
    if (!topology) return void turns.delete(key);
    if (unplacedOf(key).length === 0) return;
    try {
      const informer = await (nodes ??= watchNodes());
      await context.children.synced(namespace, name);
      await step(set, topology, informer);
    } catch (error) {
      if (!isConflict(error)) runtime.events.record(set, 'Warning', 'SchedulingGateFailed', messageOf(error));
      throw error;
    }
  });

  const enqueue = (set: LiveObject | undefined): void => {
    if (set && topologies.of(set)) queue.add(objectKey(set));
  };
  caches.sets.onChange((before, after) => enqueue(after ?? before));
  caches.pods.onChange((before, after) => {
    const { namespace = '', labels } = (after ?? before)!.metadata;
    enqueue(caches.sets.get(namespace, labels?.[PART_OF] ?? ''));
  });
  topologies.bindings.onChange(() => revisit.add('all'));
}

/** Labels the pods that have outlasted their grace period, or their gang could never leave the domain of a lost node. */
export function labelOverduePods(
  { caches, topologies, writer, hasCome }: ReplicaContext,
  replica: Replica,
): Promise<void> {
  if (!topologies.of(replica.set) || gangSchedulerOf(replica.template)) return Promise.resolve();
  const going = [...replica.cliques.flatMap(({ leaving }) => leaving), ...replica.stopping.flatMap(({ pods }) => pods)];
  const overdue = going.filter(
    ({ object: { metadata } }) =>
      metadata.deletionTimestamp && !metadata.labels?.[OVERDUE] && hasCome(Date.parse(metadata.deletionTimestamp)),
  );
  const patch = { metadata: { labels: { [OVERDUE]: 'true' } } };
  return writer.each(overdue, (pod) => writer.patch(caches.pods, pod.object, patch, { anyVersion: true }));
}
