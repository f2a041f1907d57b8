import type { Address } from '../../cluster/port.ts';
import { RECREATE } from '../../deployers/tideway/deletion-annotations.ts';
import { hasPolicy, KEEP } from '../../deployers/tideway/hook-annotations.ts';
import type { Life } from '../../graph/lifecycle.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { assess } from '../../readiness/assess.ts';
import { DEFAULT_POLICY } from '../../readiness/policy.ts';
import type { DeletionCause } from '../../revision/deletion-policy.ts';
import type { State } from '../../revision/state.ts';
import type { CheckedDeletion } from '../deletion/deletion-checker.ts';
import { Failure } from '../events.ts';
import { HOOK_RUN } from '../marks.ts';
import type { Prepared } from '../prepare/prepared.ts';
import type { Body } from './body.ts';
import { isOfRevision, isTask } from './runs.ts';

/** Why an object whose change the server refused as immutable is not made again, unless its author asked for that. */
export function objectionToRecreating(
  life: Life,
  live: LiveObject,
  prepared: Prepared,
  error: unknown,
): string | undefined {
  if (life.object.annotations[RECREATE] === 'true' || (isTask(life) && isOver(life, live, prepared))) return undefined;
  return `${immutableFields(error)} cannot be changed. To have it deleted and made again, annotate it with ${RECREATE}: "true".`;
}

/** An earlier run of a hook, or a Job whose failure has been reported, gives way to a new one. */
export function isSpent(
  life: Life,
  live: LiveObject,
  revision: number,
  run: string | undefined,
  state: State,
): boolean {
  const there = live.metadata.annotations?.[HOOK_RUN];
  if (life.hook && there !== run) {
    // Child stacks may share a hook's account, and one must not pull it from under the other.
    const isShared = isOfRevision(there, revision);
    // A hook that stays is updated in place, which a Job cannot be.
    const isKept = live.metadata.annotations?.[KEEP] === 'true';
    return isTask(life) || (hasPolicy(life.object, 'BeforeHookCreation') && !isShared && !isKept);
  }
  return isTask(life) && state.runs?.[run!] === undefined && endOf(live) === 'failed';
}

export interface Replacement {
  readonly life: Life;
  readonly address: Address;
  readonly live: LiveObject;
  /** The successor, as it will be sent. */
  readonly body: Body;
  /** The server's refusal to update `live`, if that is why it is replaced. */
  readonly refusal?: unknown;
}

export function causeOf({ hook }: Life): DeletionCause {
  return hook ? 'hook' : 'recreate';
}

export function refuseUnlessApproved(
  { life, refusal }: Omit<Replacement, 'address'>,
  { objection }: CheckedDeletion,
): void {
  if (!objection) return;
  const need = refusal
    ? `${immutableFields(refusal)} cannot be changed`
    : 'it has to be deleted before it can run again';
  throw new Failure(life.object, `${need}, and ${objection}`, { cause: refusal });
}

/** A Job that a run has given up on counts as finished, or a wrong image could be neither mended nor rolled back. */
function isOver({ object: { key } }: Life, live: LiveObject, { ledger, operation }: Prepared): boolean {
  const hasFailed = ledger?.revision.entries.some(
    ({ object }, index) => object.key === key && ledger.states[index]!.error,
  );
  const isAbandoned = operation === 'rollback' && ledger?.head.revisions.at(-1)!.outcome !== 'ready';
  return endOf(live) !== 'waiting' || hasFailed === true || isAbandoned;
}

export function endOf(task: LiveObject): 'ready' | 'failed' | 'waiting' {
  return assess(task, { ...DEFAULT_POLICY, mustFinish: true }, 0).state;
}

/** The server's own message quotes the whole of the new value. */
function immutableFields(error: unknown): string {
  const fields =
    (error as { causes?: readonly { field?: string }[] }).causes?.flatMap(({ field }) => field ?? []) ?? [];
  return [...new Set(fields)].join(', ') || 'one of its fields';
}
