import type { LiveObject } from '../../kube/live-object.ts';
import type { Clock } from '../../model/clock.ts';
import type { Json, JsonObject } from '../../model/json.ts';
import { typeOf } from '../../model/object.ts';
import { groupVersionOf } from '../kube/paths.ts';
import {
  ApiError,
  type Address,
  type ApplyOptions,
  type Cluster,
  type Collection,
  type DeleteOptions,
  type Discovery,
  type Listing,
  type ResourceType,
  type WatchEvent,
  type WriteOptions,
} from '../port.ts';
import { notServed } from './api-errors.ts';
import { DefinitionController, finalizeNamespaces, GarbageCollector } from './controllers.ts';
import { Kinds, type Served } from './kinds.ts';
import { Lifecycle } from './lifecycle.ts';
import { copyOf, namespaceOf, select, Store, type StoreChange } from './store.ts';
import { scaleOf } from './strategies.ts';
import { Watches } from './watches.ts';
import { DEFAULT_MANAGER, Writes, type WriteTarget } from './writes.ts';

export interface WriteRequest {
  readonly verb: 'apply' | 'create' | 'patch' | 'delete';
  readonly address: Address;
  readonly manager: string;
}

/**
 * An API server in memory, with the garbage collector and the Namespace and CRD controllers. These take no time:
 * they finish before a write returns, though its answer shows the object as it was before they acted.
 */
export class EmbeddedCluster implements Cluster {
  /**
   * Is called before each write by a client, and may refuse it with an `ApiError`. The built-in controllers bypass it.
   */
  admit?: (request: WriteRequest) => void;

  private readonly kinds = new Kinds();
  private readonly watches = new Watches();
  private readonly unnoticed: StoreChange[] = [];
  private readonly store = new Store((change) => {
    this.watches.publish(change);
    this.unnoticed.push(change);
  });
  private readonly writes: Writes;
  private readonly observers: ((change: StoreChange) => void)[];
  private settling = false;
  private closed = false;

  constructor(clock: Clock) {
    const lifecycle = new Lifecycle(this.store, clock);
    const collector = new GarbageCollector(this.store, lifecycle, this.kinds);
    const definitions = new DefinitionController(this.store, lifecycle, this.kinds, this.watches);
    this.writes = new Writes(this.store, lifecycle, clock);
    this.observers = [
      (change) => collector.notice(change),
      (change) => definitions.notice(change),
      (change) => finalizeNamespaces(change, this.store, lifecycle),
    ];
    const namespaces = this.served({ group: '', kind: 'Namespace' });
    for (const name of ['default', 'kube-system']) {
      this.writes.create({ ...namespaces, namespace: '', name }, {}, { manager: 'kube-apiserver' });
    }
    this.settle();
  }

  /** Serves a kind, or a version of one, that no CRD defines. It has the status and scale subresources. */
  define(type: ResourceType): void {
    this.kinds.define(type);
  }

  /** Reports every change, in order. A listener may write to the cluster, but must not alter the object it is given. */
  onChange(listener: (event: StoreChange['event'], object: LiveObject) => void): void {
    this.observers.push(({ event, object }) => listener(event, object));
  }

  /** The stored objects themselves, which must not be altered. */
  objects(): Iterable<LiveObject> {
    return this.store.byUid.values();
  }

  dropWatches(): void {
    this.watches.drop();
  }

  /** Forgets the history: a watch from any version before the present one gets a 410. */
  compact(): void {
    this.watches.compact(this.store.revision);
  }

  resolve(kind: { group: string; kind: string; version?: string }): Promise<ResourceType | undefined> {
    return this.answer(() => this.kinds.find(kind)?.type);
  }

  discover(): Promise<Discovery> {
    return this.answer(() => ({ types: this.kinds.preferred(), unavailable: [] }));
  }

  get(address: Address): Promise<LiveObject | undefined> {
    return this.answer(() => {
      const type = this.servedTypeOf(address);
      const object = this.store.get(typeOf(address.type), namespaceOf(address), address.name);
      return object && type && shownAs(type, object);
    });
  }

