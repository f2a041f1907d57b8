import { follow } from '../../cluster/follow.ts';
import { hasStatus, type Address, type Collection } from '../../cluster/port.ts';
import { isTransient } from '../../cluster/retry.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { cached } from '../../model/collections.ts';
import type { KubeObject } from '../../model/object.ts';
import { STACK_LABEL } from '../marks.ts';
import type { Requests } from '../requests.ts';

export interface Watcher {
  /** Each state newer than the one that was known. `undefined` is the last: that very object is gone. */
  onChange(live: LiveObject | undefined): void;
  /** The watch is refused, and no more will be heard. */
  onError(error: unknown): void;
}

interface Subscription {
  known: LiveObject;
  readonly onChange: (live: LiveObject) => void;
  /** The watch has lost sight of the object, which may or may not be gone. */
  readonly onLost: () => void;
  readonly onError: (error: unknown) => void;
}

/** Follows a stack's objects with one watch for each kind and namespace, opened when something first waits there. */
export class Observer {
  readonly #requests: Requests;
  readonly #label: string;
  readonly #signal: AbortSignal;
  readonly #feeds = new Map<string, Feed>();

  constructor(requests: Requests, label: string, signal: AbortSignal) {
    this.#requests = requests;
    this.#label = label;
    this.#signal = signal;
  }

  /** Resolves once nothing that happens at the address can be missed, as the end of a Job that deletes itself could. */
  attend(about: KubeObject, address: Address): Promise<void> {
    return this.#feedOf(about, address, true).opened;
  }

  /** Returns what ends the watching. */
  watch(about: KubeObject, address: Address, known: LiveObject, watcher: Watcher): () => void {
    let isOver = false;
    let unsubscribe: () => void;
    const subscribe = (from: LiveObject): void => {
      const feed = this.#feedOf(about, address, from.metadata.labels?.[STACK_LABEL] === this.#label);
      unsubscribe = feed.subscribe({
        known: from,
        onChange: (live) => isOver || watcher.onChange(live),
        onError: (error) => isOver || watcher.onError(error),
        onLost: () => void confirm().catch((error) => isOver || watcher.onError(error)),
      });
    };
    // An object also leaves a watch when it loses its label.
    const confirm = async (): Promise<void> => {
      unsubscribe();
      const live = isOver ? undefined : await this.#requests.send(({ cluster }) => cluster.get(address), { about });
      const isSame = live?.metadata.uid === known.metadata.uid;
      if (!isOver) watcher.onChange(isSame ? live : undefined);
      if (!isOver && isSame) subscribe(live);
    };
    subscribe(known);
    return () => {
      isOver = true;
      unsubscribe();
    };
  }

  #feedOf(about: KubeObject, { type, namespace, name }: Address, byLabel: boolean): Feed {
    const key = [about.cluster, about.type, type.version, namespace, byLabel ? '' : name].join();
    return cached(this.#feeds, key, () => {
      const selector = byLabel ? { labels: { [STACK_LABEL]: this.#label } } : { fields: { 'metadata.name': name } };
      return new Feed(this.#requests, about, { type, namespace: namespace || undefined, ...selector }, this.#signal);
    });
  }
}

/** One watch, and the last that it saw of each object. */
class Feed {
  readonly opened: Promise<void>;
  readonly #subscriptions = new Map<string, Set<Subscription>>();
  readonly #seen = new Map<string, { live: LiveObject; hasLeft: boolean }>();
  #listedAt: string | undefined;
  #refusal: unknown;

  constructor(requests: Requests, about: KubeObject, collection: Collection, signal: AbortSignal) {
    this.opened = new Promise((resolve) => {
      const follower = {
        onList: (items: readonly LiveObject[], version: string): void => {
          this.#listedAt = version;
          for (const seen of this.#seen.values()) seen.hasLeft = true;
          for (const live of items) this.#seen.set(live.metadata.uid, { live, hasLeft: false });
          resolve();
          this.#tellAll();
        },
        onChange: (type: string, live: LiveObject): void => {
          const last = this.#seen.get(live.metadata.uid)?.live.metadata.resourceVersion;
          if (last !== undefined && type !== 'DELETED' && !isLater(live.metadata.resourceVersion, last)) return;
          this.#seen.set(live.metadata.uid, { live, hasLeft: type === 'DELETED' });
          for (const subscription of this.#subscriptions.get(live.metadata.uid) ?? []) this.#tell(subscription);
        },
        onError: (error: unknown): void => {
          if (isTransient(error)) return;
          // A kind that is no longer served has no objects.
          if (hasStatus(error, 404)) for (const subscription of this.#all()) subscription.onLost();
          else this.#refusal = error;
          resolve();
          this.#tellAll();
        },
      };
      void follow(requests.clusterOf(about), collection, follower, { clock: requests.site.clock, signal });
    });
  }

  subscribe(subscription: Subscription): () => void {
    const { uid } = subscription.known.metadata;
    const all = cached(this.#subscriptions, uid, () => new Set<Subscription>()).add(subscription);
    queueMicrotask(() => all.has(subscription) && this.#tell(subscription));
    return () => all.delete(subscription);
  }

  #all(): Subscription[] {
    return [...this.#subscriptions.values()].flatMap((all) => [...all]);
  }

  #tellAll(): void {
    for (const subscription of this.#all()) this.#tell(subscription);
  }

  #tell(subscription: Subscription): void {
    if (this.#refusal) return subscription.onError(this.#refusal);
    const { uid, resourceVersion } = subscription.known.metadata;
    const seen = this.#seen.get(uid);
    const isNews = seen !== undefined && isLater(seen.live.metadata.resourceVersion, resourceVersion);
    if (isNews) subscription.onChange((subscription.known = seen.live));
    const isUnlisted = this.#listedAt !== undefined && !isLater(resourceVersion, this.#listedAt);
    const hasLeft = seen?.hasLeft && (isUnlisted || !isLater(resourceVersion, seen.live.metadata.resourceVersion));
    if (seen ? hasLeft : isUnlisted) subscription.onLost();
  }
}

/** Versions from etcd are whole numbers. Of any others, a different one is taken to be later. */
function isLater(version: string, other: string): boolean {
  if (!/^\d+$/.test(version + other)) return version !== other;
  return version.length === other.length ? version > other : version.length > other.length;
}
