import { sleep, type Clock } from '../model/clock.ts';
import { ApiError, hasStatus } from './port.ts';

const FIRST_DELAY = 50;
const LONGEST_DELAY = 5000;

/** Whether the same request may well succeed later: no answer, throttling, or trouble in the server or a webhook. */
export function isTransient(error: unknown): error is ApiError {
  if (!(error instanceof ApiError)) return false;
  if (error.status === 0) return error.reason !== 'Untrusted';
  // The server answers 500 when a manifest does not fit its schema.
  if (/failed to create typed patch object|failed to convert new object/.test(error.message)) return false;
  return error.status === 408 || error.status === 429 || (error.status >= 500 && error.status !== 501);
}

export function isOverQuota(error: unknown): error is ApiError {
  return hasStatus(error, 403) && error.message.includes('exceeded quota');
}

export function isDenied(error: unknown): boolean {
  return error instanceof ApiError && /denied (the )?request/.test(error.message);
}

/** Whether the write may be refused only because another object has what it asks for. */
export function mayBeTaken(error: unknown): boolean {
  return (
    isOverQuota(error) || isDenied(error) || (hasStatus(error, 422) && error.message.includes('already allocated'))
  );
}

/** The pause after the given number of failures in a row. */
export function backoff(failures: number, error?: unknown): number {
  const asked = error instanceof ApiError ? error.retryAfterMs : undefined;
  return Math.max(asked ?? 0, Math.min(FIRST_DELAY * 2 ** (failures - 1), LONGEST_DELAY));
}

interface RetryOptions {
  readonly clock: Clock;
  readonly signal?: AbortSignal;
  /** The maximum number of attempts. By default it retries until the signal aborts. */
  readonly attempts?: number;
  readonly isWorthRetrying?: (error: unknown) => boolean;
  readonly onRetry?: (error: ApiError) => void;
}

/** An object that changes this often between a read and a write has another writer. */
const MOST_CONFLICTS = 20;
/** Most conflicts are with a controller's one write of a status, so the first retries do not pause. */
const CONFLICTS_WITHOUT_PAUSE = 3;
const LONGEST_CONFLICT_PAUSE = 500;

/**
 * Repeats a read and the write that depends on it while the write meets a conflict, with a bound and with backoff.
 * `attempt` must read the object again when `isRetry` is true. When it gives up, it throws the last conflict.
 */
export async function retryOnConflict<T>(
  clock: Clock,
  attempt: (isRetry: boolean) => Promise<T>,
  isConflict = (error: unknown): boolean => hasStatus(error, 409),
): Promise<T> {
  for (let conflicts = 0; ;) {
    try {
      return await attempt(conflicts > 0);
    } catch (error) {
      if (!isConflict(error) || ++conflicts >= MOST_CONFLICTS) throw error;
      const pauses = conflicts - CONFLICTS_WITHOUT_PAUSE;
      if (pauses > 0) await sleep(clock, Math.min(backoff(pauses), LONGEST_CONFLICT_PAUSE));
    }
  }
}

/** Repeats a request while it fails transiently. When it gives up, it throws the last error. */
export async function retrying<T>(request: () => Promise<T>, options: RetryOptions): Promise<T> {
  const { clock, signal, attempts = Infinity, isWorthRetrying = isTransient, onRetry } = options;
  for (let failures = 1; ; failures++) {
    try {
      return await request();
    } catch (error) {
      if (!(error instanceof ApiError) || !isWorthRetrying(error) || failures >= attempts || signal?.aborted)
        throw error;
      onRetry?.(error);
      await sleep(clock, backoff(failures, error), signal);
      if (signal?.aborted) throw error;
    }
  }
}
