import { unappliedValuesOf, type PreparedRun } from '../engine/prepare/prepared-run.ts';
import type { RunOutcome } from '../engine/run.ts';
import { unverifiedObjects } from '../engine/unverified.ts';
import { fieldName } from '../kube/field-path.ts';
import { groupBy } from '../model/collections.ts';
import { formatDuration } from '../model/duration.ts';
import { fullNameOf, identityOf } from '../model/object.ts';
import { listed } from '../model/phrases.ts';
import { stackStateOf, tally, type EntryState } from '../revision/state.ts';
import type { UnappliedReason, UnappliedValue } from '../revision/unapplied-value.ts';
import { explanationJson, explanationLines, statusJson } from './run.ts';
import { capped, plain, type Colours } from './text-format.ts';
import { suggestedRuleLines, unverifiedJson, unverifiedLines } from './unverified.ts';

const MOST_FIELDS_NAMED = 5;
const MOST_LINES = 20;

const WHY: Readonly<Record<UnappliedReason, string>> = {
  generated: 'the chart generates it, so the live value stays',
  autoscaled: 'an autoscaler sets it',
  injected: 'a controller injects it',
  aggregated: 'Kubernetes aggregates it',
  ignored: 'its Application or Kustomization says to ignore it',
  'not-updated': 'it is not written',
  unread: 'its source was not read',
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

export function outcomeLines(
  outcome: RunOutcome,
  { timeout, elapsed }: { timeout: number; elapsed: number },
  colours: Colours,
): string[] {
  const { prepared, result, message, explanation, written, states, failures } = outcome;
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
  if (result === 'deleted') return [`${colours.green(`${name} is deleted`)}: ${summary}.`];
  if (result === 'interrupted') return [`${colours.yellow(`${name} was interrupted`)}. The same command resumes it.`];
  const verb = prepared.operation === 'delete' ? 'gone' : 'Ready';
  const headline =
    result === 'timeout' ? `${name} is not ${verb} after ${formatDuration(timeout)}` : `${name} has failed`;
  const cause = result === 'failed' && failures.length === 0 && message ? `: ${plain(message)}` : '.';
  const isByHook = prepared.operation === 'delete' && explanation!.holdups.some(({ object }) => written.has(object));
  const wayOut = isByHook ? ['', 'To delete the stack without its hooks, pass --skip-hooks.'] : [];
  const rules = suggestedRuleLines(unverified.filter(({ object }) => outcome.reasons.has(object)));
  return [...rules, colours.red(headline) + cause, ...explanationLines(explanation!, colours), ...wayOut];
}

/** Names the fields and never their values, which may be secret. */
export function unappliedLines(values: readonly UnappliedValue[], colours: Colours): string[] {
  const groups = [...groupBy(values, ({ object, reason }) => `${object.key}|${reason}`).values()];
  const lines = groups.map((group) => {
    const { object, reason } = group[0]!;
    const fields = group.map(({ path }) => fieldName(path)).filter(Boolean);
    const rest = fields.length - MOST_FIELDS_NAMED;
    const named = listed(rest > 1 ? [...fields.slice(0, MOST_FIELDS_NAMED), `${rest} more`] : fields);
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
