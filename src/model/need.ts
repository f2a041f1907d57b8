import type { Reason } from './graph.ts';
import type { KubeObject, Origin } from './object.ts';

export type State = 'exists' | 'admitted' | 'ready' | 'gone';

/** `count` of `targets` are in `state`. */
export interface Condition {
  readonly targets: readonly KubeObject[];
  readonly count: number;
  readonly state: State;
}

/**
 * How sure we are, where we are not certain.
 * A `doubtful` need can give advice but no verdict. A `hint` only tells Tideway's own deployer a good order.
 */
export type Doubt = 'doubtful' | 'hint';

/** What an object needs, whoever deploys it. `admit` is the creation of its pods, and `delete` its going. */
export interface Need extends Condition {
  readonly subject: KubeObject;
  readonly to: 'apply' | 'admit' | 'ready' | 'delete';
  readonly reason: Reason;
  readonly doubt?: Doubt;
  /**
   * `kind`: the targets serve the subject's kind. `pods`: its pods refer to them.
   * `status`: they write its status, so without them it is silent rather than unready.
   */
  readonly role?: 'kind' | 'pods' | 'status';
  /** What the targets brought stays when they go, as a Certificate's Secret does. */
  readonly survives?: boolean;
  /** It must go on holding for as long as the subject is to work. */
  readonly lasting?: boolean;
  /** It mirrors a need to be applied, and which of its targets met that need is not known. */
  readonly approximate?: boolean;
}

/** While `guard` exists, the subject can do `blocks` only if `backend` holds: a fail-closed webhook, for one. */
export interface Guard {
  readonly guard: KubeObject;
  readonly subject: KubeObject;
  /** `delete` is the request; `release` is what comes after it, such as the removal of a finalizer. */
  readonly blocks: 'apply' | 'admit' | 'delete' | 'release';
  readonly backend: Condition;
  readonly reason: Reason;
  readonly doubt?: Doubt;
}

/** Deleting `holder` deletes `members`, and it is not gone until they are: a Namespace or a CRD. */
export interface Containment {
  readonly holder: KubeObject;
  readonly members: readonly KubeObject[];
  readonly reason: Reason;
}

/** What a container's command does to another object. */
export interface Effect {
  readonly actor: KubeObject;
  readonly does: 'delete' | 'release';
  readonly target: KubeObject;
  readonly reason: Reason;
}

/** Something that a result rests on (assumed), or leaves out (unread). */
export interface Note {
  readonly code: string;
  readonly message: string;
  /** What is taken to be there, so that many such notes can be listed as one. */
  readonly external?: string;
  readonly object?: KubeObject;
  readonly origin?: Origin;
}

export interface Facts {
  readonly needs: readonly Need[];
  readonly guards: readonly Guard[];
  readonly containments: readonly Containment[];
  readonly effects: readonly Effect[];
}

export function anyOf(targets: readonly KubeObject[], state: State): Condition {
  return { targets, count: 1, state };
}

export function allOf(targets: readonly KubeObject[], state: State): Condition {
  return { targets, count: targets.length, state };
}
