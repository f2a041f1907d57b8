// The inputs of a synthesis: what is bound to a Synthesizer's refs or named by `valuesFrom`,
// the revisions that those declare, and their watches.
import type { Runtime } from '../../controller-runtime/runtime.ts';
import { parseInteger } from '../../deployers/contract/annotation-rule.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { ENO_PREFIX } from '../../model/eno/annotations.ts';
import { typeOf } from '../../model/object.ts';
import { messageOf } from '../../model/problem.ts';
import {
  IGNORE_SIDE_EFFECTS,
  releaseOptionsOf,
  type Composition,
  type InputRevision,
  type Ref,
  type Synthesizer,
} from '../api/types.ts';
import type { CompositionState } from './composition-state.ts';
import { SharedInformers, type Subscription } from './shared-informers.ts';
import type { TenantClient } from './tenant-clients.ts';

const RESOLVE_AGAIN = 5000;

type DeclaredRevision = Omit<InputRevision, 'key' | 'source'>;
type InputWatch = Subscription<DeclaredRevision>;

/** A Synthesizer's ref, and the object that is bound to it. */
export interface BoundRef {
  readonly ref: Ref;
  readonly kind: { group: string; version?: string; kind: string };
  readonly namespace: string;
  /** Absent if nothing is bound to it. */
  readonly name?: string;
  readonly source: string;
}

/** The key under which an entry of `valuesFrom` is an input. */
export function valuesInputKey(index: number): string {
  return `valuesFrom[${index}]`;
}

export function boundRefsOf(composition: Composition, synthesizer: Synthesizer | undefined): BoundRef[] {
  const { metadata, spec } = composition;
  const ofValues = releaseOptionsOf(composition).valuesFrom?.map(({ kind, name, optional }, index): Ref => ({
    key: valuesInputKey(index),
    resource: { kind, name },
    optional,
  }));
  return (synthesizer?.spec.refs ?? ofValues ?? []).map((ref) => {
    const { name, namespace: stated } = spec.bindings?.findLast(({ key }) => key === ref.key)?.resource ?? ref.resource;
    const kind = { group: ref.resource.group ?? '', version: ref.resource.version, kind: ref.resource.kind };
    const namespace = stated || metadata.namespace;
    return { ref, kind, namespace, name: name || undefined, source: `${typeOf(kind)}/${namespace}/${name ?? ''}` };
  });
}

export function declaredRevisionOf({ metadata: { resourceVersion, annotations = {} } }: LiveObject): DeclaredRevision {
  const number = (name: string): number | undefined => {
    const value = parseInteger(annotations[ENO_PREFIX + name] ?? '');
    return Number.isSafeInteger(value) ? value : undefined;
  };
  const ignores = annotations[IGNORE_SIDE_EFFECTS];
  return {
    resourceVersion,
    revision: number('revision') || undefined,
    synthesizerGeneration: number('synthesizer-generation'),
    compositionGeneration: number('composition-generation'),
    ignoreSideEffects: ignores === 'true' || ignores === 'false' ? ignores === 'true' : undefined,
  };
}

export function missingInputMessage({ ref, kind, namespace, name }: BoundRef): string | undefined {
  if (ref.optional) return undefined;
  return `input ${ref.key}: ${name ? `${kind.kind} ${namespace}/${name} was not found` : 'nothing is bound to it'}`;
}

export function lockstepMismatch(
  inputs: readonly InputRevision[],
  composition: Composition,
  synthesizer: Synthesizer,
): string | undefined {
  const numbered = inputs.filter(({ revision }) => revision !== undefined);
  if (numbered.some(({ revision }) => revision !== numbered[0]!.revision)) {
    return `the revisions differ: ${numbered.map(({ key, revision }) => `${key} is at ${revision}`).join(', ')}`;
  }
  for (const { key, synthesizerGeneration, compositionGeneration } of inputs) {
    for (const [stated, { kind, metadata }] of [
      [synthesizerGeneration, synthesizer],
      [compositionGeneration, composition],
    ] as const) {
      if (stated !== undefined && stated < metadata.generation!) {
        return `input ${key} is for generation ${stated} of the ${kind}, which is at ${metadata.generation}`;
      }
    }
  }
  return undefined;
}

interface InputState {
  readonly revisions: InputRevision[];
  /** One message for each input that is missing or cannot be read. */
  readonly missing: string[];
}

/** Watches the objects that each Composition binds as inputs, with that Composition's own permissions. */
export class InputWatches {
  readonly #informers: SharedInformers<DeclaredRevision>;
  readonly #requeue: (state: CompositionState, delay: number) => void;
  readonly #subscriptions = new Map<CompositionState, Map<string, InputWatch>>();

  constructor(runtime: Runtime, requeue: (state: CompositionState, delay: number) => void) {
    this.#informers = new SharedInformers(runtime, declaredRevisionOf);
    this.#requeue = requeue;
  }

  /** Returns `undefined` until every watch has synced. The Composition is requeued then, and at each change. */
  async of(state: CompositionState, client: TenantClient, refs: readonly BoundRef[]): Promise<InputState | undefined> {
    const earlier = this.#subscriptions.get(state) ?? new Map<string, InputWatch>();
    const subscriptions = new Map<string, InputWatch>();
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

  async #subscribe(state: CompositionState, client: TenantClient, bound: BoundRef): Promise<InputWatch | undefined> {
    const { kind, namespace, name, ref } = bound;
    const type = await client.cluster.resolve(kind);
    if (!type && !ref.optional) throw new Error(`the cluster does not serve ${kind.kind}`);
    if (!type) return void this.#requeue(state, RESOLVE_AGAIN);
    const collection = { type, namespace: type.namespaced ? namespace : undefined, fields: { 'metadata.name': name! } };
    return this.#informers.subscribe(client, collection, name!, () => this.#requeue(state, 0));
  }
}
