import { isRecord, valueAt, type Json } from '../../model/json.ts';
import { messageOf } from '../../model/problem.ts';
import { UnreadSource } from '../result/result.ts';
import { FUNCTIONS } from './functions.ts';
import {
  badTemplate,
  parseTemplate,
  unsupported,
  type Block,
  type Delimiters,
  type Node,
  type Operand,
  type Pipeline,
} from './parse.ts';
import { asList, bounded, isTrue, printed, sizeOf, sortedEntries, type Value } from './values.ts';

/** A step costs 100, and a function the size of what it takes and gives. */
const MOST_WORK = 50_000_000;

type Scope = readonly Map<string, Value>[];
type Jump = 'break' | 'continue' | undefined;

/** How a tool sets up Go's templates. */
export interface Dialect {
  readonly delimiters: Delimiters;
  /** They add to the common functions, or replace them. */
  readonly functions: typeof FUNCTIONS;
}

const PLAIN: Dialect = { delimiters: ['{{', '}}'], functions: {} };

/** `strict` is Go's `missingkey=error`. */
export function renderGoTemplate(source: string, data: Json, strict: boolean, dialect = PLAIN): string {
  if (!source.includes(dialect.delimiters[0])) return source;
  let [output, work] = ['', 0];
  runList(parseTemplate(source, dialect.delimiters), [new Map<string, Value>().set('.', data).set('$', data)]);
  return output;

  function runList(nodes: readonly Node[], scope: Scope): Jump {
    spend(100);
    for (const node of nodes) {
      if (typeof node === 'string') write(node);
      else if (node.type === 'action') print(node.pipeline, scope);
      else {
        const jump = 'body' in node ? runBlock(node, [new Map(), ...scope]) : node.type;
        if (jump) return jump;
      }
    }
    return undefined;
  }

  function print(pipeline: Pipeline, scope: Scope): void {
    const value = runPipeline(pipeline, scope);
    if (pipeline.variables.length > 0) return;
    spend(sizeOf(value));
    write(value === undefined || value === null ? '<no value>' : printed(value));
  }

  function write(text: string): void {
    bounded((output += text).length);
  }

  function spend(cost: number): void {
    if ((work += cost) > MOST_WORK) throw badTemplate('it takes too many steps');
  }

  function runBlock({ type, pipeline, body, otherwise }: Block, scope: Scope): Jump {
    const value = runPipeline(pipeline, scope);
    if (!isTrue(value)) return runList(otherwise, scope);
    if (type !== 'range') return runList(body, [new Map(type === 'with' ? [['.', value]] : []), ...scope]);
    const items = isRecord(value)
      ? sortedEntries(value)
      : asList(typeof value === 'number' ? FUNCTIONS.until!(value) : value).entries();
    for (const [key, item] of items) {
      const bound = pipeline.variables.toReversed().map((name, at): [string, Value] => [name, at === 0 ? item : key]);
      if (runList(body, [new Map([['.', item], ...bound]), ...scope]) === 'break') break;
    }
    return undefined;
  }

  function runPipeline({ commands, variables, assigns }: Pipeline, scope: Scope): Value {
    const [value] = commands.reduce((piped: Value[], command) => [runCommand(command, piped, scope)], []);
    for (const name of variables) (assigns ? scopeOf(name, scope) : scope[0]!).set(name, value);
    return value;
  }

  function runCommand([head, ...terms]: readonly Operand[], piped: readonly Value[], scope: Scope): Value {
    spend(100);
    if (head!.type === 'function') return call(head!.name, terms, piped, scope);
    if (terms.length + piped.length > 0) throw badTemplate('it gives arguments to what is not a function');
    if (head!.type === 'literal') return head!.value;
    const { of, names } = head!;
    return names.reduce(
      (value, name) => fieldOf(value, name),
      typeof of === 'string' ? scopeOf(of, scope).get(of) : runPipeline(of, scope),
    );
  }

  function fieldOf(map: Value, name: string): Value {
    if (map !== undefined && map !== null && !isRecord(map))
      throw badTemplate(`it asks for .${name} of what is not a map`);
    const value = valueAt(map, name);
    if (value === undefined && strict) throw badTemplate(`the parameters have no ${name}`);
    return value;
  }

  function call(name: string, terms: readonly Operand[], piped: readonly Value[], scope: Scope): Value {
    const valueOf = (term: Operand): Value => runCommand([term], [], scope);
    if (name === 'and' || name === 'or') {
      let value: Value;
      for (const term of terms) if (isTrue((value = valueOf(term))) === (name === 'or')) return value;
      return piped.length > 0 ? piped[0] : value;
    }
    const functions = [dialect.functions, FUNCTIONS].find((table) => Object.hasOwn(table, name));
    if (!functions) throw unsupported(`the function ${name}`);
    const args = [...terms.map(valueOf), ...piped];
    for (const arg of args) spend(sizeOf(arg));
    try {
      const result = functions[name]!(...args);
      spend(sizeOf(result));
      return result;
    } catch (error) {
      throw error instanceof UnreadSource ? error : badTemplate(`${name} failed: ${messageOf(error)}`);
    }
  }
}

function scopeOf(variable: string, scope: Scope): Map<string, Value> {
  const found = scope.find((variables) => variables.has(variable));
  if (!found) throw badTemplate(`${variable} is not defined`);
  return found;
}
