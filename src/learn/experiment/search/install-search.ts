import { range } from '../../../model/collections.ts';
import type { EventId } from '../../../model/graph.ts';
import { mostTellingGroup, shuffled } from './groups.ts';
import { InstallEvidence, type InstallSetup } from './install-evidence.ts';
import { smallestSet } from './smallest-set.ts';
import {
  appliedEvent,
  isReadyEvent,
  objectOf,
  type FoundNeed,
  type InstallTrial,
  type Trials,
  type Undecided,
} from './trials.ts';

/** What is known of one goal and one object. */
const [OPEN, NOT_NEEDED, BLOCKS] = [0, 1, 2];

/** An object is withheld alone once a goal is this likely to need it. */
const LIKELY = 0.5;

/** The search for alternatives installs each object alone, or, above `MOST_ALONE` objects, in one of `GROUPS`. */
const [MOST_ALONE, GROUPS, ROUNDS] = [32, 8, 4];

/** A goal that stuck, and that no need explains yet. */
interface Failure {
  readonly goal: EventId;
  readonly withheld: readonly number[];
}

/**
 * Finds what objects need in order to be applied and to become ready. Each trial tests every object at once: a goal
 * that is reached needs none of the withheld objects, and one that sticks makes them suspects.
 */
export class InstallSearch {
  readonly undecided: Undecided[] = [];
  readonly #size: number;
  readonly #trials: Pick<Trials, 'install'>;
  readonly #evidence: InstallEvidence;
  readonly #goals: readonly EventId[];
  readonly #verdicts = new Map<EventId, Uint8Array>();
  /** For each object, the goals that are known to need it. No trial is spent on them. */
  readonly #knownToBlock: ReadonlySet<EventId>[];
  #failures: Failure[] = [];
  #groupsLeft: number;

