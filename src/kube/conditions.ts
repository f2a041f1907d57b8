import { listAt, numberAt, textAt, type Json } from '../model/json.ts';

interface StatusCondition {
  readonly isTrue: boolean;
  readonly reason: string;
  /** The message or, if there is none, the reason. */
  readonly detail: string;
  /** Such as `Ready=False: the message`. */
  readonly summary: string;
  readonly since?: string;
  readonly observedGeneration?: number;
}

export function conditionOf(object: Json, type: string): StatusCondition | undefined {
  const found = listAt(object, 'status', 'conditions').findLast((condition) => textAt(condition, 'type') === type);
  if (found === undefined) return undefined;
  const [status, reason = ''] = [textAt(found, 'status'), textAt(found, 'reason')];
  const detail = textAt(found, 'message') || reason;
  return {
    isTrue: status === 'True',
    reason,
    detail,
    summary: `${type}=${status ?? 'Unknown'}${detail ? `: ${detail}` : ''}`,
    since: textAt(found, 'lastTransitionTime'),
    observedGeneration: numberAt(found, 'observedGeneration'),
  };
}
