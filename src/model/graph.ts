import { nameOf, type KubeObject, type Place } from './object.ts';

export type Phase = 'install' | 'update' | 'teardown';
export type EventId = number;

/**
 * The events in an object's life. `admitted` means that a workload's pods have been created. `current` means that
 * kstatus accepts the object, which it also does before any operator has seen it.
 */
export type EventStep = 'applied' | 'admitted' | 'current' | 'ready' | 'deleting' | 'gone';

/** Whether the event is a request that the deployer sends. The others follow from one. */
export function isRequest(step: string): boolean {
  return step === 'applied' || step === 'deleting';
}

/**
 * What a barrier is called. `start` and `deletion` begin the work on the child stack of `owner`.
 * A plain string, such as "wave 2", is only ever printed.
 */
export type BarrierName =
  | string
  | { readonly code: 'start' | 'deletion'; readonly owner: KubeObject }
  | { readonly code: 'step'; readonly name: string; readonly of?: BarrierName }
  | { readonly code: 'prune'; readonly of?: string };

export function barrierLabel(barrier: BarrierName): string {
  if (typeof barrier === 'string') return barrier;
  if ('owner' in barrier) return `the ${barrier.code} of ${nameOf(barrier.owner)}`;
  const noun = barrier.code === 'step' ? `${barrier.name} step` : barrier.code;
  return barrier.of ? `the ${noun} of ${barrierLabel(barrier.of)}` : `the ${noun}`;
}

export function isPruneStep(barrier: BarrierName | undefined): boolean {
  return typeof barrier === 'object' && (barrier.code === 'step' ? isPruneStep(barrier.of) : barrier.code === 'prune');
}

/** One step of a deployer, such as a wave. The batches in which it sends its objects share it. */
export interface DeployStep {
  readonly name: BarrierName;
  /** The barrier at which it begins. */
  readonly barrier: EventId;
  /** The deployer's rule that makes later steps wait for this one. */
  readonly because: string;
  /** For steps of one object each: the heading under which a picture gathers them. */
  readonly series?: string;
}

export type GraphEvent =
  | { readonly step: EventStep; readonly object: KubeObject }
  | {
      readonly step: 'barrier';
      readonly name: BarrierName;
      readonly object?: KubeObject;
      readonly within?: DeployStep;
    };

export interface Reason {
  /** `step` orders an object's own events (applied before ready), and explanations leave it out. */
  readonly kind: 'step' | 'order' | 'need';
  readonly because: string;
  /** `author`, `Kubernetes`, a deployer, `rule NAME` or `learned rule NAME`. */
  readonly imposedBy: string;
  /** Where the reason is stated. The default is the object concerned. */
  readonly at?: Place;
  /** Without `at`, an explanation points at the first of these annotations that the object has. */
  readonly annotations?: readonly string[];
  /** The object that has the need, and then any that an explanation must name besides the two ends. */
  readonly objects?: readonly KubeObject[];
  /** For an order, this is the step, such as a wave, that contains the awaited object. */
  readonly within?: DeployStep;
  /** Set if the need is for something inside these objects, which only one revision of them has. */
  readonly content?: { readonly name: string; readonly of: readonly KubeObject[] };
  /** Set if the wait is for something that others have, and that is not there for all. */
  readonly contested?: Contested;
  /** Overrides the finding code, where the general one would mislead. */
  readonly code?: string;
  /** Set if it is not known to hold. A finding that rests on it is advice. */
  readonly guess?: Guess;
}

export interface Contested {
  /** What the user can do, if no edit is found. */
  readonly advice: string;
  /** What decides whether the wait arises, such as the scheduler's choice. A deadlock with it is a race. */
  readonly dependsOn?: string;
  /** For a rolling update: how many of its old pods must stop before a new one can run. */
  readonly podsToStop?: 'one' | 'all';
}

/** The `imposedBy` of a need that nobody is known to impose. */
export const A_GUESS = 'a guess';

export interface Guess {
  /** What is taken to be so, and why. */
  readonly claim: string;
  /** How the user can confirm or deny it. */
  readonly settle: string;
}

export function orderReason(imposedBy: string, because: string): Reason {
  return { kind: 'order', because, imposedBy };
}

/** What the deployer does after a write that it sent too early. Without a value, it waits before it writes. */
export type Unmet = 'retry' | 'fail';

/**
 * Marks a need or a window that is a guess. A `doubtful` one may warn, but cannot fail a check.
 * A `hint` only improves the order of Tideway's own deployer.
 */
export type Doubt = 'hint' | 'doubtful';

/**
 * Ranks the gates that may be dropped to break a cycle, lowest first. `hint` and `doubtful` are the ranks for a need
 * with that `Doubt`, `impliedOrder` is for an order that the author did not state, and `hasFallback` is for a gate that
 * another can replace.
 */
export const DropOrder = { hint: 1, impliedOrder: 2, hasFallback: 3, doubtful: 4, lastResort: 5 } as const;

/** `event` waits for `count` of the events in `on`. With too few to choose from, it waits for ever. */
export interface Gate {
  readonly event: EventId;
  readonly on: readonly EventId[];
  readonly count: number;
  readonly reason: Reason;
  /** The reasons of those inputs that have one of their own. */
  readonly reasonFor?: ReadonlyMap<EventId, Reason>;
  readonly unmet?: Unmet;
  readonly dropOrder?: (typeof DropOrder)[keyof typeof DropOrder];
  /** Makes the gate that replaces this one if it is dropped. */
  readonly fallback?: () => Gate | undefined;
  /** The window from which this gate was made. */
  readonly window?: Window;
}

/** One wait: `gate.event` waits for `on`. With no `on`, it waits for something that will never happen. */
export interface Wait {
  readonly gate: Gate;
  readonly on?: EventId;
}

/** `event` cannot happen after `closedBy`, unless one of `unless` has happened. */
export interface Window {
  readonly event: EventId;
  readonly closedBy: EventId;
  readonly unless: readonly EventId[];
  readonly reason: Reason;
  readonly unmet?: Unmet;
  /** The doubt of the need behind the window. A window with any doubt may warn, but cannot fail a check. */
  readonly doubt?: Doubt;
  /** The rank of the gate that is made from a window with a doubt. The default is `doubtful`. */
  readonly dropOrder?: Gate['dropOrder'];
}

/** One phase. It has finished when every event of `goal` has happened. */
export interface Graph {
  readonly events: readonly GraphEvent[];
  readonly gates: readonly Gate[];
  readonly windows: readonly Window[];
  readonly goal: readonly EventId[];
}

/** Makes the gate that keeps a window open: `closedBy` waits for the window's event, or for one of `unless`. */
export function holdOpen(window: Window): Gate {
  return { event: window.closedBy, on: [window.event, ...window.unless], count: 1, reason: window.reason, window };
}

/** Makes the gate that treats a window as closed: the window's event waits for one of `unless`. */
export function awaitReopening(window: Window): Gate {
  return { event: window.event, on: window.unless, count: 1, reason: window.reason, window };
}

/** The `imposedBy` of a need that a rule states. JSON consumers see it in this form. */
export function imposedByRule({ name, learned }: { readonly name: string; readonly learned?: boolean }): string {
  return `${learned ? 'learned ' : ''}rule ${name}`;
}

export function isLearned({ imposedBy }: { readonly imposedBy: string }): boolean {
  return imposedBy.startsWith(imposedByRule({ name: '', learned: true }));
}

export function isImposedByRule({ imposedBy }: { readonly imposedBy: string }): boolean {
  return imposedBy.startsWith(imposedByRule({ name: '' })) || isLearned({ imposedBy });
}
