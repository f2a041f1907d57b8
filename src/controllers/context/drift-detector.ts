import { isLater } from '../../cluster/informer.ts';
import type { Address, ResourceType } from '../../cluster/port.ts';
import type { Runtime } from '../../controller-runtime/runtime.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { MANAGER } from '../../kube/managed-fields.ts';
import { cached } from '../../model/collections.ts';
import { OVERRIDES, REPLACE } from '../../model/eno/annotations.ts';
import { fullNameOf, type KubeObject } from '../../model/object.ts';
import { messageOf } from '../../model/problem.ts';
import { fingerprintOf, type FieldOwners } from '../../revision/fingerprint.ts';
import type { Track } from './composition-state.ts';
import { Feeds } from './shared-informers.ts';
import type { Actor } from './tenant-clients.ts';

interface Look {
  readonly version: string;
  readonly isDeleting: boolean;
  /** The object's `FieldOwners` as JSON, which takes far less memory than the parsed form. */
  readonly owners: string;
}

/** An object as a run applied it. */
export interface Applied {
  /** The server's answer to the run's own write, or the object that it found to need none. */
  readonly live: LiveObject;
  /** The fingerprint in the ledger. An object whose updates are disabled has none. */
  readonly fingerprint: string | undefined;
}

export interface DriftListener {
  onDrift(track: Track, what: string): void;
  /** Called when the Composition's account may not watch one of its objects. */
  onBlind(track: Track, why: string): void;
}

function lookOf(live: LiveObject): Look {
  const { resourceVersion: version, deletionTimestamp, uid, managedFields } = live.metadata;
  // The watches see every object of a kind, and most are not ours.
  const isOurs = managedFields?.some(({ manager }) => manager === MANAGER);
  const owners = JSON.stringify({ uid, managedFields: isOurs ? managedFields : undefined });
  return { version, isDeleting: deletionTimestamp !== undefined, owners };
}

/** Reports objects that were changed or deleted since they were applied. */
export class Drift {
  readonly #feeds: Feeds<Look>;
  readonly #listener: DriftListener;
  /** The functions that unsubscribe, by the object's key. */
  readonly #watched = new Map<Track, Map<string, () => void>>();

  constructor(runtime: Runtime, listener: DriftListener) {
    this.#feeds = new Feeds(runtime, lookOf);
    this.#listener = listener;
  }

  has(track: Track, { key }: KubeObject): boolean {
    return this.#watched.get(track)?.has(key) ?? false;
  }

  /** Whether the informers, which may lag, have seen no such object. They use no label selector for this reason. */
  isFree(actor: Actor, { type, namespace, name }: Address): boolean {
    return this.#feeds.lacks(actor, { type, namespace: namespace || undefined }, name);
  }

  expect(track: Track, actor: Actor, type: ResourceType, object: KubeObject, { live, fingerprint }: Applied): void {
    const { name, namespace, resourceVersion: version, deletionTimestamp } = live.metadata;
    const expected = fingerprint || fingerprintOf(object, live);
    const what = fullNameOf(object);
    // The desired state of these objects also depends on fields that others own, so any change counts.
    const mindsAll = OVERRIDES in object.annotations || object.annotations[REPLACE] === 'true';
    const hasChanged = (seen: Look): boolean => {
      if (isLater(version, seen.version)) return false;
      if (mindsAll) return seen.version !== version;
      if (seen.isDeleting && !deletionTimestamp) return true;
      return fingerprintOf(object, { metadata: JSON.parse(seen.owners) as FieldOwners }) !== expected;
    };
    const check = (): void => {
      const seen = informer.get(namespace ?? '', name);
      if (informer.refusal) return this.#listener.onBlind(track, messageOf(informer.refusal));
      if (!seen) {
        if (informer.isSynced(namespace ?? '', version)) this.#listener.onDrift(track, `${what} was deleted`);
      } else if (hasChanged(seen)) {
        this.#listener.onDrift(track, `${what} was changed`);
      }
    };
    const { informer, stop } = this.#feeds.subscribe(actor, { type, namespace }, name, check);
    const watched = cached(this.#watched, track, () => new Map<string, () => void>());
    watched.get(object.key)?.();
    watched.set(object.key, stop);
    check();
  }

  forget(track: Track): void {
    for (const stop of this.#watched.get(track)?.values() ?? []) stop();
    this.#watched.delete(track);
  }
}
