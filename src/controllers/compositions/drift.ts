import type { Address, ResourceType } from '../../cluster/port.ts';
import { fingerprintOf } from '../../engine/marks.ts';
import { cached } from '../../model/collections.ts';
import { OVERRIDES, REPLACE } from '../../model/eno/annotations.ts';
import type { LiveObject } from '../../model/live-object.ts';
import { fullNameOf, type KubeObject } from '../../model/object.ts';
import { isLater } from '../runtime/informer.ts';
import type { Runtime } from '../runtime/runtime.ts';
import type { Actor } from './access.ts';
import { Feeds } from './feeds.ts';
import type { Track } from './track.ts';

interface Look {
  readonly version: string;
  readonly fingerprint: string;
}

export interface DriftListener {
  onDrift(track: Track, what: string): void;
  /** Its account may not watch something. */
  onBlind(track: Track, why: string): void;
}

function lookOf(live: LiveObject): Look {
  const { resourceVersion: version, deletionTimestamp = '' } = live.metadata;
  return { version, fingerprint: fingerprintOf(deletionTimestamp, live) };
}

/** Tells when an object is no longer as a run left it. */
export class Drift {
  readonly #feeds: Feeds<Look>;
  readonly #listener: DriftListener;
  /** What ends the watching, by the object's key. */
  readonly #watched = new Map<Track, Map<string, () => void>>();

  constructor(runtime: Runtime, listener: DriftListener) {
    this.#feeds = new Feeds(runtime, lookOf);
    this.#listener = listener;
  }

  has(track: Track, { key }: KubeObject): boolean {
    return this.#watched.get(track)?.has(key) ?? false;
  }

  /** The watches select on no label, so that they can also tell that a name is free. They may be a moment behind. */
  isFree(actor: Actor, { type, namespace, name }: Address): boolean {
    return this.#feeds.lacks(actor, { type, namespace: namespace || undefined }, name);
  }

  expect(track: Track, actor: Actor, type: ResourceType, object: KubeObject, live: LiveObject): void {
    const expected = lookOf(live);
    const { name, namespace } = live.metadata;
    const what = fullNameOf(object);
    // What these are to be depends on more of the live object than our own fields.
    const mindsAll = OVERRIDES in object.annotations || object.annotations[REPLACE] === 'true';
    const check = (): void => {
      const seen = feed.seen.get(name);
      if (feed.refusal) return this.#listener.onBlind(track, feed.refusal);
      if (!seen) {
        const isGone = feed.version !== undefined && !isLater(expected.version, feed.version);
        if (isGone) this.#listener.onDrift(track, `${what} was deleted`);
      } else if (isLater(seen.version, expected.version) && (mindsAll || seen.fingerprint !== expected.fingerprint)) {
        this.#listener.onDrift(track, `${what} was changed`);
      }
    };
    const { feed, stop } = this.#feeds.subscribe(actor, { type, namespace }, name, check);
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
