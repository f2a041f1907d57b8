// The controllers' writes to the objects that users made. Each sends only a difference, and feeds the cache.
import { hasStatus } from '../../cluster/port.ts';
import type { Informer } from '../../controller-runtime/informer.ts';
import type { Runtime } from '../../controller-runtime/runtime.ts';
import { addressOf } from '../../controller-runtime/types.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { mergePatchBetween } from '../../kube/merge-patch.ts';
import { recordAt, type JsonObject } from '../../model/json.ts';

const MOST_CONFLICTS = 10;

/** Gives whether anything was written. */
export async function writeStatus(
  { cluster }: Runtime,
  cache: Informer,
  object: LiveObject,
  next: JsonObject,
): Promise<boolean> {
  // The round trip drops the fields that are `undefined`.
  const status = mergePatchBetween(recordAt(object, 'status'), JSON.parse(JSON.stringify(next)) as JsonObject);
  if (Object.keys(status).length === 0) return false;
  const patch = { metadata: { resourceVersion: object.metadata.resourceVersion }, status };
  try {
    cache.wrote(await cluster.patch(addressOf(cache.type, object), patch, { subresource: 'status' }));
    return true;
  } catch (error) {
    if (hasStatus(error, 404)) return false;
    throw error;
  }
}

/** Changes the metadata of that very object. Gives `false` if it is gone. */
export async function editMetadata(
  { cluster }: Runtime,
  cache: Informer,
  object: LiveObject,
  edit: (metadata: LiveObject['metadata']) => JsonObject,
): Promise<boolean> {
  const address = addressOf(cache.type, object);
  let live: LiveObject | undefined = cache.get(address.namespace, address.name);
  for (let conflicts = 0; live?.metadata.uid === object.metadata.uid; conflicts++) {
    const changes = mergePatchBetween(live.metadata, { ...live.metadata, ...edit(live.metadata) });
    if (Object.keys(changes).length === 0) return true;
    try {
      const metadata = { ...changes, resourceVersion: live.metadata.resourceVersion };
      cache.wrote(await cluster.patch(address, { metadata }));
      return true;
    } catch (error) {
      if (!hasStatus(error, 404, 409) || conflicts === MOST_CONFLICTS) throw error;
      live = await cluster.get(address);
    }
  }
  return false;
}

export function withFinalizer({ finalizers = [] }: LiveObject['metadata'], name: string): { finalizers: string[] } {
  return { finalizers: finalizers.includes(name) ? finalizers : [...finalizers, name] };
}

export function withoutFinalizer({ finalizers = [] }: LiveObject['metadata'], name: string): { finalizers: string[] } {
  return { finalizers: finalizers.filter((each) => each !== name) };
}
