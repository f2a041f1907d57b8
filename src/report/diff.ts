import { structuredPatch } from 'diff';
import { dump } from 'js-yaml';
import { counterpartOf } from '../kube/field-path.ts';
import { MASK, type Masker } from '../kube/secrets/mask.ts';
import { PUBLIC_SECRET_FIELDS } from '../kube/secrets/values.ts';
import { isRecord, recordAt, toJsonText, valueAt, type Json, type JsonObject } from '../model/json.ts';

const CONTEXT = 3;
/** Diffing takes time quadratic in the number of edits. Past this many, all lines count as changed. */
const MOST_EDITS = 2000;

/** Annotations in which other tools keep a copy of the whole object. */
const COPY_OF_OBJECT = /\/(last-applied(-configuration)?|original|applied)$/;

interface Versions {
  readonly before?: JsonObject;
  readonly after?: JsonObject;
}

/** A unified diff of two versions of an object, as YAML. A masked value that changes still shows as a change. */
export function diffOf({ before, after }: Versions, isSecret: boolean, mask: Masker): string[] {
  const yaml = (own: JsonObject | undefined, other: JsonObject | undefined, side: string): string => {
    const shown = own && (isSecret ? maskedSecret : masked)(own, other, side, mask);
    return shown ? dump(shown, { sortKeys: true, lineWidth: -1, noRefs: true, skipInvalid: true }) : '';
  };
  const [old, next] = [yaml(before, after, 'before'), yaml(after, before, 'after')];
  const options = { context: CONTEXT, maxEditLength: MOST_EDITS };
  const patch = old && next ? structuredPatch('', '', old, next, undefined, undefined, options) : undefined;
  if (!patch) return old === next ? [] : replaceAll(old, next);
  return patch.hunks.flatMap(({ oldStart, oldLines, newStart, newLines, lines }) => [
    `@@ -${oldStart},${oldLines} +${newStart},${newLines} @@`,
    ...lines,
  ]);
}

function replaceAll(old: string, next: string): string[] {
  const signed = (text: string, sign: string): string[] =>
    (text.match(/[^\n]*\n/g) ?? []).map((line) => sign + line.slice(0, -1));
  const range = ({ length }: string[]): string => `${Math.min(length, 1)},${length}`;
  const [removed, added] = [signed(old, '-'), signed(next, '+')];
  return [`@@ -${range(removed)} +${range(added)} @@`, ...removed, ...added];
}

function masked(value: Json | undefined, other: Json | undefined, side: string, mask: Masker): Json | undefined {
  if (typeof value === 'bigint') return value.toString();
  if (typeof value === 'string') {
    const shown = mask(value);
    const hidesChange = shown !== value && typeof other === 'string' && other !== value && mask(other) === shown;
    return hidesChange ? shown.replaceAll(MASK, `${MASK} (${side})`) : shown;
  }
  if (Array.isArray(value)) {
    const others = Array.isArray(other) ? other : [];
    return value.map((item, place) => masked(item, counterpartOf(item, place, others), side, mask)!);
  }
  if (!isRecord(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, it]) => [key, masked(it, valueAt(other, key), side, mask)]),
  );
}

/** Every field that is not known to be harmless is hidden, since a misspelt or misplaced `data` holds values too. */
export function maskedSecret(
  secret: JsonObject,
  other: JsonObject | undefined,
  side: string,
  mask: Masker,
): JsonObject {
  const shown = Object.entries(secret).map(([field, value]) => {
    const show = PUBLIC_SECRET_FIELDS.includes(field) ? masked : hidden;
    return [field, value === undefined ? undefined : show(value, other?.[field], side, mask)];
  });
  const result = Object.fromEntries(shown) as JsonObject;
  const [metadata, annotations] = [result.metadata, valueAt(result, 'metadata', 'annotations')];
  if (isRecord(metadata)) {
    for (const field of Object.keys(metadata)) if (/data$/i.test(field)) metadata[field] = MASK;
  }
  if (isRecord(annotations)) {
    for (const key of Object.keys(annotations)) if (COPY_OF_OBJECT.test(key)) annotations[key] = MASK;
  }
  return result;
}

function hidden(values: Json, others: Json | undefined, side: string): Json {
  if (!isRecord(values)) return MASK;
  const shown = Object.entries(values).map(([key, value]) => {
    const other = valueAt(recordAt(others), key);
    return [key, other === undefined || toJsonText(other) === toJsonText(value) ? MASK : `${MASK} (${side})`];
  });
  return Object.fromEntries(shown) as JsonObject;
}
