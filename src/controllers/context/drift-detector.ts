import { isLater } from '../../cluster/informer.ts';
import type { Address, ResourceType } from '../../cluster/port.ts';
import type { Runtime } from '../../controller-runtime/runtime.ts';
import { shardLabelsOf } from '../../controller-runtime/shard.ts';
import { hasLabels } from '../../kube/label-selector.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { MANAGER } from '../../kube/managed-fields.ts';
import { cached } from '../../model/collections.ts';
import { OVERRIDES, REPLACE } from '../../model/eno/annotations.ts';
import { fullNameOf, type KubeObject, type StringMap } from '../../model/object.ts';
import { messageOf } from '../../model/problem.ts';
import { fingerprinterOf, type FieldOwners } from '../../revision/fingerprint.ts';
import type { CompositionState } from './composition-state.ts';
import { SharedInformers } from './shared-informers.ts';
import type { TenantClient } from './tenant-clients.ts';

interface ObjectSummary {
  readonly version: string;
  readonly isDeleting: boolean;
  /** The object's `FieldOwners` as JSON, which takes far less memory than the parsed form. */
  readonly owners: string;
}

interface AppliedObject {
  /** The server's answer to the run's own write, or the object that it found to need none. */
  readonly live: LiveObject;
  /** The fingerprint in the ledger. An object whose updates are disabled has none. */
  readonly fingerprint: string | undefined;
}

export interface DriftListener {
  onDrift(state: CompositionState, what: string): void;
  /** Called when the Composition's account may not watch one of its objects. */
  onWatchRefused(state: CompositionState, why: string): void;
}

function summarize(live: LiveObject): ObjectSummary {
  const { resourceVersion: version, deletionTimestamp, uid, managedFields } = live.metadata;
  // A watch without a selector sees every object of a kind, and most are not ours.
  const isOurs = managedFields?.some(({ manager }) => manager === MANAGER);
  const owners = JSON.stringify({ uid, managedFields: isOurs ? managedFields : undefined });
  return { version, isDeleting: deletionTimestamp !== undefined, owners };
}

/** Reports objects that were changed or deleted since they were applied. */
export class DriftDetector {
  readonly #informers: SharedInformers<ObjectSummary>;
  readonly #listener: DriftListener;
  readonly #shardLabels: StringMap | undefined;
  readonly #watched = new Map<CompositionState, Map<string, () => void>>();

  constructor(runtime: Runtime, listener: DriftListener) {
    this.#informers = new SharedInformers(runtime, summarize);
    this.#listener = listener;
    this.#shardLabels = shardLabelsOf(runtime.shard);
  }

  has(state: CompositionState, { key }: KubeObject): boolean {
    return this.#watched.get(state)?.has(key) ?? false;
  }

  /** Whether an informer without a selector, which may lag, has seen no such object. */
  isFree(client: TenantClient, { type, namespace, name }: Address): boolean {
    return this.#informers.lacks(client, { type, namespace: namespace || undefined }, name);
  }

  expect(
    state: CompositionState,
    client: TenantClient,
    type: ResourceType,
    object: KubeObject,
    { live, fingerprint }: AppliedObject,
  ): void {
    const { name, namespace, resourceVersion: version, deletionTimestamp } = live.metadata;
    // The functions below last as long as the Composition, so they refer to neither `object` nor `live`.
    const fingerprintOf = fingerprinterOf(object);
    const expected = fingerprint || fingerprintOf(live.metadata);
    const what = fullNameOf(object);
    // The desired state of these objects also depends on fields that others own, so any change counts.
    const anyChangeCounts = OVERRIDES in object.annotations || object.annotations[REPLACE] === 'true';
    const hasChanged = (seen: ObjectSummary): boolean => {
      if (isLater(version, seen.version)) return false;
      if (anyChangeCounts) return seen.version !== version;
      if (seen.isDeleting && !deletionTimestamp) return true;
      return fingerprintOf(JSON.parse(seen.owners) as FieldOwners) !== expected;
    };
    const check = (): void => {
      const seen = informer.get(namespace ?? '', name);
      if (informer.refusal) return this.#listener.onWatchRefused(state, messageOf(informer.refusal));
      if (!seen) {
        if (informer.isSynced(namespace ?? '', version)) this.#listener.onDrift(state, `${what} was deleted`);
      } else if (hasChanged(seen)) {
        this.#listener.onDrift(state, `${what} was changed`);
      }
    };
    // An object that another shard or an earlier release wrote gets the label only with its next write.
    const labels = hasLabels(live.metadata.labels ?? {}, this.#shardLabels ?? {}) ? this.#shardLabels : undefined;
    const { informer, stop } = this.#informers.subscribe(client, { type, namespace, labels }, name, check);
    const watched = cached(this.#watched, state, () => new Map<string, () => void>());
    watched.get(object.key)?.();
    watched.set(object.key, stop);
    check();
  }

  forget(state: CompositionState): void {
    for (const stop of this.#watched.get(state)?.values() ?? []) stop();
    this.#watched.delete(state);
  }
}
