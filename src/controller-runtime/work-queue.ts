import { ApiError } from '../cluster/port.ts';
import type { Clock } from '../model/clock.ts';

const FIRST_DELAY = 20;
const LONGEST_DELAY = 30_000;

/** Reads the present state of a key and acts on it. If it throws, it is run again after a growing pause. */
export type Reconcile = (key: string) => Promise<void>;

interface QueueOptions {
  readonly clock: Clock;
  readonly random: () => number;
  /** Once it aborts, nothing more is started. */
  readonly signal: AbortSignal;
  readonly concurrency: number;
}

/** A FIFO queue of keys to reconcile. A key is queued at most once, and never reconciled twice at a time. */
export class WorkQueue {
  readonly #reconcile: Reconcile;
  readonly #options: QueueOptions;
  readonly #waiting = new Set<string>();
  readonly #running = new Map<string, Promise<void>>();
  readonly #failures = new Map<string, number>();
  readonly #timers = new Map<string, { due: number; cancel: () => void }>();
  #isDispatchDue = false;

  constructor(reconcile: Reconcile, options: QueueOptions) {
    this.#reconcile = reconcile;
    this.#options = options;
    options.signal.addEventListener('abort', () => this.#timers.forEach(({ cancel }) => cancel()));
  }

  get depth(): number {
    return this.#waiting.size;
  }

  add(key: string): void {
    this.#waiting.add(key);
    this.#dispatchSoon();
  }

  /** Of several delays for one key, the one that ends first counts. */
  addAfter(key: string, milliseconds: number): void {
    const { clock, signal } = this.#options;
    const due = clock.now() + milliseconds;
    const earlier = this.#timers.get(key);
    if (signal.aborted || (earlier && earlier.due <= due)) return;
    earlier?.cancel();
    const cancel = clock.after(milliseconds, () => {
      this.#timers.delete(key);
      this.add(key);
    });
    this.#timers.set(key, { due, cancel });
  }

  drained(): Promise<unknown> {
    return Promise.all(this.#running.values());
  }

  /** Dispatches on the next tick, so that changes which arrive together cost one reconciliation. */
  #dispatchSoon(): void {
    if (this.#isDispatchDue || this.#waiting.size === 0 || this.#options.signal.aborted) return;
    this.#isDispatchDue = true;
    this.#options.clock.after(0, () => {
      this.#isDispatchDue = false;
      for (const key of this.#waiting) {
        if (this.#options.signal.aborted || this.#running.size >= this.#options.concurrency) return;
        if (this.#running.has(key)) continue;
        this.#waiting.delete(key);
        this.#running.set(key, this.#run(key));
      }
    });
  }

  #run(key: string): Promise<void> {
    return Promise.resolve(key)
      .then(this.#reconcile)
      .then(
        () => void this.#failures.delete(key),
        (error: unknown) => this.#retry(key, error),
      )
      .finally(() => {
        this.#running.delete(key);
        this.#dispatchSoon();
      });
  }

  #retry(key: string, error: unknown): void {
    const failures = this.#failures.get(key) ?? 0;
    this.#failures.set(key, failures + 1);
    // The jitter keeps keys that failed together from being retried together.
    const pause = Math.min(FIRST_DELAY * 2 ** failures, LONGEST_DELAY) * (1 - this.#options.random() / 4);
    this.addAfter(key, Math.max(pause, (error instanceof ApiError && error.retryAfterMs) || 0));
  }
}
