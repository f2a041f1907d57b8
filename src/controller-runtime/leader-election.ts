import { Lease } from '../cluster/lease.ts';
import { ApiError } from '../cluster/port.ts';
import { sleep } from '../model/clock.ts';
import { messageOf } from '../model/problem.ts';
import { createRuntime, LEASE_OVERDUE, type Runtime, type RuntimeOptions } from './runtime.ts';
import { shardName } from './shard.ts';

/** How long writes in flight get to finish on shutdown. */
const GRACE = 5000;

export type ElectionState = 'starting' | 'standby' | 'leader' | 'stopping';

export interface ElectionOptions {
  /** The Lease's namespace and this process's identity. If absent, the process leads without an election. */
  readonly election?: { readonly namespace: string; readonly holder: string };
  /** Resolves once the controllers' caches are full and their queues run. */
  readonly start: (runtime: Runtime) => Promise<unknown>;
  readonly onRole?: (role: ElectionState) => void;
}

/**
 * Waits for the shard's Lease and runs controllers until the signal aborts. While the Lease is overdue for renewal,
 * as under a slow API server, their writes are refused and retried. It throws only if someone else takes the Lease.
 */
export async function runAsLeader(
  runtimeOptions: RuntimeOptions,
  term: ElectionOptions,
  signal: AbortSignal,
): Promise<void> {
  const { clock, log, metrics, shard } = runtimeOptions;
  const options = term.election && { ...term.election, name: shardName(shard), outlastsOutages: true };
  const lease = options && new Lease(runtimeOptions.cluster, clock, options);
  const checkLease = (): void => {
    if (lease && !lease.isHeld()) throw new ApiError(0, LEASE_OVERDUE, 'the Lease has not been renewed in time');
  };
  const ended = new AbortController();
  const end = (): void => ended.abort();
  for (const cause of [signal, lease?.lost]) cause?.addEventListener('abort', end);
  const runtime = createRuntime(runtimeOptions, ended.signal, checkLease);
  try {
    signal.throwIfAborted();
    await lease?.acquire(signal, (holder) => {
      log.info('Standing by', { leader: holder });
      term.onRole?.('standby');
    });
    metrics.leader.set(1);
    term.onRole?.('starting');
    await term.start(runtime);
    log.info('Leading', { shard: shardName(shard) });
    term.onRole?.('leader');
    if (!ended.signal.aborted) await new Promise((resolve) => ended.signal.addEventListener('abort', resolve));
  } catch (error) {
    if (!signal.aborted && !ended.signal.aborted) throw error;
  } finally {
    end();
    term.onRole?.('stopping');
    const stopped = new AbortController();
    // The Lease is freed only after the last write has landed. Otherwise it is left to lapse.
    const handOver = runtime.drained().then(() => lease?.release({ remove: false }));
    await Promise.race([handOver, sleep(clock, GRACE, stopped.signal)]);
    stopped.abort();
    lease?.abandon();
    metrics.leader.set(0);
  }
  if (lease?.lost.aborted) throw new Error(`Leadership could not be renewed: ${messageOf(lease.lost.reason)}`);
}
