import { hasSucceeded } from '../engine/ledger/format.ts';
import { unappliedValuesOf, unfinishedReleases, type PreparedRun } from '../engine/prepare/prepared-run.ts';
import type { Rollback } from '../engine/rollback.ts';
import type { RunOutcome } from '../engine/run.ts';
import { unverifiedObjects } from '../engine/unverified.ts';
import { fieldName } from '../kube/field-path.ts';
import { groupBy } from '../model/collections.ts';
import { formatDuration } from '../model/duration.ts';
import { fullNameOf, identityOf } from '../model/object.ts';
import { listedUpTo, namesOf } from '../model/phrases.ts';
import { declaredIn } from '../revision/entry.ts';
import { stackStateOf, tally, type EntryState } from '../revision/state.ts';
import type { UnappliedReason, UnappliedValue } from '../revision/unapplied-value.ts';
import { cutLogLines, failureReport, hasFailed } from './failure.ts';
import { explanationJson } from './holdups.ts';
import { fittingLayout, messageLines, WHOLE, type Layout, type Screen } from './layout.ts';
import { statusJson } from './run.ts';
import { capped, plain, type Colours } from './text-format.ts';
import { unverifiedJson, unverifiedLines } from './unverified.ts';

const MOST_FIELDS_NAMED = 5;
const MOST_LINES = 20;

const WHY: Readonly<Record<UnappliedReason, string>> = {
  generated: 'the chart generates it, so the live value stays',
  autoscaled: 'an autoscaler sets it',
  injected: 'a controller injects it',
  aggregated: 'Kubernetes aggregates it',
  ignored: 'its Application or Kustomization says to ignore it',
  'not-updated': 'it is not written',
  unread: 'it was left out, or its source was not read',
  mutated: 'the server or a webhook changes it',
};

export function outcomeJson({ prepared, states, result, message, explanation }: RunOutcome): object {
  const status = result === 'deleted' ? 'Deleted' : stackStateOf(tally(states), prepared.operation === 'delete');
  return {
    ...statusJson(prepared, status, states),
    result,
    message,
    unapplied: prepared.operation === 'delete' ? undefined : unappliedJson(unappliedIn(prepared, states)),
    unverified: prepared.operation === 'delete' ? undefined : unverifiedJson(unverifiedObjects({ prepared, states })),
    holdups: explanation && explanationJson(explanation),
    unexamined: explanation?.unexamined,
  };
}

function unappliedIn(prepared: PreparedRun, states: readonly EntryState[]): UnappliedValue[] {
  return unappliedValuesOf(prepared, (_, index) => states[index]!.unapplied);
}

/** What a command did. `rollback` is the run that followed a failure, or the reason why there was none. */
export interface RunResult {
  readonly outcome: RunOutcome;
  readonly rollback?: Rollback | string;
  /** The run that deleted a failed first install. */
  readonly teardown?: RunOutcome;
}

interface Timing {
  readonly timeout: number;
  readonly elapsed: number;
}

/** A failure ends with its cause. On a screen it is cut to fit, and a log that was cut is printed whole above it. */
export function outcomeLines(
  { outcome, rollback, teardown }: RunResult,
  timing: Timing,
  colours: Colours,
  screen?: Screen,
): string[] {
  if (!hasFailed(outcome)) return summaryLines(outcome, timing, colours);
  const linesIn = (layout: Layout): string[] => {
    const { account, cause } = failureReport(outcome, timing.timeout, colours, layout);
    if (teardown) return [...account, '', ...outcomeLines({ outcome: teardown }, timing, colours), ...cause];
    if (rollback === undefined) return [...account, ...cause];
    if (typeof rollback === 'string')
      return [...account, '', ...messageLines(`${colours.yellow('Not rolled back.')} `, rollback, layout), ...cause];
    const verb = hasSucceeded(rollback.result) ? 'Rolled back' : 'Could not finish rolling back';
    const heading = ['', colours.yellow(`${verb} to revision ${rollback.repeats}.`)];
    if (hasFailed(rollback)) {
      const second = failureReport(rollback, timing.timeout, colours, layout);
      return [...account, ...cause, ...heading, ...second.account, ...second.cause];
    }
    const summary = summaryLines(rollback, timing, colours);
    return [...account, ...heading, ...(layout.showsContext ? summary : summary.slice(-1)), ...cause];
  };
  const layout = screen ? fittingLayout(screen, linesIn) : WHOLE;
  const runs = typeof rollback === 'object' ? [outcome, rollback] : [outcome];
  return [...runs.flatMap((run) => cutLogLines(run, layout)), ...linesIn(layout)];
}

