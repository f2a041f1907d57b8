import type { Defect } from './defect.ts';
import type { Doubt, Guess, Reason } from './graph.ts';
import type { KubeObject, Origin } from './object.ts';

export type NeededState = 'exists' | 'admitted' | 'ready' | 'gone';

/** Something inside an object that one revision of it has and another lacks, such as a key of a Secret. */
export interface Content {
  /** Fits "Secret login has …", as "the key password" does. It holds no value of a Secret. */
  readonly name: string;
  readonly isIn: (manifest: KubeObject) => boolean;
  /** Set if it is not known to be needed. */
  readonly guess?: Guess;
}

/** `count` of `targets` are in `state`. */
export interface NeedCondition {
  readonly targets: readonly KubeObject[];
  readonly count: number;
  readonly state: NeededState;
  /** A target counts only while the revision of it that is on the cluster has this. */
  readonly content?: Content;
}

/**
 * What an object needs, whoever deploys it. `to: 'admit'` is for its pods to be created, and `to: 'delete'` for it to
 * be gone.
 */
export interface Need extends NeedCondition {
  readonly subject: KubeObject;
  readonly to: 'apply' | 'admit' | 'ready' | 'delete';
  readonly reason: Reason;
  readonly doubt?: Doubt;
  /**
   * With `kind` the targets serve the subject's kind, and with `pods` its pods refer to them. With `status` they write
   * its status, so without them it has no status, rather than an unready one. With `other-kind` they serve a kind that the
   * subject names or renders.
   */
  readonly role?: 'kind' | 'other-kind' | 'pods' | 'status';
  /** It counts only as the subject's pods are created. Those that come too early are not refused, and stay broken. */
  readonly once?: boolean;
  /** A dry run on the server passes without it. */
  readonly passesDryRun?: boolean;
  /** What the targets created stays after they are deleted, as a Certificate's Secret does. */
  readonly survives?: boolean;
  /** The need must keep holding for as long as the subject is to work. */
  readonly lasting?: boolean;
  /** The need mirrors an apply-need, and it is not known which of the targets met that one. */
  readonly approximate?: boolean;
}

/** While `guard` exists, the subject can do `blocks` only if `backend` holds. A fail-closed webhook is such a guard. */
export interface Guard {
  readonly guard: KubeObject;
  readonly subject: KubeObject;
  /** `delete` is the request; `release` is what comes after it, such as the removal of a finalizer. */
  readonly blocks: 'apply' | 'admit' | 'ready' | 'delete' | 'release';
  readonly backend: NeedCondition;
  /** Set if only one revision of `guard` blocks the subject: the old until it is written, or the new from then on. */
  readonly revision?: 'old' | 'new';
  readonly reason: Reason;
  readonly doubt?: Doubt;
}

/**
 * The subject wants what only one can have, such as a node port, or what there is too little of. It waits until `count`
 * of `holders` are deleted or updated. With no holders it waits for ever, as a new pod does for an old one that waits
 * for it.
 */
export interface Contention {
  readonly subject: KubeObject;
  readonly to: 'apply' | 'admit' | 'ready';
  readonly holders: readonly KubeObject[];
  readonly count: number;
  /** The holder's new revision wants it too. */
  readonly isKept?: boolean;
  /** A dry run on the server is refused too. */
  readonly failsDryRun?: boolean;
  readonly reason: Reason;
}

/** Deleting a Namespace or a CRD deletes its `members`, and it is not gone until they are. */
export interface Containment {
  readonly container: KubeObject;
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

/** Something that a result assumes, or that it leaves out because it could not be read. */
export interface Note {
  readonly code: string;
  readonly message: string;
  /** Names the object or kind that is assumed to exist, so that a report can list many such notes as one. */
  readonly external?: string;
  readonly object?: KubeObject;
  readonly origin?: Origin;
  /** The absolute paths of the local files and folders that an unread source hides. */
  readonly files?: readonly string[];
  /** How an unread source or a warning compares with the earlier revision, if one was given. */
  readonly change?: 'new' | 'unchanged';
  /** The files of an unread source that differ from that revision. */
  readonly changedFiles?: readonly string[];
  /** Set on an unread source that the deployer could not read either. */
  readonly defect?: Defect;
  /** Set on an unread chart, overlay or file that no source refers to. Its path is the same in every revision. */
  readonly entryPoint?: { readonly kind: 'Chart' | 'Overlay' | 'Helmfile' | 'File'; readonly path: string };
}

export interface Facts {
  readonly needs: readonly Need[];
  readonly guards: Iterable<Guard>;
  readonly contentions: readonly Contention[];
  readonly containments: readonly Containment[];
  readonly effects: readonly Effect[];
}

export function anyOf(targets: readonly KubeObject[], state: NeededState): NeedCondition {
  return { targets, count: 1, state };
}

export function allOf(targets: readonly KubeObject[], state: NeededState): NeedCondition {
  return { targets, count: targets.length, state };
}
