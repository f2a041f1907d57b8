import type { Reason } from '../model/graph.ts';
import { nameOf, type KubeObject } from '../model/object.ts';
import { happening } from '../prove/chain.ts';
import type { Repair } from './diagnosis.ts';
import type { Present, Sighting } from './sighting.ts';
import type { Survey } from './survey.ts';

/** What is awaited of an object. `serving`: a Service or a workload has a pod that answers. */
export interface Aim {
  readonly object: Sighting;
  readonly state: 'exists' | 'ready' | 'serving' | 'gone';
}

/** One thing that holds an object up. With no `next`, it is a root cause. */
export interface Cause {
  readonly text: string;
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
  /** Replaces the readiness of its kind: why it is not well, or `undefined` if it is. */
  readonly trouble?: (object: Present) => string | undefined;
  readonly unready?: (object: Present, survey: Survey) => Promise<Cause[]>;
  /** As `unready`, but read from other objects than its own status, so it holds while its operator is down too. */
  readonly firsthand?: (object: Present, survey: Survey) => Promise<Cause[]>;
  readonly terminating?: (object: Present, survey: Survey) => Promise<Cause[]>;
  /** What stays behind if a finalizer that it knows is removed by hand. */
  readonly leaves?: (object: Present, finalizer: string, survey: Survey) => Promise<string | undefined>;
}

const LONGEST_QUOTE = 600;
/** Where a message begins to print the body of a Secret, as errors of kubectl and of the API server do. */
const SECRET_BODY =
  /\b(?:data|stringData)(?:\\*"?\s*:\s*(?:\{|map\[)|[[.]\S+: (?:Invalid value|expected))|error found in #\d+ byte/;

export function awaited({ object, state }: Aim): string {
  if (state === 'serving') return `${nameOf(object)} has a ready pod`;
  return happening({ object, step: state === 'exists' ? 'applied' : state });
}

/** `held` is what the subject does meanwhile, such as `is not ready`. */
export function until(subject: KubeObject, held: string, next: Aim, rest: Partial<Cause> = {}): Cause {
  return { text: `${nameOf(subject)} ${held} until ${awaited(next)}`, next, ...rest };
}

/** A message from the cluster, cut short where it is long or may go on to a Secret's values. */
export function quoted(message: string): string {
  const head = message.slice(0, LONGEST_QUOTE).trim();
  const body = head.search(SECRET_BODY);
  if (body >= 0) return `${head.slice(0, body)}[the rest may hold secret values]`;
  return message.length > LONGEST_QUOTE ? `${head}…` : head;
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
