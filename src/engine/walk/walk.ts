import type { Clock } from '../../model/clock.ts';
import type { EventId } from '../../model/graph.ts';
import type { GateIndex } from '../../prove/gate-index.ts';
import { Progress } from '../../prove/progress.ts';
import { ObjectFailure } from './run-events.ts';

/** Carries out an event, or waits until it has happened. Returns `undefined` if there is nothing to do. */
export type Perform = (event: EventId) => Promise<void> | undefined;

/** One pass through a graph. Each event starts as soon as its gates open. */
export class Walk {
  readonly progress: Progress;
  /** When each event happened, or NaN. */
  readonly times: Float64Array;
  readonly active = new Set<EventId>();
  readonly errors: unknown[] = [];
  readonly #clock: Clock;
  readonly #goal: ReadonlySet<EventId>;
  readonly #stop = new AbortController();
  #left: number;

  constructor(network: GateIndex, goal: readonly EventId[], clock: Clock) {
    this.progress = new Progress(network);
    this.times = new Float64Array(network.size).fill(NaN);
    this.#clock = clock;
    this.#goal = new Set(goal);
    this.#left = this.#goal.size;
  }

  /** Aborts when the walk ends, however it does. */
  get ended(): AbortSignal {
    return this.#stop.signal;
  }

  get isComplete(): boolean {
    return this.#left === 0;
  }

  /** Resolves when the goal is reached, an event fails, nothing more can happen, or the signal aborts. */
  run(perform: Perform, signal: AbortSignal): Promise<void> {
    return new Promise((resolve) => {
      this.ended.addEventListener('abort', () => resolve());
      signal.addEventListener('abort', () => this.#stop.abort(), { signal: this.ended });
      if (signal.aborted) this.#stop.abort();
      this.#takeUp(this.progress.dueEvents(), perform);
    });
  }

  fail(error: unknown): void {
    if (this.ended.aborted || this.errors.includes(error)) return;
    this.errors.push(error);
    if (!(error instanceof ObjectFailure && error.isLocal)) this.#stop.abort();
  }

  #takeUp(due: EventId[], perform: Perform): void {
    for (const event of due) {
      if (this.ended.aborted) return;
      const work = perform(event);
      if (!work) {
        this.#fire(event, due);
        continue;
      }
      this.active.add(event);
      const next: EventId[] = [];
      void work
        .then(
          () => this.ended.aborted || this.#fire(event, next),
          (error) => this.fail(error),
        )
        .then(() => {
          if (this.ended.aborted) return;
          this.active.delete(event);
          this.#takeUp(next, perform);
        });
    }
    if (this.isComplete || this.active.size === 0) this.#stop.abort();
  }

  #fire(event: EventId, due: EventId[]): void {
    this.times[event] = this.#clock.now();
    if (this.#goal.has(event)) this.#left--;
    this.progress.fire(event, due);
  }
}
