import { isHook } from '../deployers/tideway/hook-annotations.ts';
import type { RunOutcome } from '../engine/run.ts';
import { unverifiedObjects } from '../engine/unverified.ts';
import { formatDuration } from '../model/duration.ts';
import { detailOf } from './diagnosis.ts';
import { explanationLines, logLines, holdupSummary, causeChainOf } from './holdups.ts';
import { messageLines, type Layout } from './layout.ts';
import type { Colours } from './text-format.ts';
import { suggestedRuleLines } from './unverified.ts';

/** The cause is the last thing to be cut, so it gets this many times the rows of another message. */
const CAUSE_ROWS = 3;

const NO_WAIT = 'If it cannot be ready before a later hook or a person acts, pass --no-wait.';

/** The two parts of the report of a run that failed or timed out. What happened next goes between them. */
interface FailureReport {
  readonly account: readonly string[];
  readonly cause: readonly string[];
}

export function hasFailed({ result }: RunOutcome): boolean {
  return result === 'failed' || result === 'timeout';
}

export function failureReport(outcome: RunOutcome, timeout: number, colours: Colours, layout: Layout): FailureReport {
  const { prepared, result, explanation, written } = outcome;
  const name = prepared.testRun ? `A test of ${prepared.id.name}` : prepared.id.name;
  const isTeardown = prepared.operation === 'delete';
  const headline =
    result === 'timeout'
      ? `${name} is not ${isTeardown ? 'gone' : prepared.testRun ? 'over' : 'Ready'} after ${formatDuration(timeout)}`
      : `${name} has failed`;
  const isByHook =
    isTeardown && explanation!.holdups.some(({ object, step }) => written.has(object) || step === 'applied');
  const isByWait =
    !isTeardown &&
    result === 'timeout' &&
    prepared.wait !== false &&
    explanation!.holdups.every(({ object, step }) => ['admitted', 'ready'].includes(step) && !isHook(object));
  const unverified = unverifiedObjects(outcome).filter(({ object }) => outcome.reasons.has(object));
  const { label, messages, isRoot } = causeOf(outcome);
  const roomy = { ...layout, messageRows: layout.messageRows * CAUSE_ROWS };
  return {
    account: [
      ...(layout.showsContext ? suggestedRuleLines(unverified) : []),
      `${colours.red(headline)}.`,
      ...explanationLines(explanation!, colours, layout, isRoot),
      ...(isByHook ? ['', 'To delete the stack without its hooks, pass --skip-hooks.'] : []),
      ...(isByWait && layout.showsContext ? ['', NO_WAIT] : []),
    ],
    cause: messages.length > 0 ? ['', ...messageLines(`${colours.red(label)}: `, messages.join('. '), roomy)] : [],
  };
}

/** The logs that a layout cuts or leaves out. Their pods may be gone, so they cannot be read later. */
export function cutLogLines({ explanation }: RunOutcome, layout: Layout): string[] {
  return (explanation?.holdups ?? []).flatMap(({ log }, index) => {
    if (!log) return [];
    const whole = logLines(log);
    const isShown = index < layout.explained && logLines(log, layout).join('\n') === whole.join('\n');
    return isShown ? [] : [...whole, ''];
  });
}

function causeOf({ result, failures, message, explanation }: RunOutcome): {
  label: string;
  messages: string[];
  /** It is the last link of the first holdup's chain of causes. */
  isRoot?: boolean;
} {
  const [first] = explanation!.holdups;
  if (!first || (result === 'failed' && failures.length === 0))
    return { label: 'cause', messages: message ? [message] : [] };
  const causes = causeChainOf(first);
  // What is merely not ready yet does not explain a failure.
  if (!causes || (result === 'failed' && causes.severity !== 'broken'))
    return { label: 'cause', messages: [holdupSummary(first)] };
  if (causes.loopsTo !== undefined)
    return { label: 'deadlock', messages: causes.chain.slice(causes.loopsTo).map(({ text }) => text) };
  const root = causes.chain.at(-1)!;
  return { label: 'root cause', messages: [root.text, detailOf(root)].filter(Boolean), isRoot: true };
}
