import { Environment } from '@marcbachmann/cel-js';
import { parseQuantity } from '../kube/quantity.ts';
import { isRecord, toJsonText } from '../model/json.ts';
import { spend } from './budget.ts';
import { isNode } from './costs.ts';
import { matches } from './matches.ts';

/** The library's own `matches` backtracks, so calls of it are turned into calls of this. */
export const LINEAR_MATCHES = 'matchesInLinearTime';

const SORTED_BY_KEY = 'sortedByFirstOfPair';
const CLAUSE = /%(?:\.(\d+))?(.?)/gs;
const RADIXES: Readonly<Record<string, number>> = { d: 10, b: 2, o: 8, x: 16, X: 16 };
const ESCAPES = new Map([...'\x07\b\f\n\r\t\v\\"'].map((character, index) => [character, 'abfnrtv\\"'[index]]));

/** By signature, the functions that Eno's and Kubernetes' CEL have and the library lacks. */
const FUNCTIONS = {
  'string.replace(string, string): string': replace,
  'string.replace(string, string, int): string': replace,
  'string.charAt(int): string': charAt,
  'string.reverse(): string': (text: string) => [...text].reverse().join(''),
  'string.format(list): string': format,
  'Strings.quote(string): string': (_: unknown, text: string) => quote(text),

  'list.slice(int, int): list': slice,
  'list.flatten(): list': flatten,
  'list.flatten(int): list': flatten,
  'list.distinct(): list': distinct,
  'list.reverse(): list': (list: unknown[]) => list.toReversed(),
  'list.sort(): list': (list: unknown[]) => list.toSorted(compare),
  [`list.${SORTED_BY_KEY}(): list`]: (pairs: unknown[][]) =>
    pairs.toSorted(([a], [b]) => compare(a, b)).map(([, item]) => item),
  'Lists.range(int): list': (_: unknown, length: bigint) => {
    spend(Math.max(Number(length), 0));
    return Array.from({ length: Number(length) }, (_item, index) => BigInt(index));
  },

  [`string.${LINEAR_MATCHES}(string): bool`]: matches,
  'matches(string, string): bool': matches,
  'string(google.protobuf.Timestamp): string': timestampText,
  'string(google.protobuf.Duration): string': (duration: object) => `${Number(duration) / 1000}s`,
  'int(google.protobuf.Timestamp): int': (time: Date) => BigInt(Math.floor(Number(time) / 1000)),
  'int(uint): int': (number: { value: bigint }) => number.value,
  'compareResourceQuantities(string, string): int': (a: string, b: string) =>
    BigInt(Math.sign(quantity(a) - quantity(b))),
  'Base64.encode(bytes): string': (_: unknown, bytes: Uint8Array) => Buffer.from(bytes).toString('base64'),
  'Base64.decode(string): bytes': (_: unknown, text: string) => Buffer.from(text, 'base64'),
};

export function environmentWith(variables: readonly string[]): Environment {
  const environment = new Environment({ enableOptionalTypes: true, homogeneousAggregateLiterals: false });
  // `base64.encode(x)` parses as a method call, so `base64` has to be a value.
  for (const name of ['Strings', 'Lists', 'Base64']) {
    class Namespace {}
    environment.registerType(name, Namespace).registerConstant(name.toLowerCase(), name, new Namespace());
  }
  for (const [signature, handler] of Object.entries(FUNCTIONS)) environment.registerFunction(signature, handler);
  for (const name of variables) environment.registerVariable(name, 'dyn');
  return environment;
}

function quantity(text: string): number {
  const value = parseQuantity(text);
  if (value === undefined) throw new Error('not a quantity');
  return value;
}

function replace(text: string, old: string, fresh: string, most = -1n): string {
  const parts = old === '' ? ['', ...text, ''] : text.split(old);
  const count = most < 0 ? parts.length - 1 : Math.min(Number(most), parts.length - 1);
  spend((count * fresh.length) / 8);
  return [parts.slice(0, count + 1).join(fresh), ...parts.slice(count + 1)].join(old);
}

function charAt(text: string, index: bigint): string {
  const characters = [...text];
  if (index < 0 || index > characters.length) throw new Error(`index out of range: ${index}`);
  return characters[Number(index)] ?? '';
}

function quote(text: string): string {
  return `"${[...text].map((character) => (ESCAPES.has(character) ? `\\${ESCAPES.get(character)}` : character)).join('')}"`;
}

