import { isHook } from '../deployers/tideway/hook-annotations.ts';
import { isPreexisting, type ObjectLifecycle } from '../graph/lifecycle.ts';
import { formatTimestamp } from '../kube/timestamp.ts';
import { mustBeWritten } from '../model/eno/annotations.ts';
import { isPatch } from '../model/eno/patch.ts';
import type { EventId } from '../model/graph.ts';
import type { KubeObject } from '../model/object.ts';
import type { StackId } from '../model/stack.ts';
import { Progress } from '../prove/progress.ts';
import { ready, waiting, type Readiness } from '../readiness/readiness.ts';
import { ownerOf } from '../revision/entry.ts';
import { writePolicyOf } from '../revision/source-policies.ts';
import { stackStateOf, tally, type EntryState, type StackState } from '../revision/state.ts';
import { runOf } from '../revision/task-runs.ts';
import type { Clients } from './clients/clients.ts';
import { Requests } from './clients/requests.ts';
import { terminatingReason } from './execute/deleter.ts';
import { lifecyclesByEvent } from './execute/executor.ts';
import type { RunProgress } from './explain-unfinished.ts';
import { readLedger } from './ledger/read-ledger.ts';
import { createReadinessChecker, withMaskedReasons } from './monitor/readiness-checker.ts';
import { prepareStored } from './prepare/prepare-stored.ts';
import type { PreparedRun } from './prepare/prepared-run.ts';
import { isOurs } from './prepare/run-graph.ts';
import { sentenceMaskerFor } from './prepare/run-maskers.ts';

export interface StackStatus extends RunProgress {
  readonly status: StackState;
  /** The ledger's states, brought up to date with the cluster. */
  readonly states: readonly EntryState[];
}

/** Reads a stack's current status, whether or not a run is in progress. It writes nothing. */
export async function readStackStatus(clients: Clients, id: StackId): Promise<StackStatus | undefined> {
  const requests = new Requests(clients);
  const ledger = await readLedger(requests, id);
  if (!ledger) return undefined;
  const isDeleting = ledger.head.deleting ?? false;
  const prepared = await prepareStored(requests, id, ledger, isDeleting ? 'delete' : ledger.revision.operation, {
    isForStatus: true,
  });
  const { plan, network } = prepared.layout;
  const places = new Map(prepared.revision.entries.map(({ object }, index) => [object, index]));
  const readiness = withMaskedReasons(createReadinessChecker(requests, plan.input.knowledge), requests, prepared);
  const now = formatTimestamp(clients.clock.now());

  const states = [...prepared.states];
  const reasons = new Map<KubeObject, string>();
  const happened = new Set<EventId | undefined>();
  for (const life of plan.lifecycles) {
    const { object, removal } = life;
    const place = places.get(object)!;
    const [recorded, live] = [ledger.states[place]!, prepared.found.get(object.key)];
    const isVirtual = prepared.revision.entries[place]!.virtual;
    const isThere = !isVirtual && isOurs(prepared.found, object, id);
    if (removal && (!isThere || live?.metadata.deletionTimestamp)) happened.add(removal.deleting);
    if (removal && !isThere) happened.add(removal.gone);
    if (removal && live?.metadata.deletionTimestamp) reasons.set(object, terminatingReason(live));

    if (isPreexisting(life)) {
      if (!removal) continue;
      if (isThere && recorded.error && !reasons.has(object)) reasons.set(object, recorded.error);
      const gone = { reconciled: true, deleted: true, ready: recorded.ready ?? now };
      const lingering = { reconciled: happened.has(removal.deleting), error: recorded.error };
      states[place] = (isVirtual ? recorded.deleted : !isThere) ? gone : lingering;
      continue;
    }
    const assess = live && isThere && recorded.reconciled ? await readiness.checkFor(object) : undefined;
    const terminating =
      assess && live?.metadata.deletionTimestamp
        ? waiting('it is being deleted; apply again to restore it')
        : undefined;
    const seen =
      readinessFromLedger(prepared, life, place, recorded) ??
      terminating ??
      assess?.(live!, recorded.ready ? Infinity : 0);
    if (seen) happened.add(life.applied);
    if (seen?.state === 'ready' || (seen && live && readiness.hasPods(live))) happened.add(life.admitted);
    if (seen?.state === 'ready') happened.add(life.ready);
    const missing = recorded.reconciled ? 'it is missing from the cluster; apply again to restore it' : undefined;
    const reason = seen ? seen.reason : (recorded.error ?? missing);
    if (reason && seen?.state !== 'ready') reasons.set(object, sentenceMaskerFor(prepared)(reason));
    states[place] = {
      reconciled: seen !== undefined,
      ready: seen?.state === 'ready' ? (recorded.ready ?? seen.since ?? now) : undefined,
      error: seen?.state === 'failed' ? seen.reason : seen?.state === 'ready' ? undefined : recorded.error,
    };
  }
  const lives = lifecyclesByEvent(plan);
  const isVirtual = (event: EventId): boolean =>
    prepared.revision.entries[places.get(lives.get(event)!.object)!]!.virtual ?? false;
  const progress = new Progress(network).advance(
    (event) => !lives.has(event) || happened.has(event) || isVirtual(event),
  );
  return { prepared, walk: { progress }, reasons, happened, states, status: stackStateOf(tally(states), isDeleting) };
}

/**
 * Returns the readiness that follows from the ledger alone, as for a completed Job or an object that is never written.
 */
function readinessFromLedger(
  prepared: PreparedRun,
  life: ObjectLifecycle,
  place: number,
  recorded: EntryState,
): Readiness | undefined {
  const { entries } = prepared.revision;
  const [entry, live] = [entries[place]!, prepared.found.get(life.object.key)];
  const { virtual } = entry;
  const policy = writePolicyOf(entry, ownerOf(entry, entries), live?.metadata);
  const isLeftAlone = entry.ensured || policy === 'skip' || (policy === 'create-only' && live !== undefined);
  const run = runOf(life, prepared.revision.number, place);
  if (run && recorded.runs?.[run] === 'done') return ready('it has run');
  if (recorded.ready && (virtual || isLeftAlone || isHook(life.object))) return ready('it was ready');
  if (recorded.ready && (isPatch(life.object) || !mustBeWritten(life.object))) return ready('it was ready');
  return virtual && recorded.reconciled ? waiting('its objects are not all ready') : undefined;
}
