// What an expression reads of its variables. Bindings that agree in that give the same result.
import { isRecord, type Json } from '../model/json.ts';
import { isNode } from './costs.ts';

/** A variable's name, and then the keys that lead to what is read. */
type Read = readonly string[];

/** Describing more than this takes about as long as evaluating. */
const LONGEST_DESCRIPTION = 200;

/** Lists the longest chains of literal keys, such as `self.spec.?type`. All that lies below each counts as read. */
export function readsOf(part: unknown, variables: readonly string[]): Read[] {
  if (Array.isArray(part)) return part.flatMap((child) => readsOf(child, variables));
  if (!isNode(part)) return [];
  const chain = chainOf(part);
  if (chain) return variables.includes(chain[0]!) ? [chain] : [];
  return readsOf(part.args, variables);
}

function chainOf(part: unknown): Read | undefined {
  if (!isNode(part)) return undefined;
  if (part.op === 'id') return [part.args];
  if (part.op !== '.' && part.op !== '.?' && part.op !== '[]' && part.op !== '[?]') return undefined;
  const [receiver, selector] = part.args;
  const key = isNode(selector) ? selector.op === 'value' && selector.args : selector;
  const chain = chainOf(receiver);
  return chain && typeof key === 'string' ? [...chain, key] : undefined;
}

/** Describes what the reads find, or how far each gets. Returns `undefined` if that is too long. */
export function describeReads(reads: readonly Read[], bindings: Readonly<Record<string, Json>>): string | undefined {
  let text = '';
  const add = (value: Json | undefined): boolean => {
    if (typeof value === 'string') {
      if (value.length > LONGEST_DESCRIPTION) return false;
      text += `${value.length}"${value}`;
    } else if (typeof value !== 'object' || value === null) text += `${value},`;
    else {
      text += Array.isArray(value) ? '[' : '{';
      if (text.length > LONGEST_DESCRIPTION) return false;
      const fits = Array.isArray(value)
        ? value.every(add)
        : Object.keys(value).every((key) => add(key) && add(value[key]));
      if (!fits) return false;
      text += ')';
    }
    return text.length <= LONGEST_DESCRIPTION;
  };
  for (const read of reads) {
    let value: Json | undefined = bindings;
    let depth = 0;
    while (depth < read.length && isRecord(value) && Object.hasOwn(value, read[depth]!)) value = value[read[depth++]!];
    text += `${depth}:`;
    const lacksKey = depth < read.length && isRecord(value);
    if (!add(lacksKey ? undefined : value)) return undefined;
    if (lacksKey) text += '?';
  }
  return text;
}
