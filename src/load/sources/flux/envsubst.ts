import { matchesName } from '../../files/globs.ts';
import { renderFailed } from '../../result/result.ts';

const DEEPEST_NESTING = 20;
const LONGEST_RESULT = 2 ** 24;
const LONGEST_TRIMMED = 1000;

const NAME = /[\p{L}\p{Nd}_]+/uy;
const OPERATOR = /:[-=?+]|[=:]|[,^]{1,2}|\/[/#%]?|##?|%%?/y;
const DEFAULT_OPERATORS = ['=', ':=', ':-', ':?', ':+'];
/** The literal text of an operand ends at a nested variable, or at the operand's delimiter. */
const UNTIL_BRACE = /(?:(?!\$\{)[^}])+/y;
const UNTIL_COLON = /(?:(?!\$\{)[^}:])+/y;
const ESCAPED_UNTIL_SLASH = /(?:\$\$|\\[\\/]|(?!\$\{)[^/])+/y;
const ESCAPED_UNTIL_BRACE = /(?:\$\$|\\[\\/]|(?!\$\{)[^}])+/y;

export interface Variables {
  readonly values: ReadonlyMap<string, string>;
  /** Some come from objects that could not be read, so one that is unknown is left as it is written. */
  readonly arePartial: boolean;
  /** An unset variable with no default, or an expression that cannot be parsed, throws a `SubstitutionError`. */
  readonly isStrict?: boolean;
}

/** Flux would fail on this text. The message quotes no value. */
export class SubstitutionError extends Error {}

/**
 * Flux's envsubst: `${name}` with the shell's operators. `$name` is left alone, and `$$` gives `$`.
 * Unlike a shell, it reads `:+` and `:?` as defaults.
 */
export function substitute(text: string, { values, arePartial, isStrict }: Variables): string {
  const starts = /\$[${]/g;
  let [result, at] = ['', 0];
  for (let start = starts.exec(text); start; start = starts.exec(text)) {
    result += text.slice(at, start.index);
    at = start.index + 2;
    if (start[0] === '$$') {
      result += '$';
      continue;
    }
    try {
      result += variable(0);
    } catch (error) {
      if (isStrict || !(error instanceof SubstitutionError)) throw error;
      result += text.slice(start.index, at);
    }
    starts.lastIndex = at;
    refuseIfHuge(result.length - at);
  }
  return result + text.slice(at);

  /** Parses and evaluates one `${...}`, from just after its opening brace. */
  function variable(depth: number): string {
    if (depth > DEEPEST_NESTING) throw new SubstitutionError(`variables are nested more than ${DEEPEST_NESTING} deep`);
    const start = at - 2;
    const wantsLength = take(/#/y) !== undefined;
    const name = expect(NAME);
    const operator = (wantsLength ? undefined : take(OPERATOR)) ?? '';
    const operands = operandsOf(operator, depth);
    expect(/\}/y);
    const value = values.get(name);
    if (DEFAULT_OPERATORS.includes(operator)) return value || operands.join('');
    if (value === undefined && arePartial) return text.slice(start, at);
    if (value === undefined && isStrict) {
      throw new SubstitutionError(`the variable ${name} is not set; set it, give it a default, or write $\${${name}}`);
    }
    return wantsLength ? String(Buffer.byteLength(value ?? '')) : operate(value ?? '', operator, operands);
  }

  function operandsOf(operator: string, depth: number): string[] {
    const operand = (literal: RegExp): string => {
      if (take(/\$\{/y)) return variable(depth + 1);
      const written = expect(literal);
      return operator.startsWith('/') ? written.replace(/\$(\$)|\\([\\/])/g, '$1$2') : written;
    };
    const isAtEnd = (): boolean => text[at] === '}';
    const operands: string[] = [];
    if (DEFAULT_OPERATORS.includes(operator)) {
      for (let length = 0; !isAtEnd(); refuseIfHuge(length)) {
        operands.push(operand(UNTIL_BRACE));
        length += operands.at(-1)!.length;
      }
    } else if (operator === ':') {
      operands.push(operand(UNTIL_COLON));
      if (take(/:+/y)) operands.push(operand(UNTIL_BRACE));
    } else if (operator.startsWith('/')) {
      operands.push(operand(ESCAPED_UNTIL_SLASH));
      expect(/\/+/y);
      if (!isAtEnd()) operands.push(operand(ESCAPED_UNTIL_BRACE));
    } else if (/^[#%]/.test(operator)) {
      operands.push(operand(UNTIL_BRACE));
    }
    return operands;
  }

  function take(pattern: RegExp): string | undefined {
    pattern.lastIndex = at;
    const found = pattern.exec(text)?.[0];
    at += found?.length ?? 0;
    return found;
  }

  function expect(pattern: RegExp): string {
    const found = take(pattern);
    if (found !== undefined) return found;
    throw new SubstitutionError('Flux cannot parse a ${...} in it; write $${ for a literal ${');
  }
}

function refuseIfHuge(length: number): void {
  if (length > LONGEST_RESULT) throw renderFailed('its variables expand to more than 16 MiB');
}

function operate(value: string, operator: string, [first = '', second]: readonly string[]): string {
  switch (operator) {
    case '^^':
      return value.toUpperCase();
    case '^':
      return value.slice(0, 1).toUpperCase() + value.slice(1);
    case ',,':
      return value.toLowerCase();
    case ',':
      return value.slice(0, 1).toLowerCase() + value.slice(1);
    case '#':
    case '##':
      return withoutPrefix(value, first, operator === '##');
    case '%':
    case '%%':
      return reversed(withoutPrefix(reversed(value), reversed(first), operator === '%%'));
    case '/':
      return value.replace(first, () => second ?? '');
    case '//':
      refuseIfHuge(value.split(first).length * (second ?? '').length);
      return value.replaceAll(first, () => second ?? '');
    case '/#':
      return second !== undefined && value.startsWith(first) ? second + value.slice(first.length) : value;
    case '/%':
      return second !== undefined && value.endsWith(first)
        ? value.slice(0, value.length - first.length) + second
        : value;
    case ':':
      return substring(value, first, second);
    default:
      return value;
  }
}

function reversed(text: string): string {
  return [...text].reverse().join('');
}

/** Removes the shortest or the longest prefix that matches. An empty prefix never counts. */
function withoutPrefix(value: string, glob: string, isLongest: boolean): string {
  if (value.length > LONGEST_TRIMMED)
    throw new SubstitutionError(`# and % take a value of at most ${LONGEST_TRIMMED} characters`);
  const ends = Array.from({ length: value.length }, (_, index) => (isLongest ? value.length - index : index + 1));
  return value.slice(ends.find((end) => matchesName(glob, value.slice(0, end))) ?? 0);
}

/** Offsets count bytes, and one that is not an integer leaves the value whole. */
function substring(value: string, offset: string, length: string | undefined): string {
  if (![offset, length ?? '0'].every((text) => /^[-+]?\d+$/.test(text))) return value;
  if (Number(length) < 0) throw new SubstitutionError('Flux cannot take a substring of negative length');
  const rest = Buffer.from(value).subarray(Number(offset));
  return rest.subarray(0, length === undefined ? undefined : Number(length)).toString();
}
