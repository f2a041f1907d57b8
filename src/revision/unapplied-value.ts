import type { KubeObject } from '../model/object.ts';

/** Why the server holds another value than the manifest declares. */
export const UNAPPLIED_REASONS = [
  /** A chart generates the value anew in each render, so the live one stays. */
  'generated',
  'autoscaled',
  'injected',
  'aggregated',
  'ignored',
  /** The object is only ever created, or its annotations switch updates off. */
  'not-updated',
  /** The object stands for a source that is suspended or could not be read. */
  'unread',
  /** The server or an admission webhook changed or dropped the value as it was written. */
  'mutated',
] as const;
export type UnappliedReason = (typeof UNAPPLIED_REASONS)[number];

/** A declared value that a run leaves as it is. `plan` and the result name each one. */
export interface UnappliedValue {
  readonly object: KubeObject;
  /** Keys and list indexes from the top of the object. An empty path stands for the whole object. */
  readonly path: readonly (string | number)[];
  readonly reason: UnappliedReason;
}

export type UnappliedField = Omit<UnappliedValue, 'object'>;
