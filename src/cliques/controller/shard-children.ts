// A shard with a selector watches only the children that have its label, so it labels those of a set that it takes on.
import { objectKey, splitKey, type Informer } from '../../cluster/informer.ts';
import { ApiError } from '../../cluster/port.ts';
import type { Runtime } from '../../controller-runtime/runtime.ts';
import { shardLabelsOf } from '../../controller-runtime/shard.ts';
import { hasLabels } from '../../kube/label-selector.ts';
import { controllerUidOf, type LiveObject } from '../../kube/live-object.ts';
import { cached } from '../../model/collections.ts';
import type { StringMap } from '../../model/object.ts';
import { messageOf } from '../../model/problem.ts';
import { PART_OF } from '../model/labels.ts';
import { childLabelsOf, type Caches } from './caches.ts';
import { isConflict, type CliqueWriter } from './writer.ts';

/** The shard that had a set may create children until it hears that the set has left. */
const RELIST_DELAY = 10_000;

export class ShardChildren {
  readonly #runtime: Runtime;
  readonly #caches: Caches;
  readonly #writer: CliqueWriter;
  readonly #labels: StringMap | undefined;
  /** By set key and kind: resolves once the set's children of that kind are in the cache. */
  readonly #listed = new Map<string, Map<Informer, Promise<void>>>();
  readonly #relistLater: (key: string) => void;

  constructor(runtime: Runtime, caches: Caches, writer: CliqueWriter, queueName: string) {
    this.#runtime = runtime;
    this.#caches = caches;
    this.#writer = writer;
    this.#labels = shardLabelsOf(runtime.shard);
    const relists = runtime.queue(queueName, 4, async (key) => {
      this.#listed.delete(key);
      await this.synced(...splitKey(key));
    });
    this.#relistLater = (key): void => relists.addAfter(key, RELIST_DELAY);
    if (!this.#labels) return;
    caches.sets.onChange((before, after) => {
      if (before && before.metadata.uid !== after?.metadata.uid) this.#listed.delete(objectKey(before));
    });
    // A watch reports a child whose label has changed as deleted. Replacing that child would duplicate it.
    const onChange = (before?: LiveObject, after?: LiveObject, event?: LiveObject): void => {
      if (!before || after || (event ?? before).metadata.deletionTimestamp || writer.hasRemoved(before)) return;
      const { namespace, labels } = before.metadata;
      const listed = this.#listed.get(`${namespace}/${labels?.[PART_OF]}`);
      for (const kind of listed?.keys() ?? []) if (kind.type.kind === before.kind) listed!.delete(kind);
    };
    caches.pods.onChange(onChange);
    caches.onChildChange(onChange);
  }

  /** Resolves once the caches hold all children of a set. Until then, a missing one must not be made or counted as gone. */
  async synced(namespace: string, name: string): Promise<void> {
    const set = this.#caches.sets.get(namespace, name);
    if (!this.#labels || !set) return;
    const listed = cached(this.#listed, objectKey(set), () => new Map<Informer, Promise<void>>());
    const list = (kind: Informer): Promise<void> =>
      this.#label(set, kind, this.#labels!).catch((error: unknown) => {
        listed.delete(kind);
        if (!isConflict(error)) this.#runtime.events.record(set, 'Warning', 'ShardLabelFailed', messageOf(error));
        throw error;
      });
    const kinds = this.#caches.childKinds;
    const lists = kinds.map((kind) => cached(listed, kind, () => list(kind)));
    await Promise.all(lists);
    if (kinds.some((kind, index) => listed.get(kind) !== lists[index])) await this.synced(namespace, name);
  }

  async #label(set: LiveObject, kind: Informer, labels: StringMap): Promise<void> {
    const { namespace = '', name } = set.metadata;
    const partOfSet = { ...childLabelsOf(this.#caches.api, kind.type), [PART_OF]: name };
    const collection = { type: kind.type, namespace, labels: partOfSet, metadataOnly: true };
    const unseen = (await this.#runtime.cluster.list(collection)).items.filter(
      (child) =>
        controllerUidOf(child) && kind.get(namespace, child.metadata.name)?.metadata.uid !== child.metadata.uid,
    );
    if (unseen.some((child) => !hasLabels(child.metadata.labels ?? {}, labels))) {
      await this.#requireInShard(set);
      this.#relistLater(objectKey(set));
    }
    await this.#writer.each(unseen, (child) =>
      this.#writer.patch(kind, child, { metadata: { labels } }, { anyVersion: true }),
    );
  }

  /** Asks the server, since the watch of sets may lag behind those of their children. */
  async #requireInShard({ metadata: { namespace, name } }: LiveObject): Promise<void> {
    const { cluster, shard } = this.#runtime;
    const collection = { type: this.#caches.sets.type, namespace, labels: shard.labels, metadataOnly: true };
    const { items } = await cluster.list({ ...collection, fields: { 'metadata.name': name } });
    if (items.length === 0) throw new ApiError(409, 'Conflict', `PodCliqueSet ${name} has left this shard`);
  }
}
