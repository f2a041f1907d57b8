import type { ASTNode } from '@marcbachmann/cel-js';

/** A step is one node of the expression, or eight items or characters of its value. */
const MOST_STEPS = 2_000_000;
const ITEMS_PER_STEP = 8;
const BUILDERS = new Set(['list', 'map']);
const EXHAUSTED = new Error(`it is too much work: more than ${MOST_STEPS} steps`);

/** The library has no cost limit, and no hook for one but the function that it keeps on each node. */
type Evaluated = ASTNode & { meta: { evaluate: (evaluator: unknown, node: unknown, context: unknown) => unknown } };

let spent = 0;
const weights = new WeakMap<object, number>();

export function withinBudget<T>(evaluate: () => T): T {
  spent = 0;
  const value = evaluate();
  // `all`, `exists` and `||` swallow errors.
  spend(0);
  return value;
}

export function spend(items: number): void {
  if ((spent += 1 + items / ITEMS_PER_STEP) > MOST_STEPS) throw EXHAUSTED;
}

export function meter(part: unknown): void {
  if (Array.isArray(part)) return part.forEach(meter);
  if (typeof part !== 'object' || part === null || !('op' in part)) return;
  const { meta, op, args } = part as Evaluated;
  const { evaluate } = meta;
  const sizeOf = BUILDERS.has(op) ? weightOf : lengthOf;
  meta.evaluate = (evaluator, node, context) => {
    const value = evaluate(evaluator, node, context);
    spend(sizeOf(value));
    return value;
  };
  meter(args);
}

function lengthOf(value: unknown): number {
  return typeof value === 'string' || Array.isArray(value) || value instanceof Uint8Array ? value.length : 0;
}

/** What it would take to walk a value, in which one part may stand many times. */
function weightOf(value: unknown): number {
  if (typeof value !== 'object' || value === null || value instanceof Uint8Array) return 1 + lengthOf(value);
  if (!weights.has(value))
    weights.set(
      value,
      Object.values(value).reduce((sum: number, item) => sum + weightOf(item), 1),
    );
  return weights.get(value)!;
}
