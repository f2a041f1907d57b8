// Follows every way through the syntax tree of a script. What a simple command does is left to the caller.
import type * as sh from 'unbash';
import { calculate } from './arithmetic.ts';
import { anyHolds, extendedTestOf, isNotZero, matchesPattern, wordsOfTest } from './conditions.ts';
import {
  bounded,
  isKnown,
  joined,
  merged,
  NEXT_ITEM,
  NOT_ZERO,
  signatureOf,
  UNKNOWN,
  withStatus,
  withVariable,
  type State,
} from './state.ts';
import { fieldsOf, MAX_ROUNDS, substitutionsIn, textOf, type Scope } from './words.ts';

const MAX_STEPS = 50_000;
const MAX_DEPTH = 100;

/** The script is too long, too deep or too odd to be followed to its end. */
export class Unreadable extends Error {}

/** Where in a script a command stands. */
export interface Context {
  /** The script looks at its status, so `set -e` does not apply. */
  readonly isTested?: boolean;
  /** A calling script looks at the status of this one. */
  readonly isHandled?: boolean;
  readonly isInLoop?: boolean;
  readonly isCaptured?: boolean;
  /** Its errors are printed along with its output. */
  readonly hasErrorsInOutput?: boolean;
  /** What a pipe gives it. */
  readonly input?: string;
  readonly depth: number;
}

type Node = sh.PipelineNode | sh.AndOr | sh.Statement | sh.CompoundList | sh.Script;
type Step = (state: State) => State[];

/** Takes the next step from each state that has not jumped. */
function then(states: readonly State[], step: Step): State[] {
  return merged(states.flatMap((state) => (state.jump ? state : step(state))));
}

/** Returns from a subshell or a process, whose variables and jumps end with it. */
export function backIn(outer: State, inner: readonly State[]): State[] {
  return merged(inner.map((state) => ({ ...state, variables: outer.variables, jump: undefined })));
}

export function printed(state: State, text: string, { isCaptured }: Context): State {
  if (!isCaptured) return state;
  const output = bounded(state.output + text);
  return { ...state, output: output.startsWith(UNKNOWN) ? UNKNOWN : output };
}

export abstract class SyntaxWalk {
  protected readonly functions = new Map<string, Node>();
  #steps = 0;

  protected abstract environment(name: string): string | undefined;
  protected abstract execute(argv: readonly string[], state: State, context: Context): State[];

