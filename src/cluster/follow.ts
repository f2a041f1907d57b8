import type { LiveObject } from '../kube/live-object.ts';
import { sleep, type Clock } from '../model/clock.ts';
import { hasStatus, type Cluster, type Collection } from './port.ts';
import { backoff } from './retry.ts';

export interface Follower {
  /** Receives the whole collection: at first, and again whenever changes may have been missed. */
  onList(items: readonly LiveObject[], resourceVersion: string): void;
  onChange(type: 'ADDED' | 'MODIFIED' | 'DELETED', object: LiveObject): void;
  /** Called for each error. `follow` retries after any error, until the signal aborts. */
  onError(error: unknown): void;
}

/** Lists a collection and watches it, through hang-ups, errors and expired versions, until the signal aborts. */
export async function follow(
  cluster: Cluster,
  collection: Collection,
  follower: Follower,
  { clock, signal }: { clock: Clock; signal: AbortSignal },
): Promise<void> {
  let version: string | undefined;
  // A function of its own, or the listing would stay in memory for as long as the watch.
  const list = async (): Promise<void> => {
    const { items, resourceVersion } = await cluster.list(collection);
    if (!signal.aborted) follower.onList(items, (version = resourceVersion));
  };
  for (let failures = 0; !signal.aborted;) {
    let failure: unknown;
    try {
      if (version === undefined) await list();
      if (version === undefined) return;
      for await (const event of cluster.watch(collection, version, signal)) {
        failures = 0;
        version = event.type === 'BOOKMARK' ? event.resourceVersion : event.object.metadata.resourceVersion;
        if (event.type !== 'BOOKMARK') follower.onChange(event.type, event.object);
      }
    } catch (error) {
      failure = error;
      if (hasStatus(error, 404, 410)) version = undefined;
      if (!hasStatus(error, 410) && !signal.aborted) follower.onError(error);
    }
    await sleep(clock, backoff(++failures, failure), signal);
  }
}
