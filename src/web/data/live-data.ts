// What the server of `ui` and its page agree on, beside the report itself.
import type { Report, Tone } from './page-data.ts';

/**
 * A connection can hang without an error, so silence is timed on both legs, in milliseconds. The server asks the
 * cluster a question after each `probeInterval`, and sends the page a pulse after each `pulseInterval`.
 */
export const LIVENESS = { probeInterval: 3000, probeTimeout: 8000, pulseInterval: 3000, longestSilence: 11_000 };

export interface Subject {
  readonly kind: 'Stack' | 'Composition' | 'PodCliqueSet';
  readonly namespace: string;
  readonly name: string;
}

export const subjectId = ({ kind, namespace, name }: Subject): string => `${kind}/${namespace}/${name}`;

export interface RowStatus {
  readonly status: string;
  readonly tone: Tone;
  readonly progress?: string;
  /** It is Ready, but differs from what is declared. */
  readonly isDrifted?: boolean;
}

export interface OverviewEntry extends Subject, RowStatus {
  readonly id: string;
  /** It has not been read yet, so its place in the list may still change. */
  readonly isUnread?: boolean;
}

export interface Overview {
  /** The most urgent comes first. */
  readonly subjects: readonly OverviewEntry[];
  /** What could not be listed, and why. */
  readonly unseen: readonly string[];
}

export interface LiveReport extends Report {
  /** What `status` and `why` say beside the objects, such as that no run is at work. */
  readonly remarks?: readonly string[];
}

/** Why there is no fresh value. With `absent`, the read worked and found that its subject does not exist. */
export interface Trouble {
  readonly code: 'lost' | 'unauthorized' | 'forbidden' | 'failed' | 'absent' | 'unknown-link';
  readonly message: string;
  /** The page goes by `code`. This stays for other readers of `/events`. */
  readonly isLost: boolean;
}

/** The last value read from the cluster, and what prevents a refresh. */
export interface LiveValue<T> {
  readonly value?: T;
  readonly trouble?: Trouble;
}

export type LiveEvent =
  | { readonly event: 'pulse' }
  | { readonly event: 'overview'; readonly data: LiveValue<Overview> }
  | { readonly event: 'report'; readonly data: LiveValue<LiveReport> };