  protected variable(state: State, name: string): string | undefined {
    if (name === '?') return state.ok ? '0' : NOT_ZERO;
    if (!/^(\d+|[#*@])$/.test(name)) return state.variables.get(name) ?? this.environment(name);
    const all = state.variables.get('@') ?? '';
    if (name === '*' || name === '@') return all;
    if (name === '0' || all === UNKNOWN) return UNKNOWN;
    const args = all === '' ? [] : all.split(NEXT_ITEM);
    return name === '#' ? String(args.length) : (args[Number(name) - 1] ?? '');
  }

  protected deeper(context: Context): Context {
    if (++this.#steps > MAX_STEPS || context.depth > MAX_DEPTH) throw new Unreadable();
    return { ...context, depth: context.depth + 1 };
  }

  protected run(node: Node, state: State, outer: Context): State[] {
    const context = this.deeper(outer);
    const tested = { ...context, isTested: true };
    const checked = (states: State[]): State[] =>
      states.map((one) =>
        one.ok || one.jump || context.isTested || one.variables.get('-errexit') !== 'on'
          ? one
          : { ...one, jump: 'exit' },
      );
    switch (node.type) {
      case 'Script':
      case 'CompoundList':
        return node.commands.reduce((states, next) => then(states, (one) => this.run(next, one, context)), [state]);
      case 'Statement': {
        const states = this.run(node.command, state, node.background ? tested : context);
        return node.background ? withStatus(state, true) : states;
      }
      case 'AndOr':
        return node.commands.reduce(
          (states, next, index) =>
            then(states, (one) =>
              index > 0 && one.ok !== (node.operators[index - 1] === '&&')
                ? [one]
                : this.run(next, one, index === node.operators.length ? context : tested),
            ),
          [state],
        );
      case 'Pipeline':
        if (node.prefixes.filter(({ type }) => type === 'Negation').length % 2 === 0)
          return checked(this.#pipeline(node.commands, state, context));
        return then(this.#pipeline(node.commands, state, tested), (one) => withStatus(one, !one.ok));
      case 'Command':
        return checked(this.#command(node, state, context));
      case 'Redirected':
        return this.#redirected(node.redirects, state, context, (one, inner) => this.run(node.command, one, inner));
      case 'BraceGroup':
        return this.run(node.body, state, context);
      case 'Subshell':
        return checked(backIn(state, this.run(node.body, state, context)));
      case 'Function':
        this.functions.set(node.name.value, node.body);
        return withStatus(state, true);
      case 'If':
        return this.#branches([node, ...node.elif], node.else, state, context);
      case 'Case':
        return this.#expanding([node.word], state, context, (one, scope) => this.#case(node, one, scope, context));
      case 'While':
        return this.#repeat(state, node.body, context, (one) =>
          then(this.run(node.clause, one, { ...tested, isInLoop: true }), (after) =>
            withStatus(after, after.ok === (node.kind === 'while')),
          ),
        );
      case 'For':
        return this.#expanding(node.wordlist ?? [], state, context, (one, scope) =>
          this.#for(node, node.wordlist?.flatMap((word) => fieldsOf(word, scope)) ?? [UNKNOWN], one, context),
        );
      case 'ArithmeticFor': {
        const test: Step = (one) => (node.test ? this.#calculate(node.test, one) : withStatus(one, true));
        const [first] = this.#calculate(node.initialize, state);
        return this.#repeat(first!, node.body, context, test, (one) => this.#calculate(node.update, one)[0]!);
      }
      case 'TestCommand': {
        const test = (one: State, scope: Scope): State[] => withStatus(one, extendedTestOf(node.expression, scope));
        return checked(this.#expanding(wordsOfTest(node.expression), state, tested, test));
      }
      case 'ArithmeticCommand':
        return checked(this.#calculate(node.expression, state));
      default:
        throw new Unreadable();
    }
  }

  #calculate(expression: sh.ArithmeticExpression | undefined, state: State): State[] {
    const { value, assigned } = calculate(expression, (name) => this.variable(state, name));
    return withStatus({ ...state, variables: new Map([...state.variables, ...assigned]) }, isNotZero(value));
  }

  #branches(
    [first, ...others]: readonly (sh.If | sh.Elif)[],
    otherwise: Node | undefined,
    state: State,
    context: Context,
  ): State[] {
    if (!first) return otherwise ? this.run(otherwise, state, context) : withStatus(state, true);
    return then(this.run(first.clause, state, { ...context, isTested: true }), (one) =>
      one.ok ? this.run(first.then, one, context) : this.#branches(others, otherwise, one, this.deeper(context)),
    );
  }

  #case({ word, items }: sh.Case, state: State, scope: Scope, context: Context): State[] {
    const text = textOf(word, scope);
    const ends: State[] = [];
    for (const { pattern, body, terminator = ';;' } of items) {
      if (terminator !== ';;') throw new Unreadable();
      const matches = anyHolds(pattern.map((one) => matchesPattern(text, textOf(one, scope))));
      if (matches !== false) ends.push(...this.run(body, { ...state, ok: true }, context));
      if (matches) return ends;
    }
    return [...ends, { ...state, ok: true }];
  }

  #for({ name, body }: sh.For, items: readonly string[], state: State, context: Context): State[] {
    // An item that is unknown as a whole may stand for any number of items.
    if (items.includes(UNKNOWN))
      return this.#repeat(withVariable(state, name.value, UNKNOWN), body, context, (one) => withStatus(one, undefined));
    const round = (states: State[], item: string): State[] =>
      then(states, (one) => this.#round(body, withVariable(one, name.value, item), context));
    return afterLoop(items.reduce(round, withStatus(state, true)));
  }

  #round(body: Node, state: State, context: Context): State[] {
    const ends = this.run(body, state, { ...context, isInLoop: true });
    return ends.map((one) => (one.jump === 'continue' ? { ...one, jump: undefined } : one));
  }

  /** Runs a loop until it reaches no new state. After many rounds, it forgets the variables that keep changing. */
  #repeat(start: State, body: Node, context: Context, test: Step, update = (state: State) => state): State[] {
    const seen = new Set<string>();
    const ends: State[] = [];
    let states = withStatus(start, true);
    for (let round = 0; states.length > 0; round++) {
      const next = states.flatMap((state) => {
        const key = `${state.made} ${state.passed} ${signatureOf(state)}`;
        if (seen.has(key)) return [];
        seen.add(key);
        const after = test(state).flatMap((one) => {
          if (one.jump) return one;
          return one.ok ? this.#round(body, one, context) : { ...one, ok: state.ok, jump: 'break' as const };
        });
        ends.push(...after.filter(({ jump }) => jump));
        const isLong = round >= MAX_ROUNDS || this.#steps > MAX_STEPS / 5;
        return after.flatMap((one) => (one.jump ? [] : isLong ? joined(update(one), state) : update(one)));
      });
      states = merged(next);
    }
    return afterLoop(ends);
  }

  #pipeline([first, ...rest]: readonly Node[], state: State, context: Context): State[] {
    if (!first) return [state];
    if (rest.length === 0) return this.run(first, state, context);
    const isStrict = state.variables.get('-pipefail') === 'on';
    const writer = { ...context, isCaptured: true, isTested: context.isTested || !isStrict };
    return then(backIn(state, this.run(first, { ...state, output: '' }, writer)), (one) => {
      const ends = this.#pipeline(rest, { ...one, output: state.output }, { ...context, input: one.output });
      return backIn(state, ends).map((end) => (isStrict && !one.ok ? { ...end, ok: false } : end));
    });
  }

  /** Runs the command substitutions of some words, and goes on from each of their outcomes. */
  #expanding(
    words: readonly sh.Word[],
    start: State,
    context: Context,
    use: (state: State, scope: Scope) => State[],
  ): State[] {
    const parts = words.flatMap((word) => substitutionsIn(word.parts));
    const from = (state: State, outputs: Scope['outputs'], index: number): State[] => {
      const part = parts[index];
      if (!part) return use(state, { variable: (name) => this.variable(start, name), outputs });
      if (!part.script || part.script.errors?.length) throw new Unreadable();
      const inner = { ...context, isCaptured: true, isTested: true };
      const ends = backIn(state, this.run(part.script, { ...state, output: '' }, inner));
      return then(ends, (end) =>
        from({ ...end, output: state.output }, new Map(outputs).set(part, end.output.trimEnd()), index + 1),
      );
    };
    return from(start, new Map(), 0);
  }

  #redirected(
    redirects: readonly sh.Redirection[],
    state: State,
    context: Context,
    use: (state: State, context: Context) => State[],
  ): State[] {
    const scope: Scope = { variable: (name) => this.variable(state, name), outputs: new Map() };
    let inner = context;
    let states = [state];
    for (const redirect of redirects) {
      const target = redirect.type === 'Redirect' && redirect.target ? textOf(redirect.target, scope) : '';
      const isOfErrors = redirect.descriptor?.type === 'FileDescriptor' && redirect.descriptor.value === 2;
      if (redirect.operator.startsWith('<')) inner = { ...inner, input: UNKNOWN };
      else if (!isOfErrors) inner = { ...inner, isCaptured: false };
      else if (target === '1') inner = { ...inner, hasErrorsInOutput: true };
      // Bash opens a connection for this path, so it counts as a call.
      if (target.startsWith('/dev/tcp/')) states = this.execute([target], state, { ...context, isCaptured: false });
    }
    return states.flatMap((one) => (one === state || one.ok ? use(one, inner) : one));
  }

