import { conditionOf } from '../kube/conditions.ts';
import type { LiveObject } from '../kube/live-object.ts';
import { numberAt, recordAt } from '../model/json.ts';
import { failed, ready, UNOBSERVED, waiting, type Readiness } from './readiness.ts';

/**
 * Whether an operator will write the object's status. It is `expected` if the CRD prints a Ready or Available column.
 */
export type StatusSupport = 'expected' | 'possible' | 'none';

/** How long an operator that may exist is given to write a first status. */
export const STATUS_GRACE = 10_000;

const SUMMARY_CONDITIONS = ['Ready', 'Available', 'Succeeded', 'Healthy'];

/** Assesses a custom resource by its conditions. Unlike kstatus, it does not call a new object with no status ready. */
export function assessCustom(object: LiveObject, statusSupport: StatusSupport, age: number): Readiness {
  const { generation = 0 } = object.metadata;
  const isStale = (observed: number | undefined): boolean => observed !== undefined && observed < generation;
  if (isStale(numberAt(object, 'status', 'observedGeneration'))) return UNOBSERVED;

  const [stalled, reconciling] = [conditionOf(object, 'Stalled'), conditionOf(object, 'Reconciling')];
  if (stalled?.isTrue) return isStale(stalled.observedGeneration) ? UNOBSERVED : failed(stalled.summary);
  if (reconciling?.isTrue) return waiting(reconciling.summary);
  const summary = SUMMARY_CONDITIONS.map((type) => conditionOf(object, type)).find(Boolean);
  if (summary) {
    if (isStale(summary.observedGeneration)) return UNOBSERVED;
    return summary.isTrue ? ready(summary.summary, summary.since) : waiting(summary.summary);
  }

  if (statusSupport === 'expected') return waiting('its operator has not reported a Ready condition');
  if (statusSupport === 'none') return ready('it exists');
  if (Object.keys(recordAt(object, 'status')).length > 0) return ready('its status has no Ready condition to wait for');
  if (age >= STATUS_GRACE) return ready(`nothing wrote its status within ${STATUS_GRACE / 1000} s`);
  return { ...waiting('its operator has not reported yet'), recheckIn: STATUS_GRACE - age };
}
