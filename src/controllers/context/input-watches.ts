import type { Runtime } from '../../controller-runtime/runtime.ts';
import { messageOf } from '../../model/problem.ts';
import type { InputRevision } from '../api/types.ts';
import type { Track } from './composition-state.ts';
import { absenceOf, marksOf, type Marks, type Slot } from './input-revisions.ts';
import { Feeds, type Subscription } from './shared-informers.ts';
import type { Actor } from './tenant-clients.ts';

const RESOLVE_AGAIN = 5000;

export interface InputState {
  readonly revisions: InputRevision[];
  /** One message for each input that is missing or cannot be read. */
  readonly missing: string[];
}

/** Watches the objects that each Composition binds as inputs, with that Composition's own permissions. */
export class Inputs {
  readonly #feeds: Feeds<Marks>;
  readonly #wake: (track: Track, delay: number) => void;
  readonly #followed = new Map<Track, Map<string, Subscription<Marks>>>();

  constructor(runtime: Runtime, wake: (track: Track, delay: number) => void) {
    this.#feeds = new Feeds(runtime, marksOf);
    this.#wake = wake;
  }

  /** Returns `undefined` until every watch has synced. The Composition is requeued then, and at each change. */
  async of(track: Track, actor: Actor, slots: readonly Slot[]): Promise<InputState | undefined> {
    const earlier = this.#followed.get(track) ?? new Map<string, Subscription<Marks>>();
    const followed = new Map<string, Subscription<Marks>>();
    const state: InputState = { revisions: [], missing: [] };
    let isKnown = true;
    for (const slot of slots) {
      const { ref, kind, name, source } = slot;
      const id = `${actor.id}|${kind.version}|${source}`;
      let marks: Marks | undefined;
      try {
        const subscription = name && (followed.get(id) ?? earlier.get(id) ?? (await this.#follow(track, actor, slot)));
        if (subscription) {
          followed.set(id, subscription);
          const { informer } = subscription;
          const namespace = informer.type.namespaced ? slot.namespace : '';
          if (informer.refusal) throw new Error(messageOf(informer.refusal));
          isKnown &&= informer.isSynced(namespace);
          marks = informer.get(namespace, name);
        }
      } catch (error) {
        // An unreadable optional input may exist, and a synthesis without it could prune the objects made from it.
        state.missing.push(`input ${ref.key}: ${messageOf(error)}`);
        this.#wake(track, RESOLVE_AGAIN);
        continue;
      }
      if (marks) state.revisions.push({ key: ref.key, source, ...marks });
      else if (absenceOf(slot)) state.missing.push(absenceOf(slot)!);
    }
    for (const [id, { stop }] of earlier) if (!followed.has(id)) stop();
    if (followed.size > 0) this.#followed.set(track, followed);
    else this.#followed.delete(track);
    return isKnown ? state : undefined;
  }

  forget(track: Track): void {
    for (const { stop } of this.#followed.get(track)?.values() ?? []) stop();
    this.#followed.delete(track);
  }

  async #follow(track: Track, actor: Actor, slot: Slot): Promise<Subscription<Marks> | undefined> {
    const { kind, namespace, name, ref } = slot;
    const type = await actor.cluster.resolve(kind);
    if (!type && !ref.optional) throw new Error(`the cluster does not serve ${kind.kind}`);
    if (!type) return void this.#wake(track, RESOLVE_AGAIN);
    const collection = { type, namespace: type.namespaced ? namespace : undefined, fields: { 'metadata.name': name! } };
    return this.#feeds.subscribe(actor, collection, name!, () => this.#wake(track, 0));
  }
}
