import type { LiveObject } from '../kube/live-object.ts';
import { formatTimestamp } from '../kube/timestamp.ts';
import { listAt, textAt, type JsonObject } from '../model/json.ts';

export interface DesiredCondition {
  readonly type: string;
  readonly status: 'True' | 'False' | 'Unknown';
  readonly reason: string;
  readonly message: string;
}

/** Adds observedGeneration and lastTransitionTime to conditions. The time stays while the status is unchanged. */
export function withTransitionTimes(
  object: LiveObject,
  conditions: readonly DesiredCondition[],
  now: number,
): JsonObject[] {
  const earlier = listAt(object, 'status', 'conditions');
  return conditions.map((condition) => {
    const same = earlier.find(
      (old) => textAt(old, 'type') === condition.type && textAt(old, 'status') === condition.status,
    );
    const lastTransitionTime = textAt(same, 'lastTransitionTime') ?? formatTimestamp(now);
    return { ...condition, lastTransitionTime, observedGeneration: object.metadata.generation };
  });
}
