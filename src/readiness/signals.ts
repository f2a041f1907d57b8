// Reads what each condition, state, flag and count of a status says, by the conventions.
import { fieldName } from '../kube/field-path.ts';
import type { LiveObject } from '../kube/live-object.ts';
import { isRecord, numberAt, textAt, valueAt, type Json, type Path } from '../model/json.ts';
import { CONVENTIONS, meaningOfType, meaningOfValue, wordsOf } from './conventions.ts';
import type { CrdHints } from './crd-hints.ts';
import { conditionsIn, partsOf, truthOf, type Condition, type StatusPart } from './status-parts.ts';

/** How much a signal speaks for the whole object, the strongest first. */
export const RANKS = ['summary', 'state', 'detail', 'nested', 'last attempt', 'past'] as const;
type Rank = (typeof RANKS)[number];

export interface Signal {
  /** `unread` is a state of the whole object that is not in the table, and `unknown` a condition that is Unknown. */
  readonly says: 'good' | 'busy' | 'bad' | 'failed' | 'unread' | 'unknown';
  readonly rank: Rank;
  readonly text: string;
  readonly since?: string;
}

export function signalsOf(object: LiveObject, hints: CrdHints): Signal[] {
  return [
    ...partsOf(object).flatMap((part) => [
      ...conditionSignals(object, part, hints),
      ...Object.keys(part.value).flatMap((field) => fieldSignal(object, part, field, hints) ?? []),
    ]),
    ...countSignals(object, hints),
  ];
}

function conditionSignals(object: LiveObject, { path, value, isPast }: StatusPart, hints: CrdHints): Signal[] {
  const conditions = conditionsIn(value);
  const summary = summaryAmong(conditions, path.length === 0 ? hints : undefined);
  return conditions.flatMap((condition) => {
    const says =
      condition === summary ? (condition.isTrue ? 'good' : 'busy') : readCondition(condition, object, summary);
    if (!says) return [];
    if (path.length > 0) {
      const text = `${fieldName(['status', ...path])} has ${condition.summary}`;
      return { says: says === 'failed' ? 'bad' : says, rank: isPast ? 'past' : 'nested', text };
    }
    // What is left beside a summary has passed a stricter test, and weighs as much.
    const rank = condition === summary || (summary && says !== 'good') ? 'summary' : 'detail';
    return { says, rank, text: condition.summary, since: condition.since };
  });
}

export function summaryAmong(conditions: readonly Condition[], hints?: CrdHints): Condition | undefined {
  const types = [hints?.condition, ...CONVENTIONS.summaryConditions];
  return types.map((type) => conditions.find((each) => each.type.toLowerCase() === type?.toLowerCase())).find(Boolean);
}

/** What a condition other than the summary says, if anything. */
function readCondition(condition: Condition, object: LiveObject, summary?: Condition): Signal['says'] | undefined {
  const { type, isTrue, generation = Infinity } = condition;
  const [meaning, reason] = [meaningOfType(type), meaningOfValue(condition.reason)];
  const isOld = generation < (object.metadata.generation ?? 0);
  if (isOld && summary) return undefined;
  if (meaning === 'bad') {
    const isFinal = CONVENTIONS.terminalConditions.test(type) || (type === 'Failed' && isTask(object));
    return !isTrue ? undefined : isFinal && !isOld ? 'failed' : 'bad';
  }
  if (meaning === 'busy') {
    // As on a Deployment, Progressing stays True after a rollout, and turns False when one is stuck.
    if (type === 'Progressing' && !isTrue) return reason === 'bad' ? 'bad' : undefined;
    // Some operators never clear a stage, such as Initializing, once they have passed it.
    const isPassed =
      summary?.isTrue &&
      /^(initiali|creat|provision|start)/i.test(type) &&
      (summary.since ?? '') >= (condition.since ?? '');
    return isTrue && reason !== 'good' && !isPassed ? 'busy' : undefined;
  }
  if (reason === 'off' || meaning === 'off') return undefined;
  if (isTrue && meaning) return meaning !== 'good' ? undefined : isUnderWay(type, condition.reason, object);
  if (summary) return isTrue === false && CONVENTIONS.vetoConditions.test(type) ? 'bad' : undefined;
  if (reason === 'bad') return 'bad';
  if (isTrue || !meaning) return undefined;
  if (isTrue === undefined) return 'unknown';
  return CONVENTIONS.activityConditions.test(type) && !isTask(object) ? undefined : 'busy';
}

/** A true Running condition is no sign of success on a task, nor while it only says that the operator is running. */
function isUnderWay(type: string, reason: string, object: LiveObject): 'good' | undefined {
  return type === 'Running' && (isTask(object) || reason === 'Running') ? undefined : 'good';
}

function isTask({ kind }: LiveObject): boolean {
  return CONVENTIONS.taskKinds.test(kind);
}

