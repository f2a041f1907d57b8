import { nameOf, type KubeObject, type Place } from './object.ts';

export type Phase = 'install' | 'update' | 'teardown';
export type EventId = number;

/**
 * `admitted`: a workload's pods have been created. `current`: kstatus would accept the object, which it also does
 * while no operator has looked at it.
 */
export type Step = 'applied' | 'admitted' | 'current' | 'ready' | 'deleting' | 'gone';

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

export type GraphEvent =
  | { readonly step: Step; readonly object: KubeObject }
  | { readonly step: 'barrier'; readonly name: BarrierName; readonly object?: KubeObject };

export interface Reason {
  /** `step` is an object's own life (applied before ready), which explanations leave out. */
  readonly kind: 'step' | 'order' | 'need';
  readonly because: string;
  /** `author`, `Kubernetes`, a deployer, or `rule NAME`. */
  readonly imposedBy: string;
  /** Where it was stated. By default, the object concerned. */
  readonly at?: Place;
  /** Instead of `at`: the annotations that state it on the object concerned, of which the first found is shown. */
  readonly annotations?: readonly string[];
  /** The object that has the need, and then any that an explanation must name besides the two ends. */
  readonly objects?: readonly KubeObject[];
  /** For an order: the step, such as a wave, that holds the object waited for. */
  readonly within?: string;
  /** The finding code, where a general one would mislead. */
  readonly code?: string;
}

/** What becomes of a write that is tried too early. Left out, the writer simply waits. */
export type Unmet = 'retry' | 'fail';

/** On a cycle, the gate with the lowest number gives way. */
export const Yields = { asHint: 1, asImpliedOrder: 2, toItsFallback: 3, asPrecaution: 4, asLastResort: 5 } as const;

/** `event` waits for `count` of the events in `on`. With too few to choose from, it waits for ever. */
export interface Gate {
  readonly event: EventId;
  readonly on: readonly EventId[];
  readonly count: number;
  readonly reason: Reason;
  /** The reasons of those inputs that have one of their own. */
  readonly reasonFor?: ReadonlyMap<EventId, Reason>;
  readonly unmet?: Unmet;
  readonly yields?: (typeof Yields)[keyof typeof Yields];
  /** What takes its place when it gives way. */
  readonly fallback?: () => Gate | undefined;
  /** The window that this gate stands in for. */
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
  /** It rests on a guess, so it can give advice but no verdict. */
  readonly doubtful?: boolean;
  /** How readily the gate for a doubtful window gives way. By default, as a precaution. */
  readonly yields?: Gate['yields'];
}

/** One phase. It has finished when every event of `goal` has happened. */
export interface Graph {
  readonly events: readonly GraphEvent[];
  readonly gates: readonly Gate[];
  readonly windows: readonly Window[];
  readonly goal: readonly EventId[];
}

/** The gate that keeps a window open: what would close it waits until that no longer matters. */
export function holdOpen(window: Window): Gate {
  return { event: window.closedBy, on: [window.event, ...window.unless], count: 1, reason: window.reason, window };
}

/** The gate that takes a window as closed: its event waits until it reopens. */
export function awaitReopening(window: Window): Gate {
  return { event: window.event, on: window.unless, count: 1, reason: window.reason, window };
}
