// Reads what each condition, state, flag and count of a status says, by the conventions.
import { fieldName } from '../kube/field-path.ts';
import type { LiveObject } from '../kube/live-object.ts';
import { numberAt, textAt, valueAt, type Json, type Path } from '../model/json.ts';
import { CONVENTIONS, meaningOfType, meaningOfValue, wordsOf, type Meaning } from './conventions.ts';
import type { CrdHints } from './crd-hints.ts';
import { conditionsIn, partsOf, truthOf, type Condition, type StatusPart } from './status-parts.ts';

/** How much a signal speaks for the whole object, the strongest first. */
export const RANKS = ['summary', 'state', 'count', 'detail', 'nested', 'last attempt', 'past'] as const;
type Rank = (typeof RANKS)[number];

/**
 * `unread` is a state of the whole object in a word that is not in the table. `unmet` is something that may be
 * optional, and `doubt` an error in something that the summary leaves out.
 */
type Says = 'good' | 'busy' | 'bad' | 'failed' | 'unread' | 'unmet' | 'doubt';

export interface Signal {
  readonly says: Says;
  readonly rank: Rank;
  readonly text: string;
  readonly since?: string;
}

export function signalsOf(object: LiveObject, hints: CrdHints): Signal[] {
  return partsOf(object).flatMap((part) => [
    ...conditionSignals(object, part, hints),
    ...Object.keys(part.value).flatMap((field) => fieldSignal(object, part, field, hints) ?? []),
    ...countSignals(object, part, hints),
  ]);
}

function conditionSignals(object: LiveObject, { path, value, isPast }: StatusPart, hints: CrdHints): Signal[] {
  const conditions = conditionsIn(value);
  const summary = summaryAmong(conditions, path.length === 0 ? hints : undefined);
  return conditions.flatMap((condition) => {
    const says = readCondition(condition, object, summary);
    if (!says) return [];
    if (path.length > 0) {
      const text = `${statusField(path)} has ${condition.summary}`;
      return { says: says === 'failed' ? 'bad' : says, rank: isPast ? 'past' : 'nested', text };
    }
    // Trouble beside a summary has passed a stricter test, and weighs as much.
    const rank = condition === summary || (summary && says !== 'good') ? 'summary' : 'detail';
    return { says, rank, text: condition.summary, since: condition.since };
  });
}

export function summaryAmong(conditions: readonly Condition[], hints?: CrdHints): Condition | undefined {
  const types = [hints?.condition, ...CONVENTIONS.summaryConditions].map((type) => type?.toLowerCase());
  return types.map((type) => conditions.find((each) => each.type.toLowerCase() === type)).find(Boolean);
}

function readCondition(condition: Condition, object: LiveObject, summary?: Condition): Says | undefined {
  const { type, isTrue, since = '', generation = Infinity } = condition;
  if (condition === summary) return isTrue ? readSuccess(condition) : 'busy';
  const [meaning, reason] = [meaningOfType(type), meaningOfReason(condition)];
  const isOld = generation < (object.metadata.generation ?? 0);
  if (isOld && summary) return undefined;
  if (meaning === 'bad') {
    const isFinal = CONVENTIONS.terminalConditions.test(type) || (type === 'Failed' && isTask(object));
    return !isTrue ? undefined : isFinal && !isOld ? 'failed' : 'bad';
  }
  if (meaning === 'busy') {
    // As on a Deployment, Progressing stays True after a rollout, and turns False when one is stuck.
    if (!isTrue) return type === 'Progressing' && reason === 'bad' ? 'bad' : undefined;
    const isPassed = summary?.isTrue && CONVENTIONS.firstStageConditions.test(type) && (summary.since ?? '') >= since;
    return meaningOfValue(condition.reason || condition.message) === 'good' || isPassed ? undefined : 'busy';
  }
  if (reason === 'off' || meaning === 'off') return undefined;
  if (isTrue && meaning) {
    // Running is no sign of success on a task, nor while it only says that the operator is running.
    const isUnderWay = type === 'Running' && (isTask(object) || condition.reason === 'Running');
    return meaning === 'good' && !isUnderWay ? readSuccess(condition) : undefined;
  }
  if (summary && isTrue === false && CONVENTIONS.vetoConditions.test(type)) return 'bad';
  if (reason === 'bad') return summary ? 'doubt' : 'bad';
  if (isTrue || !meaning) return undefined;
  const isActivity = CONVENTIONS.activityConditions.test(type);
  if (summary) return isTrue === false && meaning === 'good' && !isActivity ? 'doubt' : undefined;
  if (isTrue === undefined) return 'unmet';
  return isActivity && !isTask(object) ? undefined : 'busy';
}

