// CEL runs on the thread that serves every tenant, so the expressions of each Composition share a budget.
import { AsyncLocalStorage } from 'node:async_hooks';
import { BudgetExhausted, MOST_STEPS, shareBudgetsBy, type SharedBudget } from '../../cel/budget.ts';
import { FairSemaphore } from '../../controller-runtime/fair-semaphore.ts';
import { sleep, type Clock } from '../../model/clock.ts';
import { textAt, type Json } from '../../model/json.ts';
import type { CompositionState } from './composition-state.ts';

/** The default budget, about 20 ms. Work that needs more restarts with the full budget. */
const ORDINARY_STEPS = 100_000;
const STEPS_PER_OBJECT = 2000;
/** The budget refills, since a run may wait for days and evaluates readiness at each change. */
const STEPS_REGAINED_PER_MS = 100;
/** A time limit for work that the step count underrates. It is several times what the full budget takes. */
const LONGEST_EVALUATION = 3000;
/** After costly work, other costly work pauses for several times as long as those steps took. */
const STEPS_PER_MS_OF_PAUSE = 1500;
const [LONGEST_YIELD, YIELD_POLL] = [2000, 50];
const LONGEST_TURN = 2000;
/** The pause before a turn is spent inside the slot, and is far shorter than this. */
const LONGEST_WAIT_IN_TURN = 60_000;

const budgets = new AsyncLocalStorage<CelBudget>();

/** Raises the budget of the work under way, once it knows how many objects it has. */
export function allowStepsFor(objects: number): void {
  budgets.getStore()?.allowFor(objects);
}

interface BudgetHooks {
  readonly onSpent?: (steps: number) => void;
  /** Called before the error is thrown, so that a run can be stopped before it acts on a missing result. */
  readonly onExhausted?: () => void;
}

/** The steps that one run, or one check of an output, may still take. */
class CelBudget implements SharedBudget {
  exhaustion: BudgetExhausted | undefined;
  readonly isFull: boolean;
  readonly #clock: Clock;
  #capacity: number;
  #hooks: BudgetHooks;
  #left: number;
  #began = 0;
  #idleSince: number;
  #subject: Json | undefined;

  constructor(clock: Clock, isFull: boolean, hooks: BudgetHooks) {
    this.isFull = isFull;
    this.#clock = clock;
    this.#left = this.#capacity = isFull ? MOST_STEPS : ORDINARY_STEPS;
    this.#hooks = hooks;
    this.#idleSince = clock.now();
  }

  allowFor(objects: number): void {
    this.#capacity += objects * STEPS_PER_OBJECT;
    this.#left += objects * STEPS_PER_OBJECT;
  }

  /** Charges the budget for every expression that `work` compiles or evaluates, also asynchronously. */
  apply<T>(work: () => T): T {
    return budgets.run(this, work);
  }

  /** Lets go of the work. A watch or a connection that the work has opened refers to the budget for as long as it lasts. */
  close(): void {
    this.#hooks = {};
    this.#subject = undefined;
  }

  begin(subject: Json | undefined): void {
    const now = this.#clock.now();
    this.#left = Math.min(this.#capacity, this.#left + Math.max(0, now - this.#idleSince) * STEPS_REGAINED_PER_MS);
    this.#began = now;
    this.#subject = subject;
  }

  spend(steps: number): void {
    if (this.exhaustion) throw this.exhaustion;
    this.#idleSince = this.#clock.now();
    this.#hooks.onSpent?.(Math.min(steps, this.#left));
    this.#left -= steps;
    if (this.#left >= 0 && this.#idleSince - this.#began < LONGEST_EVALUATION) return;
    const [kind, name] = [textAt(this.#subject, 'kind'), textAt(this.#subject, 'metadata', 'name')];
    const where = kind && name ? `, and were stopped at ${kind} ${name}` : '';
    this.exhaustion = new BudgetExhausted(
      `its CEL expressions are too much work: they are limited to ${this.#capacity} steps${where}`,
    );
    this.#hooks.onExhausted?.();
    throw this.exhaustion;
  }
}

/** Hands out budgets, and lets the work that needs a full one run one at a time, between the work of the others. */
export class CelBudgets {
  readonly #clock: Clock;
  readonly #states: ReadonlyMap<string, CompositionState>;
  readonly #turns: FairSemaphore;
  #pausedUntil = 0;

  constructor(clock: Clock, states: ReadonlyMap<string, CompositionState>) {
    this.#clock = clock;
    this.#states = states;
    this.#turns = new FairSemaphore(clock, 1, LONGEST_WAIT_IN_TURN);
    shareBudgetsBy(() => budgets.getStore());
  }

  ordinary(onExhausted?: () => void): CelBudget {
    return new CelBudget(this.#clock, false, { onExhausted });
  }

  /** Waits for a turn, which the caller ends with `release`. Throws the signal's reason if it aborts. */
  async full(
    tenant: string,
    signal: AbortSignal,
    onExhausted?: () => void,
  ): Promise<{ budget: CelBudget; release: () => void }> {
    const clock = this.#clock;
    const endTurn = await this.#turns.take({ tenant, signal });
    await sleep(clock, Math.max(0, this.#pausedUntil - clock.now()), signal);
    for (let waited = 0; waited < LONGEST_YIELD && this.#isOrdinaryWorkUnderWay(); waited += YIELD_POLL) {
      await sleep(clock, YIELD_POLL, signal);
    }
    if (signal.aborted) endTurn();
    signal.throwIfAborted();
    const cancelTurn = clock.after(LONGEST_TURN, endTurn);
    const onSpent = (steps: number): void => {
      this.#pausedUntil = Math.max(this.#pausedUntil, clock.now()) + steps / STEPS_PER_MS_OF_PAUSE;
    };
    const release = (): void => (cancelTurn(), endTurn());
    return { budget: new CelBudget(clock, true, { onSpent, onExhausted }), release };
  }

  /** Runs a check that has no side effects with the ordinary budget and, if that is too little, with the full one. */
  async check<T>(tenant: string, signal: AbortSignal, work: () => T): Promise<T> {
    try {
      return this.ordinary().apply(work);
    } catch (error) {
      if (!(error instanceof BudgetExhausted)) throw error;
    }
    const { budget, release } = await this.full(tenant, signal);
    try {
      return budget.apply(work);
    } finally {
      release();
    }
  }

  #isOrdinaryWorkUnderWay(): boolean {
    const isOrdinary = ({ isCostly, isBusy, request }: CompositionState): boolean =>
      !isCostly && (isBusy || (request !== undefined && !request.composition.spec.resources && !request.slowStep));
    return [...this.#states.values()].some(isOrdinary);
  }
}
