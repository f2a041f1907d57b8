import { barrierLabel, type EventId, type Gate, type Graph, type GraphEvent, type Reason } from '../../model/graph.ts';
import type { KubeObject } from '../../model/object.ts';
import { reasonOf } from '../../prove/describe-waits.ts';
import { GateIndex } from '../../prove/gate-index.ts';

/** The events of one application or deletion of an object, starting with the request. */
export interface CardEvents {
  readonly object: KubeObject;
  readonly events: EventId[];
}

/** The deployer's step in which, or after which, an object is applied or deleted. */
interface StepPlacement {
  readonly barrier: EventId;
  readonly gate: Gate;
  readonly reason: Reason;
  readonly isWithin: boolean;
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
      const earlier = this.#byEvent.get(this.stepBefore(id) ?? -1);
      const life = earlier?.object === event.object ? earlier : { object: event.object, events: [] };
      if (life !== earlier) this.all.push(life);
      life.events.push(id);
      this.#byEvent.set(id, life);
    });
  }

  at(event: EventId): CardEvents | undefined {
    return this.#byEvent.get(event);
  }

  stepBefore(event: EventId): EventId | undefined {
    return this.network.gatesOf(event).find(({ reason, on }) => reason.kind === 'step' && on.length === 1)?.on[0];
  }

  /** Whether a barrier is a step of a deployer, such as a wave, and not just a junction of gates. */
  isStep(event: EventId): boolean {
    return this.#isBarrier(event) && this.#isBarrier(this.stepBefore(event));
  }

  /** Finds the step that an event is in. Of several it takes the last, which is the narrowest. */
  placingOf(event: EventId): StepPlacement | undefined {
    let last: StepPlacement | undefined;
    for (const gate of this.network.gatesOf(event)) {
      for (const on of gate.window ? [] : gate.on) {
        const reason = reasonOf({ gate, on });
        const { kind, within } = reason;
        if (kind === 'need' || on === 0 || !this.#isBarrier(on)) continue;
        const placing = this.isStep(on)
          ? { barrier: this.#stepNamed(within, on), gate, reason, isWithin: within !== undefined }
          : gate.reasonFor && this.placingOf(on);
        if (placing && placing.barrier > (last?.barrier ?? -1)) last = placing;
      }
    }
    return last;
  }

  /** Returns the first of consecutive barriers with one label, such as those of the kinds within an Argo CD wave. */
  headOf(barrier: EventId): EventId {
    const before = this.stepBefore(barrier);
    return before !== undefined && this.labelOf(before) === this.labelOf(barrier) ? this.headOf(before) : barrier;
  }

  labelOf(barrier: EventId): string {
    const event = this.events[barrier]!;
    return event.step === 'barrier' ? barrierLabel(event.name) : '';
  }

  /** kapp puts a barrier of its own between a step and each deletion in it. */
  #stepNamed(label: string | undefined, barrier: EventId): EventId {
    const before = this.stepBefore(barrier)!;
    return this.labelOf(barrier) !== label && this.labelOf(before) === label ? before : barrier;
  }

  #isBarrier(event: EventId | undefined): boolean {
    return event !== undefined && this.events[event]!.step === 'barrier';
  }
}