/** A positive condition that is True may still give a fault as its reason, as `Complete` does for `JobFailed`. */
function readSuccess({ type, reason }: Condition): Says {
  if (meaningOfType(reason) !== 'bad') return 'good';
  return CONVENTIONS.activityConditions.test(type) ? 'bad' : 'doubt';
}

function meaningOfReason({ reason, message }: Condition): Meaning | undefined {
  return meaningOfValue(reason) ?? (CONVENTIONS.errorMessages.test(message) ? 'bad' : undefined);
}

function fieldSignal(object: LiveObject, part: StatusPart, field: string, hints: CrdHints): Signal | undefined {
  const [value, name, path] = [part.value[field], wordsOf(field), [...part.path, field]];
  if (CONVENTIONS.ignoredFields.test(name)) return undefined;
  const isPrinted = path.join('.') === hints.stateField?.path.join('.');
  const isMain = isPrinted || isMainState(object, path);
  const says = isMain
    ? readMainState(value, object, isPrinted ? hints.stateField.values : [])
    : readField(field, value);
  if (!says) return undefined;
  // A count of failures may be one of all time.
  const isPast = part.isPast || CONVENTIONS.pastFields.test(name) || (typeof value === 'number' && says === 'bad');
  const message =
    typeof value === 'object'
      ? (textAt(value, 'message') ?? textAt(value, 0) ?? textAt(value, 0, 'message'))
      : says !== 'good' && (textAt(part.value, 'message') || textAt(part.value, 'reason'));
  const shown = typeof value === 'object' ? 'set' : String(value);
  const text = `${statusField(path)} is ${shown}${message && message !== value ? `: ${message}` : ''}`;
  return { says, rank: isMain ? 'state' : rankOf(path, isPast), text };
}

function rankOf(path: Path, isPast: boolean): Rank {
  if (CONVENTIONS.lastAttemptFields.test(wordsOf(String(path[0])))) return 'last attempt';
  return isPast ? 'past' : path.length > 1 ? 'nested' : 'detail';
}

/** `status.phase` and the like, `status.ready`, and `status.health.status`. */
function isMainState({ kind }: LiveObject, path: Path): boolean {
  // The name may start with words of the kind, as `applicationState` does on a SparkApplication.
  const isMain = (step: string | number): boolean => {
    const [own, words] = [wordsOf(kind).split(' '), wordsOf(String(step)).split(' ')];
    return CONVENTIONS.mainStateFields.test(words.slice(words.findIndex((word) => !own.includes(word))).join(' '));
  };
  return path.join() === 'ready' || (path.length <= 2 && path.every(isMain));
}

/** `allowed` is the schema's list of states. If a good one is among them, an unknown one is not the goal. */
function readMainState(value: Json | undefined, object: LiveObject, allowed: readonly string[]): Says | undefined {
  const isMet = truthOf(value) ?? isFullRatio(value);
  if (isMet !== undefined) return isMet ? 'good' : 'busy';
  if (typeof value !== 'string' || value === '') return undefined;
  const words = wordsOf(value);
  if (words === 'failed') return 'failed';
  if (meaningOfValue(value) === 'off') return 'unread';
  if (/^(running|active)$/.test(words) && isTask(object)) return 'busy';
  const isOnItsWay = CONVENTIONS.passingStates.test(words) || allowed.some((other) => readState(other) === 'good');
  return readState(value) ?? (isOnItsWay ? 'busy' : 'unread');
}

