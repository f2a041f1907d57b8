import { setMaxListeners } from 'node:events';
import { ApiError, type Address, type Cluster, type WatchEvent } from '../../src/cluster/port.ts';
import { sleep, type Clock } from '../../src/model/clock.ts';
import type { seeded } from '../seeded.ts';

export interface Weather {
  /** Percent of requests that meet a fault. */
  faults: number;
}

export interface Write {
  verb: 'apply' | 'create' | 'patch' | 'delete';
  address: Address;
  isDryRun: boolean;
}

export interface Options {
  weather: Weather;
  /** It dies at this half-step: 0 is before its first write, 1 after it, 2 before the second. */
  diesAt?: number;
  /** From and until when, by the clock, it cannot reach the cluster. */
  outage?: [number, number];
  /** Wraps the moment at which a write lands. */
  land?: <T>(write: Write, act: () => Promise<T>) => Promise<T>;
  /** An older state of an object, for a stale read. */
  olderStateOf?: (live: any) => any;
  /** How long a watch may stall, so that a cache lags. */
  longestStall?: number;
  /** A watch is about to hand this object over. */
  onHear?: (live: any) => void;
}

const NEVER = new Promise<never>(() => {});

/** One process's view of a cluster: through a bad network, and for as long as it lives. */
export class Process {
  readonly clock: Clock;
  readonly cluster: Cluster;
  readonly died: Promise<void>;
  isDead = false;
  kill!: () => void;
  #halfSteps = 0;

  constructor(
    real: Cluster,
    private readonly time: Clock,
    private readonly random: ReturnType<typeof seeded>,
    private readonly options: Options,
  ) {
    const watches = new AbortController();
    setMaxListeners(0, watches.signal);
    this.died = new Promise((resolve) => {
      this.kill = () => {
        this.isDead = true;
        watches.abort();
        resolve();
      };
    });
    this.clock = {
      now: () => time.now(),
      after: (delay, callback) => time.after(delay, () => this.isDead || callback()),
    };
    const write =
      (verb: Write['verb']) =>
      (address: Address, ...rest: any[]) =>
        this.#request(() =>
          this.#write({ verb, address, isDryRun: !!rest[1]?.dryRun }, () => (real[verb] as any)(address, ...rest)),
        );
    this.cluster = {
      ...real,
      resolve: (kind) => real.resolve(kind),
      discover: () => this.#request(() => real.discover()),
      get: (address) => this.#request(async () => this.#perhapsStale(await real.get(address))),
      list: (...args) => this.#request(() => real.list(...args).then(withFrozenStatuses)),
      apply: write('apply'),
      create: write('create'),
      patch: write('patch'),
      delete: write('delete'),
      watch: (collection, version, signal) => this.#watch(real, collection, version, [signal, watches.signal]),
      close: () => {},
    } as Cluster;
  }

  #strikes(): boolean {
    return this.random.chance(this.options.weather.faults);
  }

  /** A slow answer is a stale one by the time that it arrives. */
  #delay(): Promise<void> {
    return sleep(this.time, this.#strikes() ? this.random.between(0, 1500) : this.random.between(0, 10));
  }

  async #request<T>(act: () => Promise<T>): Promise<T> {
    if (this.isDead) return NEVER;
    const [from, until] = this.options.outage ?? [0, 0];
    const isCutOff = from <= this.time.now() && this.time.now() < until;
    const fault = isCutOff ? 0 : this.#strikes() && this.random.pick([0, 429, 500, 'lost']);
    // A request that is on its way lands even if its sender dies.
    await this.#delay();
    const answer = fault === false || fault === 'lost' ? act() : Promise.resolve();
    await answer.catch(() => {});
    await this.#delay();
    if (this.isDead) return NEVER;
    if (fault === false) return answer as Promise<T>;
    if (fault === 429) throw new ApiError(429, 'TooManyRequests', 'injected', { retryAfterMs: 300 });
    throw fault === 500 ? new ApiError(500, 'InternalError', 'injected') : new ApiError(0, 'Unreachable', 'injected');
  }

  async #write<T>(write: Write, act: () => Promise<T>): Promise<T> {
    const { diesAt, land = (_, only) => only() } = this.options;
    if (this.#halfSteps++ === diesAt) {
      this.kill();
      return undefined as T;
    }
    if (write.verb !== 'create' && this.#strikes() && this.random.chance(20))
      throw new ApiError(409, 'Conflict', 'injected');
    if (this.#halfSteps++ === diesAt) this.kill();
    return land(write, act);
  }

  #perhapsStale(live: any) {
    return (live && this.#strikes() && this.options.olderStateOf?.(live)) || live;
  }

  /** A cut connection drops the events that were on their way, and a new one may repeat some. */
  async *#watch(real: Cluster, collection, version: string, signals: AbortSignal[]): AsyncIterable<WatchEvent> {
    await this.#request(() => Promise.resolve());
    const stop = new AbortController();
    for (const signal of signals) {
      if (signal.aborted) return;
      signal.addEventListener('abort', () => stop.abort(), { signal: stop.signal });
    }
    const { longestStall, onHear } = this.options;
    const recent: WatchEvent[] = [];
    try {
      for await (const event of real.watch(collection, version, stop.signal)) {
        await this.#delay();
        if (longestStall && this.#strikes() && this.random.chance(25))
          await sleep(this.time, this.random.between(0, longestStall));
        if (this.isDead) await NEVER;
        const fault = this.#strikes() && this.random.pick(['cut', 'expired', 'repeat']);
        if (fault === 'cut') throw new ApiError(0, 'Unreachable', 'injected');
        if (fault === 'expired') throw new ApiError(410, 'Expired', 'injected');
        if (fault === 'repeat') yield* recent.slice(-3);
        recent.push(event);
        if (event.type !== 'BOOKMARK') onHear?.(event.object);
        yield event;
      }
    } finally {
      stop.abort();
    }
    if (this.isDead) await NEVER;
  }
}

/** A status is patched by its difference from the cached one, so a change to that one would never be written. */
function withFrozenStatuses<T extends { items: any[] }>(listing: T): T {
  const freeze = (value: unknown): void => {
    if (typeof value === 'object' && value) Object.values(Object.freeze(value)).forEach(freeze);
  };
  for (const { status } of listing.items) freeze(status);
  return listing;
}
