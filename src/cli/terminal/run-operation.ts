import { randomBytes } from 'node:crypto';
import { hostname } from 'node:os';
import { withClients } from '../../app/connect.ts';
import type { Clients } from '../../engine/clients/clients.ts';
import { TimedOut } from '../../engine/clients/deadline.ts';
import { Rejected } from '../../engine/diff/preview.ts';
import type { OperationOptions } from '../../engine/operations.ts';
import { Deadlocked } from '../../engine/prepare/prepared-run.ts';
import type { RunOutcome } from '../../engine/run.ts';
import type { StackId } from '../../model/stack.ts';
import { outcomeJson, outcomeLines } from '../../report/outcome.ts';
import { rejectionJson, rejectionLines } from '../../report/plan.ts';
import { refusalJson, refusalLines, timedOutJson } from '../../report/run.ts';
import { coloursFor, type Colours } from '../../report/text-format.ts';
import type { FormatFlag } from '../options/common.ts';
import { migrationOf, type MigrationFlags, type RunFlags, type StackFlags } from '../options/stack.ts';
import { confirmDeletions } from './confirm.ts';
import { printResult } from './output.ts';
import { openDisplay } from './progress.ts';

type Flags = RunFlags & MigrationFlags & { readonly forceConflicts?: boolean };

/** Runs one operation with progress, confirmation and a clean stop on Ctrl-C. */
export async function runOperation<T>(flags: Flags, operate: (options: OperationOptions) => Promise<T>): Promise<T> {
  const { timeout, force, forceConflicts } = flags;
  const settings = { timeout, force, forceConflicts, migration: migrationOf(flags), failEarly: true };
  const stop = new AbortController();
  const interrupt = (): void => stop.abort(new Error('Interrupted.'));
  // Each handler runs once, so that a second signal ends the process in the usual way.
  for (const name of ['SIGINT', 'SIGTERM']) process.once(name, interrupt);
  const display = await openDisplay();
  try {
    const approve = confirmDeletions(flags);
    return await operate({ ...display, ...settings, holder: leaseHolder(), approve, signal: stop.signal });
  } finally {
    display.close();
    for (const name of ['SIGINT', 'SIGTERM']) process.off(name, interrupt);
  }
}

export function leaseHolder(): string {
  return `${hostname()}_${process.pid}_${randomBytes(4).toString('hex')}`;
}

/**
 * Connects for a command on one stack, and returns its exit code. A deadlock, a failed dry run and an early timeout
 * are printed as results.
 */
export function onStack(
  name: string,
  flags: StackFlags,
  work: (clients: Clients, id: StackId) => Promise<number>,
): Promise<number> {
  return withClients(flags, (clients, namespace) =>
    work(clients, { name, namespace }).catch((error) => printRefusal(error, { name, namespace }, flags)),
  );
}

export function printRefusal(error: unknown, id: StackId, flags: FormatFlag): number {
  const refuse = (findings: unknown[], lines: (colours: Colours) => string[]): void =>
    printResult(flags, { ...id, result: 'refused', findings }, (colours) => [
      ...lines(colours),
      'Nothing was changed.',
    ]);
  if (error instanceof TimedOut)
    printResult(flags, timedOutJson(id, error), ({ red }) => [red(`${id.name} has timed out.`), error.message]);
  else if (error instanceof Deadlocked) refuse(refusalJson(error), (colours) => refusalLines(error, colours));
  else if (error instanceof Rejected)
    refuse(rejectionJson(error.changes), (colours) => rejectionLines(error.changes, colours));
  else throw error;
  return 1;
}

/** Returns the exit code. */
export function printOutcome(outcome: RunOutcome, flags: Flags): number {
  printResult(flags, outcomeJson(outcome), () => terminalOutcomeLines(outcome, flags));
  return outcome.walk.isComplete ? 0 : 1;
}

export function terminalOutcomeLines(outcome: RunOutcome, { timeout }: Flags): string[] {
  return outcomeLines(outcome, { timeout, elapsed: process.uptime() * 1000 }, coloursFor(process.stdout));
}
