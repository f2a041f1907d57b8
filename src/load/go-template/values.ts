import { compareText } from '../../model/collections.ts';
import { isRecord, type Json, type JsonObject } from '../../model/json.ts';
import { badTemplate } from './parse.ts';

const LONGEST_TEXT = 2 ** 22;

/** `undefined` is a key that a map lacks. */
export type Value = Json | undefined;

export function isTrue(value: Value): boolean {
  return typeof value === 'object' && value !== null ? Object.keys(value).length > 0 : Boolean(value);
}

/** Go walks a map in the order of its keys. */
export function sortedEntries(map: JsonObject): [string, Json][] {
  return Object.entries(map)
    .map(([key, value]): [string, Json] => [key, value ?? null])
    .sort(([a], [b]) => compareText(a, b));
}

/** Go's `%v`. */
export function printed(value: Value): string {
  if (value === undefined || value === null) return '<nil>';
  if (Array.isArray(value)) return `[${value.map(printed).join(' ')}]`;
  if (!isRecord(value)) return String(value);
  const fields = sortedEntries(value).map(([key, field]) => `${key}:${printed(field)}`);
  return `map[${fields.join(' ')}]`;
}

export function asText(value: Value): string {
  return value === undefined || value === null ? '' : printed(value);
}

export function asNumber(value: Value): number {
  return typeof value === 'object' ? 0 : Number(value ?? 0) || 0;
}

export function asList(value: Value): Json[] {
  if (value !== undefined && value !== null && !Array.isArray(value)) throw badTemplate('a list is expected');
  return value ?? [];
}

export function asMap(value: Value): JsonObject {
  if (value !== undefined && value !== null && !isRecord(value)) throw badTemplate('a map is expected');
  return value ?? {};
}

/** Refuses a size before anything of that size is made. */
export function bounded(size: number): number {
  if (size > LONGEST_TEXT) throw badTemplate(`it makes a value of more than ${LONGEST_TEXT / 2 ** 20} MiB`);
  return Math.max(0, Math.trunc(size));
}

/** About the length of its JSON. It stops at the limit, so a value that holds itself is refused too. */
export function sizeOf(root: Value): number {
  let size = 0;
  const visit = (value: Value, depth: number): void => {
    if (depth > 200) throw badTemplate('it makes a value that is nested too deep');
    size = bounded(size + (typeof value === 'string' ? value.length + 8 : 8));
    if (typeof value === 'object' && value !== null) for (const item of Object.values(value)) visit(item, depth + 1);
  };
  visit(root, 0);
  return size;
}

export type Functions = Readonly<Record<string, (...args: Value[]) => Value>>;
