import { EventEmitter } from 'node:events';
import { ApiError, hasStatus, type Address } from '../../cluster/port.ts';
import { backoff } from '../../cluster/retry.ts';
import type { Clients } from '../../engine/clients/clients.ts';
import { readLiveObjects } from '../../engine/clients/live-objects.ts';
import { fallbackOn, Requests } from '../../engine/clients/requests.ts';
import { propagationOf } from '../../engine/execute/deleter.ts';
import {
  createReadinessChecker,
  withMaskedReasons,
  type ReadinessCheck,
  type ReadinessChecker,
} from '../../engine/monitor/readiness-checker.ts';
import { StackWatcher } from '../../engine/monitor/stack-watcher.ts';
import type { PreparedRun } from '../../engine/prepare/prepared-run.ts';
import { maskedMessageOf } from '../../engine/prepare/run-maskers.ts';
import { requestBodyOf } from '../../engine/write/request-body.ts';
import { serverSideApply } from '../../engine/write/server-side-apply.ts';
import { finalizersOf, isBuiltInFinalizer, operatorFinalizersOf } from '../../kube/finalizers.ts';
import { isCustom } from '../../kube/group-kind.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import type { KubeObject } from '../../model/object.ts';
import { workloadOf } from '../../model/workload.ts';
import { passes, type Readiness } from '../../readiness/readiness.ts';
import { isContainer } from '../../revision/deletion-policy.ts';
import { isOwnedByStack, stackLabelOf } from '../../revision/ownership.ts';

/** The requests of one pass through a graph, and the signal that ends it. */
export interface Pass {
  readonly requests: Requests;
  readonly signal: AbortSignal;
}

interface TrackedObject {
  readonly address: Address;
  readonly assess: ReadinessCheck;
  readonly createdAt: number;
  /** How much progress there had been when it was created. */
  readonly progress: number;
  live: LiveObject;
  readySince?: number;
}

const PROGRESS = 'progress';

/** Creates, watches and deletes the objects of an experiment. It deletes only what bears the stack's mark, by UID. */
export class TrialObjects {
  /** The first `size` come and go. The Namespaces and CRDs follow, and stay until the experiment ends. */
  readonly all: readonly KubeObject[];
  readonly size: number;
  /** Why each object last failed to take its next step. */
  readonly reasons = new Map<number, string>();
  /** Whether an object counts as ready although its status cannot be read. */
  mayBeUnverified: (object: number) => boolean = () => true;
  readonly #clients: Clients;
  readonly #prepared: PreparedRun;
  readonly #watcher: StackWatcher;
  readonly #readiness: ReadinessChecker;
  readonly #onError: (error: unknown) => void;
  readonly #present = new Map<number, TrackedObject>();
  readonly #changes = new EventEmitter().setMaxListeners(0);
  #progress = 0;

  constructor(clients: Clients, prepared: PreparedRun, signal: AbortSignal, onError: (error: unknown) => void) {
    const objects = prepared.revision.entries.map(({ object }) => object);
    const requests = new Requests(clients, { signal });
    this.all = objects.toSorted((a, b) => Number(isContainer(a)) - Number(isContainer(b)));
    this.size = objects.filter((object) => !isContainer(object)).length;
    this.#clients = clients;
    this.#prepared = prepared;
    this.#onError = onError;
    this.#watcher = new StackWatcher(requests, stackLabelOf(prepared.id), signal);
    const checker = createReadinessChecker(requests, prepared.layout.plan.input.knowledge);
    this.#readiness = withMaskedReasons(checker, requests, prepared);
  }

