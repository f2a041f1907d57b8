import type { Need } from '../../model/need.ts';
import type { Survey } from '../live/cached-reader.ts';
import { needsOf } from '../live/live-needs.ts';
import { unmet } from '../live/object-state.ts';
import type { Present } from '../live/observed-object.ts';
import { until, type Cause } from './cause.ts';

const HELD: Readonly<Record<Need['to'], string>> = {
  apply: 'is not applied',
  admit: 'gets no pods',
  ready: 'is not ready',
  delete: 'does not go away',
};

export interface NeedCause extends Cause {
  readonly need: Need;
}

/** Finds an object's unmet needs, whether they come from Kubernetes, rules or annotations. */
export async function unmetNeeds(subject: Present, purposes: Need['to'][], reader: Survey): Promise<NeedCause[]> {
  const needs = await needsOf(subject, purposes, reader);
  return (await Promise.all(needs.map((need) => causesOf(need, reader)))).flat();
}

async function causesOf(need: Need, reader: Survey): Promise<NeedCause[]> {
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
