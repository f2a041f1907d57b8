import type { EventId, Reason, Unmet } from '../model/graph.ts';
import type { Need } from '../model/need.ts';
import type { KubeObject } from '../model/object.ts';

/** The event that has happened before a phase begins. What already stands was applied and ready at it. */
export const START: EventId = 0;

/** A test of many objects at once, before any is written: a dry run, or the look-up of their kinds. */
export interface Preflight {
  readonly at: EventId;
  readonly because: string;
  readonly covers: (need: Need) => boolean;
  /** Whether it runs on the server, and so meets the webhooks too. */
  readonly callsWebhooks?: boolean;
}

export interface Writing {
  readonly unmet?: Unmet;
  /** Where a deployer treats an unreachable webhook differently from other refusals. */
  readonly webhookUnmet?: Unmet;
  readonly preflight?: Preflight;
  /** For a hook: the step that it runs in. An object may be a hook of several, with a life in each. */
  readonly hook?: string;
}

export interface Removal {
  readonly deleting: EventId;
  readonly gone: EventId;
  /** Any one of these starts the deletion. */
  readonly causes: Map<EventId, Reason>;
  unmet?: Unmet;
}

/** One incarnation of an object within a phase, from its write (or from the start) to its deletion, if any. */
export interface Life extends Writing {
  readonly object: KubeObject;
  readonly applied: EventId;
  /** An earlier revision of it is there, and serves until this one is written. */
  readonly existed: boolean;
  admitted?: EventId;
  ready?: EventId;
  current?: EventId;
  removal?: Removal;
}

export function stands(life: Life): boolean {
  return life.applied === START;
}
