// Counts the work of expressions in steps, each about as long as evaluating one node takes.
import type { Json } from '../model/json.ts';

export const MOST_STEPS = 2_000_000;
/** An evaluation reports to the shared budget this often. */
const STEPS_PER_REPORT = 2000;

/** A limit on what many expressions may cost together. */
export interface SharedBudget {
  /** A compilation or an evaluation begins. `subject` is the `self` that it sees. */
  begin(subject: Json | undefined): void;
  /** Throws a `BudgetExhausted` once the budget is used up. */
  spend(steps: number): void;
}

/** The shared budget is used up. Unlike an expression's own errors, this one reaches the caller. */
export class BudgetExhausted extends Error {}

const TOO_MUCH_WORK = new Error(`it is too much work: more than ${MOST_STEPS} steps`);

let findShared = (): SharedBudget | undefined => undefined;
let shared: SharedBudget | undefined;
let [spent, reported] = [0, 0];
let budgetError: unknown;

/** Sets how an expression finds the budget that it shares with others. By default it has only its own. */
export function shareBudgetsBy(find: typeof findShared): void {
  findShared = find;
}

/** Runs one compilation or evaluation, and throws if it takes too many steps. */
export function withinBudget<T>(subject: Json | undefined, work: () => T): T {
  [shared, spent, reported, budgetError] = [findShared(), 0, 0, undefined];
  shared?.begin(subject);
  try {
    return work();
  } finally {
    // This throws even if the work succeeded, since `all`, `exists` and `||` swallow errors.
    report();
  }
}

export function spend(steps: number): void {
  if ((spent += steps) - reported > STEPS_PER_REPORT || budgetError) report();
}

/** The steps of the compilation or evaluation that is under way. */
export function stepsSpent(): number {
  return spent;
}

function report(): void {
  if (!budgetError) {
    try {
      // One expression past its own limit uses up the shared budget too.
      shared?.spend(spent > MOST_STEPS ? Infinity : spent - reported);
      reported = spent;
      if (spent > MOST_STEPS) budgetError = TOO_MUCH_WORK;
    } catch (error) {
      budgetError = error;
    }
  }
  if (budgetError) throw budgetError as Error;
}
