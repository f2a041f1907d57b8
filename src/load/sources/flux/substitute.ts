import { isRecord, type Json } from '../../../model/json.ts';
import { matchesGlob } from '../../../model/matching.ts';
import { Broken } from '../../content.ts';
import { parseValue } from '../../documents.ts';

const DEEPEST_DEFAULT = 5;
const LONGEST_RESULT = 2 ** 24;
const LONGEST_TRIMMED = 1000;
const VARIABLE = /\$\$\{|\$\{(#?)([A-Za-z_]\w*)((?:[^\w{}](?:[^{}]|\$\{[^{}]*\}){0,500})?)\}/g;

export interface Variables {
  readonly values: ReadonlyMap<string, string>;
  /** Some come from objects that could not be read, so one that is unknown is left as it is written. */
  readonly arePartial: boolean;
}

/** Flux substitutes in an object's YAML, so a value that becomes `3` or `true` is no longer text. */
export function substituteIn(value: Json, variables: Variables, isText = false): Json {
  if (Array.isArray(value)) return value.map((item) => substituteIn(item, variables, isText));
  if (isRecord(value)) {
    return Object.fromEntries(
      Object.entries(value).map(([key, field]) => [
        substitute(key, variables),
        substituteIn(field ?? null, variables, isText || key === 'metadata'),
      ]),
    );
  }
  if (typeof value !== 'string') return value;
  const text = substitute(value, variables);
  if (text === value || text.includes('\n')) return text;
  const parsed = parseValue(text);
  if (typeof parsed === 'string') return /^["']/.test(text) ? parsed : text;
  return isText || parsed === undefined || (parsed !== null && typeof parsed === 'object' && !/^[[{]/.test(text))
    ? text
    : parsed;
}

/** The shell's `${name}` with its operators. `$name` is left alone, and `$${name}` gives `${name}`. */
export function substitute(text: string, variables: Variables, depth = 0): string {
  if (depth > DEEPEST_DEFAULT || !text.includes('${')) return text;
  let size = 0;
  return text.replace(VARIABLE, (all, length: string, name: string | undefined, operation: string) => {
    if (name === undefined) return '${';
    const value = variables.values.get(name);
    const fallback = /^:?[-=]/.exec(operation);
    if (value === undefined && variables.arePartial && !fallback) return all;
    const operand = substitute(operation, variables, depth + 1);
    const result = fallback
      ? value || operand.slice(fallback[0].length)
      : length
        ? String((value ?? '').length)
        : operate(value ?? '', operand);
    if ((size += result.length) > LONGEST_RESULT)
      throw new Broken('render-failed', 'its variables expand to more than 16 MiB');
    return result;
  });
}

function operate(value: string, operation: string): string {
  const [, operator = '', operand = ''] = /^(\^\^?|,,?|##?|%%?|\/[/#%]?|:\+?)?(.*)$/s.exec(operation)!;
  const [old = '', ...rest] = operand.split(/(?<!\\)\//).map((part) => part.replaceAll('\\/', '/'));
  const fresh = rest.join('/');
  const cuts = (): number[] => Array.from({ length: Math.min(value.length, LONGEST_TRIMMED) + 1 }, (_, index) => index);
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
      return value.slice(
        cuts()
          .filter((cut) => matchesGlob(operand, value.slice(0, cut)))
          .at(operator === '#' ? 0 : -1) ?? 0,
      );
    case '%':
    case '%%':
      return value.slice(
        0,
        value.length -
          (cuts()
            .filter((cut) => matchesGlob(operand, value.slice(value.length - cut)))
            .at(operator === '%' ? 0 : -1) ?? 0),
      );
    case '/':
      return value.replace(old, () => fresh);
    case '//':
      return old ? value.split(old).join(fresh) : value;
    case '/#':
      return value.startsWith(old) ? fresh + value.slice(old.length) : value;
    case '/%':
      return value.endsWith(old) ? value.slice(0, value.length - old.length) + fresh : value;
    case ':+':
      return value && operand;
    case ':': {
      const [start = 0, length] = operand.split(':').map(Number);
      return value.slice(start || 0).slice(0, length);
    }
    default:
      return value;
  }
}
