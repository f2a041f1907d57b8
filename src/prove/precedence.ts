import type { EventId, Gate } from '../model/graph.ts';
import { needsAll, type GateIndex } from './gate-index.ts';
import { reach, type Progress } from './progress.ts';

/** Can all of `gates` be open while none of `without` has happened? */
export interface OrderQuestion {
  readonly without: readonly EventId[];
  readonly gates: readonly Pick<Gate, 'on' | 'count'>[];
}

export function canHappenWithout(event: EventId, without: readonly EventId[]): OrderQuestion {
  return { without, gates: [{ on: [event], count: 1 }] };
}

/** The quick test looks at this many events around each end. With fewer, more questions need a full run. */
const QUICK_TEST_SIZE = 12;

/**
 * Answers many questions of the form "can A happen before B?" without running the graph for each.
 *
 * Each event's parent in a tree is the last event that it cannot do without. Waves lie along the tree's paths, and
 * ancestry takes two comparisons, which settles most questions. The others share runs in which their events are
 * withheld.
 */
export class Precedence {
  readonly #network: GateIndex;
  readonly #rank: Int32Array;
  readonly #first: Int32Array;
  readonly #size: Int32Array;

  constructor(baseline: Progress) {
    const { network, schedule } = baseline;
    this.#network = network;
    this.#rank = new Int32Array(network.size).fill(-1);
    schedule.forEach((event, rank) => (this.#rank[event] = rank));

    const parents = new Int32Array(network.size).fill(-1);
    for (const gate of network.gates) {
      if (!needsAll(gate)) continue;
      for (const input of gate.on) {
        const parent = parents[gate.event]!;
        if (parent < 0 || this.#rank[input]! > this.#rank[parent]!) parents[gate.event] = input;
      }
    }

    // Number the tree so that the descendants of an event are first..first+size.
    this.#size = new Int32Array(network.size);
    for (const event of schedule.toReversed()) {
      this.#size[event]!++;
      if (parents[event]! >= 0) this.#size[parents[event]!]! += this.#size[event]!;
    }
    this.#first = new Int32Array(network.size).fill(-1);
    const nextFree = new Int32Array(network.size + 1);
    for (const event of schedule) {
      const slot = parents[event]! + 1;
      this.#first[event] = nextFree[slot]!;
      nextFree[slot]! += this.#size[event]!;
      nextFree[event + 1] = this.#first[event] + 1;
    }
  }

  /**
   * Returns the items whose question has the answer yes, each with a run that shows it. The caller may pass a stricter
   * `run`, to get a schedule that also respects windows.
   */
  possible<T>(
    items: readonly T[],
    questionOf: (item: T) => OrderQuestion,
    run: (withheld: ReadonlySet<EventId>) => Progress = (withheld) => reach(this.#network, withheld),
  ): Map<T, Progress> {
    const open = items
      .map((item) => ({ item, question: questionOf(item) }))
      .filter(({ question }) => !this.#plainlyImpossible(question))
      .sort((a, b) => this.#rankOf(a.question) - this.#rankOf(b.question));
    const shown = new Map<T, Progress>();

    const settle = (batch: typeof open): void => {
      if (batch.length === 0) return;
      // Withholding more events never enables one, so what holds for the whole batch holds for each question.
      const withheld = new Set(batch.flatMap(({ question }) => question.without));
      const progress = run(withheld);
      const rest = batch.filter(({ item, question }) => {
        const holds = question.gates.every((gate) => progress.satisfies(gate));
        if (holds) shown.set(item, progress);
        return !holds && new Set(question.without).size < withheld.size;
      });
      const half = Math.ceil(rest.length / 2);
      settle(rest.slice(0, half));
      settle(rest.slice(half));
    };
    settle(open);
    return shown;
  }

  #rankOf(question: OrderQuestion): number {
    return this.#rank[question.without[0] ?? 0]!;
  }

  #plainlyImpossible({ without, gates }: OrderQuestion): boolean {
    const blocked = this.#eventsAfter(without);
    let budget = 4 * QUICK_TEST_SIZE;
    const isBlocked = (event: EventId): boolean => {
      const position = this.#first[event]!;
      if (position < 0) return true;
      for (const other of blocked) {
        if (position >= this.#first[other]! && position < this.#first[other]! + this.#size[other]!) return true;
      }
      return budget-- > 0 && this.#network.guarding.end(event) - this.#network.guarding.start(event) <= QUICK_TEST_SIZE
        ? this.#network.gatesOf(event).some(isShut)
        : false;
    };
    const isShut = (gate: Pick<Gate, 'on' | 'count'>): boolean =>
      gate.on.length <= QUICK_TEST_SIZE && gate.on.length - gate.on.filter(isBlocked).length < gate.count;
    return gates.some(isShut);
  }

  /** Returns the events, and the nearest other events that cannot happen without them. */
  #eventsAfter(events: readonly EventId[]): EventId[] {
    const { feeding, gates } = this.#network;
    const found = [...events];
    const limit = events.length + QUICK_TEST_SIZE;
    for (const event of found) {
      const end = Math.min(feeding.end(event), feeding.start(event) + QUICK_TEST_SIZE / 3);
      for (let i = feeding.start(event); i < end && found.length < limit; i++) {
        const gate = gates[feeding.at(i)]!;
        if (needsAll(gate)) found.push(gate.event);
      }
    }
    return found;
  }
}
