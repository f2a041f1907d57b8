// The one model of a stack's state. `status`, `why`, their JSON and the page show it, and work out nothing themselves.
import { expiryOf } from '../cluster/lease.ts';
import { isHook } from '../deployers/tideway/hook-annotations.ts';
import { isPreexisting, type ObjectLifecycle } from '../graph/lifecycle.ts';
import type { LiveObject } from '../kube/live-object.ts';
import { formatTimestamp } from '../kube/timestamp.ts';
import { mustBeWritten } from '../model/eno/annotations.ts';
import { isPatch } from '../model/eno/patch.ts';
import type { EventId } from '../model/graph.ts';
import type { KubeObject } from '../model/object.ts';
import type { StackId } from '../model/stack.ts';
import { Progress } from '../prove/progress.ts';
import { podsAdmitted } from '../readiness/pods.ts';
import { passes, ready, waiting, type Readiness } from '../readiness/readiness.ts';
import { isUnread } from '../revision/entries-of-stack.ts';
import { ownerOf } from '../revision/entry.ts';
import { isOwnedByStack } from '../revision/ownership.ts';
import { writePolicyOf } from '../revision/source-policies.ts';
import { stackStateOf, tally, type EntryState, type StackState } from '../revision/state.ts';
import { runOf } from '../revision/task-runs.ts';
import type { Clients } from './clients/clients.ts';
import { fallbackOn, Requests } from './clients/requests.ts';
import { DriftFinder } from './drift.ts';
import { terminatingReason } from './execute/deleter.ts';
import { lifecyclesByEvent } from './execute/executor.ts';
import { waitFinder, type ObjectWait, type RunProgress } from './explain-unfinished.ts';
import type { RevisionRecord } from './ledger/format.ts';
import { leaseAddress } from './ledger/lock.ts';
import { readLedger, type Ledger } from './ledger/read-ledger.ts';
import { createReadinessChecker, withMaskedReasons, type ReadinessCheck } from './monitor/readiness-checker.ts';
import { prepareStored } from './prepare/prepare-stored.ts';
import type { PreparedRun } from './prepare/prepared-run.ts';
import { isOurs } from './prepare/run-graph.ts';
import { sentenceMaskerFor } from './prepare/run-maskers.ts';

export type ObjectState =
  /** It has not been applied yet, or its deletion has not been asked for. */
  | 'pending'
  | 'waiting'
  | 'ready'
  | 'unverified'
  | 'failed'
  /** It was applied, and someone has since deleted it. */
  | 'missing'
  /** The cluster did not let us read it. */
  | 'unknown'
  | 'deleting'
  | 'deleted'
  | 'kept';

export interface ObjectStatus {
  readonly object: KubeObject;
  readonly state: ObjectState;
  /** The one line to show beside the state. Secret values are masked in it. */
  readonly reason?: string;
  /** A failure, or the error that the last run was still retrying when it stopped. */
  readonly error?: string;
  /** The closed gate of a pending object. */
  readonly wait?: ObjectWait;
  /** The names of the fields that differ from what is declared. */
  readonly drift: readonly string[];
}

export interface StackStatus extends RunProgress {
  readonly status: StackState;
  /** One for each entry that the revision has something to do for. */
  readonly objects: readonly ObjectStatus[];
  /** The ledger's states, brought up to date with the cluster. */
  readonly states: readonly EntryState[];
  /** How many of the objects are as the revision wants them: ready, gone or kept. */
  readonly ready: number;
  readonly total: number;
  readonly hasDrift: boolean;
  /** Whether a run or the controller is at work. It is `undefined` if the Lease may not be read. */
  readonly isRunning: boolean | undefined;
  /** When the run's Lease lapses unless it is renewed. No watch reports that. */
  readonly expiresAt?: number;
  readonly lastRun: { readonly outcome: RevisionRecord['outcome']; readonly error?: string };
  /** No run is at work, and the stack gets no further until this command is run. */
  readonly next?: 'apply' | 'rollback' | 'delete';
  /** The events that runs got through, including the readiness of objects that are no longer ready. */
  readonly history: Progress;
}

