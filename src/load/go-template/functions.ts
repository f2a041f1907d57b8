import { createHash } from 'node:crypto';
import { posix } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { dump } from 'js-yaml';
import { RE2JS } from 're2js';
import semver from 'semver';
import { compareText } from '../../model/collections.ts';
import { isRecord, toJsonText, valueAt, type Json, type JsonObject } from '../../model/json.ts';
import { queryEscaped } from '../../model/query-escape.ts';
import { semverRange } from '../remote/tags.ts';
import { parseValue } from '../yaml/documents.ts';
import { defineField, overlaid } from '../yaml/transform-values.ts';
import { badTemplate } from './parse.ts';
import { asList, asMap, asNumber, asText, bounded, isTrue, printed, sortedEntries, type Value } from './values.ts';

type Functions = Readonly<Record<string, (...args: Value[]) => Value>>;

const onTexts =
  (work: (...texts: string[]) => Value) =>
  (...args: Value[]): Value =>
    work(...Array.from({ length: Math.max(args.length, work.length) }, (_, index) => asText(args[index])));
const hash = (name: string): Functions[string] => onTexts((text) => createHash(name).update(text).digest('hex'));
const words = (text: string): string[] =>
  text
    .replace(/([a-z\d])([A-Z])/g, '$1 $2')
    .toLowerCase()
    .split(/[\s_-]+/);
const capital = (word: string): string => word.slice(0, 1).toUpperCase() + word.slice(1);
const quoting =
  (quote: (text: string) => string): Functions[string] =>
  (...args) =>
    args
      .filter((arg) => arg !== undefined && arg !== null)
      .map((arg) => quote(printed(arg)))
      .join(' ');

function joined(parts: readonly string[], glue: string): string {
  bounded(parts.length * glue.length);
  return parts.join(glue);
}

function indent(width: Value, text: Value): string {
  const pad = ' '.repeat(bounded(asNumber(width)));
  return pad + joined(asText(text).split('\n'), `\n${pad}`);
}

export function trimmed(text: string, characters: string): string {
  const kept = [...text].map((character) => !characters.includes(character));
  return [...text].slice(Math.max(0, kept.indexOf(true)), kept.lastIndexOf(true) + 1).join('');
}

/** A name as Argo CD makes it fit for DNS. */
export function normalize(name: string): string {
  const fitted = name.toLowerCase().replace(/[^-a-z0-9.]/g, '-');
  return trimmed(fitted.slice(0, 253), '-.');
}

function slugify(...args: Value[]): string {
  const [longest = 50, keepsWords = true] = args.slice(0, -1);
  const slug = trimmed(normalize(asText(args.at(-1))).replace(/[^a-z0-9]+/g, '-'), '-');
  const cut = keepsWords && slug.length > asNumber(longest) ? slug.lastIndexOf('-', asNumber(longest)) : -1;
  return slug.slice(0, cut > 0 ? cut : asNumber(longest));
}

function printf(format: Value, ...args: Value[]): string {
  return asText(format).replace(
    /%([-+0]{0,3})(\d{0,4})(?:\.(\d))?([a-zA-Z%])/g,
    (_, flags: string, width: string, digits: string | undefined, verb: string) => {
      if (verb === '%') return '%';
      const value = args.shift();
      let text = printed(value);
      if (verb === 'q') text = JSON.stringify(text);
      if (verb === 'f') text = asNumber(value).toFixed(Number(digits ?? 6));
      if (verb === 'x') text = asNumber(value).toString(16);
      return flags.includes('-')
        ? text.padEnd(Number(width))
        : text.padStart(Number(width), flags.includes('0') ? '0' : ' ');
    },
  );
}

function replaceMatches(pattern: string, text: string, replacement: (group: (id: string) => string) => string): string {
  const matcher = RE2JS.compile(pattern).matcher(text);
  let [result, at] = ['', 0];
  const group = (id: string): string =>
    (/^\d+$/.test(id) ? (Number(id) > matcher.groupCount() ? '' : matcher.group(Number(id))) : '') ?? '';
  while (matcher.find()) {
    result += text.slice(at, matcher.start()) + replacement(group);
    bounded(result.length);
    at = matcher.end();
  }
  return result + text.slice(at);
}

