import type { Runtime } from '../../controller-runtime/runtime.ts';
import { messageOf } from '../../model/problem.ts';
import type { InputRevision } from '../api/types.ts';
import type { CompositionState } from './composition-state.ts';
import { declaredRevisionOf, missingInputMessage, type BoundRef, type DeclaredRevision } from './input-revisions.ts';
import { SharedInformers, type Subscription } from './shared-informers.ts';
import type { TenantClient } from './tenant-clients.ts';

const RESOLVE_AGAIN = 5000;

export interface InputState {
  readonly revisions: InputRevision[];
  /** One message for each input that is missing or cannot be read. */
  readonly missing: string[];
}

/** Watches the objects that each Composition binds as inputs, with that Composition's own permissions. */
export class InputWatches {
  readonly #informers: SharedInformers<DeclaredRevision>;
  readonly #requeue: (state: CompositionState, delay: number) => void;
  readonly #subscriptions = new Map<CompositionState, Map<string, Subscription<DeclaredRevision>>>();

  constructor(runtime: Runtime, requeue: (state: CompositionState, delay: number) => void) {
    this.#informers = new SharedInformers(runtime, declaredRevisionOf);
    this.#requeue = requeue;
  }

  /** Returns `undefined` until every watch has synced. The Composition is requeued then, and at each change. */
  async of(state: CompositionState, client: TenantClient, refs: readonly BoundRef[]): Promise<InputState | undefined> {
    const earlier = this.#subscriptions.get(state) ?? new Map<string, Subscription<DeclaredRevision>>();
    const subscriptions = new Map<string, Subscription<DeclaredRevision>>();
    const result: InputState = { revisions: [], missing: [] };
    let isKnown = true;
    for (const bound of refs) {
      const { ref, kind, name, source } = bound;
      const id = `${client.id}|${kind.version}|${source}`;
      let declared: DeclaredRevision | undefined;
      try {
        const subscription =
          name && (subscriptions.get(id) ?? earlier.get(id) ?? (await this.#subscribe(state, client, bound)));
        if (subscription) {
          subscriptions.set(id, subscription);
          const { informer } = subscription;
          const namespace = informer.type.namespaced ? bound.namespace : '';
          if (informer.refusal) throw new Error(messageOf(informer.refusal));
          isKnown &&= informer.isSynced(namespace);
          declared = informer.get(namespace, name);
        }
      } catch (error) {
        // An unreadable optional input may exist, and a synthesis without it could prune the objects made from it.
        result.missing.push(`input ${ref.key}: ${messageOf(error)}`);
        this.#requeue(state, RESOLVE_AGAIN);
        continue;
      }
      if (declared) result.revisions.push({ key: ref.key, source, ...declared });
      else if (missingInputMessage(bound)) result.missing.push(missingInputMessage(bound)!);
    }
    for (const [id, { stop }] of earlier) if (!subscriptions.has(id)) stop();
    if (subscriptions.size > 0) this.#subscriptions.set(state, subscriptions);
    else this.#subscriptions.delete(state);
    return isKnown ? result : undefined;
  }

  forget(state: CompositionState): void {
    for (const { stop } of this.#subscriptions.get(state)?.values() ?? []) stop();
    this.#subscriptions.delete(state);
  }

  async #subscribe(
    state: CompositionState,
    client: TenantClient,
    bound: BoundRef,
  ): Promise<Subscription<DeclaredRevision> | undefined> {
    const { kind, namespace, name, ref } = bound;
    const type = await client.cluster.resolve(kind);
    if (!type && !ref.optional) throw new Error(`the cluster does not serve ${kind.kind}`);
    if (!type) return void this.#requeue(state, RESOLVE_AGAIN);
    const collection = { type, namespace: type.namespaced ? namespace : undefined, fields: { 'metadata.name': name! } };
    return this.#informers.subscribe(client, collection, name!, () => this.#requeue(state, 0));
  }
}
