import { isRecord, valueAt, type Json } from '../../model/json.ts';
import { messageOf } from '../../model/problem.ts';
import { UnreadSource } from '../result/errors.ts';
import { FUNCTIONS } from './functions.ts';
import {
  badTemplate,
  parseTemplate,
  unsupported,
  type Block,
  type Node,
  type Operand,
  type Pipeline,
} from './parse.ts';
import { asList, bounded, isTrue, printed, sizeOf, sortedEntries, type Value } from './values.ts';

/** A step costs 100, and a function the size of what it takes and gives. */
const MOST_WORK = 50_000_000;

type Scope = readonly Map<string, Value>[];
type Jump = 'break' | 'continue' | undefined;

/** `strict` is Go's `missingkey=error`. */
export function renderGoTemplate(source: string, data: Json, strict: boolean): string {
  if (!source.includes('{{')) return source;
  const run = new Run(strict);
  run.list(parseTemplate(source), [
    new Map([
      ['.', data],
      ['$', data],
    ]),
  ]);
  return run.output;
}

class Run {
  output = '';
  #work = 0;
  readonly #strict: boolean;

  constructor(strict: boolean) {
    this.#strict = strict;
  }

  list(nodes: readonly Node[], scope: Scope): Jump {
    this.#spend(100);
    for (const node of nodes) {
      if (typeof node === 'string') this.#write(node);
      else if (node.type === 'action') this.#print(node.pipeline, scope);
      else {
        const jump = 'body' in node ? this.#block(node, [new Map(), ...scope]) : node.type;
        if (jump) return jump;
      }
    }
    return undefined;
  }

  #print(pipeline: Pipeline, scope: Scope): void {
    const value = this.#pipeline(pipeline, scope);
    if (pipeline.variables.length > 0) return;
    this.#spend(sizeOf(value));
    this.#write(value === undefined || value === null ? '<no value>' : printed(value));
  }

  #write(text: string): void {
    bounded((this.output += text).length);
  }

  #spend(work: number): void {
    if ((this.#work += work) > MOST_WORK) throw badTemplate('it takes too many steps');
  }

  #block({ type, pipeline, body, otherwise }: Block, scope: Scope): Jump {
    const value = this.#pipeline(pipeline, scope);
    if (!isTrue(value)) return this.list(otherwise, scope);
    if (type !== 'range') return this.list(body, [new Map(type === 'with' ? [['.', value]] : []), ...scope]);
    const items = isRecord(value)
      ? sortedEntries(value)
      : asList(typeof value === 'number' ? FUNCTIONS.until!(value) : value).entries();
    for (const [key, item] of items) {
      const bound = pipeline.variables.toReversed().map((name, at): [string, Value] => [name, at === 0 ? item : key]);
      if (this.list(body, [new Map([['.', item], ...bound]), ...scope]) === 'break') break;
    }
    return undefined;
  }

  #pipeline({ commands, variables, assigns }: Pipeline, scope: Scope): Value {
    const [value] = commands.reduce((piped: Value[], command) => [this.#command(command, piped, scope)], []);
    for (const name of variables) (assigns ? holderOf(name, scope) : scope[0]!).set(name, value);
    return value;
  }

  #command([head, ...terms]: readonly Operand[], piped: readonly Value[], scope: Scope): Value {
    this.#spend(100);
    if (head!.type === 'function') return this.#call(head!.name, terms, piped, scope);
    if (terms.length + piped.length > 0) throw badTemplate('it gives arguments to what is not a function');
    if (head!.type === 'literal') return head!.value;
    const { of, names } = head!;
    return names.reduce(
      (value, name) => this.#field(value, name),
      typeof of === 'string' ? holderOf(of, scope).get(of) : this.#pipeline(of, scope),
    );
  }

  #field(holder: Value, name: string): Value {
    if (holder !== undefined && holder !== null && !isRecord(holder))
      throw badTemplate(`it asks for .${name} of what is not a map`);
    const value = valueAt(holder, name);
    if (value === undefined && this.#strict) throw badTemplate(`the parameters have no ${name}`);
    return value;
  }

  #call(name: string, terms: readonly Operand[], piped: readonly Value[], scope: Scope): Value {
    const valueOf = (term: Operand): Value => this.#command([term], [], scope);
    if (name === 'and' || name === 'or') {
      let value: Value;
      for (const term of terms) if (isTrue((value = valueOf(term))) === (name === 'or')) return value;
      return piped.length > 0 ? piped[0] : value;
    }
    if (!Object.hasOwn(FUNCTIONS, name)) throw unsupported(`the function ${name}`);
    const args = [...terms.map(valueOf), ...piped];
    for (const arg of args) this.#spend(sizeOf(arg));
    try {
      const result = FUNCTIONS[name]!(...args);
      this.#spend(sizeOf(result));
      return result;
    } catch (error) {
      throw error instanceof UnreadSource ? error : badTemplate(`${name} failed: ${messageOf(error)}`);
    }
  }
}

function holderOf(variable: string, scope: Scope): Map<string, Value> {
  const holder = scope.find((variables) => variables.has(variable));
  if (!holder) throw badTemplate(`${variable} is not defined`);
  return holder;
}
