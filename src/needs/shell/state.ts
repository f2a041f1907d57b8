// What is known at one point of a script, on one way through it.
import { cached, groupBy } from '../../model/collections.ts';

/** Stands for text that is not in the manifest, such as the value of a variable that the image sets. */
export const UNKNOWN = '\u{FFFD}';
/** The value of `$?` after a failure. It is unknown, but it is not 0. */
export const NOT_ZERO = `${UNKNOWN}!`;
/** Separates the items of an array, and of `$@`, within one value. */
export const NEXT_ITEM = '\0';

const MAX_VALUE = 20_000;
const MAX_STATES = 12;

export interface State {
  /** What the script has set. `@` holds its arguments, and a name such as `-errexit` an option of the shell. */
  readonly variables: ReadonlyMap<string, string>;
  /** One bit for each call that was made on the way here. */
  readonly made: bigint;
  /** One bit for each call that succeeded on the way here. */
  readonly passed: bigint;
  /** Whether the last command succeeded. */
  readonly ok: boolean;
  /** What was printed, if a pipe or a substitution captures that. */
  readonly output: string;
  readonly jump?: 'break' | 'continue' | 'return' | 'exit';
}

export const INITIAL: State = { variables: new Map(), made: 0n, passed: 0n, ok: true, output: '' };

export function isKnown(text: string): boolean {
  return !text.includes(UNKNOWN);
}

export function bounded(text: string): string {
  return text.length > MAX_VALUE ? UNKNOWN : text;
}

export function withVariable(state: State, name: string, value: string): State {
  return { ...state, variables: new Map(state.variables).set(name, bounded(value)) };
}

/** Gives both outcomes for a status that is not known. */
export function withStatus(state: State, ok: boolean | undefined): State[] {
  return (ok === undefined ? [true, false] : [ok]).map((one) => ({ ...state, ok: one }));
}

const signatures = new WeakMap<State['variables'], string>();

/** Two states with the same signature run the rest of a script alike. */
export function signatureOf(state: State): string {
  const variables = cached(signatures, state.variables, () => JSON.stringify([...state.variables]));
  return `${controlOf(state)} ${state.output} ${variables}`;
}

function controlOf({ ok, jump, variables }: State): string {
  return `${ok} ${jump} ${variables.get('-errexit')} ${variables.get('-pipefail')}`;
}

/**
 * Keeps the number of states small. Joining equal states loses nothing. Past the limit it forgets the values of
 * variables, and then which calls succeeded, so that a call can only seem less necessary than it is.
 */
export function merged(states: readonly State[]): State[] {
  const by = (all: readonly State[], keyOf: (state: State) => string): State[] =>
    [...groupBy(all, keyOf).values()].map((group) => group.reduce(joined));
  if (states.length < 2) return [...states];
  let fewer = by(states, signatureOf);
  if (fewer.length > MAX_STATES) fewer = by(fewer, (state) => `${controlOf(state)} ${state.passed}`);
  return fewer.length > MAX_STATES ? by(fewer, controlOf) : fewer;
}

/** Keeps what two states agree on. */
export function joined(a: State, b: State): State {
  const common = (one?: string, other?: string): string => (one === other ? one! : UNKNOWN);
  const names = a.variables === b.variables ? undefined : [...a.variables.keys(), ...b.variables.keys()];
  const variables = names?.map((name) => [name, common(a.variables.get(name), b.variables.get(name))] as const);
  return {
    ...a,
    variables: variables ? new Map(variables) : a.variables,
    made: a.made & b.made,
    passed: a.passed & b.passed,
    output: common(a.output, b.output),
  };
}
