import type { Identity } from '../model/object.ts';
import type { RuleSpec, Selector } from '../needs/rules/rule.ts';

/** What a cluster has taught, by being read or by an experiment. */
export interface Learned {
  /** Each has its evidence in `because`. */
  readonly rules: readonly RuleSpec[];
  readonly notes: readonly LearnedNotes[];
}

/** Remarks of one sort that make no rule, such as what could not be read or decided. */
export interface LearnedNotes {
  readonly heading: string;
  readonly items: readonly string[];
}

/** Joins any words into a name such as `suite-needs-mongocfg`. It need not be unique. */
export function ruleName(...words: readonly string[]): string {
  return (
    words
      .join('-')
      .toLowerCase()
      .match(/[a-z0-9]+/g) ?? []
  ).join('-');
}

const ORDINARY_NAME = /^[\w.:@-]+$/;

/** Whether a name can stand in a selector as it is. A glob has no escapes, and an RBAC object may have any name. */
export function isOrdinaryName(name: string): boolean {
  return ORDINARY_NAME.test(name);
}

/** Selects one kind, or one object. In a rule's `needs`, the `variable` is `other`. */
export function exactly(
  { group, kind, name, namespace }: Pick<Identity, 'group' | 'kind'> & Partial<Identity>,
  variable: 'self' | 'other' = 'self',
): Selector {
  const byName =
    name === undefined || isOrdinaryName(name)
      ? { name }
      : { where: `${variable}.metadata.name == ${celString(name)}` };
  return { group, kind, ...byName, namespace: namespace || undefined };
}

/** Writes any text as a CEL literal in ASCII, which no terminal or CI log takes for a command. */
export function celString(text: string): string {
  const escaped = text.replace(/[^ -~]|['\\#]/gu, (character) => {
    const code = character.codePointAt(0)!.toString(16);
    return code.length > 4 ? `\\U${code.padStart(8, '0')}` : `\\u${code.padStart(4, '0')}`;
  });
  return `'${escaped}'`;
}
