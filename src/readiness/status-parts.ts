// Parses the loose shapes of a custom resource's status.
import type { LiveObject } from '../kube/live-object.ts';
import { distinct } from '../model/collections.ts';
import {
  isRecord,
  listAt,
  numberAt,
  recordAt,
  textAt,
  valueAt,
  type Json,
  type JsonObject,
  type Path,
} from '../model/json.ts';
import { CONVENTIONS, meaningOfType, wordsOf } from './conventions.ts';

const DEEPEST_PART = 3;
const CONDITION_LIST = /conditions$/i;

/** The status itself, or an object within it, such as the entry for one parent, member or component. */
export interface StatusPart {
  /** From the status. It is empty for the status itself. */
  readonly path: Path;
  readonly value: JsonObject;
  /** It tells of something that has happened, such as the last backup. */
  readonly isPast: boolean;
}

export interface Condition {
  readonly type: string;
  /** It is `undefined` for Unknown. */
  readonly isTrue: boolean | undefined;
  readonly reason: string;
  readonly message: string;
  /** Such as `Ready=False: the message`. */
  readonly summary: string;
  readonly since?: string;
  readonly generation?: number;
}

export function partsOf(object: LiveObject): StatusPart[] {
  const parts: StatusPart[] = [{ path: [], value: recordAt(object, 'status'), isPast: false }];
  for (const parent of parts) {
    if (parent.path.filter((step) => typeof step === 'string').length === DEEPEST_PART) continue;
    for (const [field, inner] of Object.entries(parent.value)) {
      if (typeof inner !== 'object' || CONDITION_LIST.test(field)) continue;
      if (CONVENTIONS.ignoredFields.test(wordsOf(field))) continue;
      const isPast = parent.isPast || CONVENTIONS.pastFields.test(wordsOf(field));
      const add = (value: Json, ...steps: Path): unknown =>
        isRecord(value) && parts.push({ path: [...parent.path, ...steps], value, isPast });
      if (Array.isArray(inner)) inner.forEach((item, index) => add(item, field, index));
      else add(inner, field);
    }
  }
  return parts;
}

/** The present conditions of a part, from a list or from a map by type. */
export function conditionsIn(part: Json | undefined): Condition[] {
  const written = valueAt(part, 'conditions');
  const entries = Array.isArray(written) ? [...written.entries()] : Object.entries(recordAt(written));
  const all = entries.flatMap(([key, entry]) => conditionFrom(entry, typeof key === 'string' ? key : undefined) ?? []);
  // A list that repeats a type is a log, in which a True entry ends those before it.
  const known = all.filter(({ type }) => meaningOfType(type));
  const isLog = distinct(known.map(({ type }) => type)).length < known.length;
  const last = known.findLast(({ isTrue }) => isTrue);
  const latest = [...new Map(all.map((condition) => [condition.type, condition])).values()];
  return latest.filter((condition) => !isLog || !condition.isTrue || condition === last);
}

/** Whether a value holds nothing, as a status of `{conditions: []}` does. */
export function isBlank(value: Json | undefined): boolean {
  return typeof value === 'object' ? Object.values(value ?? {}).every(isBlank) : value === undefined || value === '';
}

export function truthOf(value: Json | undefined): boolean | undefined {
  if (typeof value === 'boolean') return value;
  return typeof value === 'string' && /^(true|false)$/i.test(value) ? value.toLowerCase() === 'true' : undefined;
}

function conditionFrom(entry: Json | undefined, key: string | undefined): Condition | undefined {
  const type = textAt(entry, 'type') ?? key;
  if (type === undefined) return undefined;
  // Some operators list a fault only while it lasts, and give it no status.
  const status = valueAt(entry, 'status') ?? valueAt(entry, 'state') ?? (meaningOfType(type) === 'bad' || undefined);
  if (status === undefined) return undefined;
  const [isTrue, reason = '', message = ''] = [truthOf(status), textAt(entry, 'reason'), textAt(entry, 'message')];
  const detail = message || reason;
  return {
    type,
    isTrue,
    reason,
    message,
    summary: `${type}=${isTrue === undefined ? 'Unknown' : isTrue ? 'True' : 'False'}${detail && `: ${detail}`}`,
    since: textAt(entry, 'lastTransitionTime'),
    // Go writes 0 for a field that was never set.
    generation: numberAt(entry, 'observedGeneration') || undefined,
  };
}

/** Shipped rules compare a condition's status with 'True', which YAML reads as a boolean unless it is quoted. */
export function withTextStatuses(object: LiveObject): LiveObject {
  const written = listAt(object, 'status', 'conditions');
  const isBoolean = (entry: Json): entry is JsonObject => typeof valueAt(entry, 'status') === 'boolean';
  if (!written.some(isBoolean)) return object;
  const conditions = written.map((entry) =>
    isBoolean(entry) ? { ...entry, status: entry.status ? 'True' : 'False' } : entry,
  );
  return { ...object, status: { ...recordAt(object, 'status'), conditions } };
}
