import pLimit from 'p-limit';
import type { Informer } from '../../cluster/informer.ts';
import { ApiError, hasStatus, type Address, type Cluster } from '../../cluster/port.ts';
import { addressOf } from '../../controller-runtime/resource-types.ts';
import { controllerUidOf, type LiveObject } from '../../kube/live-object.ts';
import { entriesOwning, migrated } from '../../kube/managed-fields.ts';
import { isRecord, valueAt, type Json, type JsonObject } from '../../model/json.ts';
import { MANAGED_BY } from '../model/labels.ts';
import { hashOf } from '../model/template.ts';

/** An annotation with the hash of the last applied manifest, so that a dropped field is noticed. */
export const APPLIED_HASH = 'tideway.dev/applied-hash';
const IN_FLIGHT = 32;

export type ChildManifest = JsonObject & {
  metadata: JsonObject & { namespace: string; name: string; annotations?: JsonObject };
  spec: JsonObject;
};

/** Writes to the cluster, and puts each response straight into the informer's cache. */
export class CliqueWriter {
  readonly #cluster: Cluster;
  readonly #limit = pLimit(IN_FLIGHT);
  /** The live versions that are known to match the manifest with this hash. */
  readonly #checked = new WeakMap<LiveObject, string>();
  readonly #removed = new WeakSet<LiveObject>();

  constructor(cluster: Cluster) {
    this.#cluster = cluster;
  }

  /** Runs `act` concurrently. It starts no more after a failure, so that a full quota is not hit 1,000 times. */
  async each<T>(items: Iterable<T>, act: (item: T) => Promise<unknown>): Promise<void> {
    const all = [...items];
    if (all.length === 0) return;
    const waiting = all.entries();
    const failures = new Map<number, unknown>();
    let hasFailed = false;
    const work = async (): Promise<void> => {
      for (const [index, item] of waiting) {
        if (hasFailed) return;
        await this.#limit(() => act(item)).catch((error: unknown) => {
          failures.set(index, error);
          hasFailed ||= !isConflict(error);
        });
      }
    };
    await Promise.all(Array.from({ length: Math.min(all.length, IN_FLIGHT) }, work));
    throwFirst([...failures].sort(([a], [b]) => a - b).map(([, error]) => error));
  }

  /** Sends a merge patch on condition of the resourceVersion, or with `anyVersion` of the UID alone. */
  async patch(
    informer: Informer,
    object: LiveObject,
    patch: JsonObject & { metadata?: JsonObject },
    { anyVersion = false } = {},
  ): Promise<void> {
    const { uid, resourceVersion } = object.metadata;
    const metadata = { ...patch.metadata, ...(anyVersion ? { uid } : { resourceVersion }) };
    try {
      informer.wrote(await this.#cluster.patch(addressOf(informer.type, object), { ...patch, metadata }));
    } catch (error) {
      if (!hasStatus(error, 404)) throw error;
      informer.deleted(object);
    }
  }

  async remove(informer: Informer, object: LiveObject, { anyVersion = false } = {}): Promise<void> {
    const { uid, resourceVersion, deletionTimestamp } = object.metadata;
    if (deletionTimestamp) return;
    this.#removed.add(object);
    const lingering = await this.#cluster.delete(
      addressOf(informer.type, object),
      anyVersion ? { uid } : { uid, resourceVersion },
    );
    if (lingering) informer.wrote(lingering);
    else informer.deleted(object);
  }

  /** Whether `remove` has been called for this version of the object. */
  hasRemoved(object: LiveObject): boolean {
    return this.#removed.has(object);
  }

  /**
   * Creates a child of a set or repairs its drift, and never adopts another owner's object. `createOnly` names spec
   * fields that are set on creation and then left to others.
   */
  async sync(
    informer: Informer,
    owner: LiveObject,
    declared: ChildManifest,
    createOnly: readonly string[] = [],
  ): Promise<void> {
    const { namespace, name } = declared.metadata;
    const address = { type: informer.type, namespace, name };
    const known = informer.get(namespace, name);
    const live = known ?? (await this.#cluster.get(address));
    if (live && controllerUidOf(live) !== owner.metadata.uid)
      throw new Error(`${informer.type.kind} ${name} exists already, and does not belong to this set`);

    const spec = { ...declared.spec };
    for (const field of createOnly) spec[field] = undefined;
    const hash = hashOf({ ...declared, spec });
    if (live && this.#checked.get(live) === hash) return;
    // One that the cache lacks may lack the shard's label, so it is written even if it matches.
    if (known?.metadata.annotations?.[APPLIED_HASH] === hash && covers(known, { ...declared, spec }))
      return void this.#checked.set(known, hash);

    for (const field of createOnly) spec[field] = valueAt(live, 'spec', field) ?? declared.spec[field];
    const annotations = { ...declared.metadata.annotations, [APPLIED_HASH]: hash };
    const owned = live && !live.metadata.annotations?.[APPLIED_HASH] ? await this.#inheritFields(address, live) : live;
    const { uid, resourceVersion } = owned?.metadata ?? {};
    const metadata = { ...declared.metadata, annotations, uid, resourceVersion };
    informer.wrote(await this.#cluster.apply(address, { ...declared, metadata, spec }, { force: true }));
    // Without this, a field that a webhook mutates would be rewritten for ever.
    const written = informer.get(namespace, name);
    if (written?.metadata.annotations?.[APPLIED_HASH] === hash) this.#checked.set(written, hash);
  }

  /** Takes the fields that Grove's operator wrote. Otherwise they would stay when the template drops them. */
  async #inheritFields(address: Address, known: LiveObject): Promise<LiveObject> {
    const { metadata } = (await this.#cluster.get(address)) ?? known;
    const writers = entriesOwning(metadata, 'metadata', 'labels', MANAGED_BY).map(({ manager }) => manager);
    const managedFields = migrated(metadata.managedFields ?? [], { managers: new Set(writers) });
    const { resourceVersion } = known.metadata;
    return managedFields ? this.#cluster.patch(address, { metadata: { resourceVersion, managedFields } }) : known;
  }
}

/** A conflict means that the cache was stale. The write is not repeated: the next reconcile decides afresh. */
export function isConflict(error: unknown): boolean {
  return error instanceof ApiError && error.reason === 'Conflict';
}

/** Throws the first error, if there is one. Conflicts count last. */
export function throwFirst(errors: readonly unknown[]): void {
  if (errors.length > 0) throw errors.find((error) => !isConflict(error)) ?? errors[0];
}

/** Whether a live value has all that was declared. The server adds defaults, leaves out false and quotes quantities. */
function covers(live: Json | undefined, declared: Json | undefined): boolean {
  if (Array.isArray(declared))
    return Array.isArray(live) && live.length === declared.length && declared.every((item, i) => covers(live[i], item));
  if (isRecord(declared)) return Object.keys(declared).every((key) => covers(valueAt(live, key), declared[key]));
  if (declared === undefined || live === undefined) return !declared;
  return typeof live !== 'object' && String(live) === String(declared);
}
