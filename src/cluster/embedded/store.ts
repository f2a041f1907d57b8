import { typeOfLive, type LiveObject } from '../../kube/live-object.ts';
import { cached } from '../../model/collections.ts';
import { isRecord, type Json, type JsonObject } from '../../model/json.ts';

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
  private readonly publish: (change: StoreChange) => void;

  constructor(publish: (change: StoreChange) => void) {
    this.publish = publish;
  }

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
