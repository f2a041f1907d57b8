// Expands the words of a script as a shell would, as far as their values are known.
import type { CommandExpansionPart, ParameterExpansionPart, Word, WordPart } from 'unbash';
import { calculate } from './arithmetic.ts';
import { bounded, isKnown, NEXT_ITEM, UNKNOWN } from './state.ts';

/** The most rounds of a loop that are followed one by one. */
export const MAX_ROUNDS = 120;

export interface Scope {
  /** Returns `undefined` for a variable that neither the manifest nor the script sets. */
  readonly variable: (name: string) => string | undefined;
  /** What each command substitution printed. */
  readonly outputs: ReadonlyMap<CommandExpansionPart, string>;
}

export function substitutionsIn(parts: readonly WordPart[] = []): CommandExpansionPart[] {
  return parts.flatMap((part) =>
    part.type === 'CommandExpansion' ? part : part.type === 'DoubleQuoted' ? substitutionsIn(part.parts) : [],
  );
}

/** Expands a word where the shell does not split it, as in an assignment. */
export function textOf(word: Word, scope: Scope): string {
  return bounded(word.parts?.map((part) => valueOf(part, scope)).join('') ?? word.value).replaceAll(NEXT_ITEM, ' ');
}

/** Expands a word to arguments. */
export function fieldsOf(word: Word, scope: Scope): string[] {
  if (!word.parts) return [word.value];
  const separators = scope.variable('IFS') ?? ' \t\n';
  const pieces = word.parts.map((part) => {
    const value = valueOf(part, scope);
    if (part.type === 'BraceExpansion') return word.parts!.length > 1 && value.includes(NEXT_ITEM) ? UNKNOWN : value;
    if (part.type === 'Glob' && part.kind !== 'question') return UNKNOWN;
    if (!part.type.endsWith('Expansion')) return value;
    return [...value].map((letter) => (separators.includes(letter) ? NEXT_ITEM : letter)).join('');
  });
  const fields = bounded(pieces.join('')).split(NEXT_ITEM);
  const keepsEmpty = word.parts.some(({ type, text }) => type.endsWith('Quoted') && !text.includes('@'));
  return keepsEmpty ? fields : fields.filter((field) => field !== '');
}

/** The output of `seq`, or the items of `{1..9}`. */
export function sequence(first: number, last: number): string[] {
  const length = last - first + 1;
  if (!Number.isInteger(length) || length < 1) return [UNKNOWN];
  // One item that is partly unknown stands for all those between the ends.
  if (length > MAX_ROUNDS) return [String(first), `1${UNKNOWN}`, String(last)];
  return Array.from({ length }, (_, index) => String(first + index));
}

function valueOf(part: WordPart, scope: Scope): string {
  switch (part.type) {
    case 'Literal':
    case 'Glob':
    case 'SingleQuoted':
    case 'AnsiCQuoted':
      return part.value;
    case 'DoubleQuoted':
      return part.parts.map((inner) => valueOf(inner, scope)).join('');
    case 'SimpleExpansion':
      return scope.variable(part.text.slice(1)) ?? UNKNOWN;
    case 'ParameterExpansion':
      return parameterOf(part, scope);
    case 'CommandExpansion':
      return scope.outputs.get(part) ?? UNKNOWN;
    case 'ArithmeticExpansion':
      return calculate(part.expression, scope.variable).value;
    case 'BraceExpansion': {
      const [, first, last] = /^\{(\d+)\.\.(\d+)\}$/.exec(part.text) ?? [];
      if (first) return sequence(Number(first), Number(last)).join(NEXT_ITEM);
      if (!part.text.includes(',') && !part.parts) return /^\{\w+\.\./.test(part.text) ? UNKNOWN : part.text;
      return /^\{[\w.,:-]+\}$/.test(part.text) ? part.text.slice(1, -1).replaceAll(',', NEXT_ITEM) : UNKNOWN;
    }
    default:
      return UNKNOWN;
  }
}

function parameterOf({ parameter, prefix, index, operation }: ParameterExpansionPart, scope: Scope): string {
  const value = scope.variable(parameter);
  if (prefix || (index && !['@', '*'].includes(index.text))) return UNKNOWN;
  if (!operation) return value ?? UNKNOWN;
  if (operation.type === 'Default') {
    const { operator, operand } = operation;
    if (operator.endsWith('+')) return UNKNOWN;
    if (operator.endsWith('?')) return value ?? UNKNOWN;
    return value === undefined || (value === '' && operator.startsWith(':')) ? textOf(operand, scope) : value;
  }
  if (value === undefined || !isKnown(value)) return UNKNOWN;
  if (operation.type === 'Remove') return trimmed(value, operation.operator, textOf(operation.operand, scope));
  if (operation.type !== 'Replace' || operation.operator !== '//') return UNKNOWN;
  const pattern = textOf(operation.pattern, scope);
  return isPlain(pattern) ? value.split(pattern).join(textOf(operation.replacement, scope)) : UNKNOWN;
}

export function isPlain(pattern: string): boolean {
  return isKnown(pattern) && !/[*?[(]/.test(pattern);
}

/** Reads the patterns that take an address apart, as in `${address%%:*}` and `${url#*://}`. */
function trimmed(value: string, operator: '#' | '##' | '%' | '%%', pattern: string): string {
  const isPrefix = operator.startsWith('#');
  const text = pattern.replace(isPrefix ? /^\*/ : /\*$/, '');
  if (!isPlain(text) || text === '') return UNKNOWN;
  if (text === pattern) {
    if (isPrefix) return value.startsWith(text) ? value.slice(text.length) : value;
    return value.endsWith(text) ? value.slice(0, -text.length) : value;
  }
  const position = operator === '#' || operator === '%%' ? value.indexOf(text) : value.lastIndexOf(text);
  return position < 0 ? value : isPrefix ? value.slice(position + text.length) : value.slice(0, position);
}
