import { ApiError, hasStatus, type Address } from '../../cluster/port.ts';
import { isOverQuota } from '../../cluster/retry.ts';
import { DATA_TYPES, RECREATE } from '../../deployers/tideway/annotations.ts';
import type { ObjectLifecycle } from '../../graph/lifecycle.ts';
import { withoutField } from '../../kube/field-path.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { distinct } from '../../model/collections.ts';
import { listAt, valueAt, type Path } from '../../model/json.ts';
import { runsAsHook } from '../../model/workload.ts';
import type { DeletionCause } from '../../revision/deletion-policy.ts';
import { mayRecreate } from '../../revision/write-decision.ts';
import type { Requests } from '../clients/requests.ts';
import type { CheckedDeletion } from '../deletion/deletion-checker.ts';
import type { PreparedRun } from '../prepare/prepared-run.ts';
import { ObjectFailure } from '../walk/run-events.ts';
import type { Body } from './request-body.ts';

/**
 * Dry-runs the creation of the object that is to replace `live`, before `live` is deleted, and throws if the server
 * refuses it. The server validates an object before it checks the name, so AlreadyExists means that it is valid.
 */
export async function validateSuccessor(
  requests: Requests,
  { object, hook }: Pick<ObjectLifecycle, 'object' | 'hook'>,
  address: Address,
  { body, live }: { readonly body: Body; readonly live: LiveObject },
): Promise<void> {
  const trial = object.type === 'Service' ? withoutAllocations(body, live) : body;
  try {
    await requests.send((cluster) => cluster.create(address, trial, { dryRun: true }), {
      about: object,
      brief: true,
    });
  } catch (error) {
    if (hasStatus(error, 409)) return;
    // The old object still counts against the quota, so it is unknown whether the new one fits. That risk is accepted
    // only for a hook or a Job that holds no data.
    const isDone = hook !== undefined || runsAsHook(object);
    if (!(isDone && !DATA_TYPES.includes(object.type) && isOverQuota(error))) throw error;
  }
}

/**
 * Removes the IP address and node ports that the old Service still holds, which the server would refuse to a second
 * one.
 */
function withoutAllocations(body: Body, live: LiveObject): Body {
  const ports = listAt(body, 'spec', 'ports').map((_, index): Path => ['spec', 'ports', index, 'nodePort']);
  const held = [
    ...listAt(live, 'spec', 'ports').map((port) => valueAt(port, 'nodePort')),
    valueAt(live, 'spec', 'healthCheckNodePort'),
    ...listAt(live, 'spec', 'clusterIPs').filter((address) => address !== 'None'),
  ];
  const paths = [...ports, ['spec', 'healthCheckNodePort'], ['spec', 'clusterIP']];
  const taken = paths.filter((path) => held.includes(valueAt(body, ...path)));
  const addresses = held.includes(valueAt(body, 'spec', 'clusterIPs', 0)) ? [['spec', 'clusterIPs']] : [];
  return [...taken, ...addresses].reduce(withoutField, body);
}

/** Returns why an object with an immutable change is not deleted and created again, or `undefined` if it may be. */
export function objectionToRecreating(
  lifecycle: ObjectLifecycle,
  live: LiveObject,
  prepared: PreparedRun,
  error: unknown,
): string | undefined {
  if (mayRecreate(lifecycle, live, wasGivenUp(lifecycle, prepared))) return undefined;
  return `${immutableFields(error)} cannot be changed. To have it deleted and made again, annotate it with ${RECREATE}: "true".`;
}

export interface Replacement {
  readonly lifecycle: ObjectLifecycle;
  readonly address: Address;
  readonly live: LiveObject;
  readonly body: Body;
  /** The server's refusal to update `live`, if that is why it is replaced. */
  readonly refusal?: unknown;
}

export function causeOf({ hook }: ObjectLifecycle): DeletionCause {
  return hook ? 'hook' : 'recreate';
}

export function refuseUnlessApproved(
  { lifecycle, refusal }: Omit<Replacement, 'address'>,
  { objection }: CheckedDeletion,
): void {
  if (!objection) return;
  const need = refusal
    ? `${immutableFields(refusal)} cannot be changed`
    : 'it has to be deleted before it can run again';
  throw new ObjectFailure(lifecycle.object, `${need}, and ${objection}`, { cause: refusal });
}

/** Names the refused fields. The server's own message quotes the whole new value. */
function immutableFields(error: unknown): string {
  const causes = error instanceof ApiError ? error.causes : [];
  return distinct(causes.flatMap(({ field }) => field ?? [])).join(', ') || 'one of its fields';
}

/** Whether the last run failed on the object, or is being rolled back without having become ready. */
function wasGivenUp({ object: { key } }: ObjectLifecycle, { ledger, operation }: PreparedRun): boolean {
  if (operation === 'rollback' && ledger?.head.revisions.at(-1)!.outcome !== 'ready') return true;
  return (
    ledger?.revision.entries.some(({ object }, index) => object.key === key && ledger.states[index]!.error) ?? false
  );
}
