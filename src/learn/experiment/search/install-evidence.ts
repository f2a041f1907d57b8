import type { EventId, Gate, Reason } from '../../../model/graph.ts';
import { GateIndex } from '../../../prove/gate-index.ts';
import { reach, type Progress } from '../../../prove/progress.ts';
import { appliedEvent, isReadyEvent, objectOf, readyEvent, type FoundNeed } from './trials.ts';

export interface InstallSetup {
  readonly size: number;
  /** The events that a full install reached. An object that is ready once it exists has only its `applied` here. */
  readonly goals: readonly EventId[];
  /** The gates of the needs that are known. */
  readonly known: readonly Gate[];
}

interface TrialRecord {
  readonly withheld: ReadonlySet<number>;
  readonly times: ReadonlyMap<EventId, number>;
}

interface Confirmed {
  readonly goal: EventId;
  readonly targets: readonly number[];
  /** The goal has never been reached before a target was ready. */
  needsReady: boolean;
}

export const LEARNED: Reason = { kind: 'need', because: 'An experiment showed it.', imposedBy: 'an experiment' };

/** What the trials of the install have shown, and what follows from that in the graph. */
export class InstallEvidence {
  readonly #setup: InstallSetup;
  readonly #trials: TrialRecord[] = [];
  #confirmed: Confirmed[] = [];
  #network: GateIndex | undefined;

  constructor(setup: InstallSetup) {
    this.#setup = setup;
  }

  /** The known and the confirmed needs. */
  get network(): GateIndex {
    return (this.#network ??= this.#networkOf(this.#confirmed));
  }

  /** What is expected to happen without these objects. */
  expectedWithout(withheld: Iterable<number>): Progress {
    return reach(this.network, new Set([...withheld].map(appliedEvent)));
  }

  wasReachedWithout(goal: EventId, objects: readonly number[]): boolean {
    return this.#trials.some((trial) => refutes(trial, goal, objects));
  }

  /** One trial that goes against a need outweighs those that confirmed it. */
  record(trial: TrialRecord): void {
    this.#trials.push(trial);
    this.#confirmed = this.#confirmed.filter(({ goal, targets }) => !refutes(trial, goal, targets));
    for (const need of this.#confirmed) need.needsReady &&= followedReadiness(trial, need);
    this.#network = undefined;
  }

  confirm(goal: EventId, targets: readonly number[]): void {
    const need = {
      goal,
      targets,
      needsReady: targets.some((target) => this.#setup.goals.includes(readyEvent(target))),
    };
    need.needsReady &&= this.#trials.every((trial) => followedReadiness(trial, need));
    this.#confirmed.push(need);
    this.#network = undefined;
  }

  /** The confirmed needs that do not follow from the others, or from what is known. */
  needs(): FoundNeed[] {
    // Only a target with needs of its own was ever held back from being ready. Of another, timing alone proves nothing.
    const canBeHeldBack = (target: number): boolean =>
      this.network.gatesOf(readyEvent(target)).some(({ reason }) => reason.kind !== 'step');
    const all = this.#confirmed.map((need) => ({
      ...need,
      needsReady: need.needsReady && need.targets.some(canBeHeldBack),
    }));
    let kept = all;
    for (const need of all) {
      const others = kept.filter((other) => other !== need);
      const awaited = need.targets.map(need.needsReady ? readyEvent : appliedEvent);
      if (!reach(this.#networkOf(others), new Set(awaited)).has(need.goal)) kept = others;
    }
    return kept.map(({ goal, targets, needsReady }) => ({
      subject: objectOf(goal),
      to: isReadyEvent(goal) ? 'ready' : 'apply',
      targets,
      state: needsReady ? 'ready' : 'exists',
    }));
  }

  #networkOf(needs: readonly Confirmed[]): GateIndex {
    const gates = needs.map(({ goal, targets, needsReady }) => ({
      event: goal,
      on: targets.map(needsReady ? readyEvent : appliedEvent),
      count: 1,
      reason: LEARNED,
    }));
    return new GateIndex(2 * this.#setup.size, [...this.#setup.known, ...gates]);
  }
}

function refutes({ withheld, times }: TrialRecord, goal: EventId, objects: readonly number[]): boolean {
  return times.has(goal) && objects.every((object) => withheld.has(object));
}

function followedReadiness({ times }: TrialRecord, { goal, targets }: Confirmed): boolean {
  const reached = times.get(goal);
  return reached === undefined || targets.some((target) => (times.get(readyEvent(target)) ?? Infinity) <= reached);
}
