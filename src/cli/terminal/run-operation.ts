import { randomBytes } from 'node:crypto';
import { hostname } from 'node:os';
import { TimedOut } from '../../engine/clients/deadline.ts';
import { Rejected } from '../../engine/diff/preview.ts';
import type { OperationOptions } from '../../engine/operations.ts';
import { Deadlocked } from '../../engine/prepare/prepared-run.ts';
import type { RunOutcome } from '../../engine/run.ts';
import type { StackId } from '../../model/stack.ts';
import { outcomeJson, outcomeLines } from '../../report/outcome.ts';
import { rejectionJson, rejectionLines } from '../../report/plan.ts';
import { refusalJson, refusalLines, timedOutJson } from '../../report/run.ts';
import { coloursFor } from '../../report/text-format.ts';
import { migrationOf, type MigrationFlags, type RunFlags } from '../options/stack.ts';
import { confirmDeletions } from './confirm.ts';
import { printJson, printLines } from './output.ts';
import { openDisplay } from './progress.ts';

type Flags = RunFlags & MigrationFlags & { readonly forceConflicts?: boolean };

/** Runs one operation with progress, confirmation and a clean stop on Ctrl-C. */
export async function runOperation<T>(flags: Flags, operate: (options: OperationOptions) => Promise<T>): Promise<T> {
  const { timeout, force, forceConflicts } = flags;
  const migration = migrationOf(flags);
  const stop = new AbortController();
  const interrupt = (): void => stop.abort(new Error('Interrupted.'));
  // Each handler runs once, so that a second signal ends the process in the usual way.
  for (const name of ['SIGINT', 'SIGTERM']) process.once(name, interrupt);
  const display = await openDisplay();
  const holder = holderName();
  try {
    const approve = confirmDeletions(flags);
    return await operate({
      ...display,
      timeout,
      force,
      forceConflicts,
      migration,
      failEarly: true,
      holder,
      approve,
      signal: stop.signal,
    });
  } finally {
    display.close();
    for (const name of ['SIGINT', 'SIGTERM']) process.off(name, interrupt);
  }
}

export function holderName(): string {
  return `${hostname()}_${process.pid}_${randomBytes(4).toString('hex')}`;
}

/** Prints a deadlock, a failed dry run or an early timeout, and returns the exit code. Other errors are thrown again. */
export function printRefusal(error: unknown, id: StackId, { format }: Pick<Flags, 'format'>): number {
  if (error instanceof TimedOut) {
    if (format === 'json') printJson(timedOutJson(id, error));
    else printLines([coloursFor(process.stdout).red(`${id.name} has timed out.`), error.message]);
    return 1;
  }
  if (!(error instanceof Deadlocked || error instanceof Rejected)) throw error;
  const colours = coloursFor(process.stdout);
  const [findings, lines] =
    error instanceof Deadlocked
      ? [refusalJson(error), refusalLines(error, colours)]
      : [rejectionJson(error.changes), rejectionLines(error.changes, colours)];
  if (format === 'json') printJson({ name: id.name, namespace: id.namespace, result: 'refused', findings });
  else printLines([...lines, 'Nothing was changed.']);
  return 1;
}

/** Returns the exit code. */
export function printOutcome(outcome: RunOutcome, flags: Flags): number {
  if (flags.format === 'json') printJson(outcomeJson(outcome));
  else printLines(terminalOutcomeLines(outcome, flags));
  return outcome.walk.isComplete ? 0 : 1;
}

export function terminalOutcomeLines(outcome: RunOutcome, { timeout }: Flags): string[] {
  return outcomeLines(outcome, { timeout, elapsed: process.uptime() * 1000 }, coloursFor(process.stdout));
}
