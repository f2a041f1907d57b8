import { range } from '../../model/collections.ts';
import type { EventId } from '../../model/graph.ts';
import {
  appliedEvent,
  objectOf,
  readyEvent,
  type DeletionResult,
  type DeletionTrial,
  type InstallResult,
  type InstallTrial,
  type Trials,
} from './search/trials.ts';
import { LONG_WAIT, type TrialRuns } from './trial-runs.ts';

export const LEAST_SETTLE = 10_000;
/** A container that has crashed starts again after 10 s at first, and then after about as long as it has waited. */
const LEAST_WAIT_TO_RECOVER = 30_000;

interface FirstInstall {
  readonly times: ReadonlyMap<EventId, number>;
  /** The objects with an operator's finalizer. */
  readonly held: readonly number[];
  /** The objects whose status does not show whether they are ready. */
  readonly unverified: readonly number[];
}

/** Carries out the search's trials on a cluster, and decides how long each waits. */
export class ClusterTrials implements Trials {
  readonly #runs: TrialRuns;
  readonly #givenSettle: number | undefined;
  #first: FirstInstall = { times: new Map(), held: [], unverified: [] };
  /** The longest that anything has taken which was not stuck. */
  #slowest = 0;

  constructor(runs: TrialRuns, settle: number | undefined) {
    this.#runs = runs;
    this.#givenSettle = settle;
  }

  async installAll(): Promise<FirstInstall> {
    const runs = this.#runs;
    const { objects } = runs;
    const members = range(objects.size);
    const times = await runs.installing({ withheld: [] }, async ({ times }) => {
      await runs.waitFor(() => times.size === 2 * objects.all.length, Math.max(LONG_WAIT, 3 * runs.settle));
      for (const member of members)
        this.#noteDuration((times.get(readyEvent(member)) ?? 0) - (times.get(appliedEvent(member)) ?? 0));
      // Operators may add their finalizers after everything is ready.
      await runs.waitFor(() => false, runs.settle);
      return new Map(times);
    });
    const unverified = members.filter((member) => objects.readinessOf(member)?.state === 'unverified');
    objects.mayBeUnverified = (object) => unverified.includes(object);
    return (this.#first = { times, unverified, held: members.filter((member) => objects.isHeld(member)) });
  }

  async install({ withheld, watched, givesBack, isPatient }: InstallTrial): Promise<InstallResult> {
    const runs = this.#runs;
    await this.#clear();
    return runs.installing({ withheld }, async (install) => {
      const isDone = (): boolean => watched.every((event) => install.times.has(event));
      const hasFinished = await this.#observe(isDone, isPatient);
      const times = new Map(install.times);
      // A failed Job is deleted so that it can run again. If that sticks, it is not the install that needs something.
      const isConfounded = range(runs.objects.size).some((object) => runs.objects.isTerminating(object));
      if (givesBack && !hasFinished && !isConfounded) {
        install.giveBack();
        await runs.waitFor(isDone, this.#timeToRecover(isPatient));
      }
      return { times, unstuck: new Set(watched.filter((event) => !times.has(event) && install.times.has(event))) };
    });
  }

  async delete(trial: DeletionTrial): Promise<DeletionResult> {
    const { subject, removed, removedLater, isPatient } = trial;
    const runs = this.#runs;
    if (!(await this.#restore())) {
      await runs.clear();
      if (!(await this.#restore())) return 'stuck';
    }
    await runs.remove(removed);
    const isGone = runs.areGone([subject]);
    const result = await runs.deleting([subject], async (): Promise<DeletionResult> => {
      if (await this.#observe(isGone, isPatient)) return 'gone';
      if (removedLater?.length === 0) return 'stuck';
      const hasGone = await (removedLater ? this.#makeWay(trial, removedLater) : this.#giveBack(trial));
      return hasGone ? 'unstuck' : 'stuck';
    });
    if (result === 'stuck') await runs.clear();
    return result;
  }

  /** Returns whether the subject goes once the removed objects are back. */
  async #giveBack({ subject, removed, isPatient }: DeletionTrial): Promise<boolean> {
    const runs = this.#runs;
    const goes = (): Promise<boolean> =>
      runs.installing({ withheld: [subject] }, () =>
        runs.waitFor(runs.areGone([subject]), this.#timeToRecover(isPatient)),
      );
    if (await goes()) return true;
    if (!removed.some((object) => runs.objects.isTerminating(object))) return false;
    // One of them cannot come back before it has gone, and may be waiting for others to go first.
    await this.#removeAllBut(subject);
    return goes();
  }

  /** Returns whether the subject goes once these objects are gone too, and no sooner. */
  async #makeWay({ subject, isPatient }: DeletionTrial, inTheWay: readonly number[]): Promise<boolean> {
    const runs = this.#runs;
    // They may need what was removed in order to go.
    if (inTheWay.some((object) => runs.objects.isHeld(object))) await this.#restore([subject]);
    if (!runs.objects.isPresent(subject)) return false;
    await runs.remove(inTheWay);
    if (!runs.areGone(inTheWay)()) await this.#removeAllBut(subject);
    return runs.waitFor(runs.areGone([subject]), this.#timeToRecover(isPatient));
  }

  #removeAllBut(subject: number): Promise<void> {
    return this.#runs.remove(range(this.#runs.objects.size).filter((object) => object !== subject));
  }

  /** An object whose finalizer needs others can go only once they are back. */
  async #clear(): Promise<void> {
    const runs = this.#runs;
    if (this.#first.held.some((object) => runs.objects.isPresent(object) && runs.needsOthersToGo(object)))
      await this.#restore();
    await runs.clear();
  }

  /** Returns whether everything is as after the first install. */
  #restore(withheld: readonly number[] = []): Promise<boolean> {
    const runs = this.#runs;
    const { times: first, held } = this.#first;
    const awaited = [...first.keys()].filter((event) => !withheld.includes(objectOf(event)));
    return runs.installing({ withheld, held }, ({ times }) =>
      runs.waitFor(() => awaited.every((event) => times.has(event)), this.#timeToRecover(false)),
    );
  }

  #observe(isDone: () => boolean, isPatient: boolean): Promise<boolean> {
    return this.#runs.waitFor(isDone, this.#patience(isPatient), (pause) => this.#noteDuration(pause));
  }

  #patience(isPatient: boolean): number {
    return isPatient ? 2 * Math.max(this.#runs.settle, this.#slowest) : this.#runs.settle;
  }

  #timeToRecover(isPatient: boolean): number {
    return Math.max(3 * this.#patience(isPatient), LEAST_WAIT_TO_RECOVER);
  }

  #noteDuration(duration: number): void {
    this.#slowest = Math.max(this.#slowest, duration);
    this.#runs.settle = this.#givenSettle ?? Math.max(2 * this.#slowest, LEAST_SETTLE);
  }
}
