import type { Reason } from '../../model/graph.ts';
import { valueAt } from '../../model/json.ts';
import { fullNameOf, nameOf, type KubeObject } from '../../model/object.ts';
import { describeCondition } from '../../prove/describe-waits.ts';
import type { CachedReader } from '../live/cached-reader.ts';
import type { Expectation } from '../live/object-state.ts';
import type { ExistingObject, ReadResult } from '../live/observed-object.ts';
import { mergePatch, safeRepair, type Repair } from './repairs.ts';

/**
 * `broken` stays until someone acts. `warning` may pass, though Kubernetes has complained of it. `waiting` shows no sign
 * of trouble.
 */
export type CauseSeverity = 'broken' | 'warning' | 'waiting';

/** What was not examined has no severity. It may be broken, so it comes before what is known to be only waiting. */
const RANKS = ['broken', 'warning', undefined, 'waiting'];

export function worstFirst(a: { severity?: CauseSeverity }, b: { severity?: CauseSeverity }): number {
  return RANKS.indexOf(a.severity) - RANKS.indexOf(b.severity);
}

/** The severity of a state that usually passes by itself, given the object's latest warning, if any. */
export function passing(warning?: string): CauseSeverity {
  return warning ? 'warning' : 'waiting';
}

/** One reason why an object is stuck. A cause without `next` is a root cause. */
export interface StuckCause {
  /** The rest of a sentence that begins with the object's name, such as "is scaled to zero". */
  readonly text: string;
  /** `text` is a whole sentence. */
  readonly hasOwnSubject?: boolean;
  readonly because?: string;
  /** The default is Kubernetes. */
  readonly imposedBy?: string;
  readonly at?: Reason['at'];
  readonly next?: Expectation;
  /** How bad a root cause is. The default is `broken`. */
  readonly severity?: CauseSeverity;
  /** The object's operator is seen to be at work, even if no workload of it can be found. */
  readonly showsOperator?: boolean;
  /** The objects that the cause mentions, besides its subject and `next`. */
  readonly names?: readonly KubeObject[];
  readonly repairs?: readonly Repair[];
  /** This repair is offered if the cause turns out to be part of a cycle. */
  readonly cycleRepair?: Repair;
}

type FindCauses = (object: ExistingObject, reader: CachedReader) => Promise<StuckCause[]>;

/**
 * Explains the stuck states of one kind. Each method returns the likeliest cause first, or none to let the general
 * rules apply.
 */
export interface Explainer {
  readonly unready?: FindCauses;
  /** Like `unready`, but it does not rely on the object's status, so it is also right while the operator is down. */
  readonly unreadyByChildren?: FindCauses;
  readonly terminating?: FindCauses;
  /** Says what is left behind if this finalizer is removed by hand. */
  readonly leaves?: (object: ExistingObject, finalizer: string, reader: CachedReader) => Promise<string | undefined>;
}

export function awaited({ object, state }: Expectation): string {
  if (state === 'serving') return `${nameOf(object)} has a ready pod`;
  return describeCondition({ object, step: state === 'exists' ? 'applied' : state });
}

/** Makes a cause that reads "OBJECT `held` until `next`", where `held` is a phrase such as "is not ready". */
export function until(held: string, next: Expectation, rest: Partial<StuckCause> = {}): StuckCause {
  return { text: `${held} until ${awaited(next)}`, next, ...rest };
}

/** Makes a cause for each object that must go before the subject can. */
export function untilGone(objects: readonly ReadResult[], rest: Partial<StuckCause>): StuckCause[] {
  return objects.map((object) => until('does not go away', { object, state: 'gone' }, rest));
}

export function withRepairs(causes: readonly StuckCause[], repairs: readonly Repair[]): StuckCause[] {
  return causes.map((cause) => ({ ...cause, repairs: [...(cause.repairs ?? []), ...repairs] }));
}

/** Lists the first few names, and says how many more there are. */
export function listSome(names: readonly string[], most = 3): string {
  const rest = names.length - most;
  return names.slice(0, most).join(', ') + (rest > 0 ? ` and ${rest} more` : '');
}

/** Joins the parts that are not empty, and ends each but the last with a full stop. */
export function sentences(...parts: readonly (string | undefined)[]): string {
  const stated = parts.filter((part) => part !== undefined && part !== '') as string[];
  return stated.map((part, index) => (index === stated.length - 1 || part.endsWith('.') ? part : `${part}.`)).join(' ');
}

/** Returns a cause if the object has `spec.suspend`. */
export function suspensionCauses(object: ExistingObject, because?: string): StuckCause[] {
  if (valueAt(object.live, 'spec', 'suspend') !== true) return [];
  const repair = safeRepair(`Resume ${fullNameOf(object)}.`, ...mergePatch(object, { spec: { suspend: false } }));
  return [{ text: 'is suspended', because, imposedBy: 'author', repairs: [repair] }];
}
