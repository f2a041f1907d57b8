import type { LiveObject } from '../kube/live-object.ts';
import { sleep, type Clock } from '../model/clock.ts';
import { numberAt, textAt, type JsonObject } from '../model/json.ts';
import { hasStatus, type Address, type Cluster, type ResourceType } from './port.ts';
import { isTransient, retryOnConflict } from './retry.ts';

/** A rival takes a Lease that it has seen unchanged for this long. With two polls on top, that is within 15 s. */
const DURATION = 12_000;
const POLL = 1000;
const RENEW_EVERY = 2000;
/** The holder stops this long after it sent its last good renewal, which leaves its writes in flight time to land. */
const GIVE_UP_AFTER = 9000;

export const LEASES: ResourceType = {
  group: 'coordination.k8s.io',
  version: 'v1',
  kind: 'Lease',
  plural: 'leases',
  namespaced: true,
  verbs: ['get', 'create', 'patch', 'delete'],
};

interface LeaseOptions {
  readonly namespace: string;
  readonly name: string;
  /** Unique to this process. */
  readonly holder: string;
  readonly labels?: Readonly<Record<string, string>>;
  /** If set, a Lease that cannot be renewed is not held meanwhile, but is lost only if someone else takes it. */
  readonly outlastsOutages?: boolean;
}

/** Holds a Lease once: it is acquired, renewed in the background, and then released or lost. */
export class Lease {
  readonly #address: Address;
  readonly #lost = new AbortController();
  readonly #ended = new AbortController();
  /** Machines' clocks differ, so a lapse is timed from when we first saw the version, not from its `renewTime`. */
  #seen: { version: string; at: number } | undefined;
  #held: { object: LiveObject; until: number; cancelExpiry: () => void } | undefined;

  constructor(
    private readonly cluster: Cluster,
    private readonly clock: Clock,
    private readonly options: LeaseOptions,
  ) {
    this.#address = { type: LEASES, namespace: options.namespace, name: options.name };
  }

  /** Aborts when someone else has the Lease or soon may. A release does not abort it. */
  get lost(): AbortSignal {
    return this.#lost.signal;
  }

  /** Reads the time as well, since a process that was suspended wakes before its timers fire. */
  isHeld(): boolean {
    return this.#held !== undefined && this.clock.now() < this.#held.until;
  }

