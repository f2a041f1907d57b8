import type { LiveObject } from '../kube/live-object.ts';

/**
 * `failed` ends a run at once, so a state that may still recover is `waiting`. `unverified` is a status that cannot be
 * read: the run goes on, and its result names the object.
 */
export interface Readiness {
  readonly state: 'ready' | 'waiting' | 'failed' | 'unverified';
  readonly reason: string;
  /** When it became ready, if the object says so. */
  readonly since?: string;
  /** The answer will change after this many milliseconds, even if the object does not. */
  readonly recheckIn?: number;
  /** It rests on a status that names no generation, and so may describe an earlier spec. */
  readonly isUndated?: boolean;
}

export const ready = (reason: string, since?: string): Readiness => ({ state: 'ready', reason, since });
export const waiting = (reason: string): Readiness => ({ state: 'waiting', reason });
export const failed = (reason: string): Readiness => ({ state: 'failed', reason });
export const unverified = (reason: string): Readiness => ({ state: 'unverified', reason });

/** Whether the object holds nothing up. */
export const passes = (readiness: Pick<Readiness, 'state'> | undefined): boolean =>
  readiness?.state === 'ready' || readiness?.state === 'unverified';

export const UNOBSERVED = waiting('its controller has not yet seen this change');

/** How long an operator that names no generation is given to react to a change. */
export const REACTION_GRACE = 5000;

/** The readiness of an object whose status is still what it was before its spec changed, `age` milliseconds ago. */
export function beforeReaction(readiness: Readiness, age: number): Readiness {
  if (!readiness.isUndated || readiness.state === 'waiting') return readiness;
  if (readiness.state === 'failed') return waiting(`its status is from before this change: ${readiness.reason}`);
  return age < REACTION_GRACE ? { ...UNOBSERVED, recheckIn: REACTION_GRACE - age } : readiness;
}

const IN_WORDS = { ready: 'is ready', waiting: 'is not ready', failed: 'has failed', unverified: 'may not be ready' };

/** Assesses `live`, but takes the reason from `masked`, which is the same object with its messages masked. */
export function maskedReadiness(
  live: LiveObject,
  masked: LiveObject,
  assess: (object: LiveObject) => Readiness,
): Readiness {
  const readiness = assess(live);
  if (masked === live) return readiness;
  const { state, reason } = assess(masked);
  // An expression that reads a masked message may give the other answer, whose reason would mislead.
  return {
    ...readiness,
    reason: state === readiness.state ? reason : `its status shows that it ${IN_WORDS[readiness.state]}`,
  };
}
