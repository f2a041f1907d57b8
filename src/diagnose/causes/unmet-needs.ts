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

/** The needs of an object, from Kubernetes, rules and annotations, that do not hold now. */
export async function unmetNeeds(subject: Present, purposes: Need['to'][], survey: Survey): Promise<NeedCause[]> {
  const needs = await needsOf(subject, purposes, survey);
  return (await Promise.all(needs.map((need) => causesOf(need, survey)))).flat();
}

async function causesOf(need: Need, survey: Survey): Promise<NeedCause[]> {
  const { targets, count, state, to } = need;
  if (state === 'admitted') return [];
  const lacking = await unmet(targets, state, survey);
  if (targets.length - lacking.length >= count) return [];
  const { because, imposedBy, at } = need.reason;
  const quorum = count < targets.length ? ` (${count} of ${targets.length})` : '';
  return lacking.map((next) => {
    const cause = until(HELD[to], next, { because, imposedBy, at });
    return { ...cause, text: cause.text + quorum, need };
  });
}

/** The kubelet goes on without a pull secret that is missing, so one matters only once a pull has failed. */
export function isPullSecret({ need: { reason } }: NeedCause): boolean {
  return reason.at !== undefined && 'path' in reason.at && reason.at.path.includes('imagePullSecrets');
}