function fieldSignal(object: LiveObject, part: StatusPart, field: string, hints: CrdHints): Signal | undefined {
  const [value, name, path] = [part.value[field], wordsOf(field), [...part.path, field]];
  if (CONVENTIONS.ignoredFields.test(name)) return undefined;
  const isPrinted = path.join('.') === hints.stateField?.path.join('.');
  const isPast = part.isPast || CONVENTIONS.pastFields.test(name);
  const isMain = isPrinted || isMainState(object, path);
  const rank = isMain ? 'state' : rankOf(path, isPast);
  const shown = typeof value === 'object' ? 'set' : String(value);
  const signal = (says: Signal['says'] | undefined, detail?: string): Signal | undefined =>
    says && { says, rank, text: `${fieldName(['status', ...path])} is ${shown}${detail ? `: ${detail}` : ''}` };
  const message = textAt(part.value, 'message') || textAt(part.value, 'reason');

  const truth = truthOf(value);
  if (truth !== undefined) {
    const meaning = isMain ? 'good' : meaningOfType(field);
    if (meaning === 'bad') return signal(truth ? 'bad' : undefined, message);
    // Flags such as `active` and `completed` are False on many objects that work.
    const isRequired = isMain || /\b(ready|healthy|available|synced|applied|valid|succeeded|success)\b/.test(name);
    return meaning === 'good' && isRequired ? signal(truth ? 'good' : 'busy', truth ? undefined : message) : undefined;
  }
  if (CONVENTIONS.errorFields.test(name)) {
    const isSet = typeof value === 'object' ? Object.values(value ?? {}).some(Boolean) : Boolean(value);
    const found = isSet && signal('bad', textAt(value, 'message') ?? textAt(value, 0) ?? textAt(value, 0, 'message'));
    // A count of errors may be one of all time.
    return found ? { ...found, rank: typeof value === 'number' ? 'past' : rank } : undefined;
  }
  if (typeof value === 'number') {
    if (value > 0 && rank === 'detail' && /^(number )?unavailable\b/.test(name)) return signal('busy');
    return value > 0 && /\bfailed\b/.test(name) ? { ...signal('bad')!, rank: 'past' } : undefined;
  }
  if (typeof value !== 'string' || value === '') return undefined;
  const [, have, want] = /^(\d+) ?\/ ?(\d+)$/.exec(value) ?? [];
  if (have && (isMain || /\b(ready|available|healthy|replicas)\b/.test(name)))
    return signal(Number(have) < Number(want) ? 'busy' : 'good');
  if (!isMain && !CONVENTIONS.stateFields.test(name)) return undefined;
  const says = isMain ? readMainState(value, object, isPrinted ? hints.stateField!.values : []) : readState(value);
  return signal(says, says === 'good' ? undefined : message);
}

function rankOf(path: Path, isPast: boolean): Rank {
  if (CONVENTIONS.lastAttemptFields.test(wordsOf(String(path[0])))) return 'last attempt';
  return isPast ? 'past' : path.length > 1 ? 'nested' : 'detail';
}

/** `status.phase` and the like, `status.ready`, and `status.health.status`. */
function isMainState({ kind }: LiveObject, path: Path): boolean {
  // The name may start with words of the kind, as `applicationState` does on a SparkApplication.
  const own = wordsOf(kind).split(' ');
  const isMain = (step: string | number): boolean => {
    const words = wordsOf(String(step)).split(' ');
    return CONVENTIONS.mainStateFields.test(words.slice(words.findIndex((word) => !own.includes(word))).join(' '));
  };
  return path.join() === 'ready' || (path.length <= 2 && path.every(isMain));
}

function readState(value: string): 'good' | 'busy' | 'bad' | undefined {
  const meaning = meaningOfValue(value);
  return meaning === 'step' || meaning === 'off' ? undefined : meaning;
}

/** `allowed` is the schema's list of states. If a good one is among them, an unknown one is not the goal. */
function readMainState(value: string, object: LiveObject, allowed: readonly string[]): Signal['says'] {
  const [words, meaning] = [wordsOf(value), meaningOfValue(value)];
  if (words === 'failed') return 'failed';
  if (meaning === 'off') return 'unread';
  if (/^(running|active)$/.test(words) && isTask(object)) return 'busy';
  const isOnItsWay = CONVENTIONS.passingStates.test(words) || allowed.some((other) => meaningOfValue(other) === 'good');
  return readState(value) ?? (isOnItsWay ? 'busy' : 'unread');
}

function countSignals(object: LiveObject, hints: CrdHints): Signal[] {
  const status = isRecord(object.status) ? object.status : {};
  const fieldsLike = (pattern: RegExp): string[] =>
    Object.keys(status).filter((field) => typeof status[field] === 'number' && pattern.test(wordsOf(field)));
  const [wanted] = [
    ...fieldsLike(CONVENTIONS.wantedCounts).map((field) => numberAt(status, field)),
    ...[object.spec, status].flatMap((root) => CONVENTIONS.sizeFields.map((field) => numberAt(root, field))),
  ].filter((count) => count !== undefined);
  if (wanted === undefined) return [];
  const counted = fieldsLike(CONVENTIONS.readyCounts);
  // Go leaves out a count of 0.
  if (counted.length === 0 && hints.fields?.includes('readyReplicas')) counted.push('readyReplicas');
  if (counted.length > 0 && replacesAllPods(object.spec) && 'updatedReplicas' in status)
    counted.push('updatedReplicas');
  return counted
    .filter((field) => replacesAllPods(object.spec) || !field.startsWith('updated'))
    .map((field) => {
      const count = numberAt(status, field) ?? 0;
      return {
        says: count < wanted ? 'busy' : 'good',
        rank: 'detail',
        text: `status.${field} is ${count} of ${wanted}`,
      };
    });
}

function replacesAllPods(spec: Json | undefined): boolean {
  const strategy = valueAt(spec, 'updateStrategy');
  const partition = valueAt(strategy, 'partition') ?? valueAt(strategy, 'rollingUpdate', 'partition');
  return textAt(strategy, 'type') !== 'OnDelete' && !partition;
}
