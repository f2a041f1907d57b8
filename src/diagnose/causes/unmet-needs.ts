import type { Need } from '../../model/need.ts';
import type { CachedReader } from '../live/cached-reader.ts';
import { liveNeedsOf } from '../live/live-needs.ts';
import { unmet } from '../live/object-state.ts';
import type { ExistingObject } from '../live/observed-object.ts';
import { until, type StuckCause } from './cause.ts';

const HELD: Readonly<Record<Need['to'], string>> = {
  apply: 'is not applied',
  admit: 'gets no pods',
  ready: 'is not ready',
  delete: 'does not go away',
};

export interface NeedCause extends StuckCause {
  readonly need: Need;
}

/** Finds an object's unmet needs, whether they come from Kubernetes, rules or annotations. */
export async function unmetNeeds(
  subject: ExistingObject,
  purposes: Need['to'][],
  reader: CachedReader,
): Promise<NeedCause[]> {
  const needs = await liveNeedsOf(subject, purposes, reader);
  return (await Promise.all(needs.map((need) => causesOf(need, reader)))).flat();
}

async function causesOf(need: Need, reader: CachedReader): Promise<NeedCause[]> {
  const { targets, count, state, to } = need;
  if (state === 'admitted') return [];
  const lacking = await unmet(targets, state, reader);
  if (targets.length - lacking.length >= count) return [];
  const { because, imposedBy, at } = need.reason;
  const quorum = count < targets.length ? ` (${count} of ${targets.length})` : '';
  return lacking.map((next) => {
    const cause = until(HELD[to], next, { because, imposedBy, at });
    return { ...cause, text: cause.text + quorum, need };
  });
}

/** The kubelet ignores a missing pull secret, so such a need matters only after a pull has failed. */
export function isPullSecret({ need: { reason } }: NeedCause): boolean {
  return reason.at !== undefined && 'path' in reason.at && reason.at.path.includes('imagePullSecrets');
}