/** All that a status is worked out from. A watch may replace the Lease, and record whole objects in `prepared.found`. */
interface StackFacts {
  /** It holds the ledger and the live objects. */
  readonly prepared: PreparedRun;
  readonly lease: LiveObject | 'unreadable' | undefined;
  readonly checks: ReadonlyMap<KubeObject, ReadinessCheck>;
}

/** Reads a stack's current status, whether or not a run is in progress. It writes nothing. */
export async function readStackStatus(clients: Clients, id: StackId): Promise<StackStatus | undefined> {
  const facts = await readStackFacts(clients, id);
  return facts && stackStatusOf(facts, clients.clock.now());
}

async function readStackFacts(clients: Clients, id: StackId): Promise<StackFacts | undefined> {
  const requests = new Requests(clients);
  const readLease = (): Promise<StackFacts['lease']> =>
    requests.send((cluster) => cluster.get(leaseAddress(id))).catch(fallbackOn([403], 'unreadable'));
  // A run may end or begin while the ledger is read, so its Lease is looked for both before and after.
  const leaseBefore = await readLease();
  const ledger = await readLedger(requests, id);
  if (!ledger) return undefined;
  const operation = ledger.head.deleting ? 'delete' : ledger.revision.operation;
  const prepared = await prepareStored(requests, id, ledger, operation, { isForStatus: true });
  const { plan } = prepared.layout;
  const readiness = withMaskedReasons(createReadinessChecker(requests, plan.input.knowledge), requests, prepared);
  const checks = new Map<KubeObject, ReadinessCheck>();
  const applied = plan.lifecycles.filter((lifecycle) => !isPreexisting(lifecycle));
  await Promise.all([
    new DriftFinder(prepared).readChangedObjects(requests),
    ...applied.map(async ({ object }) => checks.set(object, await readiness.checkFor(object))),
  ]);
  return { prepared, checks, lease: (await readLease()) ?? leaseBefore };
}

/** Works out a stack's status. It reads nothing, and changes nothing. */
function stackStatusOf(facts: StackFacts, now: number): StackStatus {
  const { prepared } = facts;
  const { plan, network, kept } = prepared.layout;
  const { head, states: recorded } = prepared.ledger!;
  const { entries } = prepared.revision;
  const run = runStateOf(facts, now);
  const places = new Map(entries.map(({ object }, index) => [object, index]));
  const drift = new DriftFinder(prepared);
  const mask = sentenceMaskerFor(prepared);

  const observations = new Map<KubeObject, Observation>();
  const happened = new Set<EventId | undefined>();
  const oncePassed = new Set<EventId | undefined>();
  for (const lifecycle of plan.lifecycles) {
    const { object, applied, admitted, removal } = lifecycle;
    if (isPreexisting(lifecycle) && !removal) continue;
    const place = places.get(object)!;
    const observe = isPreexisting(lifecycle) ? observeRemoval : observeApplied;
    const observation = observe(facts, lifecycle, place, formatTimestamp(now));
    observations.set(object, observation);
    for (const event of [...observation.events, ...removalEventsOf(prepared, lifecycle, place)]) happened.add(event);
    if (recorded[place]!.reconciled) oncePassed.add(applied);
    if (recorded[place]!.ready) oncePassed.add(admitted).add(lifecycle.ready);
  }

  const lifecycles = lifecyclesByEvent(plan);
  const needsNoRequest = (event: EventId): boolean =>
    !lifecycles.has(event) || !!entries[places.get(lifecycles.get(event)!.object)!]!.virtual;
  const history = new Progress(network).advance(
    (event) => needsNoRequest(event) || happened.has(event) || oncePassed.has(event),
  );
  // What has happened stays so, even if an object that it once waited for is no longer ready.
  const progress = new Progress(network);
  for (const event of history.schedule) {
    if (needsNoRequest(event) ? progress.isDue(event) : happened.has(event)) progress.fire(event, []);
  }

  const waitOf = waitFinder(plan.events, progress);
  const states = entries.map(({ object }, index) => observations.get(object)?.entry ?? prepared.states[index]!);
  const objects = entries.flatMap(({ object }, index): ObjectStatus | [] => {
    const observation = observations.get(object);
    if (!observation) return kept.has(object) ? { object, state: 'kept', reason: kept.get(object), drift: [] } : [];
    const { state, lifecycle, error } = observation;
    const first = isPreexisting(lifecycle) ? lifecycle.removal!.deleting : lifecycle.applied;
    const wait = state === 'pending' ? waitOf(first) : undefined;
    const reason = observation.reason && mask(observation.reason);
    // While a run is at work, an object that awaits its turn is expected to differ.
    const fields = state === 'pending' && run.isRunning ? [] : drift.fieldsOf(lifecycle, index, state === 'missing');
    return { object, state, reason: reason ?? wait?.text, error, wait, drift: fields.map(mask) };
  });
  const reasons = new Map(
    objects.flatMap(({ object, state, reason }) =>
      !isDone(state) && observations.get(object)?.reason ? [[object, reason!] as const] : [],
    ),
  );

  const counted = stackStateOf(tally(states), head.deleting ?? false);
  const isIdle = run.isRunning === false;
  const isStalled = objects.some(({ state }) => ['pending', 'missing', 'failed'].includes(state));
  const next = head.deleting
    ? 'delete'
    : !isStalled
      ? undefined
      : prepared.operation === 'rollback'
        ? 'rollback'
        : 'apply';
  return {
    ...{ prepared, walk: { progress }, history, happened, reasons, states, objects, ...run },
    status: counted === 'Reconciling' && isIdle ? 'NotReady' : counted,
    ready: objects.filter(({ state }) => isDone(state)).length,
    total: objects.length,
    hasDrift: objects.some(({ drift }) => drift.length > 0),
    lastRun: lastRunOf(prepared.ledger!, run.isRunning),
    next: isIdle ? next : undefined,
  };
}

