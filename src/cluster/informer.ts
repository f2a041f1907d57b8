import type { LiveObject } from '../kube/live-object.ts';
import type { Clock } from '../model/clock.ts';
import { cached } from '../model/collections.ts';
import { messageOf } from '../model/problem.ts';
import { follow, type Follower } from './follow.ts';
import type { Address, Cluster, Collection, ResourceType } from './port.ts';
import { isTransient } from './retry.ts';

/**
 * `before` is absent for a new object, and `after` for a removed one. `event` is the whole object of the watch event
 * that made the change, also for a deletion. It is absent if a list or one of our own writes made the change.
 */
export type InformerListener<Item = LiveObject> = (
  before: Item | undefined,
  after: Item | undefined,
  event?: LiveObject,
) => void;

interface InformerOptions {
  readonly clock: Clock;
  readonly signal: AbortSignal;
  /** Called for each failed list or watch. The informer retries until the signal aborts. */
  readonly onError?: (error: unknown) => void;
}

interface CacheEntry<Item> {
  readonly uid: string;
  readonly version: string;
  readonly item: Item;
  /** It came from the response to our own write, so it may be ahead of a list. */
  readonly isOwnWrite: boolean;
}

/**
 * A cache of the objects of one type, fed by watches and by the responses to our own writes. No late event or response
 * takes an object back to an older version, so a reconciler reads what it has just written.
 */
export class Informer<Item = LiveObject> {
  readonly #entries = new Map<string, CacheEntry<Item>>();
  readonly #listeners: InformerListener<Item>[] = [];
  readonly #indexers: ((key: string, before: Item | undefined, after: Item | undefined) => void)[] = [];
  readonly #subscribers = new Map<string, Set<() => void>>();
  /** The resource version that each watch has reached, by namespace. A watch of all namespaces is under ''. */
  readonly #versions = new Map<string, string>();
  /** The objects that we have deleted, by uid, until the watch reports it too. */
  readonly #deleted = new Map<string, LiveObject>();
  #refusal: unknown;

  /** The cache keeps only what `summarize` returns for each object. */
  constructor(
    readonly type: ResourceType,
    private readonly summarize = (object: LiveObject) => object as Item,
  ) {}

  get size(): number {
    return this.#entries.size;
  }

  /** The error given to `refuse`, until the next list or event. */
  get refusal(): unknown {
    return this.#refusal;
  }

  get hasSubscribers(): boolean {
    return this.#subscribers.size > 0;
  }

  /** Lists and watches the collection. Resolves after the first list, or when the signal aborts. */
  start(cluster: Cluster, collection: Collection, options: InformerOptions): Promise<void> {
    const follower = this.follower(collection.namespace ?? '');
    return new Promise((resolve) => {
      const onList: Follower['onList'] = (items, version) => {
        resolve();
        follower.onList(items, version);
      };
      const onError = options.onError ?? ((error: unknown): void => follower.onError(error));
      void follow(cluster, collection, { ...follower, onList, onError }, options).then(resolve);
    });
  }

  get(namespace: string, name: string): Item | undefined {
    return this.#entries.get(`${namespace}/${name}`)?.item;
  }

