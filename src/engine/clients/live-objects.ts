import { hasStatus, type Address } from '../../cluster/port.ts';
import { isTransient } from '../../cluster/retry.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { groupBy } from '../../model/collections.ts';
import type { KubeObject } from '../../model/object.ts';
import { fallbackOn, type Requests, type SendOptions } from './requests.ts';

/** Above this many objects of one kind and namespace, one list is cheaper than a GET for each. */
const MOST_SINGLE_READS = 32;

/**
 * What a run knows of the cluster's objects, by key. It is read before the run, and follows the run's writes and
 * watches. An object that is ready once it exists may be held as its metadata alone.
 */
export class LiveObjects {
  readonly #byKey = new Map<string, LiveObject | undefined>();

  /** Returns `undefined` both for an object that is absent and for one that is unknown. `has` tells them apart. */
  get(key: string): LiveObject | undefined {
    return this.#byKey.get(key);
  }

  /** Whether the object is known to be present or absent. It is not where the cluster refused the read. */
  has(key: string): boolean {
    return this.#byKey.has(key);
  }

  entries(): [string, LiveObject | undefined][] {
    return [...this.#byKey];
  }

  /** Returns the object as it is known, and reads it only if it is unknown. */
  async lookUp(requests: Requests, object: KubeObject, sending?: SendOptions): Promise<LiveObject | undefined> {
    return this.has(object.key) ? this.get(object.key) : this.refresh(requests, object, sending);
  }

  async refresh(requests: Requests, object: KubeObject, sending?: SendOptions): Promise<LiveObject | undefined> {
    const live = await requests.get(object, sending);
    this.record(object, live);
    return live;
  }

  /** Stores what a response or a watch event showed. `undefined` means that the object is absent. */
  record({ key }: KubeObject, live: LiveObject | undefined): void {
    this.#byKey.set(key, live);
  }

  /** Makes the object unknown, so that the next `lookUp` reads it. */
  forget({ key }: KubeObject): void {
    this.#byKey.delete(key);
  }
}

export async function readLiveObjects(
  requests: Requests,
  objects: readonly KubeObject[],
  needsBody: (object: KubeObject) => boolean,
): Promise<LiveObjects> {
  const found = new LiveObjects();
  const groups = groupBy(objects, ({ cluster, type, version, namespace }) =>
    [cluster, type, version, namespace].join(),
  );
  await Promise.all(
    [...groups.values()].map(async (group) => {
      try {
        const address = await requests.addressOf(group[0]!, 'any');
        const listed = address && (await list(requests, address, group, !group.some(needsBody)));
        const read = async (object: KubeObject): Promise<unknown> =>
          found.record(object, listed ? listed.get(object.name) : address && (await requests.get(object)));
        await Promise.all(group.map(read));
      } catch (error) {
        // A conversion webhook or an APIService may be down until this run repairs it.
        if (!hasStatus(error, 403) && !(isTransient(error) && error.status !== 0)) throw error;
      }
    }),
  );
  return found;
}

async function list(
  requests: Requests,
  { type, namespace }: Address,
  group: readonly KubeObject[],
  metadataOnly: boolean,
): Promise<Map<string, LiveObject> | undefined> {
  if (group.length <= MOST_SINGLE_READS) return undefined;
  const collection = { type, namespace: namespace || undefined, metadataOnly };
  return requests
    .send((cluster) => cluster.list(collection), { about: group[0] })
    .then(
      ({ items }) => new Map(items.map((item) => [item.metadata.name, item])),
      fallbackOn([403, 404, 405], undefined),
    );
}
