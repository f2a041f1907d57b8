// Finds the programs that a command runs, and those without whose success it cannot succeed. Nothing is executed.
import { parse, type ParsedScript } from 'unbash';
import { cached } from '../../model/collections.ts';
import { INITIAL, isKnown, NEXT_ITEM, UNKNOWN, withStatus, withVariable, type State } from './state.ts';
import { backIn, printed, SyntaxWalk, Unreadable, type Context } from './syntax-walk.ts';
import { runBuiltIn, runUtility, withOptions, type Result } from './utilities.ts';

export const MAX_SCRIPT = 200_000;
export const SHELL = /^(ba|a|da|k|z)?sh$/;
/** Programs that run the rest of their arguments. */
const WRAPPERS = new Set('env time nohup command busybox sudo tini dumb-init timeout gosu su-exec'.split(' '));
const TAKES_OPERAND = new Set(['timeout', 'gosu', 'su-exec']);

/** What a command finds in its container. */
export interface Surroundings {
  readonly variable: (name: string) => string | undefined;
  readonly file: (path: string) => string | undefined;
  /** Whether it is known what a program does, so that a mounted copy of it need not be read. */
  readonly isKnownProgram: (program: string) => boolean;
  /** How a program ends when it does not get what it asks for, if that is known. */
  readonly failureOf: (program: string, args: readonly string[], withErrors: boolean) => Result | undefined;
}

export interface Call {
  /** The name of the program, without its folder. */
  readonly program: string;
  readonly args: readonly string[];
  readonly variable: Surroundings['variable'];
  /** The command cannot succeed unless this call does. */
  readonly isRequired: boolean;
  /** It is made whenever the command succeeds, and the script does not look at its status. */
  readonly isUnconditional: boolean;
  /** A loop tries it again until it succeeds. */
  readonly isRetried: boolean;
}

interface Recorded extends Pick<Call, 'program' | 'args' | 'variable'> {
  readonly bit: bigint;
  isTested: boolean;
  isRetried: boolean;
}

/** If a script cannot be followed to its end, the calls that were found so far are listed, and none is required. */
export function callsOf(argv: readonly string[], surroundings: Surroundings): Call[] {
  const reader = new CallReader(surroundings);
  const successes = reader.endsOf(argv).filter(({ ok }) => ok);
  const always = (field: 'made' | 'passed', bit: bigint): boolean =>
    successes.length > 0 && successes.every((state) => state[field] & bit);
  return [...reader.calls.values()].map(({ bit, isTested, ...call }) => ({
    ...call,
    isRequired: always('passed', bit),
    isUnconditional: !isTested && always('made', bit),
  }));
}

class CallReader extends SyntaxWalk {
  readonly calls = new Map<string, Recorded>();
  readonly #surroundings: Surroundings;
  readonly #scripts = new Map<string, ParsedScript>();
  #isInDoubt = false;

  constructor(surroundings: Surroundings) {
    super();
    this.#surroundings = surroundings;
  }

  endsOf(argv: readonly string[]): State[] {
    try {
      const ends = this.execute(argv, INITIAL, { depth: 0 });
      return this.#isInDoubt ? [] : ends;
    } catch (error) {
      // A RangeError is the stack running out, on words or expressions that nest thousands deep.
      if (error instanceof Unreadable || error instanceof RangeError) return [];
      throw error;
    }
  }

  protected environment(name: string): string | undefined {
    return this.#surroundings.variable(name);
  }

