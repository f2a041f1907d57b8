import type { EventId, Gate } from '../model/graph.ts';
import { needsAll, type Network } from './gate-index.ts';
import { reach, type Progress } from './progress.ts';

/** Can all of `gates` be open while none of `without` has happened? */
export interface Question {
  readonly without: readonly EventId[];
  readonly gates: readonly Pick<Gate, 'on' | 'count'>[];
}

export function canHappenWithout(event: EventId, without: readonly EventId[]): Question {
  return { without, gates: [{ on: [event], count: 1 }] };
}

/** How many events around each end the quick test looks at. More only costs time; fewer only defers to a full run. */
const NEIGHBOURHOOD = 12;

/**
 * Answers many questions of order without a run through the graph for each.
 *
 * Most are settled by a tree in which each event hangs from the last of the events that it cannot do without.
 * Waves lie along its paths, and ancestry in a tree is two comparisons. The rest are asked together, by withholding.
 */
export class Precedence {
  readonly #network: Network;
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
   * The items whose question has the answer yes, each with a run that shows it.
   * `run` may be stricter than the gates alone, to obtain a schedule that respects windows too.
   */
  possible<T>(
    items: readonly T[],
    questionOf: (item: T) => Question,
    run: (withheld: ReadonlySet<EventId>) => Progress = (withheld) => reach(this.#network, withheld),
  ): Map<T, Progress> {
    const open = items
      .map((item) => ({ item, question: questionOf(item) }))
      .filter(({ question }) => !this.#plainlyImpossible(question))
      .sort((a, b) => this.#rankOf(a.question) - this.#rankOf(b.question));
    const shown = new Map<T, Progress>();

    const settle = (batch: typeof open): void => {
      if (batch.length === 0) return;
      // Withholding more can only hinder, so whatever holds with all of them withheld holds for each alone.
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

  #rankOf(question: Question): number {
    return this.#rank[question.without[0] ?? 0]!;
  }

  #plainlyImpossible({ without, gates }: Question): boolean {
    const blocked = this.#eventsAfter(without);
    let budget = 4 * NEIGHBOURHOOD;
    const isBlocked = (event: EventId): boolean => {
      const position = this.#first[event]!;
      if (position < 0) return true;
      for (const other of blocked) {
        if (position >= this.#first[other]! && position < this.#first[other]! + this.#size[other]!) return true;
      }
      return budget-- > 0 && this.#network.guarding.end(event) - this.#network.guarding.start(event) <= NEIGHBOURHOOD
        ? this.#network.gatesOf(event).some(isShut)
        : false;
    };
    const isShut = (gate: Pick<Gate, 'on' | 'count'>): boolean =>
      gate.on.length <= NEIGHBOURHOOD && gate.on.length - gate.on.filter(isBlocked).length < gate.count;
    return gates.some(isShut);
  }

  /** The events themselves, and the nearest that cannot happen without them. */
  #eventsAfter(events: readonly EventId[]): EventId[] {
    const { feeding, gates } = this.#network;
    const found = [...events];
    const limit = events.length + NEIGHBOURHOOD;
    for (const event of found) {
      const end = Math.min(feeding.end(event), feeding.start(event) + NEIGHBOURHOOD / 3);
      for (let i = feeding.start(event); i < end && found.length < limit; i++) {
        const gate = gates[feeding.at(i)]!;
        if (needsAll(gate)) found.push(gate.event);
      }
    }
    return found;
  }
}
