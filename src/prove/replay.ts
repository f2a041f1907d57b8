import { groupBy, pushTo } from '../model/collections.ts';
import { awaitReopening, holdOpen, type EventId, type Window } from '../model/graph.ts';
import type { GateIndex } from './gate-index.ts';
import { Progress, reach } from './progress.ts';

/** Plays schedules that respect gates and windows alike. */
export class Replayer {
  readonly #network: GateIndex;
  readonly #windows: Map<EventId, Window[]>;

  constructor(network: GateIndex, windows: readonly Window[]) {
    this.#network = network;
    this.#windows = groupBy(windows, (window) => window.event);
  }

  /** Runs as far as it can without the withheld events. */
  run(withheld: ReadonlySet<EventId> = new Set(), progress = new Progress(this.#network)): Progress {
    const parked = new Map<EventId, EventId[]>();
    const due = progress.dueEvents();
    for (const event of due) {
      if (withheld.has(event) || progress.has(event)) continue;
      const [shut] = this.#shutWindowsOf(event, progress);
      if (shut) {
        for (const reopening of shut.unless) pushTo(parked, reopening, event);
        continue;
      }
      progress.fire(event, due);
      for (const waiting of parked.get(event) ?? []) due.push(waiting);
    }
    return progress;
  }

  /** Runs as far as it can without the delayed events, then allows them and runs to the end. */
  runDelaying(delayed: Iterable<EventId>): Progress {
    return this.run(undefined, this.run(new Set(delayed)));
  }

  /**
   * Runs a whole schedule in which `choose` picks each next event. It takes quadratic time, so it suits only small
   * graphs.
   */
  runChoosing(choose: (count: number) => number): Progress {
    const progress = new Progress(this.#network);
    for (;;) {
      const free = progress.dueEvents().filter((event) => this.#shutWindowsOf(event, progress).length === 0);
      if (free.length === 0) return progress;
      progress.fire(free[choose(free.length)]!, []);
    }
  }

  /** The windows that hold back events whose gates are open. */
  blocking(progress: Progress): Window[] {
    return progress.dueEvents().flatMap((event) => this.#shutWindowsOf(event, progress));
  }

  #shutWindowsOf(event: EventId, progress: Progress): Window[] {
    return (this.#windows.get(event) ?? []).filter(
      (window) => progress.has(window.closedBy) && !window.unless.some((reopening) => progress.has(reopening)),
    );
  }
}

/**
 * Whether any schedule finishes, or `undefined` if the search outgrew its budget of runs.
 * A schedule passes a window either before it closes or after it reopens, so those two cases cover them all.
 */
export function canFinish(
  network: GateIndex,
  windows: readonly Window[],
  goal: readonly EventId[],
  budget: number,
): boolean | undefined {
  if (reach(network.with(windows.map(holdOpen))).hasAll(goal)) return true;
  let runs = 0;
  const search = (current: GateIndex): boolean | undefined => {
    if (runs++ >= budget) return undefined;
    if (!reach(current).hasAll(goal)) return false;
    const replayer = new Replayer(current, windows);
    const progress = replayer.run();
    if (progress.hasAll(goal)) return true;
    const window = replayer.blocking(progress)[0]!;
    const early = search(current.with([holdOpen(window)]));
    return early === false ? search(current.with([awaitReopening(window)])) : early;
  };
  return search(network);
}
