import type { EventId, Gate } from '../model/graph.ts';
import type { GateIndex } from './gate-index.ts';

/** One run through a network, with a counter per gate. The prover and the engine both advance by it. */
export class Progress {
  /** The events that have happened, in order. */
  readonly schedule: EventId[] = [];
  readonly #happened: Uint8Array;
  readonly #missingInputs: Int32Array;
  readonly #closedGates: Int32Array;

  constructor(readonly network: GateIndex) {
    this.#happened = new Uint8Array(network.size);
    this.#missingInputs = new Int32Array(network.gates.length);
    this.#closedGates = new Int32Array(network.size);
    network.gates.forEach((gate, index) => {
      this.#missingInputs[index] = gate.count;
      if (gate.count > 0) this.#closedGates[gate.event]!++;
    });
  }

  has(event: EventId): boolean {
    return this.#happened[event] === 1;
  }

  hasAll(events: readonly EventId[]): boolean {
    return events.every((event) => this.has(event));
  }

  /** Whether the event's gates are open and it has yet to happen. */
  isDue(event: EventId): boolean {
    return this.#closedGates[event] === 0 && !this.has(event);
  }

  dueEvents(): EventId[] {
    const due: EventId[] = [];
    for (let event = 0; event < this.network.size; event++) if (this.isDue(event)) due.push(event);
    return due;
  }

  satisfies(gate: Pick<Gate, 'on' | 'count'>): boolean {
    let count = 0;
    for (const input of gate.on) if (this.has(input)) count++;
    return count >= gate.count;
  }

  closedGatesOf(event: EventId): Gate[] {
    return this.network.gatesOf(event).filter((gate) => !this.satisfies(gate));
  }

  /** Records a due event, and appends to `due` the events whose last gate it opens. */
  fire(event: EventId, due: EventId[]): void {
    const { feeding, gates } = this.network;
    this.#happened[event] = 1;
    this.schedule.push(event);
    for (let i = feeding.start(event), end = feeding.end(event); i < end; i++) {
      const gate = feeding.at(i);
      if (--this.#missingInputs[gate]! !== 0) continue;
      const next = gates[gate]!.event;
      if (--this.#closedGates[next]! === 0) due.push(next);
    }
  }

  /** Fires every event that is allowed, until none is left: the least fixpoint, in linear time. */
  advance(allowed: (event: EventId) => boolean = () => true): this {
    const due = this.dueEvents();
    for (const event of due) if (allowed(event)) this.fire(event, due);
    return this;
  }
}

export function reach(network: GateIndex, withheld?: ReadonlySet<EventId>): Progress {
  return new Progress(network).advance(withheld && ((event) => !withheld.has(event)));
}
