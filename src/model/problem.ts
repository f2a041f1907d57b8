import type { Origin } from './object.ts';

/** An error in the user's input. It never quotes a Secret's value. */
export interface Problem {
  readonly message: string;
  /** Set where a caller has to tell this problem from others. */
  readonly code?: 'unmatched-target';
  readonly file?: string;
  readonly line?: number;
}

export function problemAt(origin: Origin, message: string): Problem {
  return { message, file: origin.file, line: origin.line };
}

/** Bad input or usage: exit code 2. It carries every problem found, so that one run reports them all. */
export class InputError extends Error {
  readonly problems: readonly Problem[];

  constructor(problems: readonly Problem[] | string) {
    const all = typeof problems === 'string' ? [{ message: problems }] : problems;
    super(all.map((problem) => problem.message).join('\n'));
    this.problems = all;
  }
}

export function throwIfAny(problems: readonly Problem[]): void {
  if (problems.length > 0) throw new InputError(problems);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The result of `work`, or `undefined` if it throws. */
export function attempt<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}
