import type { PreparedRun } from '../engine/prepare/prepared-run.ts';
import type { StackStatus } from '../engine/stack-status.ts';
import { chartLabel, type Chart } from '../model/chart-release.ts';
import { fullNameOf, identityOf } from '../model/object.ts';
import { counted } from '../model/phrases.ts';
import { releasesOf } from './releases.ts';
import { statusJson } from './run.ts';
import { capped, plain, table } from './text-format.ts';

const MOST_FIELDS_NAMED = 3;
const MOST_CHARTS_NAMED = 2;

/** Says whether a run is at work, how the last one ended, and what to run. */
export function statusNotes(stack: StackStatus): string[] {
  const { prepared, status, objects, isRunning, lastRun, next } = stack;
  const target = `${prepared.id.name} -n ${prepared.id.namespace}`;
  const isControlled = prepared.ledger!.head.manager === 'controller';
  const drifted = objects.filter(({ drift, state }) => drift.length > 0 && state !== 'pending' && state !== 'missing');
  const notes: string[] = [];
  if (isRunning && !isControlled) notes.push('A run is at work.');
  if (!isRunning && status !== 'Ready') {
    const ending = ENDINGS[lastRun.outcome];
    if (ending) notes.push(`The last run ${ending}${lastRun.error ? `: ${lastRun.error}` : '.'}`);
    if (next) notes.push(`No run is at work. Run it again: ${commandOf(next, target, prepared)}`);
    else if (isRunning === false) notes.push('No run is at work, and everything has been applied.');
    else notes.push("Whether a run is at work is unknown, since the stack's Lease may not be read.");
  }
  if (drifted.length > 0) {
    const count = `${counted(drifted.length, 'object has', 'objects have')} drifted.`;
    notes.push(
      isControlled ? count : `${count} To undo that: ${commandOf('apply', target, prepared)} --force-conflicts`,
    );
  }
  return notes.map(plain);
}

const ENDINGS: Partial<Record<StackStatus['lastRun']['outcome'], string>> = {
  failed: 'failed',
  timeout: 'timed out',
  interrupted: 'was interrupted',
};

function commandOf(command: NonNullable<StackStatus['next']>, target: string, { ledger }: PreparedRun): string {
  const rest = { apply: ' -f PATH', delete: '', rollback: ` ${ledger!.head.revisions.at(-1)!.repeats}` };
  return `tideway ${command} ${target}${rest[command]}`;
}

/** The charts of a revision, for a cell of a table. */
export function chartsCell(charts: readonly Chart[] = []): string {
  return capped(charts.map(chartLabel), MOST_CHARTS_NAMED).join(', ');
}

export function objectTable({ objects }: StackStatus): string[] {
  const rows = objects.map(({ object, state, reason, drift }) => {
    const fields = state === 'missing' ? [] : capped(drift, MOST_FIELDS_NAMED);
    const drifted = fields.length > 0 && `drift in ${fields.join(', ')}`;
    return [fullNameOf(object), state, [reason, drifted].filter(Boolean).join('; ')];
  });
  return table([['OBJECT', 'STATE', 'REASON'], ...rows]);
}

export function stackStatusJson(stack: StackStatus): object {
  const { prepared, status, states, objects, isRunning, lastRun, next } = stack;
  const byObject = new Map(
    objects.map(({ object, wait, ...rest }) => [object, { ...rest, waitsFor: wait && identityOf(wait.on) }]),
  );
  const releases = prepared.revision.releases && releasesOf(stack);
  return { ...statusJson(prepared, status, states, byObject), running: isRunning, lastRun, next, releases };
}