  #command(node: sh.Command, start: State, context: Context): State[] {
    const prefix = node.prefix.filter((item) => item.type === 'Assignment');
    const declared = node.args.filter((item) => item.type === 'Assignment');
    const words = [node.name ?? [], node.args.filter((item) => item.type === 'Word')].flat();
    const values = [...prefix, ...declared].flatMap(({ value }) => (value.type === 'Word' ? value : value.elements));
    return this.#expanding([...values, ...words], start, context, (state, scope) => {
      const argv = words.flatMap((word) => fieldsOf(word, scope));
      const assigned = [...prefix, ...declared].reduce((before, assignment) => {
        const variable = (name: string): string | undefined => this.variable({ ...before, ok: start.ok }, name);
        return withVariable(before, assignment.name, assignedBy(assignment, { ...scope, variable }));
      }, state);
      return this.#redirected(node.redirects, assigned, context, (one, inner) => {
        if (argv.length === 0) return withStatus(one, scope.outputs.size === 0 || state.ok);
        const ends = this.execute(argv, one, inner);
        // Assignments before a program last only as long as it runs.
        const isOver = ({ variables }: State): boolean => variables === assigned.variables && declared.length === 0;
        return ends.map((end) => (isOver(end) ? { ...end, variables: state.variables } : end));
      });
    });
  }
}

function assignedBy({ value, append, index }: sh.Assignment, scope: Scope): string {
  if (append || index) return UNKNOWN;
  if (value.type === 'Word') return textOf(value, scope);
  const items = value.elements.flatMap((word) => fieldsOf(word, scope));
  return items.every(isKnown) ? items.join(NEXT_ITEM) : UNKNOWN;
}

function afterLoop(states: readonly State[]): State[] {
  return merged(states.map((state) => (state.jump === 'break' ? { ...state, jump: undefined } : state)));
}