function readField(field: string, value: Json | undefined): Says | undefined {
  const [name, truth, isFull] = [wordsOf(field), truthOf(value), isFullRatio(value)];
  if (truth !== undefined) {
    const meaning = meaningOfType(field);
    if (meaning === 'bad') return truth ? 'bad' : undefined;
    if (meaning !== 'good' || !CONVENTIONS.requiredFlags.test(name)) return undefined;
    // A flag for one feature, such as `backupReady`, is false where that is not used.
    return truth ? 'good' : name.includes(' ') ? 'unmet' : 'busy';
  }
  if (CONVENTIONS.errorFields.test(name))
    return (typeof value === 'object' ? Object.values(value ?? {}).some(Boolean) : value) ? 'bad' : undefined;
  if (typeof value === 'number') return value > 0 && /\bfailed\b/.test(name) ? 'bad' : undefined;
  if (typeof value !== 'string') return undefined;
  if (field === 'message') return CONVENTIONS.errorMessages.test(value) ? 'bad' : undefined;
  if (field === 'reason') return meaningOfType(value) === 'bad' ? 'bad' : undefined;
  if (isFull !== undefined && /\b(ready|available|healthy|replicas)\b/.test(name)) return isFull ? 'good' : 'busy';
  return CONVENTIONS.stateFields.test(name) ? readState(value) : undefined;
}

function readState(value: string): Says | undefined {
  const meaning = meaningOfValue(value);
  return meaning === 'step' || meaning === 'off' ? undefined : meaning;
}

/** Whether a value such as `2/3` is whole. It is `undefined` for any other value. */
function isFullRatio(value: Json | undefined): boolean | undefined {
  const ratio = typeof value === 'string' ? /^(\d+) ?\/ ?(\d+)$/.exec(value) : null;
  return ratio ? Number(ratio[1]) >= Number(ratio[2]) : undefined;
}

/** The counts of the object and of its direct parts. Deeper ones are often copies from other objects. */
function countSignals({ spec }: LiveObject, { path, value, isPast }: StatusPart, hints: CrdHints): Signal[] {
  const isOwn = path.length === 0;
  if (isPast || path.filter((step) => typeof step === 'string').length > 1) return [];
  const fieldsLike = (pattern: RegExp): string[] =>
    Object.keys(value).filter((field) => typeof value[field] === 'number' && pattern.test(wordsOf(field)));
  const signal = (says: Says, field: string, count: string | number): Signal => {
    return { says, rank: isOwn ? 'count' : 'nested', text: `${statusField([...path, field])} is ${count}` };
  };
  const lacking = fieldsLike(CONVENTIONS.unreadyCounts).find((field) => numberAt(value, field));
  if (lacking) return [signal('busy', lacking, numberAt(value, lacking)!)];
  const wanted = [
    ...fieldsLike(CONVENTIONS.wantedCounts).map((field) => numberAt(value, field)),
    ...(isOwn ? [spec, value] : [value]).flatMap((root) =>
      CONVENTIONS.sizeFields.map((field) => numberAt(root, field)),
    ),
  ].find((count) => count !== undefined);
  const counted = fieldsLike(CONVENTIONS.readyCounts);
  // Go leaves out a count of 0.
  if (isOwn && counted.length === 0 && hints.fields?.includes('readyReplicas')) counted.push('readyReplicas');
  if (wanted === undefined || counted.length === 0) return [];
  return [...counted, ...fieldsLike(/^updated replicas$/)]
    .filter((field) => !field.startsWith('updated') || (isOwn && replacesAllPods(spec)))
    .map((field) => {
      const count = numberAt(value, field) ?? 0;
      return signal(count < wanted ? 'busy' : 'good', field, `${count} of ${wanted}`);
    });
}

function replacesAllPods(spec: Json | undefined): boolean {
  const strategy = valueAt(spec, 'updateStrategy');
  const partition = valueAt(strategy, 'partition') ?? valueAt(strategy, 'rollingUpdate', 'partition');
  return textAt(strategy, 'type') !== 'OnDelete' && !partition;
}

function isTask({ kind }: LiveObject): boolean {
  return CONVENTIONS.taskKinds.test(kind);
}

function statusField(path: Path): string {
  return fieldName(['status', ...path]);
}

/** The first signal that says the first of these things that any says. */
export function firstSaying(signals: readonly Signal[], ...things: Says[]): Signal | undefined {
  return things.map((thing) => signals.find(({ says }) => says === thing)).find(Boolean);
}
