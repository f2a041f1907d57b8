import { hasStatus } from '../../cluster/port.ts';
import { sleep, type Clock } from '../../model/clock.ts';
import { cached } from '../../model/collections.ts';
import { messageOf } from '../../model/problem.ts';
import type { LiveValue, Trouble } from '../data/live-data.ts';
import type { SharedWatches, Watched } from './shared-watches.ts';

/** Reads repeat this often, since a Lease lapses without an event, and a root cause may lie in what is not watched. */
const LONGEST_REST = 10_000;
/** What is ready changes only in ways that its watches report, as a rule. */
const RESTS_WHILE_READY = 6;
const SHORTEST_REST = 150;
const LONGEST_BUSY_REST = 3000;
/** A feed outlives its last listener by this long, so that a click or a reload finds its watches open. */
const LINGER_TIME = 5000;

/** The result of one read, and what makes it stale. */
export interface Reading<T> extends LiveValue<T> {
  readonly watched: readonly Watched[];
  readonly isReady?: boolean;
}

/** Publishes a value whenever it may have changed, until the signal aborts. */
export type Source<T> = (publish: (value: LiveValue<T>) => void, signal: AbortSignal) => void;

export function troubleOf(code: Trouble['code'], message: string): Trouble {
  return { code, message, isLost: code === 'lost' };
}

function troubleFrom(error: unknown, otherwise: Trouble['code']): Trouble {
  const code = hasStatus(error, 401) ? 'unauthorized' : hasStatus(error, 403) ? 'forbidden' : otherwise;
  return troubleOf(code, messageOf(error));
}

/** Repeats a read whenever it may be stale. An outage is published at once, even while a read hangs. */
export function repeatedRead<T>(read: () => Promise<Reading<T>>, watches: SharedWatches, clock: Clock): Source<T> {
  const run = async (publish: (value: LiveValue<T>) => void, signal: AbortSignal): Promise<void> => {
    let stale = new AbortController();
    let value: T | undefined;
    const onStale = (): void => {
      const outage = subscription.outage();
      if (outage) publish({ value, trouble: troubleFrom(outage, 'lost') });
      stale.abort();
    };
    const subscription = watches.subscribe(onStale, signal);
    signal.addEventListener('abort', () => stale.abort());
    if (subscription.outage()) onStale();

    while (!signal.aborted) {
      stale = new AbortController();
      const began = clock.now();
      const failed = (error: unknown): Partial<Reading<T>> => ({ value, trouble: troubleFrom(error, 'failed') });
      const reading = subscription.outage() ? undefined : await read().catch(failed);
      // A read that met an outage may lack parts, so the value from before it stays.
      if (reading && !subscription.outage() && !signal.aborted) {
        value = reading.value;
        publish({ value, trouble: reading.trouble });
        if (reading.watched) subscription.keep(reading.watched);
      }
      // A stack that changes all the time is not read all the time.
      await sleep(clock, Math.min(Math.max(clock.now() - began, SHORTEST_REST), LONGEST_BUSY_REST), signal);
      for (let rests = reading?.isReady ? RESTS_WHILE_READY : 1; rests > 0 && !signal.aborted; rests--) {
        await sleep(clock, LONGEST_REST, stale.signal);
        if (subscription.isRefused()) break;
      }
    }
  };
  return (publish, signal) => void run(publish, signal);
}

type Listener = (json: string) => void;

/** Runs one source for each key, for all of its listeners together, and only while it has some. */
export class Feeds {
  readonly #clock: Clock;
  readonly #feeds = new Map<string, Feed>();

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** Calls the listener with the latest value and each new one. Returns a function that removes it. */
  listen(key: string, source: Source<unknown>, listener: Listener): () => void {
    const feed = cached(this.#feeds, key, () => start(source));
    feed.cancelStop?.();
    feed.listeners.add(listener);
    if (feed.latest) listener(feed.latest);
    return () => {
      feed.listeners.delete(listener);
      if (feed.listeners.size > 0 || feed.stop.signal.aborted) return;
      feed.cancelStop = this.#clock.after(LINGER_TIME, () => this.#stop(key));
    };
  }

  close(): void {
    for (const key of this.#feeds.keys()) this.#stop(key);
  }

  #stop(key: string): void {
    const { cancelStop, stop } = this.#feeds.get(key)!;
    cancelStop?.();
    stop.abort();
    this.#feeds.delete(key);
  }
}

interface Feed {
  readonly listeners: Set<Listener>;
  readonly stop: AbortController;
  latest?: string;
  cancelStop?: () => void;
}

function start(source: Source<unknown>): Feed {
  const feed: Feed = { listeners: new Set(), stop: new AbortController() };
  source((value) => {
    const json = JSON.stringify(value);
    if (json === feed.latest) return;
    feed.latest = json;
    for (const listener of feed.listeners) listener(json);
  }, feed.stop.signal);
  return feed;
}
