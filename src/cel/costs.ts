// What each part of an expression costs. The library has no cost limit, so its nodes are wrapped.
import type { ASTNode } from '@marcbachmann/cel-js';
import { isRecord } from '../model/json.ts';
import { spend } from './budget.ts';

const ITEMS_PER_STEP = 8;
/** Raising an error, before the cost of its message, which quotes the source. */
const ERROR_STEPS = 200;
const TIME_ZONE_STEPS = 2000;
/** V8 finds a text up to this length without comparing it anew at every position. */
const LONGEST_QUICK_SEARCH = 250;
const BUILDERS = new Set(['list', 'map']);
const COMPARISONS = new Set(['==', '!=', 'in']);
const TIME_PARTS = /^get(Date|DayOf\w+|FullYear|Hours|Minutes|Month|Seconds)$/;

type Evaluate = (evaluator: unknown, node: unknown, context: unknown) => unknown;
/** The parts of the library's nodes that its types leave out. */
type Node = ASTNode & {
  meta: { evaluate: Evaluate; macro?: { evaluate: Evaluate }; alternate?: { args: { step: Node } } };
  /** Does the node's own work, given the values of its operands. */
  handle?: (...operands: unknown[]) => unknown;
};

/** The steps of the functions that cost more than reading their operands. The receiver is the first operand. */
const FUNCTION_STEPS: Readonly<Record<string, (...operands: unknown[]) => number>> = {
  contains: searchSteps,
  indexOf: searchSteps,
  lastIndexOf: (text, part) => (lengthOf(text) * lengthOf(part)) / 32,
  split: (text, part) => lengthOf(text) / 4 + searchSteps(text, part),
  replace: (text, part) => lengthOf(text) / 2 + searchSteps(text, part),
  join: (list, separator) => (weightOf(list) + lengthOf(list) * lengthOf(separator)) / ITEMS_PER_STEP,
  sort: sortSteps,
  sortedByFirstOfPair: sortSteps,
  charAt: (text) => lengthOf(text) / 2,
  reverse: (text) => lengthOf(text) / 2,
  quote: (_, text) => lengthOf(text),
  format: (template) => lengthOf(template) * 2,
  json: (bytes) => lengthOf(bytes),
  // The library reads a duration with a pattern that backtracks.
  duration: (text) => 10 + lengthOf(text) ** 3 / 100,
  compareResourceQuantities: (a, b) => 10 + (lengthOf(a) ** 2 + lengthOf(b) ** 2) / 32,
};

const weights = new WeakMap<object, number>();
const keyCounts = new WeakMap<object, number>();
let lastError: unknown;

export function isNode(part: unknown): part is ASTNode {
  return isRecord(part) && 'op' in part;
}

/** Makes a checked expression spend steps as it is evaluated. */
export function meter(part: unknown, sourceLength: number): void {
  if (Array.isArray(part)) return part.forEach((child) => meter(child, sourceLength));
  if (!isNode(part)) return;
  const node = part as Node;
  const { meta, op, args, handle } = node;
  const errorSteps = ERROR_STEPS + sourceLength / ITEMS_PER_STEP;
  meter(args, sourceLength);
  charge(meta.macro ?? meta, BUILDERS.has(op) ? weightOf : lengthOf, errorSteps);
  if (meta.alternate && node.op === 'rcall') {
    // A loop over a map lists all its keys, however soon it ends.
    const range = (node.args[1] as Node).meta;
    charge(range.macro ?? range, (value) => keyCountOf(value) * ITEMS_PER_STEP, errorSteps);
    charge(meta.alternate.args.step.meta, () => 0, errorSteps);
  } else if (handle && (node.op === 'call' || node.op === 'rcall')) {
    const stepsOf = callSteps(node.args[0]);
    node.handle = (operands, ...rest) => (spend(stepsOf(operands as unknown[])), handle(operands, ...rest));
  } else if (handle && COMPARISONS.has(op)) {
    node.handle = (left, right, ...rest) => (spend(comparisonSteps(op, left, right)), handle(left, right, ...rest));
  }
}

function charge(target: { evaluate: Evaluate }, sizeOf: (value: unknown) => number, errorSteps: number): void {
  const { evaluate } = target;
  target.evaluate = (evaluator, node, context) => {
    spend(1);
    try {
      const value = evaluate(evaluator, node, context);
      spend(sizeOf(value) / ITEMS_PER_STEP);
      return value;
    } catch (error) {
      const isNew = error !== lastError;
      lastError = error;
      spend(isNew ? errorSteps : ERROR_STEPS / 10);
      throw error;
    }
  };
}

function callSteps(name: string): (operands: unknown[]) => number {
  if (TIME_PARTS.test(name)) return (operands) => (operands.length > 1 ? TIME_ZONE_STEPS : 0);
  const own = Object.hasOwn(FUNCTION_STEPS, name) ? FUNCTION_STEPS[name] : undefined;
  return (operands) => operands.reduce((sum: number, each) => sum + keyCountOf(each), own?.(...operands) ?? 1);
}

function comparisonSteps(op: string, left: unknown, right: unknown): number {
  // To learn a map's type, the library lists its keys.
  const typing = keyCountOf(left) + keyCountOf(right);
  if (op === 'in') return typing + (Array.isArray(right) ? weightOf(right) / 4 : 0);
  return typeof left === 'object' && typeof right === 'object'
    ? typing + Math.min(weightOf(left), weightOf(right))
    : typing;
}

function searchSteps(text: unknown, part: unknown): number {
  return lengthOf(part) > LONGEST_QUICK_SEARCH ? (lengthOf(text) * lengthOf(part)) / 32 : 0;
}

function sortSteps(list: unknown): number {
  return (weightOf(list) / ITEMS_PER_STEP + lengthOf(list)) * Math.log2(2 + lengthOf(list));
}

function lengthOf(value: unknown): number {
  return typeof value === 'string' || Array.isArray(value) || value instanceof Uint8Array ? value.length : 0;
}

function keyCountOf(value: unknown): number {
  if (!isRecord(value) || value instanceof Uint8Array) return 0;
  if (!keyCounts.has(value)) keyCounts.set(value, Object.keys(value).length);
  return keyCounts.get(value)!;
}

/** The cost of walking a value, counting a shared part each time it occurs. */
function weightOf(value: unknown): number {
  if (typeof value !== 'object' || value === null || value instanceof Uint8Array)
    return 1 + lengthOf(value) / ITEMS_PER_STEP;
  if (!weights.has(value)) {
    const parts = Object.values(value);
    spend(10 + parts.length);
    const weight = parts.reduce((sum: number, item) => sum + weightOf(item), 1);
    weights.set(value, weight);
  }
  return weights.get(value)!;
}
