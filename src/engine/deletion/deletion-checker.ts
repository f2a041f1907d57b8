import { isKeptHook } from '../../deployers/tideway/keep-annotations.ts';
import type { LiveMetadata, LiveObject } from '../../kube/live-object.ts';
import { deletesClaims, losesPods } from '../../kube/stateful-set.ts';
import { reclaimsVolume } from '../../kube/volumes.ts';
import type { Advise } from '../../model/advice.ts';
import type { JsonObject } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import type { StackId } from '../../model/stack.ts';
import { describeReason } from '../../revision/deletion-messages.ts';
import {
  decideDeletion,
  type Cascade,
  type DeletionCause,
  type DeletionDecision,
  type DeletionPermissions,
} from '../../revision/deletion-policy.ts';
import { ownerOf, type Entry } from '../../revision/entry.ts';
import type { LiveObjects } from '../clients/live-objects.ts';
import type { Requests } from '../clients/requests.ts';
import { CascadeSearch, type CascadeContext } from './cascade.ts';
import { Listings } from './listings.ts';
export interface CheckedDeletion {
  readonly cause: DeletionCause;
  readonly decision: DeletionDecision;
  readonly cascade: Cascade;
  /** Why the object is not deleted, if it is not. */
  readonly objection?: string;
}

interface CheckerInput {
  readonly id: StackId;
  readonly entries: readonly Entry[];
  readonly isTeardown: boolean;
  /** The run keeps this up to date. */
  readonly found: LiveObjects;
  /** The objects that are due for deletion but are kept, with the reasons. */
  readonly kept: ReadonlyMap<KubeObject, string>;
  readonly permissions: DeletionPermissions;
  readonly advise: Advise;
}

const NO_CASCADE: Cascade = { objects: [], unlisted: [] };

/** Gathers from the cluster what `decideDeletion` needs, and calls it. Every deletion of a run is checked here. */
export class DeletionChecker {
  readonly #input: CheckerInput;
  readonly #context: CascadeContext;
  readonly #entries: ReadonlyMap<KubeObject, Entry>;
  /** The keys that could be read before the run, and the metadata that was found, by UID. */
  readonly #readKeys: ReadonlySet<string>;
  readonly #before = new Map<string, LiveMetadata>();
  /** The objects that the run declares or keeps, by key and by UID. */
  readonly #staying = new Map<string, KubeObject>();
  /** The declared or kept objects that could not be read, so that their UIDs are unknown. */
  readonly #unread: KubeObject[] = [];

  constructor(input: CheckerInput) {
    const { id, entries, found, isTeardown, kept } = input;
    this.#input = input;
    this.#entries = new Map(entries.map((entry) => [entry.object, entry]));
    this.#readKeys = new Set(found.entries().map(([key]) => key));
    const deletedUids = new Set<string>();
    for (const { object, tombstone } of entries.filter(({ virtual }) => !virtual)) {
      const metadata = found.get(object.key)?.metadata;
      const uid = metadata?.uid;
      if (metadata) this.#before.set(metadata.uid, metadata);
      // Helm does not keep a Namespace for the sake of a hook in it.
      if ((isTeardown || tombstone) && (!kept.has(object) || isKeptHook(object))) {
        if (uid) deletedUids.add(uid);
        continue;
      }
      this.#staying.set(object.key, object);
      if (uid) this.#staying.set(uid, object);
      else if (!found.has(object.key)) this.#unread.push(object);
    }
    const keys = new Set(entries.map(({ object }) => object.key));
    this.#context = { id, keys, deletedUids, listings: new Listings() };
  }

  /** Decides on deleting `live`, which is the object of an entry or the target of a Patch. */
  async check(
    requests: Requests,
    object: KubeObject,
    cause: DeletionCause,
    live: LiveObject,
  ): Promise<CheckedDeletion> {
    if (cause === 'prune') await this.#readSameNamed(requests, object);
    const early = this.#decide(object, cause, live, undefined);
    if (early.decision.verdict !== 'delete') return early;
    return this.#decide(object, cause, live, await new CascadeSearch(requests, this.#context, object.cluster).of(live));
  }

  /** Decides on an update that deletes something: a StatefulSet's claims by a scale-down, or a Released volume. */
  async checkUpdate(
    requests: Requests,
    object: KubeObject,
    live: LiveObject,
    after: JsonObject,
  ): Promise<CheckedDeletion> {
    if (object.type === 'PersistentVolume' && reclaimsVolume(live, after))
      return this.#decide(object, 'reclaim', live, NO_CASCADE);
    const search = new CascadeSearch(requests, this.#context, object.cluster);
    const cascade =
      object.type === 'StatefulSet.apps' && losesPods(live, after) && deletesClaims(after, 'whenScaled')
        ? await search.ofScaling(live, after)
        : NO_CASCADE;
    return this.#decide(object, 'scale-down', live, cascade);
  }

  forgetListings(): void {
    this.#context.listings.clear();
  }

  #decide(object: KubeObject, cause: DeletionCause, live: LiveObject, cascade: Cascade | undefined): CheckedDeletion {
    const { entries, permissions, advise } = this.#input;
    const entry = this.#entries.get(object) ?? { object };
    const before = this.#before.get(live.metadata.uid);
    const isNew = cause === 'hook' && this.#readKeys.has(object.key) && !before;
    // A run may not both remove a hook's keep annotation and delete the hook.
    const annotations = { ...(cause === 'hook' && before?.annotations), ...live.metadata.annotations };
    const deletion = {
      cause,
      entry,
      owner: ownerOf(entry, entries),
      live: { ...live.metadata, annotations },
      cascade,
      isNew,
    };
    const decision = decideDeletion(deletion, { ...permissions, staying: this.#staying });
    const objection = decision.verdict === 'delete' ? undefined : describeReason(decision.reason, entry, cause, advise);
    return { cause, decision, cascade: cascade ?? NO_CASCADE, objection };
  }

  /** A declared object that could not be read may be the tombstone's own object under another key. */
  async #readSameNamed(requests: Requests, { kind, name }: KubeObject): Promise<void> {
    for (const object of this.#unread.filter((other) => other.kind === kind && other.name === name)) {
      const uid = (await requests.get(object))?.metadata.uid;
      if (uid) this.#staying.set(uid, object);
    }
  }
}
