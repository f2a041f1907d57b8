import { cached } from '../model/collections.ts';
import type { EventId, Gate } from '../model/graph.ts';
import { GateIndex, needsAll } from '../prove/gate-index.ts';
import { reach } from '../prove/progress.ts';
import type { Plan } from './plan.ts';

/** What a deployer's order says of two events, whatever the needs. It knows the events that the plan has by now. */
export class FirmOrder {
  readonly #network: GateIndex;
  readonly #preceding = new Map<EventId, Uint8Array>();

  constructor(plan: Plan) {
    const isFirm = ({ reason, dropOrder, unmet }: Gate): boolean =>
      reason.kind !== 'need' && !dropOrder && !unmet && !plan.partialHealths.has(reason);
    const network = new GateIndex(plan.events.length, [...plan.gates, ...plan.causeGates()].filter(isFirm));
    // The prover breaks a loop of stated orders, after which they say less.
    this.#network = reach(network).schedule.length === network.size ? network : new GateIndex(network.size, []);
  }

  /** Returns a test for the events that such a window never holds back: they precede its closing, or follow its end. */
  outsideOf(closedBy: EventId, unless: readonly EventId[]): (event: EventId) => boolean {
    const { size } = this.#network;
    if (closedBy >= size) return () => false;
    const early = reach(this.#network, new Set(unless));
    if (!early.has(closedBy)) return () => true;
    // An event that itself ends the window can still be held back by it.
    const follows = (event: EventId): boolean => !early.has(event) && !early.isDue(event);
    const outside = this.#eventsBefore(closedBy).map((isBefore, event) => isBefore | Number(follows(event)));
    return (event) => outside[event] === 1;
  }

  /** Marks events that always precede `last`. Of the gates that offer a choice, it follows only those of `last`. */
  #eventsBefore(last: EventId): Uint8Array {
    return cached(this.#preceding, last, () => {
      let marks = new Uint8Array(this.#network.size);
      for (const gate of this.#network.gatesOf(last)) {
        const [first, ...others] = needsAll(gate) ? [this.#upTo(gate.on)] : gate.on.map((one) => this.#upTo([one]));
        marks = marks.map((mark, event) => mark | others.reduce((all, other) => all & other[event]!, first![event]!));
      }
      return marks;
    });
  }

  /** Marks the events, and all that they cannot do without. */
  #upTo(events: readonly EventId[]): Uint8Array {
    const marks = new Uint8Array(this.#network.size);
    const open = [...events];
    for (let event = open.pop(); event !== undefined; event = open.pop()) {
      if (marks[event]) continue;
      marks[event] = 1;
      for (const gate of this.#network.gatesOf(event))
        if (needsAll(gate)) for (const input of gate.on) open.push(input);
    }
    return marks;
  }
}
