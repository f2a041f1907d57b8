import type { LiveObject } from '../kube/live-object.ts';
import type { Readiness } from './readiness.ts';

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
