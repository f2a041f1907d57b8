import type { Address } from '../../cluster/port.ts';
import { RECREATE } from '../../deployers/tideway/annotations.ts';
import type { Life } from '../../graph/lifecycle.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import type { DeletionCause } from '../../revision/deletion-policy.ts';
import { mayRecreate } from '../../revision/write-decision.ts';
import type { CheckedDeletion } from '../deletion/deletion-checker.ts';
import type { PreparedRun } from '../prepare/prepared-run.ts';
import { ObjectFailure } from '../walk/run-events.ts';
import type { Body } from './request-body.ts';

/** Returns why an object with an immutable change is not deleted and created again, or `undefined` if it may be. */
export function objectionToRecreating(
  life: Life,
  live: LiveObject,
  prepared: PreparedRun,
  error: unknown,
): string | undefined {
  if (mayRecreate(life, live, wasGivenUp(life, prepared))) return undefined;
  return `${immutableFields(error)} cannot be changed. To have it deleted and made again, annotate it with ${RECREATE}: "true".`;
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
  throw new ObjectFailure(life.object, `${need}, and ${objection}`, { cause: refusal });
}

/** Names the refused fields. The server's own message quotes the whole new value. */
function immutableFields(error: unknown): string {
  const fields =
    (error as { causes?: readonly { field?: string }[] }).causes?.flatMap(({ field }) => field ?? []) ?? [];
  return [...new Set(fields)].join(', ') || 'one of its fields';
}

/** Whether the last run failed on the object, or is being rolled back without having become ready. */
function wasGivenUp({ object: { key } }: Life, { ledger, operation }: PreparedRun): boolean {
  if (operation === 'rollback' && ledger?.head.revisions.at(-1)!.outcome !== 'ready') return true;
  return (
    ledger?.revision.entries.some(({ object }, index) => object.key === key && ledger.states[index]!.error) ?? false
  );
}