  constructor(setup: InstallSetup, firstInstall: ReadonlyMap<EventId, number>, trials: Pick<Trials, 'install'>) {
    const { size, goals } = setup;
    this.#size = size;
    this.#goals = goals;
    this.#trials = trials;
    this.#evidence = new InstallEvidence(setup);
    this.#evidence.record({ withheld: new Set(), times: firstInstall });
    this.#groupsLeft = Math.min(size, MOST_ALONE);
    this.#knownToBlock = range(size).map((object) => {
      const expected = this.#evidence.expectedWithout([object]);
      return new Set(goals.filter((goal) => !expected.has(goal)));
    });
    for (const goal of goals)
      this.#verdicts.set(
        goal,
        Uint8Array.from(this.#knownToBlock, (blocked) => (blocked.has(goal) ? BLOCKS : OPEN)),
      );
  }

  needs(): FoundNeed[] {
    return this.#evidence.needs();
  }

  /** A rough estimate, which grows as goals stick. */
  trialsLeft(): number {
    const open = range(this.#size).filter((object) => this.#isOpen(object)).length;
    const stuck = new Set(this.#failures.map(({ goal }) => goal)).size;
    return Math.ceil(2 * Math.log2(open + 1)) + 2 * Math.min(stuck, open) + this.#groupsLeft;
  }

  async run(): Promise<void> {
    await this.#findSingleNeeds();
    await this.#findAlternatives();
  }

  async #findSingleNeeds(): Promise<void> {
    for (let round = 0; ; round++) {
      const open = shuffled(this.#size, round).filter((object) => this.#isOpen(object));
      if (open.length === 0) return;
      const odds = this.#odds();
      const likely = open.find((object) => odds.some((row) => row[object]! >= LIKELY && row[object]! < Infinity));
      const group = likely === undefined ? mostTellingGroup(odds, open) : [likely];
      if (group.length <= 1 || !(await this.#tryGroup(group))) await this.#tryAlone(group[0] ?? open[0]!);
      await this.#explainFailures();
    }
  }

  /** "Any one of these" shows only when all of them are withheld, so this installs few objects at a time. */
  async #findAlternatives(): Promise<void> {
    const count = this.#size > MOST_ALONE ? GROUPS : this.#size;
    for (let round = 0; round < ROUNDS; round++) {
      const order = shuffled(this.#size, round);
      for (let group = 0; group < count; group++) {
        const members = new Set(order.filter((_, index) => index % count === group));
        const goals = this.#goals.filter((goal) => members.has(objectOf(goal)));
        for (let isNews = true; isNews;) {
          const withheld = this.#notNeededBy(goals, round);
          const expected = this.#evidence.expectedWithout(withheld);
          const isUntried = (goal: EventId): boolean =>
            expected.has(goal) && !this.#evidence.wasReachedWithout(goal, withheld);
          if (!goals.some(isUntried)) break;
          await this.#tryGroup(withheld);
          isNews = await this.#explainFailures();
        }
        this.#groupsLeft = Math.max(this.#groupsLeft - 1, 0);
      }
    }
  }

  /** The objects that the goals are not known to need. Of alternatives, each round keeps another. */
  #notNeededBy(goals: readonly EventId[], round: number): number[] {
    const events = new Set(goals);
    const kept = new Set<number>();
    for (const event of events) {
      kept.add(objectOf(event));
      this.#verdicts.get(event)?.forEach((verdict, object) => verdict === BLOCKS && kept.add(object));
      for (const { on, count } of this.#evidence.network.gatesOf(event))
        for (let index = 0; index < count; index++) events.add(on[(round + index) % on.length]!);
    }
    return range(this.#size).filter((object) => !kept.has(object));
  }

  #isOpen(object: number): boolean {
    return this.#goals.some((goal) => this.#verdicts.get(goal)![object] === OPEN);
  }

  /** For each goal and object, how likely the goal is to stick without it. Each failure is shared by its suspects. */
  #odds(): Float32Array[] {
    const byVerdict = [0.5 / this.#size, 0, Infinity];
    const rows = new Map<EventId, Float32Array>();
    for (const [goal, verdicts] of this.#verdicts)
      rows.set(
        goal,
        new Float32Array(verdicts).map((verdict) => byVerdict[verdict]!),
      );
    for (const failure of this.#failures) {
      const suspects = this.#suspectsOf(failure);
      for (const suspect of suspects) rows.get(failure.goal)![suspect]! += 1 / suspects.length;
    }
    return [...rows.values()];
  }

  #suspectsOf({ goal, withheld }: Failure): number[] {
    return withheld.filter((object) => this.#verdicts.get(goal)![object] === OPEN);
  }

  /** Returns whether the trial showed anything new. */
  async #tryGroup(withheld: readonly number[]): Promise<boolean> {
    const { stuck, hasCleared } = await this.#try({ withheld, watched: this.#expectedGoals(withheld) });
    this.#failures.push(...stuck.map((goal) => ({ goal, withheld })));
    return hasCleared || stuck.length > 0;
  }

  /** Decides for every goal whether it needs this object. */
  async #tryAlone(object: number): Promise<void> {
    const watched = this.#goals.filter((goal) => !this.#knownToBlock[object]!.has(goal));
    await this.#confirm([object], watched);
    for (const verdicts of this.#verdicts.values()) if (verdicts[object] === OPEN) verdicts[object] = BLOCKS;
  }

  /** Records the goals that stick without the targets and come unstuck with them, twice. Returns whether any did. */
  async #confirm(targets: readonly number[], watched: readonly EventId[]): Promise<boolean> {
    const evidence = this.#evidence;
    const needsNoFewer = (goal: EventId): boolean =>
      !evidence.wasReachedWithout(goal, targets) &&
      targets.every((one) =>
        evidence.wasReachedWithout(
          goal,
          targets.filter((other) => other !== one),
        ),
      );
    const first = await this.#try({ withheld: targets, watched, givesBack: true });
    const suspected = first.stuck.filter(needsNoFewer);
    if (suspected.length === 0) return false;
    const second = await this.#try({ withheld: targets, watched, givesBack: true, isPatient: true });
    let isFound = false;
    for (const goal of suspected.filter(needsNoFewer)) {
      if (second.stuck.includes(goal) && first.unstuck.has(goal) && second.unstuck.has(goal)) {
        evidence.confirm(goal, targets);
        isFound = true;
      } else this.#giveUp(goal, targets);
    }
    return isFound;
  }

  /** Drops the failures that are explained, and seeks alternatives for those that no single object can explain. */
  async #explainFailures(): Promise<boolean> {
    let isFound = false;
    const remaining: Failure[] = [];
    for (const failure of this.#failures) {
      const { goal, withheld } = failure;
      if (withheld.some((object) => this.#verdicts.get(goal)![object] === BLOCKS)) continue;
      if (this.#suspectsOf(failure).length > 0) remaining.push(failure);
      else if (await this.#seekAlternatives(failure)) isFound = true;
    }
    this.#failures = remaining;
    return isFound;
  }

  async #seekAlternatives({ goal, withheld }: Failure): Promise<boolean> {
    const sticks = async (part: readonly number[], isPatient = false): Promise<boolean> => {
      if (this.#evidence.wasReachedWithout(goal, part)) return false;
      await this.#try({ withheld: part, watched: this.#expectedGoals(part), isPatient });
      return !this.#evidence.wasReachedWithout(goal, part);
    };
    const isUndecided = this.undecided.some(
      ({ subject, without }) => subject === objectOf(goal) && without.every((object) => withheld.includes(object)),
    );
    if (isUndecided || !this.#evidence.expectedWithout(withheld).has(goal)) return false;
    if (!(await sticks(withheld, true))) return false;
    const targets = await smallestSet(withheld, sticks);
    const isFound = await this.#confirm(targets, this.#expectedGoals(targets));
    if (this.#evidence.expectedWithout(targets).has(goal) && !this.#evidence.wasReachedWithout(goal, withheld))
      this.#giveUp(goal, withheld);
    return isFound;
  }

  #giveUp(goal: EventId, without: readonly number[]): void {
    this.undecided.push({ subject: objectOf(goal), to: isReadyEvent(goal) ? 'ready' : 'apply', without });
  }

  #expectedGoals(withheld: readonly number[]): EventId[] {
    const expected = this.#evidence.expectedWithout(withheld);
    return this.#goals.filter((goal) => expected.has(goal));
  }

  async #try(
    trial: Pick<InstallTrial, 'withheld' | 'watched'> & Partial<InstallTrial>,
  ): Promise<{ stuck: EventId[]; unstuck: ReadonlySet<EventId>; hasCleared: boolean }> {
    const { withheld, watched } = trial;
    const { times, unstuck } = await this.#trials.install({ givesBack: false, isPatient: false, ...trial });
    this.#evidence.record({ withheld: new Set(withheld), times });
    let hasCleared = false;
    for (const goal of times.keys()) {
      const verdicts = this.#verdicts.get(goal);
      for (const object of verdicts ? withheld : []) {
        hasCleared ||= verdicts![object] === OPEN;
        verdicts![object] = NOT_NEEDED;
      }
    }
    // An object that was not even applied says nothing of what it needs in order to become ready.
    const wasTried = (goal: EventId): boolean => !isReadyEvent(goal) || times.has(appliedEvent(objectOf(goal)));
    return { stuck: watched.filter((goal) => !times.has(goal) && wasTried(goal)), unstuck, hasCleared };
  }
}
