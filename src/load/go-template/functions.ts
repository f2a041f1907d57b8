import { isDeepStrictEqual } from 'node:util';
import { dump } from 'js-yaml';
import { compareText } from '../../model/collections.ts';
import { isRecord, toJsonText, valueAt, type Json, type JsonObject } from '../../model/json.ts';
import { parseValue } from '../yaml/documents.ts';
import { defineField, overlaid } from '../yaml/transform-values.ts';
import { badTemplate } from './parse.ts';
import { TEXT_FUNCTIONS } from './text-functions.ts';
import {
  asList,
  asMap,
  asNumber,
  asText,
  bounded,
  isTrue,
  printed,
  sortedEntries,
  type Functions,
  type Value,
} from './values.ts';

const integer = (value: Value): number => Math.trunc(asNumber(value));
const present = (values: readonly Value[]): Json[] => values.map((value) => value ?? null);
const has = (list: readonly Json[], item: Value): boolean => list.some((other) => isDeepStrictEqual(other, item));
const compare = (a: Value, b: Value): number =>
  typeof a === 'string' && typeof b === 'string' ? compareText(a, b) : asNumber(a) - asNumber(b);
const equals = (a: Value, b: Value): boolean => (a ?? null) === (b ?? null);
const toJson = (value: Value): string => toJsonText(sorted(value));
const parsed = (text: Value): Value => parseValue(asText(text));

function sorted(value: Value): Json {
  if (Array.isArray(value)) return value.map(sorted);
  return isRecord(value)
    ? Object.fromEntries(sortedEntries(value).map(([key, field]) => [key, sorted(field)]))
    : (value ?? null);
}

function kindOf(value: Value): string {
  if (value === undefined || value === null) return 'invalid';
  if (typeof value === 'object') return Array.isArray(value) ? 'slice' : 'map';
  return typeof value === 'string' ? 'string' : typeof value === 'boolean' ? 'bool' : 'float64';
}

function index(collection: Value, ...keys: Value[]): Value {
  return keys.reduce((value, key) => {
    if (!Array.isArray(value)) return valueAt(asMap(value), asText(key));
    if (!(integer(key) in value)) throw badTemplate(`the index ${integer(key)} is out of range`);
    return value[integer(key)];
  }, collection);
}

function dict(...pairs: Value[]): JsonObject {
  return Object.fromEntries(pairs.flatMap((key, at) => (at % 2 === 0 ? [[asText(key), pairs[at + 1] ?? null]] : [])));
}

function set(map: Value, key: Value, value: Value): JsonObject {
  return defineField(asMap(map), asText(key), value);
}

/** Sprig changes the first map in place. */
function mergeInto(target: Value, layers: readonly Value[]): JsonObject {
  const result = layers.map(asMap).reduce(overlaid, {});
  for (const [key, value] of Object.entries(result)) set(target, key, value);
  return asMap(target);
}

function divisor(value: Value): number {
  if (integer(value) === 0) throw badTemplate('it divides by zero');
  return integer(value);
}

/** Those of Go, Sprig and Argo CD whose result depends on their arguments alone. `and` and `or` are the evaluator's. */
export const FUNCTIONS: Functions = {
  ...TEXT_FUNCTIONS,
  not: (value) => !isTrue(value),
  eq: (first, ...others) => others.some((other) => equals(first, other)),
  ne: (a, b) => !equals(a, b),
  lt: (a, b) => compare(a, b) < 0,
  le: (a, b) => compare(a, b) <= 0,
  gt: (a, b) => compare(a, b) > 0,
  ge: (a, b) => compare(a, b) >= 0,
  deepEqual: (a, b) => isDeepStrictEqual(a, b),
  default: (fallback, value) => (isTrue(value) ? value : fallback),
  empty: (value) => !isTrue(value),
  coalesce: (...values) => values.find(isTrue),
  ternary: (yes, no, condition) => (isTrue(condition) ? yes : no),
  all: (...values) => values.every(isTrue),
  any: (...values) => values.some(isTrue),
  fail(message) {
    throw badTemplate(asText(message));
  },
  kindOf,
  kindIs: (kind, value) => kindOf(value) === kind,

  int: integer,
  int64: integer,
  atoi: integer,
  float64: asNumber,
  add: (...values) => values.map(integer).reduce((a, b) => a + b, 0),
  add1: (value) => integer(value) + 1,
  sub: (a, b) => integer(a) - integer(b),
  mul: (...values) => values.map(integer).reduce((a, b) => a * b, 1),
  div: (a, b) => Math.trunc(integer(a) / divisor(b)),
  mod: (a, b) => integer(a) % divisor(b),
  max: (...values) => Math.max(...values.map(integer)),
  min: (...values) => Math.min(...values.map(integer)),

  len: (value) => (typeof value === 'string' ? Buffer.byteLength(value) : Object.keys(value ?? []).length),
  index,
  slice: (list, start, end) =>
    (typeof list === 'string' ? list : asList(list)).slice(integer(start), end === undefined ? end : integer(end)),
  list: (...items) => present(items),
  until: (count) => Array.from({ length: bounded(integer(count) * 8) / 8 }, (_, at) => at),
  first: (list) => asList(list)[0],
  last: (list) => asList(list).at(-1),
  rest: (list) => asList(list).slice(1),
  initial: (list) => asList(list).slice(0, -1),
  reverse: (list) => asList(list).toReversed(),
  append: (list, item) => [...asList(list), item ?? null],
  prepend: (list, item) => [item ?? null, ...asList(list)],
  concat: (...lists) => lists.flatMap(asList),
  compact: (list) => asList(list).filter(isTrue),
  uniq: (list) => [...new Map(asList(list).map((item) => [toJsonText(item), item])).values()],
  without: (list, ...items) => asList(list).filter((item) => !has(present(items), item)),
  has: (item, list) => has(asList(list), item),
  sortAlpha: (list) => asList(list).map(printed).sort(compareText),
  toStrings: (list) => asList(list).map(printed),

  dict,
  set,
  unset: (map, key) => (delete asMap(map)[asText(key)], map),
  get: (map, key) => valueAt(asMap(map), asText(key)) ?? '',
  hasKey: (map, key) => Object.hasOwn(asMap(map), asText(key)),
  keys: (...maps) => maps.flatMap((map) => Object.keys(asMap(map))),
  values: (map) => present(Object.values(asMap(map))),
  pick: (map, ...keys) => Object.fromEntries(Object.entries(asMap(map)).filter(([key]) => keys.includes(key))),
  omit: (map, ...keys) => Object.fromEntries(Object.entries(asMap(map)).filter(([key]) => !keys.includes(key))),
  pluck: (key, ...maps) => maps.map((map) => valueAt(map, asText(key))).filter((value) => value !== undefined),
  dig: (...args) => valueAt(args.at(-1), ...args.slice(0, -2).map(asText)) ?? args.at(-2),
  merge: (target, ...others) => mergeInto(target, [...others.toReversed(), target]),
  mergeOverwrite: (target, ...others) => mergeInto(target, [target, ...others]),
  deepCopy: (value) => structuredClone(value),

  toJson,
  toRawJson: toJson,
  toPrettyJson: (value) => JSON.stringify(JSON.parse(toJson(value)), undefined, 2),
  toYaml: (value) => dump(JSON.parse(toJson(value)), { lineWidth: -1, seqNoIndent: true }).replace(/\n$/, ''),
  fromJson: parsed,
  fromYaml: parsed,
  fromYamlArray: parsed,
};
