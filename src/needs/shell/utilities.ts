// The built-in commands and small utilities that steer a script, and that reach nothing outside its container.
import { operate } from './arithmetic.ts';
import { testOf } from './conditions.ts';
import { isKnown, NEXT_ITEM, NOT_ZERO, UNKNOWN, withStatus, withVariable, type State } from './state.ts';
import { sequence } from './words.ts';

const SUCCEEDS = new Set(': true sleep date export local declare readonly typeset cd umask trap'.split(' '));
const FILTERS = new Set('jq yq awk sed tr cut head tail sort uniq tee base64 cat'.split(' '));
const LOCAL = new Set(
  `mkdir cp mv rm ln ls chmod chown touch stat find hostname id whoami basename dirname mktemp which type wait kill
  sysctl ulimit tar envsubst printenv apk apt-get`.split(/\s+/),
);

export interface Result {
  readonly ok?: boolean;
  readonly output: string;
}

/** Returns `undefined` for any other program. `input` is what a pipe gives it. */
export function runUtility(
  name: string,
  args: readonly string[],
  input: string,
  file: (path: string) => string | undefined,
): Result | undefined {
  const known = (output: string): Result => ({ ok: true, output });
  if (name === 'false') return { ok: false, output: '' };
  if (name === 'test' || name === '[') return { ok: testOf(name === '[' ? args.slice(0, -1) : args), output: '' };
  if (name === 'echo') return known(args[0] === '-n' ? args.slice(1).join(' ') : `${args.join(' ')}\n`);
  if (name === 'printf') return known(/^%s(\\n)?$/.test(args[0] ?? '') && args.length === 2 ? args[1]! : UNKNOWN);
  if (name === 'seq' && args.length > 2) return known(UNKNOWN);
  if (name === 'seq') return known(sequence(Number(args.at(-2) ?? 1), Number(args.at(-1))).join('\n'));
  if (name === 'expr') return known(args.length === 3 ? operate(args[0]!, args[1]!, args[2]!) : UNKNOWN);
  if (name === 'cat' && args.length > 0) return { output: (args.length === 1 ? file(args[0]!) : undefined) ?? UNKNOWN };
  if (name === 'wc') return known(input === '' ? '0' : UNKNOWN);
  if (/^[ef]?grep$/.test(name))
    return input === ''
      ? { ok: false, output: args.some((arg) => /^-[a-zA-Z]*c/.test(arg)) ? '0' : '' }
      : { output: UNKNOWN };
  if (FILTERS.has(name)) return { output: input === '' ? '' : UNKNOWN };
  if (SUCCEEDS.has(name)) return known(name === 'date' ? UNKNOWN : '');
  return LOCAL.has(name) ? { output: UNKNOWN } : undefined;
}

/** Runs a command that changes the shell itself. It returns `undefined` for any other. */
export function runBuiltIn(name: string, args: readonly string[], state: State): State[] | undefined {
  const done = { ...state, ok: true };
  const withAll = (value: string): State =>
    args.flatMap((arg) => /^\w+/.exec(arg) ?? []).reduce((next, one) => withVariable(next, one, value), done);
  switch (name) {
    case 'exit':
    case 'return': {
      const [code = state.ok ? '0' : NOT_ZERO] = args;
      return withStatus({ ...state, jump: name }, code === NOT_ZERO || isKnown(code) ? code === '0' : undefined);
    }
    case 'break':
    case 'continue':
      return [{ ...done, jump: name }];
    case 'set':
      return [withOptions(done, args)];
    case 'shift': {
      const rest = (state.variables.get('@') ?? '').split(NEXT_ITEM);
      const isCounted = rest.every(isKnown) && isKnown(args[0] ?? '');
      return [withVariable(done, '@', isCounted ? rest.slice(Number(args[0] ?? 1)).join(NEXT_ITEM) : UNKNOWN)];
    }
    case 'unset':
      return [withAll('')];
    case 'read':
    case 'let':
    case 'getopts':
    case 'mapfile':
    case 'readarray':
      return withStatus(withAll(UNKNOWN), undefined);
    default:
      return undefined;
  }
}

/** Takes the options of `set`, of a shell's command line or of a `#!` line. */
export function withOptions(state: State, args: readonly string[]): State {
  let next = state;
  for (const [index, arg] of args.entries()) {
    if (arg === '--') return withVariable(next, '@', args.slice(index + 1).join(NEXT_ITEM));
    const value = arg.startsWith('-') ? 'on' : '';
    if (/^[-+][a-zA-Z]*e/.test(arg)) next = withVariable(next, '-errexit', value);
    if (/^[-+][a-zA-Z]*o$/.test(arg)) next = withVariable(next, `-${args[index + 1]}`, value);
  }
  return next;
}
