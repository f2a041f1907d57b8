// The data that the browser receives. It holds names, locations and messages, and never the body of a manifest.

export type Tone = 'good' | 'warn' | 'bad' | 'busy';
export type CardState =
  'waiting' | 'applied' | 'ready' | 'unverified' | 'deleting' | 'gone' | 'failed' | 'missing' | 'unknown';

export interface Report {
  readonly title: string;
  /** The command, or the kind of thing that is watched. */
  readonly source: string;
  readonly verdict: { readonly word: string; readonly sentence: string; readonly tone: Tone };
  readonly pictures: readonly PhaseView[];
  readonly findings: readonly PageFinding[];
  readonly notes: readonly NoteSection[];
  readonly timelines: readonly TimelineChart[];
}

/** The order of one phase. Its parts refer to each other by index. */
export interface PhaseView {
  readonly id: string;
  readonly phase: string;
  /** The entry point, if there are several. */
  readonly input?: string;
  /** How many objects the phase applies or deletes, and how many the input has. */
  readonly objects?: { readonly inPhase: number; readonly inInput?: number };
  /** The first is the root. */
  readonly stacks: { readonly owner?: number; readonly lanes: number[] }[];
  readonly lanes: Lane[];
  readonly cards: Card[];
  readonly waits: CardWait[];
  readonly reasons: WaitReasonText[];
}

/** One step of a stack, such as a wave. */
export interface Lane {
  readonly stack: number;
  readonly label: string;
  /** False for a lane of objects that belong to no step, or one that runs in parallel with the others. */
  readonly isStep: boolean;
  readonly cards: number[];
}

export interface CardIdentity {
  /** `Kind.group/namespace/name`, by which a link names it. */
  readonly id: string;
  readonly kind: string;
  readonly name: string;
}

/** One application or deletion of an object. A hook that runs twice has two cards. */
export interface Card extends CardIdentity {
  readonly namespace: string;
  readonly cluster?: string;
  readonly place?: string;
  readonly lane: number;
  /** The child stack that this object declares, as an Application does. */
  opens?: number;
  state?: CardState;
  note?: string;
  /** Set if the change under review moved it, as in `moved from wave 1`. */
  moved?: string;
}

export interface WaitReasonText {
  readonly because: string;
  readonly imposedBy: string;
}

/** A gate or a window. */
export interface CardWait {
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
  readonly isMet?: boolean;
}

export interface FindingStep extends WaitReasonText {
  /** In `ui`, another row of the list that the step leads to. */
  readonly subject?: string;
  readonly text: string;
  readonly place?: string;
}

export interface FindingArrow {
  readonly from: number;
  readonly to: number;
  readonly label: string;
  /** The steps that the arrow represents. With none, it shows an order that is missing. */
  readonly steps: readonly number[];
}

/** A finding of `check`, a change of order, or the explanation of an object that blocks a run. */
export interface PageFinding {
  readonly kind: string;
  readonly code?: string;
  /** True for a deadlock or a race that is neither accepted nor fixed. */
  readonly isFault?: boolean;
  /** How it compares with an earlier revision. Changes of order come after the findings, and do not count as such. */
  readonly change?: 'new' | 'unchanged' | 'fixed' | 'reordered';
  readonly tone: Tone;
  readonly message: string;
  readonly tags?: readonly string[];
  readonly steps: readonly FindingStep[];
  readonly isLoop: boolean;
  readonly picture?: string;
  readonly cards: readonly number[];
  readonly hops: readonly FindingArrow[];
  readonly remarks?: readonly string[];
  readonly help?: string;
  /** Where to make the edits that `help` gives. */
  readonly edits?: readonly { readonly text: string; readonly place?: string }[];
  readonly rootCause?: string;
  readonly repairs?: readonly {
    readonly risk: string;
    readonly text: string;
    readonly command?: string;
    readonly leaves?: string;
  }[];
}

export interface NoteSection {
  readonly title: string;
  readonly items: readonly { readonly text: string; readonly place?: string; readonly object?: string }[];
}

/** Times are milliseconds from the start of the phase, and absent for what did not happen. */
export interface TimelineBar extends CardIdentity {
  readonly hook?: string;
  readonly action: 'apply' | 'delete' | 'unchanged' | 'virtual';
  readonly state: CardState;
  /** The need that held it back longest. */
  readonly wait?: Pick<CardWait, 'text' | 'quorum'>;
  /** From here to its start, it waited for wave numbers alone. */
  readonly needsMet?: number;
  readonly start?: number;
  readonly end?: number;
}

export interface TimelineChart {
  readonly picture: string;
  readonly basis: 'simulated' | 'measured' | 'recorded';
  readonly isComplete: boolean;
  readonly duration: number;
  /** How much sooner it would have ended with no wave numbers. Known once it has ended. */
  readonly lostToWaves?: number;
  readonly bars: readonly TimelineBar[];
  /** Indices of bars, in the order in which the terminal prints them. */
  readonly criticalPath: readonly number[];
}

export type PageData = { readonly report: Report } | { readonly live: { readonly context: string } };