const TEXT_FUNCTIONS: Functions = {
  print: (...args) =>
    args
      .map(
        (arg, index) =>
          (index > 0 && typeof arg !== 'string' && typeof args[index - 1] !== 'string' ? ' ' : '') + printed(arg),
      )
      .join(''),
  println: (...args) => `${args.map(printed).join(' ')}\n`,
  printf,
  toString: (value: Value) => printed(value),
  cat: quoting((text) => text),
  quote: quoting((text) => JSON.stringify(text)),
  squote: quoting((text) => `'${text}'`),
  lower: onTexts((text) => text.toLowerCase()),
  upper: onTexts((text) => text.toUpperCase()),
  title: onTexts((text) => text.replace(/\w+/g, capital)),
  kebabcase: onTexts((text) => words(text).join('-')),
  snakecase: onTexts((text) => words(text).join('_')),
  camelcase: onTexts((text) => words(text).map(capital).join('')),
  nospace: onTexts((text) => text.replace(/\s/g, '')),
  trim: onTexts((text) => text.trim()),
  trimAll: onTexts((characters, text) => trimmed(text, characters)),
  trimPrefix: onTexts((prefix, text) => (text.startsWith(prefix) ? text.slice(prefix.length) : text)),
  trimSuffix: onTexts((suffix, text) => (text.endsWith(suffix) ? text.slice(0, text.length - suffix.length) : text)),
  trunc: (length, text) =>
    asNumber(length) < 0 ? asText(text).slice(asNumber(length)) : asText(text).slice(0, asNumber(length)),
  substr: (start, end, text) =>
    asText(text).slice(Math.max(0, asNumber(start)), asNumber(end) < 0 ? undefined : asNumber(end)),
  repeat: (count, text) => asText(text).repeat(bounded(asNumber(count) * asText(text).length) && asNumber(count)),
  replace: onTexts((old, fresh, text) => joined(text.split(old), fresh)),
  contains: onTexts((part, text) => text.includes(part)),
  hasPrefix: onTexts((prefix, text) => text.startsWith(prefix)),
  hasSuffix: onTexts((suffix, text) => text.endsWith(suffix)),
  indent,
  nindent: (width, text) => `\n${indent(width, text)}`,
  join: (glue, list) =>
    joined(
      [list ?? []].flat().flatMap((item) => (item === null ? [] : printed(item))),
      asText(glue),
    ),
  splitList: onTexts((glue, text) => text.split(glue)),
  split: onTexts((glue, text) => Object.fromEntries(text.split(glue).map((part, index) => [`_${index}`, part]))),
  base: onTexts((path) => posix.basename(path) || '.'),
  dir: onTexts((path) => posix.dirname(path)),
  ext: onTexts((path) => posix.extname(path)),
  clean: onTexts((path) => posix.normalize(path).replace(/(?<=.)\/$/, '')),
  urlquery: onTexts(queryEscaped),
  b64enc: onTexts((text) => Buffer.from(text).toString('base64')),
  b64dec: onTexts((text) => Buffer.from(text, 'base64').toString()),
  sha1sum: hash('sha1'),
  sha256sum: hash('sha256'),
  regexMatch: onTexts((pattern, text) => RE2JS.compile(pattern).matcher(text).find()),
  regexFind: onTexts((pattern, text) => {
    const matcher = RE2JS.compile(pattern).matcher(text);
    return matcher.find() ? matcher.group() : '';
  }),
  regexReplaceAll: onTexts((pattern, text, fresh) =>
    replaceMatches(pattern, text, (group) =>
      fresh.replace(/\$(?:\{(\w+)\}|(\w+))/g, (_, braced?: string, bare?: string) => group(braced ?? bare!)),
    ),
  ),
  regexReplaceAllLiteral: onTexts((pattern, text, fresh) => replaceMatches(pattern, text, () => fresh)),
  semverCompare: onTexts((range, version) =>
    semver.satisfies(semver.coerce(version, { includePrerelease: true }) ?? '', semverRange(range)),
  ),
  normalize: onTexts(normalize),
  slugify,
};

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
