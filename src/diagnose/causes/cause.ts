import type { Reason } from '../../model/graph.ts';
import { valueAt } from '../../model/json.ts';
import { fullNameOf, nameOf, type KubeObject } from '../../model/object.ts';
import { happening } from '../../prove/describe-waits.ts';
import type { Survey } from '../live/cached-reader.ts';
import type { Aim } from '../live/object-state.ts';
import type { Present } from '../live/observed-object.ts';
import { mergePatch, safely, type Repair } from './repairs.ts';

/** One thing that holds an object up. With no `next`, it is a root cause. */
export interface Cause {
  /** The rest of a sentence that begins with the object's name, such as "is scaled to zero". */
  readonly text: string;
  /** `text` is a whole sentence. */
  readonly hasOwnSubject?: boolean;
  readonly because?: string;
  /** Kubernetes by default. */
  readonly imposedBy?: string;
  readonly at?: Reason['at'];
  readonly next?: Aim;
  /** Objects that it names, besides its own and the next. */
  readonly names?: readonly KubeObject[];
  readonly repairs?: readonly Repair[];
  /** How to lift this wait, should it turn out to be on a loop. */
  readonly breaks?: Repair;
}

/** What one kind knows of its own stuck states. Causes come the likeliest first; none leaves it to the general rules. */
export interface Explainer {
  readonly unready?: (object: Present, survey: Survey) => Promise<Cause[]>;
  /** As `unready`, but read from other objects than its own status, so it holds while its operator is down too. */
  readonly firsthand?: (object: Present, survey: Survey) => Promise<Cause[]>;
  readonly terminating?: (object: Present, survey: Survey) => Promise<Cause[]>;
  /** What stays behind if a finalizer that it knows is removed by hand. */
  readonly leaves?: (object: Present, finalizer: string, survey: Survey) => Promise<string | undefined>;
}

export function awaited({ object, state }: Aim): string {
  if (state === 'serving') return `${nameOf(object)} has a ready pod`;
  return happening({ object, step: state === 'exists' ? 'applied' : state });
}

/** `held` is what the subject does meanwhile, such as `is not ready`. */
export function until(held: string, next: Aim, rest: Partial<Cause> = {}): Cause {
  return { text: `${held} until ${awaited(next)}`, next, ...rest };
}

/** A few names, and how many more there are. */
export function some(names: readonly string[], most = 3): string {
  const rest = names.length - most;
  return names.slice(0, most).join(', ') + (rest > 0 ? ` and ${rest} more` : '');
}

/** Joins what is there, with a full stop after any part but the last that lacks one. */
export function sentences(...parts: readonly (string | undefined)[]): string {
  const stated = parts.filter((part) => part !== undefined && part !== '') as string[];
  return stated.map((part, index) => (index === stated.length - 1 || part.endsWith('.') ? part : `${part}.`)).join(' ');
}

/** The cause for an object with `spec.suspend`, or none. */
export function suspensionCauses(object: Present, because?: string): Cause[] {
  if (valueAt(object.live, 'spec', 'suspend') !== true) return [];
  const repair = safely(`Resume ${fullNameOf(object)}.`, ...mergePatch(object, { spec: { suspend: false } }));
  return [{ text: 'is suspended', because, imposedBy: 'author', repairs: [repair] }];
}
