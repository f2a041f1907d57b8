import type { ASTNode, Environment } from '@marcbachmann/cel-js';
import { toJsonText } from '../model/json.ts';
import { spend } from './budget.ts';

const SORTED_BY_KEY = 'sortedByFirstOfPair';

/** `lists.range(n)` parses as a method call, so `lists` has to be a value. */
class Lists {}

/** Adds cel-go's lists extension. */
export function withListFunctions(environment: Environment): Environment {
  return environment
    .registerFunction('list.slice(int, int): list', slice)
    .registerFunction('list.flatten(): list', flatten)
    .registerFunction('list.flatten(int): list', flatten)
    .registerFunction('list.distinct(): list', distinct)
    .registerFunction('list.reverse(): list', (list: unknown[]) => list.toReversed())
    .registerFunction('list.sort(): list', (list: unknown[]) => list.toSorted(compare))
    .registerFunction(`list.${SORTED_BY_KEY}(): list`, (pairs: unknown[][]) =>
      pairs.toSorted(([a], [b]) => compare(a, b)).map(([, item]) => item),
    )
    .registerType('Lists', Lists)
    .registerConstant('lists', 'Lists', new Lists())
    .registerFunction('Lists.range(int): list', (_: Lists, length: bigint) => {
      spend(Math.max(Number(length), 0));
      return Array.from({ length: Number(length) }, (_item, index) => BigInt(index));
    });
}

/** The source with its first `sortBy` written as a `map`, if it has one. The library's macros cannot bind a variable. */
export function withSortByExpanded(source: string, part: unknown): string | undefined {
  if (Array.isArray(part))
    return part.reduce<string | undefined>((done, child) => done ?? withSortByExpanded(source, child), undefined);
  if (typeof part !== 'object' || part === null || !('op' in part)) return undefined;
  const node = part as ASTNode;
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
