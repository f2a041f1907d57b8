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
