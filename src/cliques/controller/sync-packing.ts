// Releases the pods that wait behind the topology gate. `model/packing.ts` says why they wait.
import { objectKey } from '../../cluster/informer.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { roomOf, type NodeRoom } from '../../kube/nodes.ts';
import { cached, distinct } from '../../model/collections.ts';
import { recordAt, textAt, type JsonObject } from '../../model/json.ts';
import { besides } from '../model/domain-room.ts';
import { PART_OF } from '../model/labels.ts';
import { gangScopes } from '../model/pack-scopes.ts';
import { awaitsVerdict, nextReleases, OVERDUE, strandedPods } from '../model/packing.ts';
import { cliquePodOf } from '../model/pod.ts';
import type { Replica } from '../model/replica.ts';
import { gangSchedulerOf } from '../model/template.ts';
import { replicaIndexOf } from './caches.ts';
import type { CliqueContext, ReplicaContext } from './context.ts';

/** A pod whose binding is slow, as for a volume, holds up the other replicas for this long at most. */
const PATIENCE = 2000;

const setKeyOf = ({ metadata }: LiveObject): string => `${metadata.namespace}/${metadata.labels?.[PART_OF]}`;
const specOf = (pod: LiveObject): JsonObject => recordAt(pod, 'spec');
const nodeNameOf = (pod: LiveObject): string | undefined => textAt(pod, 'spec', 'nodeName');

/**
 * Runs one queue, by set. The replicas of a set take turns, so that each first pod is released when the room that the
 * others have taken shows. `requeue` is called for a set whose status may have changed.
 */
export function startPacking(context: CliqueContext, queueName: string, requeue: (set: LiveObject) => void): void {
  const { runtime, caches, topologies, writer } = context;
  const unplacedOf = caches.pods.index((pod) => (nodeNameOf(pod) || !cliquePodOf(pod).isActive ? [] : [setKeyOf(pod)]));
  const podsOn = caches.pods.index((pod) => (cliquePodOf(pod).isActive ? [nodeNameOf(pod) ?? []].flat() : []));
  /** The sets that have unplaced pods, with the time of their last release. */
  const waiting = new Map<string, { set: LiveObject; releasedAt: number }>();
  let followsNodes = false;

  const queue = runtime.queue(queueName, 4, async (key) => {
    const [namespace = '', name = ''] = key.split('/');
    const set = caches.sets.get(namespace, name);
    const topology = set && topologies.of(set);
    if (!topology || unplacedOf(key).length === 0) return void waiting.delete(key);
    const state = cached(waiting, key, () => ({ set, releasedAt: -Infinity }));
    const nodes = await topologies.nodes();
    if (!followsNodes) {
      followsNodes = true;
      nodes.onChange(() => {
        for (const [each, { set }] of waiting) {
          queue.addAfter(each, PATIENCE / 4);
          requeue(set);
        }
      });
    }

    const unplaced = unplacedOf(key);
    const left = state.releasedAt + PATIENCE - runtime.clock.now();
    if (left > 0 && unplaced.map(cliquePodOf).some(awaitsVerdict)) return queue.addAfter(key, left);
    const find = (node: string): NodeRoom | undefined => nodes.get('', node) && roomOf(nodes.get('', node)!);
    const rooms = (): NodeRoom[] =>
      [...nodes.all()].map(roomOf).map((node) => besides(node, podsOn(node.name).map(specOf)));
    for (const index of distinct(unplaced.map(replicaIndexOf)).sort((a, b) => a - b)) {
      for (const gang of gangScopes(caches.replica(set, index), topology).values()) {
        const stranded = strandedPods(gang);
        // Each write carries the pod's version, so it fails if the scheduler has been faster.
        if (stranded.length > 0) return writer.each(stranded, (pod) => writer.remove(caches.pods, pod.object));
        const releases = nextReleases(gang, find, rooms);
        if (releases.length === 0) continue;
        state.releasedAt = runtime.clock.now();
        return writer.each(releases, ({ pod, patch }) => writer.patch(caches.pods, pod.object, patch));
      }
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
  topologies.bindings.onChange(() => {
    for (const key of waiting.keys()) queue.add(key);
  });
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
