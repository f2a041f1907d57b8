import { builtInType } from './built-in-types.ts';

export type Kind = { readonly group: string; readonly kind: string };

/** Splits `Kind.group` into its two parts. */
export function kindOf(type: string): Kind {
  const [kind = '', ...group] = type.split('.');
  return { group: group.join('.'), kind };
}

export function isCustom({ group, kind }: Kind): boolean {
  return builtInType(group, kind) === undefined;
}
