import { Informer } from '../../cluster/informer.ts';
import { ApiError, hasStatus, type Cluster, type Collection } from '../../cluster/port.ts';
import { isTransient } from '../../cluster/retry.ts';
import type { Clients } from '../../engine/clients/clients.ts';
import { bestEffort } from '../../engine/clients/deadline.ts';
import type { LiveMetadata } from '../../kube/live-object.ts';
import { sleep, type Clock } from '../../model/clock.ts';
import { cached, distinct } from '../../model/collections.ts';
import { LIVENESS } from '../data/live-data.ts';

const PROBE_INTERVAL_WHILE_LOST = 500;

type Summary = Pick<LiveMetadata, 'namespace' | 'name' | 'labels'>;

/** The changes that make a read stale. All who name the same collection share one watch. */
export interface Watched {
  readonly cluster: Cluster;
  readonly collection: Collection;
  readonly concerns: (object: Summary, isAddedOrRemoved: boolean) => boolean;
}

/** The watches and the clusters that one repeated read depends on. */
interface Subscription {
  /** Why one of its clusters cannot be used now. */
  readonly outage: () => ApiError | undefined;
  /** Whether it misses changes, because the account may not watch something. */
  readonly isRefused: () => boolean;
  /** Replaces what is watched. */
  readonly keep: (watched: readonly Watched[]) => void;
}

interface Watch {
  readonly informer: Informer<Summary>;
  readonly stop: AbortController;
  readonly listeners: Map<() => void, Watched['concerns']>;
}

/** The watches of one `ui`. Each is open, and each cluster is probed, for as long as a subscription needs it. */
export class SharedWatches {
  readonly #clients: Clients;
  readonly #watches = new Map<string, Watch>();
  readonly #probes = new Map<Cluster, Probe>();
  readonly #clusterNumbers = new Map<Cluster, number>();

  constructor(clients: Clients) {
    this.#clients = clients;
  }

  /** Until the signal aborts, calls `onStale` for each change that concerns it, and when an outage begins or ends. */
  subscribe(onStale: () => void, signal: AbortSignal): Subscription {
    let watches = new Map<string, Watch>();
    let probes: Probe[] = [];
    const replace = (watched: readonly Watched[], clusters: readonly Cluster[]): void => {
      const [earlierWatches, earlierProbes] = [watches, probes];
      probes = distinct(clusters).map((one) => cached(this.#probes, one, () => new Probe(one, this.#clients.clock)));
      for (const probe of probes) probe.listen(onStale);
      for (const probe of earlierProbes) if (!probes.includes(probe)) probe.leave(onStale);
      watches = new Map(watched.map((one) => this.#join(one, onStale)));
      for (const key of earlierWatches.keys()) if (!watches.has(key)) this.#leave(key, onStale);
    };
    const keep = (watched: readonly Watched[]): void => {
      if (!signal.aborted) replace(watched, [this.#clients.cluster, ...watched.map(({ cluster }) => cluster)]);
    };
    keep([]);
    signal.addEventListener('abort', () => replace([], []));
    return {
      keep,
      outage: () => probes.find(({ outage }) => outage)?.outage,
      isRefused: () => [...watches.values()].some(({ informer }) => informer.refusal),
    };
  }

  #join({ cluster, collection, concerns }: Watched, onStale: () => void): [string, Watch] {
    const number = cached(this.#clusterNumbers, cluster, () => this.#clusterNumbers.size);
    const key = JSON.stringify([number, collection]);
    const watch = cached(this.#watches, key, () => this.#start(cluster, collection));
    // The collection may have changed between the read and now.
    if (!watch.listeners.has(onStale) && watch.informer.isSynced(collection.namespace ?? '')) onStale();
    watch.listeners.set(onStale, concerns);
    return [key, watch];
  }

  #leave(key: string, onStale: () => void): void {
    const { listeners, stop } = this.#watches.get(key)!;
    listeners.delete(onStale);
    if (listeners.size > 0) return;
    stop.abort();
    this.#watches.delete(key);
  }

  #start(cluster: Cluster, collection: Collection): Watch {
    const informer = new Informer<Summary>(collection.type, ({ metadata: { namespace, name, labels } }) => {
      return { namespace, name, labels };
    });
    const watch: Watch = { informer, stop: new AbortController(), listeners: new Map() };
    informer.onChange((before, after) => {
      for (const [onStale, concerns] of watch.listeners)
        if ([before, after].some((object) => object && concerns(object, !before || !after))) onStale();
    });
    const onError = (error: unknown): void => {
      informer.refuse(error);
      if (isOutage(error)) this.#probes.get(cluster)?.hurry();
    };
    const options = { clock: this.#clients.clock, signal: watch.stop.signal, onError };
    // The first list does not show what was deleted since the read.
    void informer
      .start(cluster, { ...collection, metadataOnly: true }, options)
      .then(() => watch.listeners.forEach((_, onStale) => onStale()));
    return watch;
  }
}

/** Whether no request to the cluster can work, as opposed to one that was refused or throttled. */
function isOutage(error: unknown): error is ApiError {
  return hasStatus(error, 0, 401) || (isTransient(error) && !hasStatus(error, 429));
}

/** Asks a cluster for its version again and again, since a quiet watch looks the same as a connection that hangs. */
class Probe {
  outage: ApiError | undefined;
  readonly #cluster: Cluster;
  readonly #clock: Clock;
  readonly #listeners = new Set<() => void>();
  #rest = new AbortController();
  #isRunning = false;

  constructor(cluster: Cluster, clock: Clock) {
    this.#cluster = cluster;
    this.#clock = clock;
  }

  listen(listener: () => void): void {
    this.#listeners.add(listener);
    if (!this.#isRunning) void this.#run();
  }

  leave(listener: () => void): void {
    this.#listeners.delete(listener);
    if (this.#listeners.size === 0) this.#rest.abort();
  }

  hurry(): void {
    if (!this.outage) this.#rest.abort();
  }

  async #run(): Promise<void> {
    const { probeInterval, probeTimeout } = LIVENESS;
    const silence = new ApiError(0, 'Unreachable', `The API server has not answered for ${probeTimeout / 1000} s`);
    for (this.#isRunning = true; this.#listeners.size > 0;) {
      this.#rest = new AbortController();
      const answer = Promise.resolve(this.#cluster.getRaw?.('/version')).then(
        () => ({ outage: undefined }),
        (error: unknown) => ({ outage: isOutage(error) ? error : undefined }),
      );
      const { outage } = (await bestEffort(this.#clock, probeTimeout, answer)) ?? { outage: silence };
      const hasChanged = outage?.status !== this.outage?.status;
      this.outage = outage;
      if (hasChanged) for (const listener of this.#listeners) listener();
      await sleep(this.#clock, outage ? PROBE_INTERVAL_WHILE_LOST : probeInterval, this.#rest.signal);
    }
    this.#isRunning = false;
    this.outage = undefined;
  }
}
