import { randomBytes } from 'node:crypto';
import { hostname } from 'node:os';
import { TimedOut } from '../../engine/deadline.ts';
import type { Options } from '../../engine/operations.ts';
import { Deadlocked, type Prepared } from '../../engine/prepare/prepared.ts';
import { Rejected } from '../../engine/preview/preview.ts';
import type { Outcome } from '../../engine/run.ts';
import { unappliedValuesOf } from '../../engine/unapplied-values.ts';
import { formatDuration } from '../../model/duration.ts';
import type { StackId } from '../../model/stack.ts';
import { rejectionJson, rejectionLines } from '../../report/diff-rejections.ts';
import {
  explanationJson,
  explanationLines,
  refusalJson,
  refusalLines,
  statusJson,
  timedOutJson,
} from '../../report/run.ts';
import { coloursFor, plain } from '../../report/terminal.ts';
import { unappliedJson, unappliedLines } from '../../report/unapplied.ts';
import { statusOf, tally, type State } from '../../revision/state.ts';
import type { UnappliedValue } from '../../revision/unapplied-value.ts';
import type { RunFlags } from '../options/stack.ts';
import { migrationOf, type MigrationFlags } from '../stack/migration.ts';
import { consentGiver } from './confirm.ts';
import { printJson, printLines } from './output.ts';
import { openDisplay } from './progress.ts';

type Flags = RunFlags & MigrationFlags & { readonly forceConflicts?: boolean };

/** Runs one operation with progress, consent and a clean stop on Ctrl-C. */
export async function conduct<T>(flags: Flags, operate: (options: Options) => Promise<T>): Promise<T> {
  const { timeout, force, forceConflicts } = flags;
  const migration = migrationOf(flags);
  const stop = new AbortController();
  const interrupt = (): void => stop.abort(new Error('Interrupted.'));
  // Once each, so that a second signal ends the process in the usual way.
  for (const name of ['SIGINT', 'SIGTERM']) process.once(name, interrupt);
  const display = await openDisplay();
  const holder = holderName();
  try {
    const approve = consentGiver(flags);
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

/** Prints why a run did not begin (a deadlock, a failed dry run or the timeout), and passes any other error on. Returns the exit code. */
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
export function printOutcome(outcome: Outcome, flags: Flags): number {
  if (flags.format === 'json') printJson(outcomeJson(outcome));
  else printLines(outcomeLines(outcome, flags));
  return outcome.walk.isComplete ? 0 : 1;
}

export function outcomeJson({ prepared, states, result, message, explanation }: Outcome): object {
  const status = result === 'deleted' ? 'Deleted' : statusOf(tally(states), prepared.operation === 'delete');
  return {
    ...statusJson(prepared, status, states),
    result,
    message,
    unapplied: prepared.operation === 'delete' ? undefined : unappliedJson(unappliedIn(prepared, states)),
    holdups: explanation && explanationJson(explanation),
  };
}

function unappliedIn(prepared: Prepared, states: readonly State[]): UnappliedValue[] {
  return unappliedValuesOf(prepared, (_, index) => states[index]!.unapplied);
}

export function outcomeLines(outcome: Outcome, { timeout }: Flags): string[] {
  const { prepared, result, message, explanation, written, states, failures } = outcome;
  const colours = coloursFor(process.stdout);
  const { name } = prepared.id;
  const count = (isCounted: (index: number) => unknown): number => states.filter((_, index) => isCounted(index)).length;
  // A hook that the run made and cleaned up was never there to be missed.
  const deleted = [...outcome.removed].filter((object) => !written.has(object)).length;
  const unchanged = count((index) => {
    const { object, tombstone, virtual } = prepared.revision.entries[index]!;
    const { idle, unapplied } = states[index]!;
    const isLeftOut = unapplied?.some(({ path }) => path.length === 0);
    return result === 'ready' && !tombstone && !virtual && !idle && !isLeftOut && !written.has(object);
  });
  const counts = Object.entries({
    applied: written.size,
    unchanged,
    deleted,
    kept: count((index) => states[index]!.kept),
  })
    .filter(([, amount]) => amount > 0)
    .map(([word, amount]) => `${amount} ${word}`);
  const summary = `${counts.join(', ') || 'nothing to do'}, in ${formatDuration(process.uptime() * 1000)}`;

  if (result === 'ready')
    return [
      ...unappliedLines(unappliedIn(prepared, states), colours),
      `${colours.green(`${name} is Ready`)} at revision ${prepared.revision.number}: ${summary}.`,
    ];
  if (result === 'deleted') return [`${colours.green(`${name} is deleted`)}: ${summary}.`];
  if (result === 'interrupted') return [`${colours.yellow(`${name} was interrupted`)}. The same command resumes it.`];
  const verb = prepared.operation === 'delete' ? 'gone' : 'Ready';
  const headline =
    result === 'timeout' ? `${name} is not ${verb} after ${formatDuration(timeout)}` : `${name} has failed`;
  const cause = result === 'failed' && failures.length === 0 && message ? `: ${plain(message)}` : '.';
  const isByHook = prepared.operation === 'delete' && explanation!.holdups.some(({ object }) => written.has(object));
  const wayOut = isByHook ? ['', 'To delete the stack without its hooks, pass --skip-hooks.'] : [];
  return [colours.red(headline) + cause, ...explanationLines(explanation!, colours), ...wayOut];
}
