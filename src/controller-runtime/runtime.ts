import { setMaxListeners } from 'node:events';
import { Informer } from '../cluster/informer.ts';
import { hasStatus, type Address, type Cluster, type ResourceType } from '../cluster/port.ts';
import type { LiveObject } from '../kube/live-object.ts';
import type { Clock } from '../model/clock.ts';
import type { JsonObject } from '../model/json.ts';
import type { StringMap } from '../model/object.ts';
import { messageOf } from '../model/problem.ts';
import type { Converter } from './converter.ts';
import { eventRecorder, type EventRecorder } from './event-recorder.ts';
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
export interface Runtime extends RuntimeOptions {
  readonly signal: AbortSignal;
  readonly events: EventRecorder;
  /** Wraps a cluster so that writes are counted, and refused unless this process is the leader. */
  guard(cluster: Cluster): Cluster;
  /** Resolves to a synced informer for the shard's namespaces. For kinds that users write, pass `shard.labels`. */
  watch(type: ResourceType, labels?: StringMap, trim?: (object: LiveObject) => LiveObject): Promise<Informer>;
  /** As `watch`, but it does not wait for a kind that is not served: that has no objects until its CRD is applied. */
  watchOptional(type: ResourceType): Promise<Informer>;
  queue(name: string, concurrency: number, reconcile: Reconcile): WorkQueue;
  /** Returns a runtime whose watches, queues and writes also end with this signal. */
  until(stop: AbortSignal): Runtime;
  /** Resolves when no reconciler is running, and no write is on its way. Call it after the signal has aborted. */
  drained(): Promise<unknown>;
}

/** `checkLease` throws while this process cannot be sure that it leads. */
export function createRuntime(options: RuntimeOptions, signal: AbortSignal, checkLease?: () => void): Runtime {
  const { clock, random, log, metrics, shard } = options;
  setMaxListeners(0, signal);
  const queues: Pick<WorkQueue, 'drained'>[] = [];
  const inFlight = new Set<Promise<unknown>>();
  const beforeWrite = (verb: string, { type }: Address): void => {
    signal.throwIfAborted();
    checkLease?.();
    metrics.writes.inc({ verb, kind: type.kind });
  };
  const guard: Runtime['guard'] = (unguarded) => withWriteGuard(unguarded, beforeWrite, inFlight);
  const cluster = guard(options.cluster);

  const startWatch = (
    ...[type, labels, trim = (object): LiveObject => object]: Parameters<Runtime['watch']>
  ): { informer: Informer; synced: Promise<unknown> } => {
    // managedFields are often half of an object's size, and no reconciler reads them from a cache.
    const slim = (object: LiveObject): LiveObject => ({
      ...object,
      metadata: { ...object.metadata, managedFields: undefined },
    });
    const informer = new Informer<LiveObject>(type, (object) => trim(slim(object)));
    const onError = (error: unknown): void => {
      metrics.watchErrors.inc({ kind: type.kind });
      const help = hasStatus(error, 403, 404) ? 'Apply what `tideway manifests` prints.' : undefined;
      log.warn('Watching failed, and will be tried again', { kind: type.kind, error: messageOf(error), help });
    };
    metrics.caches.add(informer);
    signal.addEventListener('abort', () => metrics.caches.delete(informer));
    const synced = Promise.all(
      (type.namespaced ? namespacesToWatch(shard) : [undefined]).map((namespace) =>
        informer.start(cluster, { type, namespace, labels, trim: slim }, { clock, signal, onError }),
      ),
    );
    return { informer, synced };
  };
  const watch: Runtime['watch'] = async (...what) => {
    const { informer, synced } = startWatch(...what);
    await synced;
    signal.throwIfAborted();
    return informer;
  };
  const watchOptional: Runtime['watchOptional'] = async (type) => {
    // If discovery fails, the kind may be served.
    const isServed = await cluster.resolve(type).catch(() => true);
    return isServed ? watch(type) : startWatch(type).informer;
  };

  const queue: Runtime['queue'] = (name, concurrency, reconcile) => {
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
    const created = new WorkQueue(measured, { clock, random, signal, concurrency });
    metrics.depths.set(name, () => created.depth);
    queues.push(created);
    return created;
  };

  const until: Runtime['until'] = (stop) => {
    const limited = createRuntime(options, AbortSignal.any([signal, stop]), checkLease);
    queues.push(limited);
    stop.addEventListener('abort', () => void limited.drained().then(() => queues.splice(queues.indexOf(limited), 1)));
    return limited;
  };

  const events = eventRecorder(cluster, clock, log);
  const drained = (): Promise<unknown> => Promise.allSettled([...queues.map((each) => each.drained()), ...inFlight]);
  return { ...options, cluster, signal, events, guard, watch, watchOptional, queue, until, drained };
}

export type PolicyRule = { apiGroups: string[]; resources: string[]; verbs: string[]; resourceNames?: string[] };

/** What `tideway controller`, `manifests` and `import` need from one controller. `Settings` are its flags. */
export interface Controller<Settings> {
  readonly definitions: readonly JsonObject[];
  /** Admission policies and their bindings. Like the definitions, all shards share them. */
  readonly policies?: readonly JsonObject[];
  /** The RBAC rules that it needs in the shard's namespaces. */
  readonly rules: readonly PolicyRule[];
  /** The RBAC rules that it needs cluster-wide, in every shard. */
  readonly clusterRules?: readonly PolicyRule[];
  readonly converters: readonly Converter[];
  /** Resolves once its caches are full and its queues run. It stops with the runtime's signal. */
  start(runtime: Runtime, settings: Settings): Promise<void>;
}
