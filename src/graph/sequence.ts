import { groupBy } from '../model/collections.ts';
import {
  orderReason,
  type BarrierName,
  type DeployStep,
  type EventId,
  type Gate,
  type Reason,
  type Unmet,
} from '../model/graph.ts';
import type { KubeObject } from '../model/object.ts';
import type { ObjectLifecycle, Removal, WriteSettings } from './lifecycle.ts';
import { OWN_STEP, type Plan } from './plan.ts';

interface StepName {
  /** Fits "X is applied in …" and "… waits for X". */
  readonly label: BarrierName;
  /** The deployer's rule that makes later steps wait for this one. */
  readonly because: string;
  /** The annotations that put an object in it. */
  readonly annotations?: readonly string[];
  readonly code?: string;
  /** Set for a further batch of the step that is under way. */
  readonly continues?: boolean;
  readonly series?: DeployStep['series'];
}

/** Steps, such as waves, that run in turn. Each has one barrier, so the graph grows linearly with the objects. */
export class Sequence {
  readonly #imposedBy: string;
  readonly #owner: KubeObject | undefined;
  #barrier: EventId;
  #reason: Reason = OWN_STEP;
  #awaited: Omit<Gate, 'event'>[] = [];

  constructor(
    readonly plan: Plan,
    imposedBy: string,
    start: EventId,
    owner?: KubeObject,
  ) {
    this.#imposedBy = imposedBy;
    this.#barrier = start;
    this.#owner = owner;
  }

  get barrier(): EventId {
    return this.#barrier;
  }

  get reason(): Reason {
    return this.#reason;
  }

  /** Begins a step, once everything awaited so far has happened. */
  step({ label, because, annotations, code, continues, series }: StepName): EventId {
    const { events } = this.plan;
    const before = events[this.#barrier]!;
    const within =
      continues && before.step === 'barrier' ? before.within : { name: label, barrier: events.length, because, series };
    const event = this.plan.barrier(label, this.#owner, within);
    this.plan.wait(event, [this.#barrier], OWN_STEP);
    for (const gate of this.#awaited) this.plan.gates.push({ event, ...gate });
    this.#awaited = [];
    this.#reason = { annotations, code, within, ...orderReason(this.#imposedBy, because) };
    return (this.#barrier = event);
  }

  /** Holds an event back until the current step begins. */
  hold(event: EventId): void {
    this.plan.wait(event, [this.#barrier], this.#reason);
  }

  write(object: KubeObject, settings?: WriteSettings): ObjectLifecycle {
    const lifecycle = this.plan.write(object, settings);
    this.hold(lifecycle.applied);
    return lifecycle;
  }

  remove(lifecycle: ObjectLifecycle, unmet?: Unmet): Removal {
    return this.plan.remove(lifecycle, this.#barrier, this.#reason, unmet);
  }

  /** Sends deletes in one step for each batch, with no wait for them to finish. Returns the objects' `gone` events. */
  removeInTurn(batches: readonly KubeObject[][], of: BarrierName, because: string, unmet?: Unmet): EventId[] {
    return batches.flatMap((batch) => {
      this.step({ label: { code: 'step', name: batch[0]!.kind, of }, because });
      const removals = batch.map((object) => this.remove(this.plan.liveOf(object), unmet));
      this.await(removals.map(({ deleting }) => deleting));
      return removals.map(({ gone }) => gone);
    });
  }

  /** Makes the next step wait for the events. If they may be dropped, each gets a gate of its own. */
  await(events: readonly EventId[], dropOrder?: Gate['dropOrder']): void {
    const reason = this.#reason;
    if (dropOrder) for (const event of events) this.#awaited.push({ on: [event], count: 1, reason, dropOrder });
    else if (events.length > 0) this.#awaited.push({ on: events, count: events.length, reason });
  }

  /** Ends the sequence, and makes its end a part of the phase's goal. */
  finish(label: string): EventId {
    const end = this.step({ label, because: '' });
    this.plan.goal.push(end);
    return end;
  }
}

export function ascending<T>(items: Iterable<T>, numberOf: (item: T) => number): [number, T[]][] {
  return [...groupBy(items, numberOf)].sort(([a], [b]) => a - b);
}

/** Cuts a sorted list wherever the key changes. */
export function runsOf<T>(items: readonly T[], keyOf: (item: T) => string): T[][] {
  const runs: T[][] = [];
  items.forEach((item, index) => {
    if (index > 0 && keyOf(items[index - 1]!) === keyOf(item)) runs.at(-1)!.push(item);
    else runs.push([item]);
  });
  return runs;
}

/** Returns a function that gives a kind's index in a list. Unlisted kinds get the index of `*`. */
export function ranking(kinds: string): (kind: string) => number {
  const ranks = new Map(kinds.split(/\s+/).map((kind, rank) => [kind, rank]));
  return (kind) => ranks.get(kind) ?? ranks.get('*')!;
}
