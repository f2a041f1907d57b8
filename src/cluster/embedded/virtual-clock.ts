import { setImmediate as microtasksSettled } from 'node:timers/promises';
import type { Clock } from '../../model/clock.ts';

interface Timer {
  readonly due: number;
  readonly callback: () => void;
}

/** A clock that advances only when nothing else can run, so an hour's wait is instant and runs repeat exactly. */
export class VirtualClock implements Clock {
  /** Sorted, with the next one last. Timers that are due together fire in the order in which they were set. */
  private readonly timers: Timer[] = [];

  constructor(private time: number = Date.UTC(2026, 0, 1)) {}

  now(): number {
    return this.time;
  }

  after(milliseconds: number, callback: () => void): () => void {
    const timer = { due: this.time + (milliseconds > 0 ? milliseconds : 0), callback };
    this.timers.splice(this.countLaterThan(timer.due), 0, timer);
    return () => {
      const index = this.timers.indexOf(timer, this.countLaterThan(timer.due));
      if (index >= 0) this.timers.splice(index, 1);
    };
  }

  /** Jumps from timer to timer until the work settles. The work must wait for nothing but this clock. */
  async run<T>(work: Promise<T>): Promise<T> {
    let settled = false;
    const notice = (): boolean => (settled = true);
    work.then(notice, notice);
    for (;;) {
      await microtasksSettled();
      if (settled) return work;
      const timer = this.timers.pop();
      if (!timer || timer.due === Infinity)
        throw new Error('The work cannot finish: nothing is left to wait for in virtual time');
      this.time = timer.due;
      timer.callback();
    }
  }

  private countLaterThan(due: number): number {
    let [low, high] = [0, this.timers.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.timers[middle]!.due > due) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}
