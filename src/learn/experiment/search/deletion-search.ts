import { cached, range } from '../../../model/collections.ts';
import { smallestSet } from './smallest-set.ts';
import type { DeletionResult, FoundNeed, Trials, Undecided } from './trials.ts';

/** An object with an operator's finalizer. */
export interface Held {
  readonly subject: number;
  /** What it is known to need until it is gone. These are never removed. */
  readonly known: readonly number[];
  /** What it is guessed to need until it is gone. These are tried first. */
  readonly guessed: readonly number[];
  /** What is known to have to go first. */
  readonly goneFirst: readonly number[];
}

const TRIALS_PER_OBJECT = 5;

/**
 * Finds what objects need in order to go away. Each trial deletes one object, since two that go together could be
 * what the other needs.
 */
export class DeletionSearch {
  readonly needs: FoundNeed[] = [];
  readonly undecided: Undecided[] = [];
  readonly #size: number;
  readonly #waiting: Held[];
  readonly #trials: Pick<Trials, 'delete'>;

  constructor(size: number, held: readonly Held[], trials: Pick<Trials, 'delete'>) {
    this.#size = size;
    this.#waiting = [...held];
    this.#trials = trials;
  }

  trialsLeft(): number {
    return this.#waiting.length * TRIALS_PER_OBJECT;
  }

  async run(): Promise<void> {
    for (; this.#waiting.length > 0; this.#waiting.shift()) await this.#search(this.#waiting[0]!);
  }

  async #search({ subject, known, guessed, goneFirst }: Held): Promise<void> {
    const excluded = new Set([subject, ...known, ...goneFirst]);
    const others = range(this.#size).filter((object) => !excluded.has(object));
    const attempt = (
      removed: readonly number[],
      isPatient: boolean,
      later?: readonly number[],
    ): Promise<DeletionResult> =>
      this.#trials.delete({ subject, removed: [...goneFirst, ...removed], removedLater: later, isPatient });
    if ((await attempt([], true, [])) === 'gone') return this.#find(subject, 'exists', others, guessed, attempt);

    // It sticks with everything there, so the question turns round: what has to go first?
    const removable = others.filter((object) => !guessed.includes(object));
    const leaving = (left: readonly number[], isPatient: boolean): Promise<DeletionResult> =>
      attempt(
        removable.filter((object) => !left.includes(object)),
        isPatient,
        left,
      );
    if ((await leaving([], true)) === 'gone') return this.#find(subject, 'gone', removable, [], leaving);
    this.undecided.push({ subject, to: 'delete', without: [] });
  }

  /** `attempt` runs a trial in which its objects are not in `state`, and then brings them into it. */
  async #find(
    subject: number,
    state: 'exists' | 'gone',
    candidates: readonly number[],
    guessed: readonly number[],
    attempt: (unmet: readonly number[], isPatient: boolean) => Promise<DeletionResult>,
  ): Promise<void> {
    const results = new Map<string, Promise<DeletionResult>>([['', Promise.resolve('gone')]]);
    const keyOf = (unmet: readonly number[]): string => unmet.toSorted((a, b) => a - b).join();
    const resultOf = (unmet: readonly number[]): Promise<DeletionResult> =>
      cached(results, keyOf(unmet), () => attempt(unmet, false));
    const sticks = async (unmet: readonly number[]): Promise<boolean> => (await resultOf(unmet)) !== 'gone';
    const hints = new Set([...guessed, ...this.needs.flatMap(({ targets }) => targets)]);

    const found: number[][] = [];
    // Of alternatives, each round keeps another.
    for (let round = 0; round === 0 || found.some(({ length }) => length > round);) {
      const kept = found.map((targets) => targets[round % targets.length]);
      const unmet = candidates.filter((object) => !kept.includes(object));
      if (!(await sticks(unmet))) {
        round++;
        continue;
      }
      const hinted = unmet.filter((object) => hints.has(object));
      const targets = await smallestSet((await sticks(hinted)) ? hinted : unmet, sticks);
      if ((await resultOf(targets)) !== 'unstuck' || (await attempt(targets, true)) !== 'unstuck')
        return void this.undecided.push({ subject, to: 'delete', without: state === 'exists' ? targets : [] });
      found.push(targets);
      this.needs.push({ subject, to: 'delete', targets, state });
    }
  }
}