/** Whether an object in this state holds nothing up. */
export function isDone(state: ObjectState): boolean {
  return state === 'ready' || state === 'unverified' || state === 'deleted' || state === 'kept';
}

function runStateOf({ prepared, lease }: StackFacts, now: number): Pick<StackStatus, 'isRunning' | 'expiresAt'> {
  // The controller takes no Lease for a stack, and never stops trying.
  if (prepared.ledger!.head.manager === 'controller') return { isRunning: true };
  if (lease === 'unreadable') return { isRunning: undefined };
  const expiresAt = lease && expiryOf(lease);
  return expiresAt !== undefined && expiresAt > now ? { isRunning: true, expiresAt } : { isRunning: false };
}

function lastRunOf({ head }: Ledger, isRunning: boolean | undefined): StackStatus['lastRun'] {
  const { outcome, message } = head.teardown ?? head.revisions.at(-1)!;
  // A run that was killed has recorded no end.
  return { outcome: outcome === 'started' && isRunning === false ? 'interrupted' : outcome, error: message };
}

/** What the ledger and the cluster say of one lifecycle of an object. */
interface Observation extends Pick<ObjectStatus, 'state' | 'reason' | 'error'> {
  readonly lifecycle: ObjectLifecycle;
  readonly entry: EntryState;
  /** Which of its events up to `ready` have happened. */
  readonly events: readonly (EventId | undefined)[];
}

const UNREADABLE = 'the cluster did not let Tideway read it';
/** It holds nothing up, but nothing is known of its objects. */
const UNREAD_SOURCE = { state: 'unverified', reason: 'it was left out, or its source was not read' } as const;

function removalEventsOf(
  { id, found, revision }: PreparedRun,
  { object, removal }: ObjectLifecycle,
  place: number,
): EventId[] {
  if (!removal) return [];
  if (revision.entries[place]!.virtual || !isOurs(found, object, id)) return [removal.deleting, removal.gone];
  return found.get(object.key)?.metadata.deletionTimestamp ? [removal.deleting] : [];
}

