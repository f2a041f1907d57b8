import type { EventId, Reason, Unmet } from '../model/graph.ts';
import type { Need } from '../model/need.ts';
import type { KubeObject } from '../model/object.ts';

/** The event that has happened before a phase begins. Existing objects count as applied and ready at it. */
export const START: EventId = 0;

/** A check of many objects before any is written: a dry run, or the look-up of their kinds. */
export interface Preflight {
  readonly at: EventId;
  readonly because: string;
  readonly covers: (need: Need) => boolean;
  /** Whether it runs on the server, and so calls admission webhooks. */
  readonly callsWebhooks?: boolean;
  /** Whether it is repeated until it passes, whatever follows a refused write. */
  readonly isRetried?: boolean;
}

export interface WriteSettings {
  readonly unmet?: Unmet;
  /** Replaces `unmet` when the write fails on an unreachable webhook. */
  readonly webhookUnmet?: Unmet;
  /** After a failure, the deployer deletes the object and writes it anew. */
  readonly isReinstalled?: boolean;
  readonly preflight?: Preflight;
  /** The step of a deployer that sends its objects one at a time, in the order in which it adds them to the plan. */
  readonly serialBatch?: EventId;
  /** The stage that a hook runs in. A hook of several stages has a lifecycle in each. */
  readonly hook?: string;
}

export interface Removal {
  readonly deleting: EventId;
  readonly gone: EventId;
  /** Any one of these starts the deletion. */
  readonly causes: Map<EventId, Reason>;
  unmet?: Unmet;
}

/** The events of one object within a phase, from its write (or from the start) to its deletion, if any. */
export interface ObjectLifecycle extends WriteSettings {
  readonly object: KubeObject;
  readonly applied: EventId;
  /** An earlier revision of the object exists, and keeps working until this one is written. */
  readonly existed: boolean;
  admitted?: EventId;
  ready?: EventId;
  current?: EventId;
  removal?: Removal;
  /** Set if the next lifecycle writes over this one, so that the removal of that one ends both. */
  isOverwritten?: boolean;
  /** Set for a Job that an earlier revision has run, and that the write leaves as it is. */
  hasRun?: boolean;
}

export function isPreexisting(lifecycle: ObjectLifecycle): boolean {
  return lifecycle.applied === START;
}