function summaryLines(outcome: RunOutcome, { elapsed }: Timing, colours: Colours): string[] {
  const { prepared, result, written, states } = outcome;
  const { name } = prepared.id;
  const count = (isCounted: (index: number) => unknown): number => states.filter((_, index) => isCounted(index)).length;
  // A hook that the run made and cleaned up was never there to be missed.
  const deleted = [...outcome.removed].filter((object) => !written.has(object)).length;
  const unchanged = count((index) => {
    const { object, tombstone, virtual } = prepared.revision.entries[index]!;
    const { idle, unapplied } = states[index]!;
    const isLeftOut = unapplied?.some(({ path }) => path.length === 0);
    return hasSucceeded(result) && !tombstone && !virtual && !idle && !isLeftOut && !written.has(object);
  });
  const unverified = unverifiedObjects(outcome);
  const counts = Object.entries({
    applied: written.size,
    unchanged,
    deleted,
    unverified: unverified.length,
    kept: count((index) => states[index]!.kept),
  })
    .filter(([, amount]) => amount > 0)
    .map(([word, amount]) => `${amount} ${word}`);
  const summary = `${counts.join(', ') || 'nothing to do'}, in ${formatDuration(elapsed)}`;

  if (result === 'ready')
    return [
      ...unappliedLines(unappliedIn(prepared, states), colours),
      ...unverifiedLines(unverified, colours),
      `${colours.green(`${name} is Ready`)} at revision ${prepared.revision.number}: ${summary}.`,
    ];
  if (result === 'applied') {
    const unawaited = prepared.revision.entries.filter(({ virtual }, index) => states[index]!.unawaited && !virtual);
    return [
      ...unappliedLines(unappliedIn(prepared, states), colours),
      plain(
        `Not waited for: ${namesOf([...declaredIn(unawaited), ...unfinishedReleases(prepared, states)], MOST_FIELDS_NAMED)}.`,
      ),
      `${colours.yellow(`${name} is applied`)} at revision ${prepared.revision.number}: ${summary}.`,
    ];
  }
  if (result === 'deleted') return [`${colours.green(`${name} is deleted`)}: ${summary}.`];
  return [`${colours.yellow(`${name} was interrupted`)}. The same command resumes it.`];
}

/** Names the fields and never their values, which may be secret. */
export function unappliedLines(values: readonly UnappliedValue[], colours: Colours): string[] {
  const groups = [...groupBy(values, ({ object, reason }) => `${object.key}|${reason}`).values()];
  const lines = groups.map((group) => {
    const { object, reason } = group[0]!;
    const fields = group.map(({ path }) => fieldName(path)).filter(Boolean);
    const named = listedUpTo(fields, MOST_FIELDS_NAMED);
    return plain(`  ${fullNameOf(object)}${named && `, ${named}`}: ${WHY[reason]}`);
  });
  return lines.length > 0
    ? [colours.yellow('Not as declared:'), ...capped(lines, MOST_LINES, '  ', '; --format json lists all')]
    : [];
}

export function unappliedJson(values: readonly UnappliedValue[]): unknown[] {
  return values.map(({ object, path, reason }) => ({
    object: identityOf(object),
    path,
    field: fieldName(path),
    reason,
  }));
}
