import pLimit from 'p-limit';
import type { Address, ApiError, Cluster, ResourceType } from '../../cluster/port.ts';
import { isTransient, retrying } from '../../cluster/retry.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { adviseFlags, type Advise } from '../../model/advice.ts';
import { sleep } from '../../model/clock.ts';
import type { KubeObject } from '../../model/object.ts';
import { clusterFor, type Site } from './clients.ts';

const IN_FLIGHT = 32;
/** About three seconds: enough for a hiccup, and quick to say that a cluster is not there. */
export const BRIEF_ATTEMPTS = 7;

export interface Sending {
  /** Whose cluster the request goes to. By default it goes to the ledger's. */
  readonly about?: Pick<KubeObject, 'cluster'>;
  readonly isWorthRetrying?: (error: unknown) => boolean;
  readonly onRetry?: (error: ApiError) => void;
  /** Give up soon, even in a patient run. */
  readonly brief?: boolean;
}

export interface Terms {
  readonly signal?: AbortSignal;
  /** Retry until the signal aborts, and not just briefly. */
  readonly patient?: boolean;
  /** Throws if no more may be sent. It runs just before each attempt. */
  readonly check?: () => void;
}

/** The engine's one way to a cluster: a bounded number of requests at once, retried while they fail transiently. */
export class Requests {
  readonly site: Site;
  readonly advise: Advise;
  readonly #terms: Terms;
  readonly #limit = pLimit(IN_FLIGHT);
  readonly #inFlight = new Set<Promise<unknown>>();
  readonly #types = new Map<string, Promise<ResourceType | undefined>>();

  constructor(site: Site, terms: Terms = {}) {
    this.site = site;
    this.advise = site.advise ?? adviseFlags;
    this.#terms = terms;
  }

  clusterOf({ cluster: name }: Pick<KubeObject, 'cluster'>): Cluster {
    const cluster = clusterFor(this.site, name);
    if (!cluster) throw new Error(`No context is mapped to the destination ${name}.`);
    return cluster;
  }

  send<T>(request: (to: { cluster: Cluster }) => Promise<T>, sending: Sending = {}): Promise<T> {
    const { signal, patient, check } = this.#terms;
    const cluster = sending.about ? this.clusterOf(sending.about) : this.site.cluster;
    const attempt = (): Promise<T> => {
      signal?.throwIfAborted();
      check?.();
      const answer = request({ cluster });
      const forget = (): boolean => this.#inFlight.delete(answer);
      this.#inFlight.add(answer);
      answer.then(forget, forget);
      return answer;
    };
    return retrying(() => this.#limit(attempt), {
      clock: this.site.clock,
      signal,
      attempts: patient && !sending.brief ? Infinity : BRIEF_ATTEMPTS,
      isWorthRetrying: sending.isWorthRetrying ?? isTransient,
      onRetry: sending.onRetry,
    });
  }

  /** Waits for the answers that are still out, so that no write of a run lands after the run has ended. */
  async settled(atMost: number): Promise<void> {
    if (this.#inFlight.size === 0) return;
    const done = new AbortController();
    void Promise.allSettled(this.#inFlight).then(() => done.abort());
    await sleep(this.site.clock, atMost, done.signal);
  }

  /** Where an object is served in its own version, or else in any. */
  async addressOf(object: KubeObject, version: 'own' | 'any', sending?: Sending): Promise<Address | undefined> {
    const type =
      (await this.#resolve(object, object.version, sending)) ??
      (version === 'any' ? await this.#resolve(object, undefined, sending) : undefined);
    return type && { type, namespace: type.namespaced ? object.home : '', name: object.name };
  }

  async get(object: KubeObject, sending?: Sending): Promise<LiveObject | undefined> {
    const address = await this.addressOf(object, 'any', sending);
    return address && this.send(({ cluster }) => cluster.get(address), { ...sending, about: object });
  }

  /** The whole of an object of which a survey may have read the metadata alone. */
  async whole(object: KubeObject, seen: LiveObject): Promise<LiveObject> {
    const hasContent = Object.keys(seen).some((field) => !['apiVersion', 'kind', 'metadata'].includes(field));
    return hasContent ? seen : ((await this.get(object)) ?? seen);
  }

  /** Objects of one kind share one look-up. A miss is forgotten, since the kind may yet come. */
  #resolve(about: KubeObject, version: string | undefined, sending?: Sending): Promise<ResourceType | undefined> {
    const key = `${about.cluster}|${about.type}|${version}`;
    let found = this.#types.get(key);
    if (!found) {
      const kind = { group: about.group, kind: about.kind, version };
      found = this.send(({ cluster }) => cluster.resolve(kind), { ...sending, about });
      this.#types.set(key, found);
      const forget = (): boolean => this.#types.delete(key);
      found.then((type) => type ?? forget(), forget);
    }
    return found;
  }
}