function format(template: string, values: readonly unknown[]): string {
  let used = 0;
  return template.replace(CLAUSE, (_, precision: string | undefined, verb: string) => {
    if (verb === '%') return '%';
    if (used >= values.length) throw new Error(`format needs more than ${values.length} values`);
    const text = formatted(values[used++], verb, Number(precision ?? 6));
    if (text === undefined) throw new Error(`%${verb} cannot format value ${used}`);
    spend(text.length / 8);
    return text;
  });
}

function formatted(value: unknown, verb: string, precision: number): string | undefined {
  const isNumber = typeof value === 'number' || typeof value === 'bigint';
  if (verb === 's') return shown(value);
  if (verb === 'f' && isNumber) return Number(value).toFixed(precision);
  if (verb === 'e' && isNumber)
    return Number(value)
      .toExponential(precision)
      .replace(/(?<=e[+-])\d$/, '0$&');
  const radix = RADIXES[verb];
  let digits: string | undefined;
  if (radix && (typeof value === 'bigint' || (radix === 10 && isNumber))) digits = value.toString(radix);
  else if (radix === 2 && typeof value === 'boolean') digits = String(Number(value));
  else if (radix === 16 && (typeof value === 'string' || value instanceof Uint8Array))
    digits = Buffer.from(value).toString('hex');
  return verb === 'X' ? digits?.toUpperCase() : digits;
}

function shown(value: unknown): string {
  spend(5 + (typeof value === 'string' || value instanceof Uint8Array ? value.length / 8 : 0));
  if (Array.isArray(value)) return `[${value.map(shown).join(', ')}]`;
  if (value instanceof Uint8Array) return Buffer.from(value).toString();
  if (value instanceof Date) return timestampText(value);
  // A duration is written through Intl.
  if (isRecord(value) && Object.getPrototypeOf(value) !== Object.prototype) spend(300);
  if (!isRecord(value) || Object.getPrototypeOf(value) !== Object.prototype) return String(value);
  const keys = Object.keys(value).sort();
  return `{${keys.map((key) => `${key}: ${shown(value[key])}`).join(', ')}}`;
}

export function timestampText(time: Date): string {
  return time.toISOString().replace(/\.?0+Z$/, 'Z');
}

/** The source with its first `sortBy` written as a `map`, if it has one. The library's macros cannot bind a variable. */
export function withSortByExpanded(source: string, node: unknown): string | undefined {
  if (Array.isArray(node))
    return node.reduce<string | undefined>((done, child) => done ?? withSortByExpanded(source, child), undefined);
  if (!isNode(node)) return undefined;
  if (node.op !== 'rcall' || node.args[0] !== 'sortBy') return withSortByExpanded(source, node.args);
  const [variable, key] = node.args[2];
  if (variable?.op !== 'id' || !key) throw new Error('write sortBy(variable, key)');
  const before = source.slice(0, source.lastIndexOf('sortBy', variable.start - 'sortBy('.length));
  const keyText = source.slice(source.indexOf(',', variable.end) + 1, node.end - 1);
  return `${before}map(${variable.args}, [${keyText}, ${variable.args}]).${SORTED_BY_KEY}()${source.slice(node.end)}`;
}

function slice(list: unknown[], from: bigint, to: bigint): unknown[] {
  if (from < 0 || from > to || to > list.length)
    throw new Error(`cannot slice(${from}, ${to}) a list of ${list.length}`);
  return list.slice(Number(from), Number(to));
}

function flatten(list: unknown[], depth = 1n): unknown[] {
  if (depth < 0) throw new Error('the depth must not be negative');
  return list.flatMap((item) => {
    spend(2);
    return depth > 0 && Array.isArray(item) ? flatten(item, depth - 1n) : [item];
  });
}

function distinct(list: unknown[]): unknown[] {
  const seen = new Set<string>();
  return list.filter((item) => seen.size < seen.add(canonical(item)).size);
}

/** The same text for equal values, whatever the order of their keys. */
function canonical(value: unknown): string {
  spend(10 + (typeof value === 'string' ? value.length / 8 : 0));
  if (Array.isArray(value)) return `[${value.map(canonical).join()}]`;
  if (typeof value !== 'object' || value === null || value instanceof Date) return toJsonText(value);
  return `{${Object.entries(value).map(canonical).sort().join()}}`;
}

function compare(a: unknown, b: unknown): number {
  const isOrdered = typeof a !== 'object' || a instanceof Date;
  if (!isOrdered || typeof a !== typeof b) throw new Error('only numbers, strings, booleans or times of one type sort');
  return (a as number) < (b as number) ? -1 : Number((a as number) > (b as number));
}
