import type { LiveObject } from '../kube/live-object.ts';

/** `failed` ends a run at once, so a state that may still recover is `waiting`. */
export interface Readiness {
  readonly state: 'ready' | 'waiting' | 'failed';
  readonly reason: string;
  /** When it became ready, if the object says so. */
  readonly since?: string;
  /** The answer will change after this many milliseconds, even if the object does not. */
  readonly recheckIn?: number;
}

export const ready = (reason: string, since?: string): Readiness => ({ state: 'ready', reason, since });
export const waiting = (reason: string): Readiness => ({ state: 'waiting', reason });
export const failed = (reason: string): Readiness => ({ state: 'failed', reason });

export const UNOBSERVED = waiting('its controller has not yet seen this change');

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
  const fallback = `its status shows that it ${{ ready: 'is ready', waiting: 'is not ready', failed: 'has failed' }[readiness.state]}`;
  return { ...readiness, reason: state === readiness.state ? reason : fallback };
}