  list(collection: Collection): Promise<Listing> {
    return this.answer(() => {
      const { type } = this.served(collection.type);
      const items = select(this.store, collection).map((object) => {
        const { apiVersion, kind, metadata } = object;
        return shownAs(type, collection.metadataOnly ? { apiVersion, kind, metadata } : object);
      });
      const { trim } = collection;
      return { items: trim ? items.map(trim) : items, resourceVersion: String(this.store.revision) };
    });
  }

  apply(address: Address, body: JsonObject, options: ApplyOptions = {}): Promise<LiveObject> {
    return this.write('apply', address, options, (target) => this.writes.apply(target, body, options));
  }

  create(address: Address, body: JsonObject, options: WriteOptions = {}): Promise<LiveObject> {
    return this.write('create', address, options, (target) => this.writes.create(target, body, options));
  }

  patch(address: Address, patch: Json, options: WriteOptions = {}): Promise<LiveObject> {
    return this.write('patch', address, options, (target) => this.writes.patch(target, patch, options));
  }

  delete(address: Address, options: DeleteOptions = {}): Promise<LiveObject | undefined> {
    return this.answer(() => {
      const type = this.servedTypeOf(address);
      if (!type) return undefined;
      const target = this.admitted({ verb: 'delete', address: { ...address, type }, manager: DEFAULT_MANAGER });
      const object = this.writes.delete(target, options);
      return object && shownAs(type, object);
    });
  }

  async *watch(collection: Collection, resourceVersion: string, signal: AbortSignal): AsyncIterable<WatchEvent> {
    this.checkOpen();
    const { type } = this.served(collection.type);
    // With no version to start from, a watch begins with what is there.
    const after = Number(resourceVersion);
    const initial = after ? [] : select(this.store, collection).map((object) => ({ type: 'ADDED' as const, object }));
    for await (const event of this.watches.follow(collection, after || this.store.revision, initial, signal)) {
      yield { type: event.type, object: shownAs(type, event.object) };
    }
  }

  close(): void {
    this.closed = true;
    this.dropWatches();
  }

  private write(
    verb: WriteRequest['verb'],
    address: Address,
    options: WriteOptions,
    act: (target: WriteTarget) => LiveObject,
  ): Promise<LiveObject> {
    return this.answer(() => {
      const target = this.admitted({ verb, address, manager: options.manager ?? DEFAULT_MANAGER });
      const object = act(target);
      return options.subresource === 'scale' && target.scale
        ? copyOf(scaleOf(object, target.scale))
        : shownAs(target.type, object);
    });
  }

  private admitted(request: WriteRequest): WriteTarget {
    const { type, namespace, name } = request.address;
    const served = this.served(type);
    this.admit?.(request);
    return { ...served, namespace: served.type.namespaced ? namespace : '', name };
  }

  private served(kind: { group: string; kind: string; version?: string }): Served {
    const served = this.kinds.find(kind);
    if (!served) throw notServed();
    return served;
  }

  /** The address's version if it is served, or else another. Gives `undefined` if the kind does not exist. */
  private servedTypeOf({ type }: Address): ResourceType | undefined {
    const served = this.kinds.find(type) ?? this.kinds.find({ group: type.group, kind: type.kind });
    if (served || !this.kinds.exists(type)) return served?.type;
    throw new ApiError(503, 'ServiceUnavailable', `no version of ${typeOf(type)} is being served`);
  }

  private answer<T>(work: () => T): Promise<T> {
    return new Promise((resolve) => {
      this.checkOpen();
      const result = work();
      this.settle();
      resolve(result);
    });
  }

  private checkOpen(): void {
    if (this.closed) throw new ApiError(0, 'Unreachable', 'the cluster is closed');
  }

  /**
   * Runs the controllers from a queue, because chains of owners may be long and a listener's write must not interleave.
   */
  private settle(): void {
    if (this.settling) return;
    this.settling = true;
    let done = 0;
    try {
      while (done < this.unnoticed.length) {
        const change = this.unnoticed[done++]!;
        for (const observe of this.observers) observe(change);
      }
    } finally {
      this.unnoticed.splice(0, done);
      this.settling = false;
    }
  }
}

/** Returns a copy in the requested API version. There is no conversion: only `apiVersion` changes. */
function shownAs(type: ResourceType, object: LiveObject): LiveObject {
  return { ...copyOf(object), apiVersion: groupVersionOf(type) };
}