  /** Takes up the objects that an earlier experiment of this stack has left. */
  async findPresent(requests: Requests): Promise<void> {
    const found = await readLiveObjects(requests, this.all, () => true);
    for (const [index, object] of this.all.entries()) {
      const live = found.get(object.key);
      if (live && isOwnedByStack(live, this.#prepared.id))
        await this.#track(index, (await requests.addressOf(object, 'any'))!, live);
    }
  }

  isPresent(object: number): boolean {
    return this.#present.has(object);
  }

  isTerminating(object: number): boolean {
    return this.#present.get(object)?.live.metadata.deletionTimestamp !== undefined;
  }

  /** Whether it has a finalizer that only an operator removes. */
  isHeld(object: number): boolean {
    return operatorFinalizersOf(this.#present.get(object)?.live ?? {}).length > 0;
  }

  isInstant(object: number): boolean {
    return this.#readiness.isInstant(this.all[object]!);
  }

  readinessOf(object: number): Readiness | undefined {
    const present = this.#present.get(object);
    if (!present) return undefined;
    const now = this.#clients.clock.now();
    const readiness = present.assess(present.live, now - present.createdAt);
    const isReady = readiness.state === 'ready' || (passes(readiness) && this.mayBeUnverified(object));
    present.readySince = isReady && !this.isTerminating(object) ? (present.readySince ?? now) : undefined;
    return readiness;
  }

  /** Says that something has happened for which others may have waited. */
  noteProgress(): void {
    this.#progress++;
    this.#changes.emit(PROGRESS);
  }

  /** Resolves to whether there was progress within the delay. */
  nextProgress(signal: AbortSignal, delay: number): Promise<boolean> {
    return this.#next(PROGRESS, signal, delay);
  }

  /** Resolves once the object exists. A refused write is sent again, at the latest when there is progress. */
  async create(index: number, pass: Pass): Promise<void> {
    if (this.isTerminating(index)) await this.untilGone(index, pass);
    if (this.isPresent(index)) return;
    const { requests } = pass;
    const { id } = this.#prepared;
    const object = this.all[index]!;
    await this.#untilAccepted(index, pass, async () => {
      const address = await requests.addressOf(object, 'own');
      if (!address) throw new ApiError(404, 'NotFound', `the cluster does not serve ${object.type}`);
      const call = { object, address, body: requestBodyOf(object, address.namespace, id), isAutoscaled: false };
      const { live } = await serverSideApply(requests, { ...call, live: undefined }).catch(async (error) => {
        // The ledger's Namespace was created first, and an answer may have been lost.
        const existing = hasStatus(error, 409) ? await requests.get(object) : undefined;
        if (!existing || !isOwnedByStack(existing, id)) throw error;
        return serverSideApply(requests, { ...call, live: existing });
      });
      await this.#track(index, address, live);
    });
  }

  /**
   * Resolves to the time since which the object is ready. A server must stay ready for `steadyFor`, since one that
   * crashes looks ready for a moment, and so must a custom resource that has no status yet.
   * A Job that has failed runs again when there has been progress.
   */
  async untilReady(index: number, pass: Pass, steadyFor: number): Promise<number> {
    const object = this.all[index]!;
    const runs = workloadOf(object)?.runs;
    for (;;) {
      const [readiness, present] = [this.readinessOf(index), this.#present.get(index)];
      this.reasons.set(index, readiness?.reason ?? 'something else deleted it');
      if (present?.readySince !== undefined) {
        const isUnsure = runs === 'service' || (isCustom(object) && !this.isInstant(index) && !present.live.status);
        const left = present.readySince + (isUnsure ? steadyFor : 0) - this.#clients.clock.now();
        if (left <= 0) return present.readySince;
        await this.#next(index, pass.signal, left);
      } else if (!present || (readiness?.state === 'failed' && runs === 'task')) {
        const seen = present?.progress ?? this.#progress;
        while (seen === this.#progress) await this.nextProgress(pass.signal, Infinity);
        await this.delete(index, pass);
        await this.untilGone(index, pass);
        await this.create(index, pass);
      } else await this.#next(index, pass.signal, readiness?.recheckIn);
    }
  }

  async untilHeld(index: number, { signal }: Pass): Promise<void> {
    while (!this.isHeld(index)) await this.#next(index, signal);
  }

  async delete(index: number, pass: Pass): Promise<void> {
    const present = this.#present.get(index);
    if (!present) return;
    const options = { uid: present.live.metadata.uid, propagation: propagationOf(this.all[index]!) };
    await this.#untilAccepted(index, pass, async () => {
      const sent = pass.requests.send((cluster) => cluster.delete(present.address, options));
      // A conflict means that another object has its name now.
      const lingering = await sent.catch(fallbackOn([409], undefined));
      if (this.#present.get(index) === present) this.#update(index, present, lingering);
    });
  }

  async untilGone(index: number, { signal }: Pass): Promise<void> {
    while (this.isPresent(index)) await this.#next(index, signal);
  }

  /** Removes the finalizers that nothing else will, and returns their names. */
  async release(index: number, requests: Requests): Promise<string[]> {
    const present = this.#present.get(index);
    if (!present || !this.isHeld(index)) return [];
    const { address, live } = present;
    const metadata = { uid: live.metadata.uid, finalizers: finalizersOf(live).filter(isBuiltInFinalizer) };
    await requests.send((cluster) => cluster.patch(address, { metadata })).catch(fallbackOn([404], undefined));
    return operatorFinalizersOf(live);
  }

  async #untilAccepted(index: number, { signal }: Pass, request: () => Promise<void>): Promise<void> {
    for (let failures = 1; ; failures++) {
      const progress = this.#progress;
      try {
        return await request();
      } catch (error) {
        // A cluster that does not answer says nothing of needs.
        if (!(error instanceof ApiError) || hasStatus(error, 0, 401)) throw error;
        this.reasons.set(index, maskedMessageOf(this.#prepared, error, this.all[index]));
      }
      if (progress === this.#progress) await this.nextProgress(signal, backoff(failures + 2));
    }
  }

  async #track(index: number, address: Address, live: LiveObject): Promise<void> {
    const object = this.all[index]!;
    const [createdAt, progress] = [this.#clients.clock.now(), this.#progress];
    const present: TrackedObject = {
      address,
      live,
      createdAt,
      progress,
      assess: await this.#readiness.checkFor(object),
    };
    this.#present.set(index, present);
    const stop = this.#watcher.watch(object, address, live, {
      onError: this.#onError,
      onChange: (next) => {
        if (this.#present.get(index) === present) this.#update(index, present, next);
        if (!next) stop();
      },
    });
  }

  #update(index: number, present: TrackedObject, live: LiveObject | undefined): void {
    if (live) present.live = live;
    else this.#present.delete(index);
    this.readinessOf(index);
    this.#changes.emit(String(index));
    if (!live) this.#changes.emit(PROGRESS);
  }

  /** Resolves to whether the object changed, or there was progress, within the delay. It rejects if aborted. */
  #next(topic: number | typeof PROGRESS, signal: AbortSignal, delay = Infinity): Promise<boolean> {
    return new Promise((resolve, reject) => {
      signal.throwIfAborted();
      const end = (hasChanged: boolean): void => {
        cancel?.();
        this.#changes.off(String(topic), wake);
        signal.removeEventListener('abort', wake);
        if (signal.aborted) reject(signal.reason as Error);
        else resolve(hasChanged);
      };
      const wake = (): void => end(true);
      const cancel = delay < Infinity ? this.#clients.clock.after(delay, () => end(false)) : undefined;
      this.#changes.on(String(topic), wake);
      signal.addEventListener('abort', wake);
    });
  }
}
