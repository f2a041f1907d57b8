import { Informer } from '../../cluster/informer.ts';
import { hasStatus, type Cluster, type Collection } from '../../cluster/port.ts';
import { sleep, type Clock } from '../../model/clock.ts';
import { cached } from '../../model/collections.ts';
import { messageOf } from '../../model/problem.ts';
import type { LiveValue } from '../data/page-data.ts';

/** Reads repeat this often, since a root cause can change in a pod or an Event that is not watched. */
const LONGEST_REST = 10_000;
const REST_WHILE_LOST = 1000;
const SHORTEST_REST = 150;

export interface Watched {
  readonly cluster: Cluster;
  readonly collection: Collection;
}

/**
 * The result of one read, and the collections whose changes make it stale. It has no value if the subject is absent.
 */
export interface Look<T> {
  readonly value: T | undefined;
  readonly absence?: string;
  readonly watched: readonly Watched[];
}

type Listener = (json: string) => void;

/** Repeats a read for its listeners whenever it may be stale. It sends no requests while nobody listens. */
export class Feed<T> {
  readonly #read: () => Promise<Look<T>>;
  readonly #clock: Clock;
  readonly #listeners = new Set<Listener>();
  #running: AbortController | undefined;
  #latest: string | undefined;

  constructor(read: () => Promise<Look<T>>, clock: Clock) {
    this.#read = read;
    this.#clock = clock;
  }

  get isIdle(): boolean {
    return this.#listeners.size === 0;
  }

  /** Returns a function that removes the listener. */
  listen(listener: Listener): () => void {
    this.#listeners.add(listener);
    if (this.#latest) listener(this.#latest);
    if (!this.#running) void this.#run((this.#running = new AbortController()).signal);
    return () => {
      this.#listeners.delete(listener);
      if (!this.isIdle) return;
      this.#running?.abort();
      this.#running = this.#latest = undefined;
    };
  }

  async #run(signal: AbortSignal): Promise<void> {
    let stale = new AbortController();
    const keepWatches = watchKeeper(this.#clock, () => stale.abort());
    signal.addEventListener('abort', () => stale.abort());
    let reading: LiveValue<T> = {};
    while (!signal.aborted) {
      stale = new AbortController();
      const began = this.#clock.now();
      try {
        const { value, absence, watched } = await this.#read();
        reading = { value, trouble: absence === undefined ? undefined : { message: absence, isLost: false } };
        keepWatches(watched);
      } catch (error) {
        reading = { value: reading.value, trouble: { message: messageOf(error), isLost: hasStatus(error, 0) } };
        // New watches connect at once, where the old ones would be backing off.
        keepWatches([]);
      }
      if (!signal.aborted) this.#publish(JSON.stringify(reading));
      const isLost = reading.trouble?.isLost;
      // A large stack is read for at most half of the time, however fast it changes.
      await sleep(this.#clock, isLost ? REST_WHILE_LOST : Math.max(this.#clock.now() - began, SHORTEST_REST), signal);
      if (!isLost) await sleep(this.#clock, LONGEST_REST, stale.signal);
    }
    keepWatches([]);
  }

  #publish(json: string): void {
    if (json === this.#latest) return;
    this.#latest = json;
    for (const listener of this.#listeners) listener(json);
  }
}

/** Returns a function that opens the watches that are new, and closes those that are no longer listed. */
function watchKeeper(clock: Clock, onStale: () => void): (watched: readonly Watched[]) => void {
  const open = new Map<string, AbortController>();
  const clusters = new Map<Cluster, number>();
  const keyOf = ({ cluster, collection }: Watched): string =>
    JSON.stringify([cached(clusters, cluster, () => clusters.size), collection]);
  // A refused watch changes nothing: the periodic read takes its place.
  const onError = (error: unknown): unknown => hasStatus(error, 0) && onStale();
  const start = ({ cluster, collection }: Watched): AbortController => {
    const [informer, stop] = [new Informer(collection.type, () => true), new AbortController()];
    informer.onChange(onStale);
    // The collection may have changed between the read and the first list.
    void informer.start(cluster, collection, { clock, signal: stop.signal, onError }).then(onStale);
    return stop;
  };
  return (watched) => {
    const wanted = new Set(watched.map(keyOf));
    for (const [key, stop] of open) if (!wanted.has(key) && open.delete(key)) stop.abort();
    for (const one of watched) cached(open, keyOf(one), () => start(one));
  };
}
