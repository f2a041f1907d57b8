// The messages between the controller and a render process.
import { ApiError, type Cluster } from '../../cluster/port.ts';
import type { Ledger } from '../../engine/ledger/read-ledger.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { InputError, messageOf, type Problem } from '../../model/problem.ts';
import type { Composition } from '../api/types.ts';
import type { SynthesisOutput } from '../context/composition-state.ts';

/** All that a render process may do to a cluster. The controller does it for the process, as the tenant. */
export const READS = ['resolve', 'discover', 'get', 'list', 'getRaw'] as const satisfies (keyof Cluster)[];

export interface RenderJob {
  readonly composition: Composition;
  /** A folder that has what was fetched, still packed. */
  readonly root: string;
  /** The Secrets and ConfigMaps of `valuesFrom`, by their key as inputs. */
  readonly inputs: ReadonlyMap<string, LiveObject>;
  readonly resourceFilter: string | undefined;
}

/** What the controller reads for a render process, which has no connection of its own. */
export interface RenderReads {
  readonly cluster: Cluster;
  readonly ledger: () => Promise<Ledger | undefined>;
}

/** An error, reduced to the fields that callers read. */
interface SentError {
  readonly message: string;
  readonly problems?: readonly Problem[];
  readonly status?: number;
  readonly reason?: string;
  readonly objectName?: string;
  readonly retryAfterMs?: number;
}

export type ToRenderer =
  | { readonly type: 'job'; readonly job: RenderJob }
  | { readonly type: 'answer'; readonly id: number; readonly value?: unknown; readonly error?: SentError };

export type ReadRequest = { readonly method: (typeof READS)[number] | 'ledger'; readonly args: unknown[] };

export type FromRenderer =
  | ({ readonly type: 'question'; readonly id: number } & ReadRequest)
  | { readonly type: 'output'; readonly output: SynthesisOutput }
  | { readonly type: 'failure'; readonly error: SentError };

export function errorToSend(error: unknown): SentError {
  const message = messageOf(error);
  if (error instanceof InputError) return { message, problems: error.problems };
  if (!(error instanceof ApiError)) return { message };
  const { status, reason, objectName, retryAfterMs } = error;
  return { message, status, reason, objectName, retryAfterMs };
}

export function errorFrom({ message, problems, status, reason = '', ...details }: SentError): Error {
  if (problems) return new InputError(problems);
  return status === undefined ? new Error(message) : new ApiError(status, reason, message, details);
}

/** A manifest's `lineOf` cannot cross to another process. Without it, a fault is placed at the object's first line. */
export function withoutFunctions(value: unknown): unknown {
  if (typeof value === 'function') return undefined;
  if (Array.isArray(value)) return value.map(withoutFunctions);
  if (typeof value !== 'object' || value === null || Object.getPrototypeOf(value) !== Object.prototype) return value;
  return Object.fromEntries(Object.entries(value).map(([key, field]) => [key, withoutFunctions(field)]));
}
