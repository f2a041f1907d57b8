import { DATA_TYPES } from '../deployers/tideway/annotations.ts';
import { isHook } from '../deployers/tideway/hook-annotations.ts';
import type { KubeObject } from '../model/object.ts';
import type { StackId } from '../model/stack.ts';
import { runsAsHook } from '../model/workload.ts';
import { assess } from '../readiness/assess.ts';
import { DEFAULT_POLICY } from '../readiness/policy.ts';
import { desiredIn } from '../revision/revision.ts';
import type { Clients } from './clients/clients.ts';
import { withDeadline } from './clients/deadline.ts';
import { Requests } from './clients/requests.ts';
import { hasSucceeded, type Head, type RevisionRecord } from './ledger/format.ts';
import { noSuchRevision, readLedger, readRevision } from './ledger/read-ledger.ts';
import { applyStack, type OperationOptions } from './operations.ts';
import type { ApplyRequest } from './prepare/prepare-apply.ts';
import type { PreparedRun } from './prepare/prepared-run.ts';
import type { RunOutcome } from './run.ts';

/** The newest revision that succeeded, before the one of that number. */
function lastReadyBefore({ revisions }: Head, before: number): RevisionRecord | undefined {
  return revisions.findLast(({ number, outcome }) => number < before && hasSucceeded(outcome));
}

/**
 * Builds the request that restores a revision, by default the last ready one. Returns `undefined` if there is no stack.
 */
export async function rollbackRequest(
  clients: Clients,
  id: StackId,
  wanted?: number,
): Promise<ApplyRequest | undefined> {
  const requests = new Requests(clients);
  const ledger = await readLedger(requests, id);
  if (!ledger) return undefined;
  const repeats = wanted ?? lastReadyBefore(ledger.head, ledger.revision.number)?.number;
  const revision = repeats === undefined ? undefined : await readRevision(requests, id, ledger, repeats);
  if (revision) return { id, desired: desiredIn(revision), repeats, allowEmpty: true };
  throw noSuchRevision(id, ledger.head, wanted);
}

export interface Rollback extends RunOutcome {
  readonly repeats: number;
}

/**
 * Rolls a failed run back to the last ready revision, if there is one. Nobody confirms this rollback, so it deletes
 * nothing that holds data, and none of the `adopted` objects, which existed before the run.
 */
export async function rollBack(
  clients: Clients,
  { prepared: failed, failures }: RunOutcome,
  adopted: ReadonlySet<string>,
  options: OperationOptions,
): Promise<Rollback | undefined> {
  const { id, ledger, revision } = failed;
  // A revision that was ready and is now applied again has changed nothing, so there is nothing to undo.
  const good = ledger && lastReadyBefore(ledger.head, revision.number + 1);
  if (!good || good.number === revision.number) return undefined;
  // The run that failed may have used up its time, so the rollback gets as much again.
  const startedAt = clients.clock.now();
  const request = await withDeadline(clients.clock, { ...options, startedAt }, () =>
    rollbackRequest(clients, id, good.number),
  );
  // A hook that could still start is deleted, since it would run against the restored revision.
  const hasFailedHook = (key: string): boolean => {
    const live = failed.found.get(key);
    const isHookFailure = failures.some(({ object }) => object.key === key && isHook(object) && runsAsHook(object));
    return isHookFailure && !!live && assess(live, DEFAULT_POLICY, Infinity).state === 'failed';
  };
  const spares = ({ key, type }: KubeObject): string | undefined => {
    if (adopted.has(key)) return 'it was there before the upgrade that failed';
    if (hasFailedHook(key)) return 'it is the hook that failed, and its pods hold the log';
    return DATA_TYPES.includes(type) ? 'a rollback that nobody confirms deletes nothing that holds data' : undefined;
  };
  const undone = new Map(revision.entries.map(({ object }) => [object.key, object]));
  const approve = (prepared: PreparedRun): void => {
    if (prepared.ledger?.revision.number !== revision.number) throw new Error(`Another run has changed ${id.name}.`);
  };
  options.onEvent?.({ type: 'note', message: `Rolling back to revision ${good.number}.`, at: clients.clock.now() });
  return (
    request && {
      ...(await applyStack(
        clients,
        { ...request, wait: failed.wait, skipHooks: failed.skipHooks, spares, undone, unattended: true },
        { ...options, approve, startedAt, force: false, failEarly: true },
      )),
      repeats: good.number,
    }
  );
}