  /** Takes the Lease if it is free, or if it has not changed since a call long enough ago. Else names its holder. */
  async tryAcquire(): Promise<string | undefined> {
    if (this.#ended.signal.aborted) throw new Error(`Lease ${this.options.name} was already released or lost.`);
    let current: LiveObject | undefined;
    const attempt = async (): Promise<string | undefined> => {
      if (this.#held) return;
      current = await this.cluster.get(this.#address);
      const holder = holderOf(current);
      if (current && holder && holder !== this.options.holder && !this.#hasLapsed(current)) return holder;
      const sent = this.clock.now();
      this.#hold(await this.#claim(current), sent);
      void this.#keepRenewing();
      return undefined;
    };
    // A 404 on creation means that the namespace is missing, which the caller must handle.
    const isRace = (error: unknown): boolean => hasStatus(error, 409) || (!!current && hasStatus(error, 404));
    return retryOnConflict(this.clock, attempt, isRace);
  }

  /** Waits for the Lease, and names each holder that it waits for once. Throws the signal's reason if it aborts. */
  async acquire(signal: AbortSignal, onWait?: (holder: string) => void): Promise<void> {
    for (let named: string | undefined; ; await sleep(this.clock, POLL, signal)) {
      signal.throwIfAborted();
      try {
        const rival = await this.tryAcquire();
        if (!rival) return;
        if (rival !== named) onWait?.(rival);
        named = rival;
      } catch (error) {
        if (!isTransient(error)) throw error;
      }
    }
  }

  /** Frees the Lease for the next holder. It never fails: a Lease that cannot be freed lapses. */
  async release({ remove }: { remove: boolean }): Promise<void> {
    const held = this.#end();
    if (!held) return;
    await this.#writeIfOurs(held, ({ metadata: { uid, resourceVersion } }) =>
      remove
        ? this.cluster.delete(this.#address, { uid, resourceVersion })
        : this.cluster.patch(this.#address, { metadata: { resourceVersion }, spec: { holderIdentity: null } }),
    ).catch(() => undefined);
  }

  /** Stops renewing the Lease, so that it expires. Use it when the holder's last writes may still be in flight. */
  abandon(): void {
    this.#end();
  }

  #hasLapsed(lease: LiveObject): boolean {
    const version = lease.metadata.resourceVersion;
    if (this.#seen?.version !== version) this.#seen = { version, at: this.clock.now() };
    return this.clock.now() - this.#seen.at >= durationOf(lease);
  }

  #claim(current: LiveObject | undefined): Promise<LiveObject> {
    const { namespace, name, holder, labels } = this.options;
    const now = microTime(this.clock.now());
    const spec: JsonObject = {
      holderIdentity: holder,
      leaseDurationSeconds: DURATION / 1000,
      acquireTime: now,
      renewTime: now,
      leaseTransitions: current ? (numberAt(current, 'spec', 'leaseTransitions') ?? 0) + 1 : 0,
    };
    const metadata = { namespace, name, ...(labels && { labels }) };
    const lease = { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', metadata, spec };
    if (!current) return this.cluster.create(this.#address, lease);
    const { resourceVersion } = current.metadata;
    return this.cluster.patch(this.#address, { metadata: { ...metadata, resourceVersion }, spec });
  }

  #hold(object: LiveObject, sent: number): void {
    if (this.#ended.signal.aborted) return;
    this.#held?.cancelExpiry();
    const until = sent + GIVE_UP_AFTER;
    const cancelExpiry = this.clock.after(until - this.clock.now(), () => this.#expire());
    this.#held = { object, until, cancelExpiry };
  }

  async #keepRenewing(): Promise<void> {
    for (let pause = RENEW_EVERY; ;) {
      await sleep(this.clock, pause, this.#ended.signal);
      if (!this.isHeld()) this.#expire();
      if (!this.#held) return;
      const sent = this.clock.now();
      try {
        const renewed = await this.#writeIfOurs(this.#held.object, ({ metadata: { resourceVersion } }) =>
          this.cluster.patch(this.#address, { metadata: { resourceVersion }, spec: { renewTime: microTime(sent) } }),
        );
        if (!renewed) return this.#lose('was taken over or deleted');
        this.#hold(renewed, sent);
        // A slow answer has already used some of the time that the renewal bought.
        pause = Math.max(sent + RENEW_EVERY - this.clock.now(), 0);
      } catch {
        pause = POLL / 2;
      }
    }
  }

  /** A conflict need not mean a rival: the answer to one of our own writes may have been lost. */
  async #writeIfOurs<T>(known: LiveObject, write: (lease: LiveObject) => Promise<T>): Promise<T | undefined> {
    try {
      return await write(known);
    } catch (error) {
      if (!hasStatus(error, 404, 409)) throw error;
      const current = await this.cluster.get(this.#address);
      return current && holderOf(current) === this.options.holder ? write(current) : undefined;
    }
  }

  #expire(): void {
    if (!this.options.outlastsOutages) this.#lose('could not be renewed in time');
  }

  #lose(how: string): void {
    const { namespace, name } = this.options;
    if (this.#end()) this.#lost.abort(new Error(`Lease ${namespace}/${name} ${how}.`));
  }

  #end(): LiveObject | undefined {
    const held = this.#held;
    this.#held = undefined;
    held?.cancelExpiry();
    this.#ended.abort();
    return held?.object;
  }
}

/** When a held Lease lapses, by its holder's clock. That is good enough to report, and not to take the Lease. */
export function expiryOf(lease: LiveObject): number | undefined {
  return holderOf(lease) ? Date.parse(textAt(lease, 'spec', 'renewTime') ?? '') + durationOf(lease) : undefined;
}

export function durationOf(lease: LiveObject): number {
  return (numberAt(lease, 'spec', 'leaseDurationSeconds') ?? DURATION / 1000) * 1000;
}

function holderOf(lease: LiveObject | undefined): string | undefined {
  return textAt(lease, 'spec', 'holderIdentity') || undefined;
}

/** The server wants exactly six digits after the second. */
function microTime(milliseconds: number): string {
  return new Date(milliseconds).toISOString().replace('Z', '000Z');
}
