import type { Environment } from '@marcbachmann/cel-js';
import { isRecord } from '../model/json.ts';
import { spend } from './budget.ts';

const CLAUSE = /%(?:\.(\d+))?(.?)/gs;
const RADIXES: Readonly<Record<string, number>> = { d: 10, b: 2, o: 8, x: 16, X: 16 };
const ESCAPES = new Map([...'\x07\b\f\n\r\t\v\\"'].map((character, index) => [character, 'abfnrtv\\"'[index]]));

/** `strings.quote(x)` parses as a method call, so `strings` has to be a value. */
class Strings {}

/** Adds the parts of cel-go's strings extension that the library lacks. */
export function withStringFunctions(environment: Environment): Environment {
  return environment
    .registerFunction('string.replace(string, string): string', replace)
    .registerFunction('string.replace(string, string, int): string', replace)
    .registerFunction('string.charAt(int): string', charAt)
    .registerFunction('string.reverse(): string', (text: string) => [...text].reverse().join(''))
    .registerFunction('string.format(list): string', format)
    .registerType('Strings', Strings)
    .registerConstant('strings', 'Strings', new Strings())
    .registerFunction('Strings.quote(string): string', (_: Strings, text: string) => quote(text));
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
  if (verb === 'f') return isNumber ? Number(value).toFixed(precision) : undefined;
  if (verb === 'e')
    return isNumber
      ? Number(value)
          .toExponential(precision)
          .replace(/(?<=e[+-])\d$/, '0$&')
      : undefined;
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
  return `{${Object.keys(value)
    .sort()
    .map((key) => `${key}: ${shown(value[key])}`)
    .join(', ')}}`;
}

export function timestampText(time: Date): string {
  return time.toISOString().replace(/\.?0+Z$/, 'Z');
}
