import { setMaxListeners } from 'node:events';
import type { Clock } from '../../model/clock.ts';
import { formatDuration } from '../../model/duration.ts';

export interface Deadline {
  /** Milliseconds from `startedAt`. Without it there is no limit. */
  readonly timeout?: number;
  /** When the command began. By default, that is when the operation is called. */
  readonly startedAt?: number;
  /** Stops the work before the timeout. */
  readonly signal?: AbortSignal;
}

/** The timeout expired while the run was being prepared, before it changed any object. */
export class TimedOut extends Error {
  constructor(timeout: number) {
    super(`The run had not begun after ${formatDuration(timeout)}, so no object was changed.`);
  }
}

export function timeLeft(clock: Clock, { timeout, startedAt = clock.now() }: Deadline): number | undefined {
  return timeout === undefined ? undefined : Math.max(startedAt + timeout - clock.now(), 0);
}

/**
 * Gives `work` a signal that aborts at the deadline. It then rejects with `TimedOut` at once, without waiting for a
 * request that hangs, so `work` must change nothing once its signal has aborted.
 */
export function withDeadline<T>(
  clock: Clock,
  deadline: Deadline,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const [stop, done] = [new AbortController(), new AbortController()];
  const left = timeLeft(clock, deadline);
  const cancel = left === undefined ? undefined : clock.after(left, () => stop.abort(new TimedOut(deadline.timeout!)));
  setMaxListeners(0, stop.signal);
  return new Promise<T>((resolve, reject) => {
    const { signal } = deadline;
    signal?.throwIfAborted();
    signal?.addEventListener('abort', () => stop.abort(signal.reason), { signal: done.signal });
    stop.signal.addEventListener('abort', () => reject(stop.signal.reason as Error));
    work(stop.signal).then(resolve, reject);
  }).finally(() => {
    cancel?.();
    done.abort();
  });
}

/** Resolves to `undefined` if `work` fails or takes longer than `limit` milliseconds. */
export function bestEffort<T>(clock: Clock, limit: number, work: Promise<T>): Promise<T | undefined> {
  let cancel: (() => void) | undefined;
  const late = new Promise<undefined>((resolve) => (cancel = clock.after(limit, () => resolve(undefined))));
  return Promise.race([work.catch(() => undefined), late]).finally(cancel);
}
