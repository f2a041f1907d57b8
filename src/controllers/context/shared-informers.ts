import { Informer } from '../../cluster/informer.ts';
import type { Cluster, Collection } from '../../cluster/port.ts';
import type { Runtime } from '../../controller-runtime/runtime.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import type { TenantClient } from './tenant-clients.ts';

/** An unused informer stays open this long, because each run unsubscribes and subscribes again. */
const LINGER = 10_000;

export interface Subscription<Summary> {
  readonly informer: Informer<Summary>;
  readonly stop: () => void;
}

interface OpenInformer<Summary> {
  readonly informer: Informer<Summary>;
  readonly close: () => void;
  cancelClosing?: () => void;
}

/** Metadata-only informers for one namespace each, shared by all Compositions that act as the same user. */
export class SharedInformers<Summary> {
  readonly #runtime: Runtime;
  readonly #summarize: (live: LiveObject) => Summary;
  readonly #open = new Map<string, OpenInformer<Summary>>();

  constructor(runtime: Runtime, summarize: (live: LiveObject) => Summary) {
    this.#runtime = runtime;
    this.#summarize = summarize;
    runtime.signal.addEventListener('abort', () => this.#open.forEach(({ close }) => close()));
  }

  /** Whether an informer that is already open has seen no object of that name. */
  lacks(client: TenantClient, collection: Collection, name: string): boolean {
    return this.#open.get(keyOf(client, collection, name))?.informer.lacks(collection.namespace ?? '', name) ?? false;
  }

  /** Calls back whenever the object of that name may have changed. */
  subscribe(client: TenantClient, collection: Collection, name: string, listener: () => void): Subscription<Summary> {
    const key = keyOf(client, collection, name);
    const open = this.#open.get(key) ?? this.#start(key, client.cluster, collection, name);
    this.#open.set(key, open);
    const { informer } = open;
    open.cancelClosing?.();
    const unsubscribe = informer.subscribe(collection.namespace ?? '', name, listener);
    const stop = (): void => {
      const { clock, signal } = this.#runtime;
      if (!informer.hasSubscribers) return;
      unsubscribe();
      if (!informer.hasSubscribers && !signal.aborted) open.cancelClosing = clock.after(LINGER, open.close);
    };
    return { informer, stop };
  }

  #start(key: string, cluster: Cluster, collection: Collection, name: string): OpenInformer<Summary> {
    const { type, namespace = '', fields } = collection;
    const informer = new Informer(type, this.#summarize);
    const stop = new AbortController();
    if (this.#runtime.signal.aborted) stop.abort();
    // An account may be allowed to get one object but not to watch it. A GET then follows each failed attempt.
    const poll = (): void =>
      void cluster.get({ type, namespace, name }).then(
        (live) => informer.follower(namespace).onList(live ? [live] : [], live?.metadata.resourceVersion ?? '0'),
        (error) => informer.refuse(error),
      );
    const options = { clock: this.#runtime.clock, signal: stop.signal, onError: fields && poll };
    void informer.start(cluster, { ...collection, metadataOnly: true }, options);
    const close = (): void => {
      this.#open.get(key)?.cancelClosing?.();
      stop.abort();
      this.#open.delete(key);
    };
    return { informer, close };
  }
}

function keyOf({ id }: TenantClient, { type, namespace, labels, fields }: Collection, name: string): string {
  return [id, type.group, type.version, type.kind, namespace, JSON.stringify(labels), fields && name].join('|');
}
