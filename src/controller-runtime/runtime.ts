import { setMaxListeners } from 'node:events';
import { Informer } from '../cluster/informer.ts';
import { hasStatus, type Cluster, type ResourceType } from '../cluster/port.ts';
import type { LiveObject } from '../kube/live-object.ts';
import type { Clock } from '../model/clock.ts';
import type { StringMap } from '../model/object.ts';
import { messageOf } from '../model/problem.ts';
import { EventRecorder } from './event-recorder.ts';
import { withWriteGuard } from './guarded-cluster.ts';
import type { Log } from './log.ts';
import type { Metrics } from './metrics.ts';
import { namespacesToWatch, type Shard } from './shard.ts';
import { WorkQueue, type Reconcile } from './work-queue.ts';

/** The reason of the error with which a write is refused while the Lease is overdue. */
export const LEASE_OVERDUE = 'LeaseOverdue';

export interface RuntimeOptions {
  readonly cluster: Cluster;
  readonly clock: Clock;
  /** Returns a number from 0 up to 1. */
  readonly random: () => number;
  readonly log: Log;
  readonly metrics: Metrics;
  readonly shard: Shard;
}

/** What the controllers share for one term as leader. Once the signal aborts, it refuses their writes. */
export class Runtime implements RuntimeOptions {
  readonly cluster: Cluster;
  readonly clock: Clock;
  readonly random: () => number;
  readonly log: Log;
  readonly metrics: Metrics;
  readonly shard: Shard;
  readonly signal: AbortSignal;
  readonly events: EventRecorder;
  readonly #queues: WorkQueue[] = [];
  readonly #checkLease: (() => void) | undefined;

  /** `checkLease` throws while this process cannot be sure that it leads. */
  constructor(options: RuntimeOptions, signal: AbortSignal, checkLease?: () => void) {
    ({ clock: this.clock, random: this.random, log: this.log, metrics: this.metrics, shard: this.shard } = options);
    this.signal = signal;
    setMaxListeners(0, signal);
    this.#checkLease = checkLease;
    this.cluster = this.guard(options.cluster);
    this.events = new EventRecorder(this.cluster, this.clock, this.log);
  }

  /** Wraps a cluster so that writes are counted, and refused unless this process is the leader. */
  guard(cluster: Cluster): Cluster {
    return withWriteGuard(cluster, (verb, { type }) => {
      this.signal.throwIfAborted();
      this.#checkLease?.();
      this.metrics.writes.inc({ verb, kind: type.kind });
    });
  }

  /** Resolves to a synced informer for the shard's namespaces. For kinds that users write, pass `shard.labels`. */
  async watch(type: ResourceType, labels?: StringMap): Promise<Informer> {
    const { cluster, clock, signal, metrics, log, shard } = this;
    // managedFields are often half of an object's size, and no reconciler reads them from a cache.
    const informer = new Informer<LiveObject>(type, (object) => ({
      ...object,
      metadata: { ...object.metadata, managedFields: undefined },
    }));
    const onError = (error: unknown): void => {
      metrics.watchErrors.inc({ kind: type.kind });
      const help = hasStatus(error, 403, 404) ? 'Apply what `tideway manifests` prints.' : undefined;
      log.warn('Watching failed, and will be tried again', { kind: type.kind, error: messageOf(error), help });
    };
    metrics.cacheSizes.set(`${type.kind}.${type.group || 'core'}`, () => informer.size);
    await Promise.all(
      (type.namespaced ? namespacesToWatch(shard) : [undefined]).map((namespace) =>
        informer.start(cluster, { type, namespace, labels }, { clock, signal, onError }),
      ),
    );
    this.signal.throwIfAborted();
    return informer;
  }

  queue(name: string, concurrency: number, reconcile: Reconcile): WorkQueue {
    const { clock, random, signal, log, metrics } = this;
    const measured: Reconcile = async (key) => {
      const start = clock.now();
      let result = 'ok';
      try {
        await reconcile(key);
      } catch (error) {
        // A conflict only means that the cache was a moment behind.
        result = hasStatus(error, 409) ? 'conflict' : 'error';
        const isOverdue = hasStatus(error, 0) && error.reason === LEASE_OVERDUE;
        const level = result === 'conflict' || signal.aborted ? 'debug' : isOverdue ? 'warn' : 'error';
        log[level]('Reconciling failed, and will be tried again', { queue: name, key, error: messageOf(error) });
        throw error;
      } finally {
        metrics.reconciles.observe({ queue: name, result }, (clock.now() - start) / 1000);
      }
    };
    const queue = new WorkQueue(measured, { clock, random, signal, concurrency });
    metrics.depths.set(name, () => queue.depth);
    this.#queues.push(queue);
    return queue;
  }

  /** Resolves when no reconciler is running. Call it after the signal has aborted. */
  async drained(): Promise<void> {
    await Promise.all(this.#queues.map((queue) => queue.drained()));
  }
}
