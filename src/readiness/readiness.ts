import { listAt, numberAt, textAt, type Json } from '../model/json.ts';

/** `failed` ends a run at once; what may yet heal by itself is `waiting`. */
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

export interface StatusCondition {
  readonly isTrue: boolean;
  readonly reason: string;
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
    summary: `${type}=${status ?? 'Unknown'}${detail ? `: ${detail}` : ''}`,
    since: textAt(found, 'lastTransitionTime'),
    observedGeneration: numberAt(found, 'observedGeneration'),
  };
}

export const UNOBSERVED = waiting('its controller has not yet seen this change');
