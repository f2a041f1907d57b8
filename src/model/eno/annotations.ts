import type { StringMap } from '../object.ts';

export const ENO_PREFIX = 'eno.azure.io/';

export const OVERRIDES = 'eno.azure.io/overrides';
export const FAIL_OPEN = 'eno.azure.io/fail-open';
export const DELETION_STRATEGY = 'eno.azure.io/deletion-strategy';
export const DISABLE_UPDATES = 'eno.azure.io/disable-updates';
export const DISABLE_RECONCILIATION = 'eno.azure.io/disable-reconciliation';
export const REPLACE = 'eno.azure.io/replace';
export const RECONCILE_INTERVAL = 'eno.azure.io/reconcile-interval';
export const USE_DEFAULT_INTERVAL = 'eno.azure.io/use-default-reconcile-interval';

/** A Composition may state these for all its objects, and overrides may change them. */
export const INHERITED: readonly string[] = [
  DELETION_STRATEGY,
  DISABLE_UPDATES,
  DISABLE_RECONCILIATION,
  REPLACE,
  RECONCILE_INTERVAL,
  USE_DEFAULT_INTERVAL,
];

type Switch = typeof DISABLE_UPDATES | typeof DISABLE_RECONCILIATION | typeof REPLACE;

/** What Go reads as a boolean. */
export const TRUE_WORDS: readonly string[] = ['true', 'True', 'TRUE', 't', 'T', '1'];
export const FALSE_WORDS: readonly string[] = ['false', 'False', 'FALSE', 'f', 'F', '0'];

export function isOn({ annotations }: { readonly annotations: StringMap }, key: Switch): boolean {
  return annotations[key] === 'true';
}

export function failsOpen({ annotations }: { readonly annotations: StringMap }): boolean {
  return FAIL_OPEN in annotations && TRUE_WORDS.includes(annotations[FAIL_OPEN]);
}

/** Whether the run must fail if the object cannot be written. */
export function mustBeWritten(object: { readonly annotations: StringMap }): boolean {
  return !isOn(object, DISABLE_RECONCILIATION) && !failsOpen(object);
}
