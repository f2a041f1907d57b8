import { hasStatus, type Address } from '../../cluster/port.ts';
import { isTransient } from '../../cluster/retry.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { groupBy } from '../../model/collections.ts';
import type { KubeObject } from '../../model/object.ts';
import type { Requests } from '../requests.ts';

/** Above this, one list is cheaper than a request for each object, even among many that are not ours. */
const MOST_SINGLE_READS = 32;

/**
 * What the cluster has under each key: `undefined` for nothing. A key is left out where the cluster would not say.
 * An object that is ready once it exists may be there as its metadata alone.
 */
export type Survey = Map<string, LiveObject | undefined>;

export async function survey(
  requests: Requests,
  objects: readonly KubeObject[],
  needsBody: (object: KubeObject) => boolean,
): Promise<Survey> {
  const found: Survey = new Map();
  const groups = groupBy(objects, ({ cluster, type, version, namespace }) =>
    [cluster, type, version, namespace].join(),
  );
  await Promise.all(
    [...groups.values()].map(async (group) => {
      try {
        const address = await requests.addressOf(group[0]!, 'any');
        const listed = address && (await list(requests, address, group, !group.some(needsBody)));
        const read = async (object: KubeObject): Promise<unknown> =>
          found.set(object.key, listed ? listed.get(object.name) : address && (await requests.get(object)));
        await Promise.all(group.map(read));
      } catch (error) {
        // A conversion webhook or an APIService may be down until this very run mends it.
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
  try {
    const collection = { type, namespace: namespace || undefined };
    const { items } = await requests.send(({ cluster }) => cluster.list(collection, { metadataOnly }), {
      about: group[0],
    });
    return new Map(items.map((item) => [item.metadata.name, item]));
  } catch (error) {
    if (hasStatus(error, 403, 404, 405)) return undefined;
    throw error;
  }
}
