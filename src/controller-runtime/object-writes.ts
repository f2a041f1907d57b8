// Writes to the status and metadata of users' objects. Each sends only the difference, and caches the response.
import type { Informer } from '../cluster/informer.ts';
import { hasStatus } from '../cluster/port.ts';
import { retryOnConflict } from '../cluster/retry.ts';
import type { LiveObject } from '../kube/live-object.ts';
import { mergePatchBetween } from '../kube/merge-patch.ts';
import { formatTimestamp } from '../kube/timestamp.ts';
import { listAt, recordAt, textAt, type JsonObject } from '../model/json.ts';
import { addressOf } from './resource-types.ts';
import type { Runtime } from './runtime.ts';

/** Patches the status to `next`. Returns whether anything was written. */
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

/** Patches the metadata of the object with this uid, retrying on conflict. Returns `false` if it is gone. */
export function editMetadata(
  { cluster, clock }: Runtime,
  cache: Informer,
  object: LiveObject,
  edit: (metadata: LiveObject['metadata']) => JsonObject,
): Promise<boolean> {
  const address = addressOf(cache.type, object);
  const attempt = async (isRetry: boolean): Promise<boolean> => {
    const live = isRetry ? await cluster.get(address) : cache.get(address.namespace, address.name);
    if (live?.metadata.uid !== object.metadata.uid) return false;
    const changes = mergePatchBetween(live.metadata, { ...live.metadata, ...edit(live.metadata) });
    if (Object.keys(changes).length === 0) return true;
    const metadata = { ...changes, resourceVersion: live.metadata.resourceVersion };
    cache.wrote(await cluster.patch(address, { metadata }));
    return true;
  };
  return retryOnConflict(clock, attempt, (error) => hasStatus(error, 404, 409));
}

export function withFinalizer({ finalizers = [] }: LiveObject['metadata'], name: string): { finalizers: string[] } {
  return { finalizers: finalizers.includes(name) ? finalizers : [...finalizers, name] };
}

export function withoutFinalizer({ finalizers = [] }: LiveObject['metadata'], name: string): { finalizers: string[] } {
  return { finalizers: finalizers.filter((each) => each !== name) };
}

export interface DesiredCondition {
  readonly type: string;
  readonly status: 'True' | 'False' | 'Unknown';
  readonly reason: string;
  readonly message: string;
}

/** Adds observedGeneration and lastTransitionTime to conditions. The time stays while the status is unchanged. */
export function withTransitionTimes(
  object: LiveObject,
  conditions: readonly DesiredCondition[],
  now: number,
): JsonObject[] {
  const earlier = listAt(object, 'status', 'conditions');
  return conditions.map((next) => {
    const same = earlier.find((old) => textAt(old, 'type') === next.type && textAt(old, 'status') === next.status);
    const lastTransitionTime = textAt(same, 'lastTransitionTime') ?? formatTimestamp(now);
    return { ...next, lastTransitionTime, observedGeneration: object.metadata.generation };
  });
}

export function condition(type: string, isTrue: boolean, reason: string, message = ''): DesiredCondition {
  return { type, status: isTrue ? 'True' : 'False', reason, message };
}