  *all(): Iterable<Item> {
    for (const { item } of this.#entries.values()) yield item;
  }

  /** Whether the namespace has been listed and, if a version is given, its watch has reached that version. */
  isSynced(namespace: string, version?: string): boolean {
    const reached = this.#versions.get(namespace) ?? this.#versions.get('');
    return reached !== undefined && (version === undefined || !isLater(version, reached));
  }

  /** Whether a working watch has seen no such object. */
  lacks(namespace: string, name: string): boolean {
    return this.isSynced(namespace) && !this.#refusal && !this.#entries.has(`${namespace}/${name}`);
  }

  /** Returns a look-up of the objects that have a given index key. */
  index(keysOf: (item: Item) => readonly string[]): (key: string) => Item[] {
    const buckets = new Map<string, Map<string, Item>>();
    const update = (id: string, before: Item | undefined, after: Item | undefined): void => {
      const keys = after ? keysOf(after) : [];
      for (const key of before ? keysOf(before) : []) {
        if (keys.includes(key)) continue;
        buckets.get(key)?.delete(id);
        if (buckets.get(key)?.size === 0) buckets.delete(key);
      }
      if (after) for (const key of keys) cached(buckets, key, () => new Map<string, Item>()).set(id, after);
    };
    for (const [id, { item }] of this.#entries) update(id, undefined, item);
    this.#indexers.push(update);
    return (key) => [...(buckets.get(key)?.values() ?? [])];
  }

  /** Calls the listener for each cached object, and then for every change. */
  onChange(listener: InformerListener<Item>): void {
    for (const item of this.all()) listener(undefined, item);
    this.#listeners.push(listener);
  }

  /** Calls back after each event for one object, each list and each new refusal. Returns a function to unsubscribe. */
  subscribe(namespace: string, name: string, subscriber: () => void): () => void {
    const key = `${namespace}/${name}`;
    const subscribers = cached(this.#subscribers, key, () => new Set()).add(subscriber);
    return () => void (subscribers.delete(subscriber) && subscribers.size === 0 && this.#subscribers.delete(key));
  }

  /** Caches the response to a write, unless the watch is already past it. */
  wrote(object: LiveObject): void {
    const { namespace = '', resourceVersion } = object.metadata;
    if (!this.isSynced(namespace, resourceVersion)) this.#put(object, 'write');
  }

  /** Removes an object whose deletion the server has confirmed. */
  deleted(object: LiveObject): void {
    if (this.#remove(objectKey(object), object.metadata.uid)) this.#deleted.set(object.metadata.uid, object);
  }

  /** Tells subscribers that the cache cannot be trusted, unless the error is transient. */
  refuse(error: unknown): void {
    if (isTransient(error) || (this.#refusal && messageOf(this.#refusal) === messageOf(error))) return;
    this.#refusal = error;
    this.#notify(this.#subscribers.keys());
  }

  /** The callbacks that feed the cache from the watch of one namespace, or of all if it is ''. */
  follower(namespace: string): Follower {
    const advanceTo = (version: string): void => {
      this.#versions.set(namespace, version);
      this.#refusal = undefined;
    };
    return {
      onList: (items, listVersion) => {
        advanceTo(listVersion);
        const listed = new Set(items.map(({ metadata }) => metadata.uid));
        const isGone = (key: string, { uid, version, isOwnWrite }: Omit<CacheEntry<Item>, 'item'>): boolean =>
          (!namespace || key.startsWith(`${namespace}/`)) &&
          !listed.has(uid) &&
          !(isOwnWrite && isLater(version, listVersion));
        for (const [key, entry] of [...this.#entries]) if (isGone(key, entry)) this.#remove(key, entry.uid);
        for (const [uid, object] of this.#deleted) {
          const version = object.metadata.resourceVersion;
          if (isGone(objectKey(object), { uid, version, isOwnWrite: true })) this.#deleted.delete(uid);
        }
        for (const object of items) this.#put(object, 'list');
        this.#notify(this.#subscribers.keys());
      },
      onChange: (type, object) => {
        const { uid, resourceVersion } = object.metadata;
        const key = objectKey(object);
        // A new connection may repeat events, which must neither bring an object back nor remove a newer version.
        const isRepeated = isEarlier(resourceVersion, this.#versions.get(namespace));
        if (!isRepeated) advanceTo(resourceVersion);
        if (type === 'DELETED' && !isEarlier(resourceVersion, this.#entries.get(key)?.version)) {
          this.#remove(key, uid, object);
        } else if (type !== 'DELETED' && !isRepeated) this.#put(object, 'event');
        if (type === 'DELETED') this.#deleted.delete(uid);
        this.#notify([key]);
      },
      onError: (error) => this.refuse(error),
    };
  }

  #put(object: LiveObject, source: 'list' | 'event' | 'write'): void {
    const [key, { uid, resourceVersion: version }] = [objectKey(object), object.metadata];
    const before = this.#entries.get(key);
    if (this.#deleted.has(uid) || (before?.uid === uid && before.version === version)) return;
    // A list also replaces newer versions from a watch, which can only date from before a restore of etcd.
    if (before && (source !== 'list' || before.isOwnWrite) && !isLater(version, before.version)) return;
    const item = this.summarize(object);
    this.#entries.set(key, { uid, version, item, isOwnWrite: source === 'write' });
    this.#announce(key, before?.item, item, source === 'event' ? object : undefined);
  }

  #remove(key: string, uid: string, event?: LiveObject): boolean {
    const before = this.#entries.get(key);
    if (!before || before.uid !== uid) return false;
    this.#entries.delete(key);
    this.#announce(key, before.item, undefined, event);
    return true;
  }

  #announce(key: string, before: Item | undefined, after: Item | undefined, event: LiveObject | undefined): void {
    for (const update of this.#indexers) update(key, before, after);
    for (const listener of this.#listeners) listener(before, after, event);
  }

  #notify(keys: Iterable<string>): void {
    for (const subscriber of [...keys].flatMap((key) => [...(this.#subscribers.get(key) ?? [])])) subscriber();
  }
}

export function objectKey({ metadata }: LiveObject): string {
  return `${metadata.namespace ?? ''}/${metadata.name}`;
}

/** The inverse of `objectKey`. */
export function splitKey(key: string): [namespace: string, name: string] {
  const [namespace = '', name = ''] = key.split('/');
  return [namespace, name];
}

/** Compares resource versions. Those from etcd are integers; of any others, a different one counts as later. */
export function isLater(version: string, other: string): boolean {
  if (!/^\d+$/.test(version + other)) return version !== other;
  return version.length === other.length ? version > other : version.length > other.length;
}

function isEarlier(version: string, other: string | undefined): boolean {
  return other !== undefined && version !== other && !isLater(version, other);
}

/**
 * Watches one object until `check` returns a value for it, or for its absence. Rejects if `check` throws, if the watch
 * meets an error that `isFatal`, or if the signal aborts.
 */
export function watchUntil<T>(
  cluster: Cluster,
  { type, namespace, name }: Address,
  { clock, signal, isFatal }: { clock: Clock; signal: AbortSignal; isFatal: (error: unknown) => boolean },
  check: (live: LiveObject | undefined) => T | undefined,
): Promise<T> {
  const done = new AbortController();
  const scope = type.namespaced ? namespace : '';
  return new Promise<T>((resolve, reject) => {
    signal.throwIfAborted();
    signal.addEventListener('abort', () => reject(signal.reason as Error), { signal: done.signal });
    const informer = new Informer(type);
    informer.subscribe(scope, name, () => {
      try {
        const value = check(informer.get(scope, name));
        if (value !== undefined) resolve(value);
      } catch (error) {
        reject(error instanceof Error ? error : new Error(String(error)));
      }
    });
    const collection = { type, namespace: scope || undefined, fields: { 'metadata.name': name } };
    const onError = (error: unknown): unknown => isFatal(error) && error instanceof Error && reject(error);
    void informer.start(cluster, collection, { clock, signal: done.signal, onError });
  }).finally(() => done.abort());
}
