import type { Follower } from '../cluster/follow.ts';
import type { ResourceType } from '../cluster/port.ts';
import type { LiveObject } from '../kube/live-object.ts';
import { cached } from '../model/collections.ts';

/** `before` is absent for a new object, and `after` for one that has gone. */
export type ChangeListener = (before: LiveObject | undefined, after: LiveObject | undefined) => void;

/** Stands for the namespace of a watch that spans them all. */
export const ALL_NAMESPACES = '';

/**
 * The objects of one type, as watches report them and as our own writes have left them. So a reconciler reads what
 * it has just written, and needs no count of the events that it still expects.
 */
export class Informer {
  readonly type: ResourceType;
  readonly #objects = new Map<string, LiveObject>();
  readonly #listeners: ChangeListener[] = [];
  readonly #indexers: ChangeListener[] = [];
  /** How far each watch has got. */
  readonly #versions = new Map<string, string>();
  /** What we have deleted, by uid, until the watch says so too. */
  readonly #deleted = new Map<string, LiveObject>();

  constructor(type: ResourceType) {
    this.type = type;
  }

  get size(): number {
    return this.#objects.size;
  }

  get(namespace: string, name: string): LiveObject | undefined {
    return this.#objects.get(`${namespace}/${name}`);
  }

  all(): Iterable<LiveObject> {
    return this.#objects.values();
  }

  /** Returns a look-up of the objects that have a given key. */
  index(keysOf: (object: LiveObject) => readonly string[]): (key: string) => LiveObject[] {
    const buckets = new Map<string, Map<string, LiveObject>>();
    const update: ChangeListener = (before, after) => {
      const keys = after ? keysOf(after) : [];
      for (const key of before ? keysOf(before) : []) {
        if (keys.includes(key)) continue;
        buckets.get(key)?.delete(objectKey(before!));
        if (buckets.get(key)?.size === 0) buckets.delete(key);
      }
      for (const key of keys) cached(buckets, key, () => new Map<string, LiveObject>()).set(objectKey(after!), after!);
    };
    for (const object of this.all()) update(undefined, object);
    this.#indexers.push(update);
    return (key) => [...(buckets.get(key)?.values() ?? [])];
  }

  /** Reports what is there now, and then every change. */
  onChange(listener: ChangeListener): void {
    for (const object of this.all()) listener(undefined, object);
    this.#listeners.push(listener);
  }

  /** Takes in the answer to a write, unless the watch is already past it. */
  wrote(object: LiveObject): void {
    const watched = this.#versions.get(object.metadata.namespace ?? '') ?? this.#versions.get(ALL_NAMESPACES);
    if (watched === undefined || isLater(object.metadata.resourceVersion, watched)) this.#put(object);
  }

  /** Takes in a deletion that the server has confirmed. */
  deleted(object: LiveObject): void {
    if (this.#remove(object)) this.#deleted.set(object.metadata.uid, object);
  }

  /** What feeds it from the watch of one namespace, or of all. */
  follower(namespace: string): Omit<Follower, 'onError'> {
    const isCovered = ({ metadata }: LiveObject): boolean =>
      namespace === ALL_NAMESPACES || metadata.namespace === namespace;
    return {
      onList: (items, version) => {
        this.#versions.set(namespace, version);
        const listed = new Set(items.map(({ metadata }) => metadata.uid));
        const isGone = (object: LiveObject): boolean =>
          isCovered(object) && !listed.has(object.metadata.uid) && !isLater(object.metadata.resourceVersion, version);
        for (const object of [...this.all()]) if (isGone(object)) this.#remove(object);
        for (const [uid, object] of this.#deleted) if (isGone(object)) this.#deleted.delete(uid);
        for (const object of items) this.#put(object);
      },
      onChange: (event, object) => {
        this.#versions.set(namespace, object.metadata.resourceVersion);
        if (event !== 'DELETED') return this.#put(object);
        this.#deleted.delete(object.metadata.uid);
        this.#remove(object);
      },
    };
  }

  #put(object: LiveObject): void {
    const before = this.#objects.get(objectKey(object));
    if (this.#deleted.has(object.metadata.uid)) return;
    if (before && !isLater(object.metadata.resourceVersion, before.metadata.resourceVersion)) return;
    // Often half of an object's size, and no reconciler reads it from a cache.
    const after = { ...object, metadata: { ...object.metadata, managedFields: undefined } };
    this.#objects.set(objectKey(after), after);
    this.#announce(before, after);
  }

  #remove(object: LiveObject): boolean {
    const before = this.#objects.get(objectKey(object));
    if (before?.metadata.uid !== object.metadata.uid) return false;
    this.#objects.delete(objectKey(before));
    this.#announce(before, undefined);
    return true;
  }

  #announce(before: LiveObject | undefined, after: LiveObject | undefined): void {
    for (const update of this.#indexers) update(before, after);
    for (const listener of this.#listeners) listener(before, after);
  }
}

export function objectKey({ metadata }: LiveObject): string {
  return `${metadata.namespace ?? ''}/${metadata.name}`;
}

/** Versions of one type are decimal numbers of any length, and they only grow. */
export function isLater(version: string, other: string): boolean {
  return version.length === other.length ? version > other : version.length > other.length;
}