function observeRemoval({ prepared }: StackFacts, lifecycle: ObjectLifecycle, place: number, now: string): Observation {
  const { id, found, revision, ledger } = prepared;
  const { object } = lifecycle;
  const [recorded, live] = [ledger!.states[place]!, found.get(object.key)];
  const { virtual } = revision.entries[place]!;
  if (virtual ? recorded.deleted : !isOurs(found, object, id)) {
    return {
      lifecycle,
      events: [],
      state: 'deleted',
      entry: { reconciled: true, deleted: true, ready: recorded.ready ?? now },
    };
  }
  const isTerminating = live?.metadata.deletionTimestamp !== undefined;
  const error = recorded.error ?? (isTerminating ? undefined : recorded.lastError);
  const isUnknown = !virtual && !live;
  return {
    ...{ lifecycle, events: [], error },
    state: recorded.error ? 'failed' : isUnknown ? 'unknown' : isTerminating ? 'deleting' : 'pending',
    reason: isTerminating ? terminatingReason(live) : (error ?? (isUnknown ? UNREADABLE : undefined)),
    entry: { reconciled: isTerminating || !!virtual, error: recorded.error },
  };
}

function observeApplied(facts: StackFacts, lifecycle: ObjectLifecycle, place: number, now: string): Observation {
  const { prepared } = facts;
  const { object } = lifecycle;
  const [recorded, live] = [prepared.ledger!.states[place]!, prepared.found.get(object.key)];
  const seen =
    readinessFromLedger(prepared, lifecycle, place, recorded) ?? readinessFromCluster(facts, object, recorded);
  if (seen && passes(seen)) {
    const unverified = seen.state === 'unverified' ? seen.reason : undefined;
    const entry = { reconciled: true, ready: recorded.ready ?? seen.since ?? now, unverified };
    return {
      lifecycle,
      ...(isUnread(prepared.revision.entries[place]!) ? UNREAD_SOURCE : { state: seen.state, reason: unverified }),
      entry,
      events: [lifecycle.applied, lifecycle.admitted, lifecycle.ready],
    };
  }
  if (seen) {
    // A run may have seen a pod fail, which the workload's own status does not tell.
    const error = seen.state === 'failed' ? seen.reason : recorded.error;
    const events = [lifecycle.applied, live && podsAdmitted(live) ? lifecycle.admitted : undefined];
    const entry = { reconciled: true, error };
    return { lifecycle, state: error ? 'failed' : 'waiting', reason: error ?? seen.reason, error, entry, events };
  }
  const unapplied = { lifecycle, events: [], entry: { reconciled: false, error: recorded.error } };
  const error = recorded.error ?? recorded.lastError;
  if (error) return { ...unapplied, state: recorded.error ? 'failed' : 'pending', reason: error, error };
  if (!recorded.reconciled) return { ...unapplied, state: 'pending' };
  if (!prepared.found.has(object.key)) return { ...unapplied, state: 'unknown', reason: UNREADABLE };
  const reason = live
    ? "it has lost the stack's annotation; apply with --adopt to take it back"
    : 'it is missing from the cluster; apply again to restore it';
  return { ...unapplied, state: 'missing', reason };
}

function readinessFromCluster(
  { prepared, checks }: StackFacts,
  object: KubeObject,
  recorded: EntryState,
): Readiness | undefined {
  const live = prepared.found.get(object.key);
  if (!live || !recorded.reconciled || !isOwnedByStack(live, prepared.id)) return undefined;
  if (live.metadata.deletionTimestamp) return waiting('it is being deleted; apply again to restore it');
  return checks.get(object)!(live, recorded.ready ? Infinity : 0);
}

/**
 * Returns the readiness that follows from the ledger alone, as for a completed Job or an object that is never written.
 */
function readinessFromLedger(
  prepared: PreparedRun,
  lifecycle: ObjectLifecycle,
  place: number,
  recorded: EntryState,
): Readiness | undefined {
  const { entries } = prepared.revision;
  const [entry, live] = [entries[place]!, prepared.found.get(lifecycle.object.key)];
  const { virtual } = entry;
  const policy = writePolicyOf(entry, ownerOf(entry, entries), live?.metadata);
  const isLeftAlone = entry.ensured || policy === 'skip' || (policy === 'create-only' && live !== undefined);
  const run = runOf(lifecycle, prepared.revision, place);
  if (run && recorded.runs?.[run] === 'done') return ready('it has run');
  if (recorded.ready && (virtual || isLeftAlone || isHook(lifecycle.object))) return ready('it was ready');
  if (recorded.ready && (isPatch(lifecycle.object) || !mustBeWritten(lifecycle.object))) return ready('it was ready');
  return virtual && recorded.reconciled ? waiting('its objects are not all ready') : undefined;
}
