import pLimit from 'p-limit';
import { ApiError, hasStatus, type Cluster } from '../../cluster/port.ts';
import type { Informer } from '../../controller-runtime/informer.ts';
import { addressOf } from '../../controller-runtime/types.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { isRecord, valueAt, type Json, type JsonObject } from '../../model/json.ts';
import { ownerOf } from '../model/replica.ts';
import { hashOf } from '../model/template.ts';

/** On each object that a set owns: a hash of what was last applied, so that a field that is dropped is noticed. */
export const APPLIED = 'tideway.dev/applied-hash';
const IN_FLIGHT = 32;

export type Declared = JsonObject & {
  metadata: JsonObject & { namespace: string; name: string; annotations?: JsonObject };
  spec: JsonObject;
};

/** Writes whose answers go straight into the caches. */
export class Writer {
  readonly #cluster: Cluster;
  readonly #limit = pLimit(IN_FLIGHT);
  /** Versions that have been compared with, or made from, the declaration with this hash. */
  readonly #checked = new WeakMap<LiveObject, string>();

  constructor(cluster: Cluster) {
    this.#cluster = cluster;
  }

  /** Acts on items side by side. After a failure it starts no more, so that a full quota is not asked 1,000 times. */
  async each<T>(items: Iterable<T>, act: (item: T) => Promise<unknown>): Promise<void> {
    const waiting = [...items].entries();
    const failures = new Map<number, unknown>();
    let isRefused = false;
    const work = async (): Promise<void> => {
      for (const [index, item] of waiting) {
        if (isRefused) return;
        await this.#limit(() => act(item)).catch((error: unknown) => {
          failures.set(index, error);
          isRefused ||= !isConflict(error);
        });
      }
    };
    await Promise.all(Array.from({ length: IN_FLIGHT }, work));
    const errors = [...failures].sort(([a], [b]) => a - b).map(([, error]) => error);
    if (errors.length > 0) throw errors.find((error) => !isConflict(error)) ?? errors[0];
  }

  /** A merge patch of the version that was read. With `anyVersion`, of that same object in whatever version. */
  async patch(
    informer: Informer,
    object: LiveObject,
    patch: JsonObject & { metadata?: JsonObject },
    { anyVersion = false, subresource }: { anyVersion?: boolean; subresource?: 'status' } = {},
  ): Promise<void> {
    const { uid, resourceVersion } = object.metadata;
    const metadata = { ...patch.metadata, ...(anyVersion ? { uid } : { resourceVersion }) };
    try {
      informer.wrote(
        await this.#cluster.patch(addressOf(informer.type, object), { ...patch, metadata }, { subresource }),
      );
    } catch (error) {
      if (!hasStatus(error, 404)) throw error;
      informer.deleted(object);
    }
  }

  differs(object: LiveObject, status: JsonObject): boolean {
    return difference(object.status, status) !== undefined;
  }

  async status(informer: Informer, object: LiveObject, status: JsonObject): Promise<void> {
    const patch = difference(object.status, status);
    if (patch !== undefined) await this.patch(informer, object, { status: patch }, { subresource: 'status' });
  }

  async remove(informer: Informer, object: LiveObject, { anyVersion = false } = {}): Promise<void> {
    const { uid, resourceVersion, deletionTimestamp } = object.metadata;
    if (deletionTimestamp) return;
    const lingering = await this.#cluster.delete(
      addressOf(informer.type, object),
      anyVersion ? { uid } : { uid, resourceVersion },
    );
    if (lingering) informer.wrote(lingering);
    else informer.deleted(object);
  }

  /**
   * Makes an object of a set, or brings it back to its declaration. It never takes over another's. `yielded` names
   * fields of the spec that are set at first and are then someone else's to change.
   */
  async keep(
    informer: Informer,
    owner: LiveObject,
    declared: Declared,
    yielded: readonly string[] = [],
  ): Promise<void> {
    const { namespace, name } = declared.metadata;
    const address = { type: informer.type, namespace, name };
    const live = informer.get(namespace, name) ?? (await this.#cluster.get(address));
    if (live && ownerOf(live) !== owner.metadata.uid)
      throw new Error(`${informer.type.kind} ${name} exists already, and does not belong to this set`);

    const spec = { ...declared.spec };
    for (const field of yielded) spec[field] = undefined;
    const hash = hashOf({ ...declared, spec });
    if (live && this.#checked.get(live) === hash) return;
    if (live?.metadata.annotations?.[APPLIED] === hash && covers(live, { ...declared, spec }))
      return void this.#checked.set(live, hash);

    for (const field of yielded) spec[field] = valueAt(live, 'spec', field) ?? declared.spec[field];
    const annotations = { ...declared.metadata.annotations, [APPLIED]: hash };
    const { uid, resourceVersion } = live?.metadata ?? {};
    const metadata = { ...declared.metadata, annotations, uid, resourceVersion };
    informer.wrote(await this.#cluster.apply(address, { ...declared, metadata, spec }, { force: true }));
    // What a webhook changes on each write would otherwise be written for ever.
    const written = informer.get(namespace, name);
    if (written?.metadata.annotations?.[APPLIED] === hash) this.#checked.set(written, hash);
  }
}

/** The cache was a moment behind, which the next pass mends. */
export function isConflict(error: unknown): boolean {
  return error instanceof ApiError && error.reason === 'Conflict';
}

/** Whether a live value has all that was declared. The server adds defaults, leaves out false and quotes quantities. */
function covers(live: Json | undefined, declared: Json | undefined): boolean {
  if (Array.isArray(declared))
    return Array.isArray(live) && live.length === declared.length && declared.every((item, i) => covers(live[i], item));
  if (isRecord(declared)) return Object.keys(declared).every((key) => covers(valueAt(live, key), declared[key]));
  if (declared === undefined || live === undefined) return !declared;
  return typeof live !== 'object' && String(live) === String(declared);
}

/** The merge patch from one value to another, or `undefined` if they are the same. */
function difference(from: Json | undefined, to: Json | undefined): Json | undefined {
  if (to === undefined) return from === undefined ? undefined : null;
  if (Array.isArray(from) && Array.isArray(to)) {
    const isSame = from.length === to.length && to.every((item, i) => difference(from[i], item) === undefined);
    return isSame ? undefined : to;
  }
  if (!isRecord(from) || !isRecord(to)) return from === to ? undefined : to;
  const changes = Object.keys({ ...from, ...to }).map((key) => [key, difference(from[key], to[key])] as const);
  return changes.some(([, change]) => change !== undefined) ? Object.fromEntries(changes) : undefined;
}
