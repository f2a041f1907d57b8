// Keeps the result of an entry point that a change has left as it was. `checkTree` does no I/O, so its arguments are the
// whole key. Every entry point is still loaded, so what loading reads needs no place in that key.
import { checkTree, type CheckResult, type CheckTreeOptions } from '../check/check.ts';
import { isSameTree, textOfTree } from '../check/phases/same-tree.ts';
import { cachePath, digestOfContent, readFromCache, writeToCache } from '../load/files/cache.ts';
import { isRegularFile, readBytes } from '../load/files/files.ts';
import type { Input } from '../load/input.ts';
import { distinct } from '../model/collections.ts';
import type { Graph } from '../model/graph.ts';
import type { KubeObject } from '../model/object.ts';
import { attempt } from '../model/problem.ts';
import { objectsIn } from '../model/stack.ts';
import { filesOfInput } from './earlier-revision.ts';

const NO_GRAPH: Graph = { events: [], goal: [], gates: [], windows: [] };

export function checkUnlessStored(input: Input, given: CheckTreeOptions, build: string): CheckResult {
  const { root } = input;
  if (!given.before || given.snapshot || !isSameTree(given.before, root)) return checkTree(root, given);
  const options = { ...given, before: root };
  const objects = objectsIn([root]);
  const file = attempt(() => {
    // The build has the shipped rules, and a tree's text has no lines, which come from its files.
    const rules = options.rules.filter(({ source }) => source !== 'shipped');
    const files = distinct(filesOfInput(input)).filter(isRegularFile).sort().map(readBytes);
    const others = encode({ ...options, before: undefined, rules }, objects);
    return cachePath('checked', [build, process.version, textOfTree(root), others, files.map(digestOfContent).join()]);
  });
  const stored = file && readFromCache(file);
  if (stored) return { ...(decode(stored, objects) as CheckResult), graphs: new Map() };
  const result = checkTree(root, options);
  const text = file && attempt(() => encode({ ...result, graphs: undefined }, objects));
  if (text) writeToCache(file, Buffer.from(text));
  return result;
}

/**
 * An object of the tree is written as its index, so no manifest gets into the cache. Throws at any other manifest, and
 * at what JSON would lose, such as the functions of a fix.
 */
function encode(data: object, objects: readonly KubeObject[]): string {
  const indexes = new Map<unknown, number>(objects.map((object, index) => [object, index]));
  return JSON.stringify(data, (name, value: unknown) => {
    if (indexes.has(value)) return { $object: indexes.get(value) };
    if (name === 'graph' && isPlainObject(value) && 'gates' in value) return { $graph: true };
    const isScalar = ['string', 'boolean', 'undefined'].includes(typeof value) || Number.isFinite(value);
    if (isScalar || value === null || Array.isArray(value) || (isPlainObject(value) && !('body' in value)))
      return value;
    throw new Error(`${name} cannot be stored`);
  });
}

function decode(text: string, objects: readonly KubeObject[]): unknown {
  return JSON.parse(text, (_, value: unknown) => {
    if (!isPlainObject(value)) return value;
    return '$object' in value ? objects[value.$object as number] : '$graph' in value ? NO_GRAPH : value;
  });
}

function isPlainObject(value: unknown): value is object {
  return typeof value === 'object' && value !== null && Object.getPrototypeOf(value) === Object.prototype;
}
