// The data that the browser receives. It holds names, locations and messages, and never the body of a manifest.

export type Tone = 'good' | 'warn' | 'bad' | 'busy';
export type State = 'waiting' | 'applied' | 'ready' | 'deleting' | 'gone' | 'failed';

export interface Report {
  readonly title: string;
  /** The command, or the kind of thing that is watched. */
  readonly source: string;
  readonly verdict: { readonly word: string; readonly sentence: string; readonly tone: Tone };
  readonly pictures: readonly Picture[];
  readonly findings: readonly Story[];
  readonly notes: readonly Notes[];
  readonly timelines: readonly Chart[];
}

/** The order of one phase. Its parts refer to each other by index. */
export interface Picture {
  readonly id: string;
  readonly phase: string;
  /** The entry point, if there are several. */
  readonly input?: string;
  /** The first is the root. */
  readonly stacks: { readonly owner?: number; readonly lanes: number[] }[];
  readonly lanes: Lane[];
  readonly cards: Card[];
  readonly waits: Wait[];
  readonly reasons: Reason[];
}

/** One step of a stack, such as a wave. */
export interface Lane {
  readonly stack: number;
  readonly label: string;
  /** False for a lane of objects that belong to no step, or one that runs in parallel with the others. */
  readonly isStep: boolean;
  readonly cards: number[];
}

export interface Named {
  /** `Kind.group/namespace/name`, by which a link names it. */
  readonly id: string;
  readonly kind: string;
  readonly name: string;
}

/** One application or deletion of an object. A hook that runs twice has two cards. */
export interface Card extends Named {
  readonly namespace: string;
  readonly cluster?: string;
  readonly place?: string;
  readonly lane: number;
  /** The child stack that this object declares, as an Application does. */
  opens?: number;
  state?: State;
  /** Why it is in that state. */
  note?: string;
}

export interface Reason {
  readonly because: string;
  readonly imposedBy: string;
}

/** A gate or a window. */
export interface Wait {
  readonly card: number;
  readonly on: readonly number[];
  readonly text: string;
  readonly reason: number;
  readonly place?: string;
  /** Such as `2 of 3`. */
  readonly quorum?: string;
  /** A window: the card must act before those in `on`, and does not wait for them. */
  readonly isWindow?: boolean;
  /** The order of the lanes implies this wait, so it gets no arrow. */
  readonly isImplied?: boolean;
  /** For a run: whether the wait is over. */
  readonly isMet?: boolean;
}

export interface Step extends Reason {
  readonly text: string;
  readonly place?: string;
  readonly card?: number;
}

/** An arrow of a finding. */
export interface Hop {
  readonly from: number;
  readonly to: number;
  readonly label: string;
  /** The steps that the arrow represents. With none, it shows an order that is missing. */
  readonly steps: readonly number[];
}

/** A finding of `check`, or the explanation of an object that blocks a run. */
export interface Story {
  readonly kind: string;
  readonly code?: string;
  /** True for a deadlock or a race that is neither accepted nor fixed. */
  readonly isFault?: boolean;
  readonly tone: Tone;
  readonly message: string;
  readonly tags: readonly string[];
  readonly steps: readonly Step[];
  readonly isLoop: boolean;
  readonly picture?: string;
  readonly cards: readonly number[];
  readonly hops: readonly Hop[];
  readonly remarks: readonly string[];
  readonly help?: string;
  readonly rootCause?: string;
  readonly repairs?: readonly Remedy[];
}

export interface Remedy {
  readonly risk: string;
  readonly text: string;
  readonly command?: string;
  readonly leaves?: string;
}

export interface Notes {
  readonly title: string;
  readonly items: readonly { readonly text: string; readonly place?: string; readonly object?: string }[];
}

/** Times are milliseconds from the start of the phase, and absent for what did not happen. */
export interface Bar extends Named {
  readonly hook?: string;
  /** When it would have been sent with no wave numbers, if that is sooner. */
  readonly couldStart?: number;
  readonly applied?: number;
  readonly ready?: number;
  readonly deleting?: number;
  readonly gone?: number;
  readonly isCritical: boolean;
}

export interface Chart {
  readonly picture: string;
  readonly basis: 'simulated' | 'measured' | 'recorded';
  readonly isComplete: boolean;
  readonly duration: number;
  /** How much sooner it would have ended with no wave numbers. Known once it has ended. */
  readonly lostToWaves?: number;
  readonly bars: readonly Bar[];
}

/** A stack, Composition or PodCliqueSet that `tideway ui` can show. */
export interface Subject {
  /** `kind/namespace/name` */
  readonly id: string;
  readonly kind: 'Stack' | 'Composition' | 'PodCliqueSet';
  readonly namespace: string;
  readonly name: string;
  readonly status: string;
  readonly tone: Tone;
  readonly progress?: string;
}

export interface Overview {
  readonly subjects: readonly Subject[];
  /** What could not be listed, and why. */
  readonly unseen: readonly string[];
}

/** The last value read from the cluster, and the error that prevents a refresh. */
export interface Reading<T> {
  readonly value?: T;
  readonly trouble?: { readonly message: string; readonly isLost: boolean };
}

export type PageData = { readonly report: Report } | { readonly live: { readonly context: string } };
