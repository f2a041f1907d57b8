import type { EventId, Gate, Graph, GraphEvent, Reason } from '../../model/graph.ts';
import type { KubeObject } from '../../model/object.ts';
import { reasonOf } from '../../prove/describe-waits.ts';
import { GateIndex } from '../../prove/gate-index.ts';

/** The events of one application or deletion of an object, starting with the request. */
export interface CardEvents {
  readonly object: KubeObject;
  readonly event: EventId;
  readonly events: EventId[];
  readonly placement?: StepPlacement;
}

/** The deployer's step in which, or after which, an object is applied or deleted. */
interface StepPlacement {
  readonly barrier: EventId;
  readonly gate: Gate;
  readonly reason: Reason;
}

/** Groups a graph's events by object, and finds the deployer's step that each object is in. */
export class LifecycleIndex {
  readonly events: readonly GraphEvent[];
  readonly network: GateIndex;
  readonly all: CardEvents[] = [];
  readonly #byEvent = new Map<EventId, CardEvents>();

  constructor({ events, gates }: Graph) {
    this.events = events;
    this.network = new GateIndex(events.length, gates);
    events.forEach((event, id) => {
      if (event.step === 'barrier') return;
      const earlier = this.#byEvent.get(this.#stepBefore(id) ?? -1);
      const lifecycle =
        earlier?.object === event.object
          ? earlier
          : { object: event.object, event: id, events: [], placement: this.placementOf(id) };
      if (lifecycle !== earlier) this.all.push(lifecycle);
      lifecycle.events.push(id);
      this.#byEvent.set(id, lifecycle);
    });
  }

  at(event: EventId): CardEvents | undefined {
    return this.#byEvent.get(event);
  }

  #stepBefore(event: EventId): EventId | undefined {
    return this.network.gatesOf(event).find(({ reason, on }) => reason.kind === 'step' && on.length === 1)?.on[0];
  }

  /** Whether a barrier is a step of a deployer, such as a wave, and not just a junction of gates. */
  isStep(event: EventId): boolean {
    return this.#isBarrier(event) && this.#isBarrier(this.#stepBefore(event));
  }

  /** Finds the step that an event is in. Of several it takes the last, which is the narrowest. */
  placementOf(event: EventId): StepPlacement | undefined {
    let last: StepPlacement | undefined;
    for (const gate of this.network.gatesOf(event)) {
      for (const on of gate.window ? [] : gate.on) {
        const reason = reasonOf({ gate, on });
        if (reason.kind === 'need' || on === 0 || !this.#isBarrier(on)) continue;
        const placement = this.isStep(on)
          ? { barrier: reason.within?.barrier ?? on, gate, reason }
          : gate.reasonFor && this.placementOf(on);
        if (placement && placement.barrier > (last?.barrier ?? -1)) last = placement;
      }
    }
    return last;
  }

  #isBarrier(event: EventId | undefined): boolean {
    return event !== undefined && this.events[event]!.step === 'barrier';
  }
}
