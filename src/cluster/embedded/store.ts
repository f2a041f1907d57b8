import { hasLabels } from '../../kube/label-selector.ts';
import { typeOfLive, type LiveObject } from '../../kube/live-object.ts';
import { cached, compareText } from '../../model/collections.ts';
import { isRecord, valueAt, type Json, type JsonObject } from '../../model/json.ts';
import { typeOf } from '../../model/object.ts';
import type { Collection } from '../port.ts';

export interface StoreChange {
  readonly event: 'ADDED' | 'MODIFIED' | 'DELETED';
  /** `Kind` or `Kind.group`. */
  readonly type: string;
  readonly object: LiveObject;
  readonly previous: LiveObject | undefined;
}

/** Objects in groups, where an empty group takes no room. */
class Index {
  private readonly groups = new Map<string, Map<string, LiveObject>>();

  of(key: string): ReadonlyMap<string, LiveObject> {
    return this.groups.get(key) ?? NOTHING;
  }

  set(key: string, member: string, object: LiveObject | undefined): void {
    const group = cached(this.groups, key, () => new Map<string, LiveObject>());
    if (object) group.set(member, object);
    else group.delete(member);
    if (group.size === 0) this.groups.delete(key);
  }
}

const NOTHING: ReadonlyMap<string, LiveObject> = new Map();

/**
 * Stores objects as etcd does for the real server, with the indexes that the controllers need. A stored object is never
 * changed in place, so its versions share whatever did not change.
 */
export class Store {
  revision = 1;
  readonly byUid = new Map<string, LiveObject>();
  readonly byType = new Index();
  readonly byNamespace = new Index();
  readonly dependents = new Index();
  /** The dependents that a foreground deletion waits for. */
  readonly blockers = new Index();
  private readonly byName = new Index();

  constructor(private readonly publish: (change: StoreChange) => void) {}

  named(type: string, namespace: string): ReadonlyMap<string, LiveObject> {
    return this.byName.of(`${type}|${namespace}`);
  }

  get(type: string, namespace: string, name: string): LiveObject | undefined {
    return this.named(type, namespace).get(name);
  }

  put(object: LiveObject): LiveObject {
    return this.record(this.byUid.has(object.metadata.uid) ? 'MODIFIED' : 'ADDED', object);
  }

  remove(object: LiveObject): void {
    this.record('DELETED', object);
  }

  private record(event: StoreChange['event'], draft: LiveObject): LiveObject {
    const object = { ...draft, metadata: { ...draft.metadata, resourceVersion: String(++this.revision) } };
    const { uid, name, namespace = '', ownerReferences = [] } = object.metadata;
    const type = typeOfLive(object);
    const previous = this.byUid.get(uid);
    const kept = event === 'DELETED' ? undefined : object;
    if (kept) this.byUid.set(uid, kept);
    else this.byUid.delete(uid);
    this.byType.set(type, uid, kept);
    this.byName.set(`${type}|${namespace}`, name, kept);
    if (namespace !== '') this.byNamespace.set(namespace, uid, kept);
    for (const owner of previous?.metadata.ownerReferences ?? []) {
      this.dependents.set(owner.uid, uid, undefined);
      this.blockers.set(owner.uid, uid, undefined);
    }
    for (const owner of ownerReferences) {
      this.dependents.set(owner.uid, uid, kept);
      if ('blockOwnerDeletion' in owner && owner.blockOwnerDeletion) this.blockers.set(owner.uid, uid, kept);
    }
    this.publish({ event, type, object, previous });
    return object;
  }
}

/** A deep copy without null or undefined fields, which the API server treats as absent. */
export function copyOf<T extends Json | undefined>(value: T): T {
  if (Array.isArray(value)) return value.map(copyOf) as T;
  if (!isRecord(value)) return value;
  const copy: JsonObject = {};
  for (const key of Object.keys(value)) {
    if (value[key] !== undefined && value[key] !== null && key !== '__proto__') copy[key] = copyOf(value[key]);
  }
  return copy as T;
}

/** Empty for all namespaces, and for a cluster-scoped type. */
export function namespaceOf({ type, namespace }: Pick<Collection, 'type' | 'namespace'>): string {
  return type.namespaced ? (namespace ?? '') : '';
}

export function isSelected({ labels = {}, fields = {}, labelled }: Collection, object: LiveObject): boolean {
  return (
    (labelled === undefined || object.metadata.labels?.[labelled] !== undefined) &&
    hasLabels(object.metadata.labels ?? {}, labels) &&
    Object.entries(fields).every(([field, value]) => fieldText(object, field) === value)
  );
}

/** In the order of etcd's keys, as the real server lists them. */
export function select(store: Store, collection: Collection): LiveObject[] {
  const keyOf = ({ metadata }: LiveObject): string => `${metadata.namespace ?? ''}/${metadata.name}`;
  return candidates(store, collection)
    .filter((object) => isSelected(collection, object))
    .sort((a, b) => compareText(keyOf(a), keyOf(b)));
}

function candidates(store: Store, collection: Collection): LiveObject[] {
  const [type, namespace] = [typeOf(collection.type), namespaceOf(collection)];
  if (collection.type.namespaced && namespace === '') return [...store.byType.of(type).values()];
  const name = collection.fields?.['metadata.name'];
  if (name === undefined) return [...store.named(type, namespace).values()];
  const object = store.get(type, namespace, name);
  return object ? [object] : [];
}

function fieldText(object: LiveObject, field: string): string {
  const value = valueAt(object, ...field.split('.'));
  return value === undefined || typeof value === 'object' ? '' : String(value);
}
