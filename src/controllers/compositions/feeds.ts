import { follow } from '../../cluster/follow.ts';
import type { Cluster, Collection } from '../../cluster/port.ts';
import { isTransient } from '../../cluster/retry.ts';
import type { Runtime } from '../../controller-runtime/runtime.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { cached } from '../../model/collections.ts';
import { messageOf } from '../../model/problem.ts';
import type { Actor } from './access.ts';

/** Each run gives its watches up and takes them again. */
const LINGER = 10_000;

/** One watch of metadata, and a summary of each object that it sees. */
export class Feed<Summary> {
  readonly seen = new Map<string, Summary>();
  /** How far it has got. Absent until the first answer. */
  version: string | undefined;
  /** Why it sees nothing. */
  refusal: string | undefined;
  readonly listeners = new Map<string, Set<() => void>>();
  cancelClosing: (() => void) | undefined;
  readonly #summarize: (live: LiveObject) => Summary;

  constructor(summarize: (live: LiveObject) => Summary) {
    this.#summarize = summarize;
  }

  onList(items: readonly LiveObject[], version: string): void {
    this.seen.clear();
    for (const live of items) this.seen.set(live.metadata.name, this.#summarize(live));
    [this.version, this.refusal] = [version, undefined];
    this.#tellAll();
  }

  onChange(type: string, live: LiveObject): void {
    const { name, resourceVersion } = live.metadata;
    if (type === 'DELETED') this.seen.delete(name);
    else this.seen.set(name, this.#summarize(live));
    [this.version, this.refusal] = [resourceVersion, undefined];
    for (const listener of [...(this.listeners.get(name) ?? [])]) listener();
  }

  onError(error: unknown): void {
    if (isTransient(error) || this.refusal === messageOf(error)) return;
    this.refusal = messageOf(error);
    this.#tellAll();
  }

  #tellAll(): void {
    for (const listener of [...this.listeners.values()].flatMap((all) => [...all])) listener();
  }
}

export interface Subscription<Summary> {
  readonly feed: Feed<Summary>;
  readonly stop: () => void;
}

/** Watches within one namespace, shared by all Compositions that act as the same user. */
export class Feeds<Summary> {
  readonly #runtime: Runtime;
  readonly #summarize: (live: LiveObject) => Summary;
  readonly #open = new Map<string, { feed: Feed<Summary>; close: () => void }>();

  constructor(runtime: Runtime, summarize: (live: LiveObject) => Summary) {
    this.#runtime = runtime;
    this.#summarize = summarize;
    runtime.signal.addEventListener('abort', () => this.#open.forEach(({ close }) => close()));
  }

  /** Whether a watch that happens to be open has seen no object of that name. */
  lacks(actor: Actor, collection: Collection, name: string): boolean {
    const feed = this.#open.get(keyOf(actor, collection, name))?.feed;
    return feed?.version !== undefined && !feed.refusal && !feed.seen.has(name);
  }

  /** Calls back whenever the object of that name may have changed. */
  subscribe(actor: Actor, collection: Collection, name: string, listener: () => void): Subscription<Summary> {
    const key = keyOf(actor, collection, name);
    const { feed, close } = cached(this.#open, key, () => this.#start(key, actor.cluster, collection, name));
    feed.cancelClosing?.();
    const listeners = cached(feed.listeners, name, () => new Set()).add(listener);
    const stop = (): void => {
      if (!listeners.delete(listener)) return;
      if (listeners.size === 0) feed.listeners.delete(name);
      const { clock, signal } = this.#runtime;
      if (feed.listeners.size === 0 && !signal.aborted) feed.cancelClosing = clock.after(LINGER, close);
    };
    return { feed, stop };
  }

  #start(
    key: string,
    cluster: Cluster,
    collection: Collection,
    name: string,
  ): { feed: Feed<Summary>; close: () => void } {
    const feed = new Feed(this.#summarize);
    const stop = new AbortController();
    if (this.#runtime.signal.aborted) stop.abort();
    // An account that may get one object and not watch it is served by the retries, which come every few seconds.
    const read = (): void =>
      void cluster.get({ type: collection.type, namespace: collection.namespace ?? '', name }).then(
        (live) => feed.onList(live ? [live] : [], live?.metadata.resourceVersion ?? '0'),
        (error) => feed.onError(error),
      );
    const follower = {
      onList: feed.onList.bind(feed),
      onChange: feed.onChange.bind(feed),
      onError: collection.fields ? read : feed.onError.bind(feed),
    };
    const { clock } = this.#runtime;
    void follow(cluster, { ...collection, metadataOnly: true }, follower, { clock, signal: stop.signal });
    const close = (): void => {
      feed.cancelClosing?.();
      stop.abort();
      this.#open.delete(key);
    };
    return { feed, close };
  }
}

function keyOf({ id }: Actor, { type, namespace, fields }: Collection, name: string): string {
  return [id, type.group, type.version, type.kind, namespace, fields && name].join('|');
}
