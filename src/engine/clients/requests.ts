import pLimit from 'p-limit';
import {
  hasStatus,
  type Address,
  type ApiError,
  type Cluster,
  type Collection,
  type RequestOptions,
  type ResourceType,
} from '../../cluster/port.ts';
import { isTransient, retrying } from '../../cluster/retry.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { adviseFlags, type Advise } from '../../model/advice.ts';
import { sleep } from '../../model/clock.ts';
import type { Json } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { clusterFor, type Clients } from './clients.ts';

const IN_FLIGHT = 32;
/** A request holds several copies of its object, so few are sent at once for objects with this much text. */
const [LARGE_TEXT, LARGE_IN_FLIGHT] = [128 * 1024, 4];
/** These take about three seconds, which outlasts a hiccup and still reports an unreachable cluster quickly. */
export const BRIEF_ATTEMPTS = 7;

export interface SendOptions extends RequestOptions {
  /** The object whose cluster receives the request. The default is the ledger's cluster. */
  readonly about?: Pick<KubeObject, 'cluster'> & Partial<Pick<KubeObject, 'body'>>;
  readonly isWorthRetrying?: (error: unknown) => boolean;
  readonly onRetry?: (error: ApiError) => void;
  /** Limits the retries to `BRIEF_ATTEMPTS`, even where the run retries without limit. */
  readonly brief?: boolean;
}

interface RetryPolicy {
  readonly signal?: AbortSignal;
  /** Retries until the signal aborts, instead of `BRIEF_ATTEMPTS` times. */
  readonly patient?: boolean;
  /** Runs before each attempt, and throws if the request must not be sent. */
  readonly check?: () => void;
}

/** Sends all of the engine's requests, with bounded concurrency and retries of transient failures. */
export class Requests {
  readonly clients: Clients;
  readonly advise: Advise;
  readonly #options: RetryPolicy;
  readonly #limit = pLimit(IN_FLIGHT);
  readonly #limitLarge = pLimit(LARGE_IN_FLIGHT);
  readonly #inFlight = new Set<Promise<unknown>>();
  readonly #types = new Map<string, Promise<ResourceType | undefined>>();

  constructor(clients: Clients, options: RetryPolicy = {}) {
    this.clients = clients;
    this.advise = clients.advise ?? adviseFlags;
    this.#options = options;
  }

  clusterOf({ cluster: name }: Pick<KubeObject, 'cluster'>): Cluster {
    const cluster = clusterFor(this.clients, name);
    if (!cluster) throw new Error(`No context is mapped to the destination ${name}.`);
    return cluster;
  }

  send<T>(request: (cluster: Cluster) => Promise<T>, sending: SendOptions = {}): Promise<T> {
    const { signal, patient, check } = this.#options;
    const cluster = sending.about ? this.clusterOf(sending.about) : this.clients.cluster;
    const attempt = (): Promise<T> => {
      signal?.throwIfAborted();
      check?.();
      const answer = request(cluster);
      const forget = (): boolean => this.#inFlight.delete(answer);
      this.#inFlight.add(answer);
      answer.then(forget, forget);
      return answer;
    };
    const inTurn = (): Promise<T> => this.#limit(attempt);
    return retrying(isLarge(sending.about?.body) ? () => this.#limitLarge(inTurn) : inTurn, {
      clock: this.clients.clock,
      signal,
      attempts: patient && !sending.brief ? Infinity : BRIEF_ATTEMPTS,
      isWorthRetrying: sending.isWorthRetrying ?? isTransient,
      onRetry: sending.onRetry,
    });
  }

  /** Waits for the requests in flight, so that no write lands after its run has ended. */
  async settled(atMost: number): Promise<void> {
    if (this.#inFlight.size === 0) return;
    const done = new AbortController();
    void Promise.allSettled(this.#inFlight).then(() => done.abort());
    await sleep(this.clients.clock, atMost, done.signal);
  }

  /** Returns the object's address in its own API version. With `any`, it falls back to another served version. */
  async addressOf(object: KubeObject, version: 'own' | 'any', sending?: SendOptions): Promise<Address | undefined> {
    const type =
      (await this.#resolve(object, object.version, sending)) ??
      (version === 'any' ? await this.#resolve(object, undefined, sending) : undefined);
    return type && { type, namespace: type.namespaced ? object.home : '', name: object.name };
  }

  async get(object: KubeObject, sending?: SendOptions): Promise<LiveObject | undefined> {
    const address = await this.addressOf(object, 'any', sending);
    return address && this.send((cluster) => cluster.get(address), { ...sending, about: object });
  }

  /** Lists the objects of a kind. Returns `undefined` if the cluster does not serve it. */
  list(
    about: Pick<KubeObject, 'cluster'>,
    kind: Parameters<Cluster['resolve']>[0],
    selection?: Omit<Collection, 'type'>,
  ): Promise<LiveObject[] | undefined> {
    const read = async (cluster: Cluster): Promise<LiveObject[] | undefined> => {
      const type = await cluster.resolve(kind);
      return type && (await cluster.list({ ...selection, type })).items;
    };
    return this.send(read, { about });
  }

  /** Returns the full object, reading it again if `seen` has only its metadata. */
  async whole(object: KubeObject, seen: LiveObject): Promise<LiveObject> {
    const hasContent = Object.keys(seen).some((field) => !['apiVersion', 'kind', 'metadata'].includes(field));
    return hasContent ? seen : ((await this.get(object)) ?? seen);
  }

  /** Objects of one kind share one discovery request. A miss is not cached, because the CRD may still be installed. */
  #resolve(about: KubeObject, version: string | undefined, sending?: SendOptions): Promise<ResourceType | undefined> {
    const key = `${about.cluster}|${about.type}|${version}`;
    let found = this.#types.get(key);
    if (!found) {
      const kind = { group: about.group, kind: about.kind, version };
      found = this.send((cluster) => cluster.resolve(kind), { ...sending, about });
      this.#types.set(key, found);
      const forget = (): boolean => this.#types.delete(key);
      found.then((type) => type ?? forget(), forget);
    }
    return found;
  }
}

export function isLarge(manifest: Json | undefined): boolean {
  return textLengthOf(manifest) > LARGE_TEXT;
}

function textLengthOf(value: Json | undefined): number {
  if (typeof value === 'string') return value.length;
  if (typeof value !== 'object' || value === null) return 0;
  let length = 0;
  for (const inner of Object.values(value)) length += textLengthOf(inner);
  return length;
}

/** Returns a `catch` handler that gives `value` for an API error with one of the statuses, and throws any other error. */
export function fallbackOn<const T>(statuses: readonly number[], value: T): (error: unknown) => T {
  return (error) => {
    if (hasStatus(error, ...statuses)) return value;
    throw error;
  };
}
