import { builtInType } from './built-in-types.ts';

export type GroupKind = { readonly group: string; readonly kind: string };

/** Splits `Kind.group` into its two parts. */
export function parseGroupKind(type: string): GroupKind {
  const [kind = '', ...group] = type.split('.');
  return { group: group.join('.'), kind };
}

export function isCustom({ group, kind }: GroupKind): boolean {
  return builtInType(group, kind) === undefined;
}
