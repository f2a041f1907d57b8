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