  protected execute([path = '', ...args]: readonly string[], state: State, outer: Context): State[] {
    const context = this.deeper(outer);
    const { file } = this.#surroundings;
    const name = path.startsWith('/dev/tcp/') ? '/dev/tcp' : path.split('/').at(-1)!;
    if (name === '/dev/tcp') return this.#call(name, path.split('/').slice(3), state, context);
    const body = this.functions.get(path);
    if (body) return asFunction(state, this.run(body, withVariable(state, '@', args.join(NEXT_ITEM)), context));
    if (name === 'exec' && args.length === 0) return withStatus(state, true);
    if (name === 'exec') return this.execute(args, state, context).map((end) => ({ ...end, jump: 'exit' }));
    if (name === 'eval' && args.every(isKnown)) return this.#script(args.join(' '), state, context);
    const sourced = name === '.' || name === 'source' ? file(args[0] ?? '') : undefined;
    if (sourced !== undefined) return asFunction(state, this.#script(sourced, state, context));
    // Bitnami's images have this function, which repeats its first argument and fails if that never succeeds.
    if (name === 'retry_while')
      return this.execute((args[0] ?? '').split(' '), state, { ...context, isTested: true, isInLoop: true });
    if (WRAPPERS.has(name)) return this.#wrapped(name, args, state, context);
    // A trap may turn a failure into a success, and `break 2` leaves a loop that is not followed here.
    if (name === 'trap')
      this.#isInDoubt ||= /\bexit 0/.test(args[0] ?? '') && /\b(EXIT|ERR|0)\b/.test(args.slice(1).join());
    if (name === 'break' || name === 'continue') this.#isInDoubt ||= args.length > 0;

    const script = SHELL.test(name) ? scriptOfShell(args, file) : scriptInFile(file(path), args);
    if (script && !this.#surroundings.isKnownProgram(name)) {
      const variables = new Map([...state.variables].filter(([variable]) => !variable.startsWith('-')));
      const start = withOptions({ ...state, variables }, [...script.options, '--', ...script.args]);
      // A new shell has its own `set -e`, whether or not its caller looks at its status.
      const inner = { ...context, isTested: false, isHandled: context.isHandled || context.isTested };
      return backIn(state, this.#script(script.text, start, inner));
    }
    const builtIn = runBuiltIn(name, args, state);
    if (builtIn) return builtIn;
    const result = runUtility(name, args, context.input ?? UNKNOWN, file);
    if (!result) return this.#call(name, args, state, context);
    return withStatus(printed(state, result.output, context), result.ok);
  }

  #script(text: string, state: State, context: Context): State[] {
    if (text.length > MAX_SCRIPT) throw new Unreadable();
    const script = cached(this.#scripts, text, () => parse(text));
    this.#isInDoubt ||= !!script.errors?.length;
    return this.run(script, state, context);
  }

  #wrapped(name: string, args: readonly string[], state: State, context: Context): State[] {
    if (name === 'command' && /^-[vV]/.test(args[0] ?? ''))
      return withStatus(printed(state, UNKNOWN, context), undefined);
    let [start, inner] = [0, state];
    for (; /^(-|\w+=)/.test(args[start] ?? ''); start++) {
      const [, variable, value] = /^(\w+)=(.*)$/s.exec(args[start]!) ?? [];
      if (variable) inner = withVariable(inner, variable, value!);
      else if (name === 'timeout' && /^-[sk]$/.test(args[start]!)) start++;
    }
    const argv = args.slice(start + Number(TAKES_OPERAND.has(name)));
    if (argv.length === 0) return withStatus(printed(state, UNKNOWN, context), true);
    const ends = backIn(state, this.execute(argv, inner, context));
    // A command that runs out of time has been started, and has failed.
    const made = ends.reduce((all, end) => all & end.made, ends[0]?.made ?? state.made);
    return name === 'timeout' ? [...ends, { ...state, made, ok: false }] : ends;
  }

  #call(program: string, args: readonly string[], state: State, context: Context): State[] {
    const call = cached(this.calls, JSON.stringify([program, args]), () => ({
      program,
      args,
      variable: (name: string) => this.variable(state, name),
      bit: 1n << BigInt(this.calls.size),
      isTested: false,
      isRetried: false,
    }));
    const isTested = !!(context.isTested || context.isHandled);
    call.isTested ||= isTested;
    call.isRetried ||= isTested && !!context.isInLoop;
    const made = { ...state, made: state.made | call.bit };
    const failure = this.#surroundings.failureOf(program, args, !!context.hasErrorsInOutput);
    return [
      { ...printed(made, UNKNOWN, context), ok: true, passed: state.passed | call.bit },
      { ...printed(made, failure?.output ?? UNKNOWN, context), ok: failure?.ok ?? false },
    ];
  }
}

function asFunction(caller: State, ends: readonly State[]): State[] {
  return ends.map((end) => ({
    ...withVariable(end, '@', caller.variables.get('@') ?? ''),
    jump: end.jump === 'return' ? undefined : end.jump,
  }));
}

interface Script {
  readonly text: string;
  readonly options: readonly string[];
  readonly args: readonly string[];
}

/** Reads `sh [OPTION...] -c SCRIPT [NAME ARG...]` and `sh [OPTION...] FILE [ARG...]`. */
function scriptOfShell(args: readonly string[], file: Surroundings['file']): Script | undefined {
  const end = args.findIndex((arg, index) => !/^[-+]/.test(arg) && !/^[-+][a-zA-Z]*o$/.test(args[index - 1] ?? ''));
  if (end < 0) return undefined;
  const options = args.slice(0, end).filter((option) => option !== '--');
  const isInline = options.some((option) => /^-[a-zA-Z]*c/.test(option));
  const text = isInline ? args[end] : file(args[end]!);
  return text === undefined ? undefined : { text, options, args: args.slice(end + (isInline ? 2 : 1)) };
}

function scriptInFile(text: string | undefined, args: readonly string[]): Script | undefined {
  if (text === undefined) return undefined;
  const [, line = 'sh'] = /^\s*#! *(?:\S*\/env +)?(.*)/.exec(text) ?? [];
  const [interpreter = '', ...options] = line.trim().split(/\s+/);
  return SHELL.test(interpreter.split('/').at(-1)!) ? { text, options, args } : undefined;
}
