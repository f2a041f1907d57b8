import { setImmediate as microtasksSettled } from 'node:timers/promises';
import type { Clock } from '../../model/clock.ts';

interface Timer {
  readonly due: number;
  readonly sequence: number;
  callback: (() => void) | undefined;
}

/** A clock that advances only when nothing else can run, so an hour's wait is instant and runs repeat exactly. */
export class VirtualClock implements Clock {
  private time: number;
  private sequence = 0;
  /** A binary heap. Cancelled timers stay in it until they surface. */
  private readonly timers: Timer[] = [];

  constructor(start: number = Date.UTC(2026, 0, 1)) {
    this.time = start;
  }

  now(): number {
    return this.time;
  }

  after(milliseconds: number, callback: () => void): () => void {
    const timer: Timer = {
      due: this.time + (milliseconds > 0 ? milliseconds : 0),
      sequence: this.sequence++,
      callback,
    };
    if (timer.due !== Infinity) this.push(timer);
    return () => (timer.callback = undefined);
  }

  /** Jumps from timer to timer until the work settles. The work must wait for nothing but this clock. */
  async run<T>(work: Promise<T>): Promise<T> {
    let settled = false;
    const notice = (): boolean => (settled = true);
    work.then(notice, notice);
    for (;;) {
      await microtasksSettled();
      if (settled) return work;
      let timer = this.pop();
      while (timer && !timer.callback) timer = this.pop();
      if (!timer) throw new Error('The work cannot finish: nothing is left to wait for in virtual time');
      this.time = timer.due;
      timer.callback?.();
    }
  }

  private push(timer: Timer): void {
    let index = this.timers.length;
    while (index > 0) {
      const parent = (index - 1) >> 1;
      if (!isEarlier(timer, this.timers[parent])) break;
      this.timers[index] = this.timers[parent]!;
      index = parent;
    }
    this.timers[index] = timer;
  }

  private pop(): Timer | undefined {
    const first = this.timers[0];
    const last = this.timers.pop();
    if (!last || last === first) return first;
    let index = 0;
    for (;;) {
      let child = 2 * index + 1;
      if (isEarlier(this.timers[child + 1], this.timers[child])) child++;
      if (!isEarlier(this.timers[child], last)) break;
      this.timers[index] = this.timers[child]!;
      index = child;
    }
    this.timers[index] = last;
    return first;
  }
}

function isEarlier(a: Timer | undefined, b: Timer | undefined): boolean {
  return a !== undefined && b !== undefined && (a.due - b.due || a.sequence - b.sequence) < 0;
}
