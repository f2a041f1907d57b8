import type { Cluster } from '../cluster/port.ts';
import type { Clock } from '../model/clock.ts';
import type { Identity } from '../model/object.ts';
import type { Rule } from '../needs/rule.ts';
import type { Link } from '../prove/chain.ts';
import type { MaskerWith } from './masking.ts';

export interface Surroundings {
  readonly cluster: Pick<Cluster, 'resolve' | 'discover' | 'get' | 'list'>;
  readonly clock: Clock;
  readonly rules: readonly Rule[];
  /** By default, only a pod's own Secrets are masked in what it says. */
  readonly maskerWith?: MaskerWith;
}

/** `safe` loses nothing, `disruptive` interrupts something or lifts a check, and `destructive` cannot be undone. */
export const RISKS = ['safe', 'disruptive', 'destructive'] as const;

export interface Repair {
  readonly risk: (typeof RISKS)[number];
  readonly text: string;
  /** Arguments for kubectl, unquoted. */
  readonly kubectl?: readonly string[];
  /** What stays behind if a clean-up is skipped. */
  readonly leaves?: string;
}

/** Something that the diagnosis wanted to read and could not. */
export interface Unseen {
  readonly code: 'forbidden' | 'unavailable' | 'limit' | 'elsewhere';
  readonly message: string;
}

export interface Trail {
  /** From the object down to a root cause. */
  readonly chain: readonly Link[];
  /** In a deadlock: the index of the link to which the last one leads back. */
  readonly loopsTo?: number;
}

export interface Diagnosis extends Trail {
  readonly target: Identity;
  readonly state: 'ready' | 'waiting' | 'failed' | 'terminating' | 'missing' | 'unknown';
  /** The state in a few words, such as `2 of 2 pods are available`. */
  readonly summary: string;
  /** It is there, and is neither ready nor gone. */
  readonly stuck: boolean;
  /** Further root causes, each from where it parts from the trails before it. */
  readonly others: readonly Trail[];
  /** The safest first. */
  readonly repairs: readonly Repair[];
  readonly unseen: readonly Unseen[];
}
