import type { EventId, Gate } from '../model/graph.ts';

/** For each event, a list of gate numbers. Two flat arrays, since a graph can have a million events. */
class GateLists {
  readonly #starts: Int32Array;
  readonly #gates: Int32Array;

  constructor(size: number, eachPair: (visit: (event: EventId, gate: number) => void) => void) {
    const starts = new Int32Array(size + 2);
    eachPair((event) => starts[event + 2]!++);
    for (let i = 2; i < starts.length; i++) starts[i]! += starts[i - 1]!;
    const gates = new Int32Array(starts[size + 1]!);
    eachPair((event, gate) => (gates[starts[event + 1]!++] = gate));
    this.#starts = starts;
    this.#gates = gates;
  }

  start(event: EventId): number {
    return this.#starts[event]!;
  }

  end(event: EventId): number {
    return this.#starts[event + 1]!;
  }

  at(position: number): number {
    return this.#gates[position]!;
  }
}

/** A set of gates, indexed in both directions. */
export class GateIndex {
  /** The gates that hold an event back. */
  readonly guarding: GateLists;
  /** The gates that an event counts towards. */
  readonly feeding: GateLists;

  constructor(
    readonly size: number,
    readonly gates: readonly Gate[],
  ) {
    this.guarding = new GateLists(size, (visit) => gates.forEach((gate, index) => visit(gate.event, index)));
    this.feeding = new GateLists(size, (visit) =>
      gates.forEach((gate, index) => {
        for (const input of gate.on) visit(input, index);
      }),
    );
  }

  gatesOf(event: EventId): Gate[] {
    const gates: Gate[] = [];
    for (let i = this.guarding.start(event); i < this.guarding.end(event); i++) {
      gates.push(this.gates[this.guarding.at(i)]!);
    }
    return gates;
  }

  with(added: readonly Gate[]): GateIndex {
    return added.length === 0 ? this : new GateIndex(this.size, this.gates.concat(added));
  }
}

/** Whether a gate needs every one of its inputs, so that each of them always precedes its event. */
export function needsAll(gate: Gate): boolean {
  return gate.count >= gate.on.length;
}
