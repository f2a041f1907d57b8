import { sleep, type Clock } from '../model/clock.ts';
import { ApiError } from './port.ts';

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

/** The pause after the given number of failures in a row. */
export function backoff(failures: number, error?: unknown): number {
  const asked = error instanceof ApiError ? error.retryAfterMs : undefined;
  return Math.max(asked ?? 0, Math.min(FIRST_DELAY * 2 ** (failures - 1), LONGEST_DELAY));
}

export interface Patience {
  readonly clock: Clock;
  readonly signal?: AbortSignal;
  /** The most attempts; by default it goes on until the signal aborts. */
  readonly attempts?: number;
  readonly isWorthRetrying?: (error: unknown) => boolean;
  readonly onRetry?: (error: ApiError) => void;
}

/** Repeats a request while it fails transiently. When it gives up, it throws the last error. */
export async function retrying<T>(request: () => Promise<T>, patience: Patience): Promise<T> {
  const { clock, signal, attempts = Infinity, isWorthRetrying = isTransient, onRetry } = patience;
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
