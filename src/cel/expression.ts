import type { Environment } from '@marcbachmann/cel-js';
import { cached } from '../model/collections.ts';
import { isRecord, type Json } from '../model/json.ts';
import { messageOf } from '../model/problem.ts';
import { BudgetExhausted, spend, stepsSpent, withinBudget } from './budget.ts';
import { isNode, meter } from './costs.ts';
import { environmentWith, LINEAR_MATCHES, withSortByExpanded } from './functions.ts';
import { describeReads, readsOf } from './reads.ts';

const LONGEST_SOURCE = 10_000;
/** Each level multiplies the work by the length of a list. */
const DEEPEST_LOOP = 3;
const STEPS_PER_EVALUATION = 20;
const STEPS_PER_SOURCE_CHARACTER = 10;
/** The sources of all the compiled expressions that are kept, in characters. A controller meets new ones without end. */
const MOST_CACHED = 1_000_000;
const MOST_ANSWERS = 2000;
const LOOPS = new Set(['all', 'exists', 'exists_one', 'map', 'filter']);

type Result = { value: unknown } | { error: string };

export interface Expression {
  readonly source: string;
  /** Throws only a `BudgetExhausted`. */
  evaluate(bindings: Readonly<Record<string, Json>>): Result;
}

const environments = new Map<string, Environment>();
const expressions = new Map<string, Expression>();
let cachedLength = 0;
let compilations = 0;
/** A rule asks one question of many objects, most of which agree in the few fields that it reads. */
const answers = new Map<string, { readonly result: Result; readonly steps: number }>();

/** Throws for bad syntax, an unknown variable or an unknown function. */
export function compile(source: string, variables: readonly string[]): Expression {
  return cached(expressions, `${variables.join()}|${source}`, () => {
    const program = withinBudget(undefined, () => parse(source, variables));
    if ((cachedLength += source.length) > MOST_CACHED) {
      expressions.clear();
      cachedLength = source.length;
    }
    const [id, reads] = [compilations++, readsOf(program.ast, variables)];
    return {
      source,
      evaluate(bindings) {
        // A missing field is an error in CEL, and a common one. Recording its stack takes longer than evaluating.
        const { stackTraceLimit } = Error;
        const run = (): Result => {
          spend(STEPS_PER_EVALUATION);
          const found = describeReads(reads, bindings);
          const question = found === undefined ? undefined : `${id} ${found}`;
          const known = question === undefined ? undefined : answers.get(question);
          if (known) return (spend(known.steps), known.result);
          Error.stackTraceLimit = 0;
          const context = Object.fromEntries(variables.map((name) => [name, toCel(bindings[name])]));
          const before = stepsSpent();
          const result = resultOf(() => program(context));
          // This throws if a budget has cut the evaluation short.
          spend(0);
          if (question !== undefined && ('error' in result || typeof result.value === 'boolean')) {
            if (answers.size === MOST_ANSWERS) answers.clear();
            answers.set(question, { result, steps: stepsSpent() - before });
          }
          return result;
        };
        try {
          return withinBudget(bindings.self, run);
        } catch (error) {
          if (error instanceof BudgetExhausted) throw error;
          return { error: summaryOf(error) };
        } finally {
          Error.stackTraceLimit = stackTraceLimit;
        }
      },
    };
  });
}

function resultOf(evaluate: () => unknown): Result {
  try {
    return { value: evaluate() };
  } catch (error) {
    return { error: summaryOf(error) };
  }
}

export function compileErrorOf(source: string, variables: readonly string[]): string | undefined {
  try {
    compile(source, variables);
    return undefined;
  } catch (error) {
    if (error instanceof BudgetExhausted) throw error;
    return `bad CEL expression: ${messageOf(error)}`;
  }
}

function parse(source: string, variables: readonly string[]): ReturnType<Environment['parse']> {
  const environment = cached(environments, variables.join(), () => environmentWith(variables));
  try {
    if (source.length > LONGEST_SOURCE) throw new Error(`it is longer than ${LONGEST_SOURCE} characters`);
    spend(source.length * STEPS_PER_SOURCE_CHARACTER);
    const program = environment.parse(source);
    const expanded = withSortByExpanded(source, program.ast);
    if (expanded) return parse(expanded, variables);
    boundWork(program.ast, 0);
    const { error } = program.check();
    if (error) throw error;
    meter(program.ast, source.length);
    return program;
  } catch (error) {
    throw new Error(summaryOf(error));
  }
}

function boundWork(part: unknown, loops: number): void {
  if (Array.isArray(part)) return part.forEach((child) => boundWork(child, loops));
  if (!isNode(part)) return;
  if (part.op !== 'rcall') return boundWork(part.args, loops);
  const [name, receiver, parameters] = part.args;
  if (name === 'matches') part.args[0] = LINEAR_MATCHES;
  if (LOOPS.has(name) && loops === DEEPEST_LOOP) throw new Error(`it nests more than ${DEEPEST_LOOP} loops`);
  boundWork(receiver, loops);
  boundWork(parameters, loops + Number(LOOPS.has(name)));
}

const converted = new WeakMap<object, unknown>();

/** The library takes a JavaScript number for a double, and a bigint for an int. */
function toCel(value: Json | undefined): unknown {
  if (typeof value !== 'object' || value === null) return convert(value);
  if (!converted.has(value)) converted.set(value, convert(value));
  return converted.get(value);
}

/** Shares the parts that hold no integer. */
function convert(value: Json | undefined): unknown {
  spend(1);
  if (Array.isArray(value)) {
    const items = value.map(convert);
    return items.every((item, index) => item === value[index]) ? value : items;
  }
  if (!isRecord(value)) return typeof value === 'number' && Number.isInteger(value) ? BigInt(value) : (value ?? null);
  let copy: Record<string, unknown> | undefined;
  for (const key of Object.keys(value)) {
    const field = convert(value[key]);
    if (field !== value[key]) (copy ??= { ...value })[key] = field;
  }
  return copy ?? value;
}

function summaryOf(error: unknown): string {
  return messageOf(error).split('\n')[0]!.replace(LINEAR_MATCHES, 'matches');
}
