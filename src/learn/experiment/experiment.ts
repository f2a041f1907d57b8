import type { Clients } from '../../engine/clients/clients.ts';
import { timeLeft, type Deadline } from '../../engine/clients/deadline.ts';
import { Requests } from '../../engine/clients/requests.ts';
import { LedgerWriter } from '../../engine/ledger/ledger-writer.ts';
import { takeLease } from '../../engine/ledger/lock.ts';
import { readLedger } from '../../engine/ledger/read-ledger.ts';
import { deleteStack } from '../../engine/operations.ts';
import { prepareApply } from '../../engine/prepare/prepare-apply.ts';
import { prepareStored } from '../../engine/prepare/prepare-stored.ts';
import type { PreparedRun } from '../../engine/prepare/prepared-run.ts';
import { range } from '../../model/collections.ts';
import type { KubeObject } from '../../model/object.ts';
import { InputError, messageOf } from '../../model/problem.ts';
import type { StackId } from '../../model/stack.ts';
import type { Desired } from '../../revision/revision.ts';
import { ClusterTrials, LEAST_SETTLE } from './cluster-trials.ts';
import { disposableStack } from './disposable-stack.ts';
import { KnownNeeds } from './known-needs.ts';
import { DeletionSearch } from './search/deletion-search.ts';
import { InstallSearch } from './search/install-search.ts';
import {
  appliedEvent,
  readyEvent,
  type DeletionTrial,
  type FoundNeed,
  type InstallTrial,
  type Undecided,
} from './search/trials.ts';
import { LONG_WAIT, TrialRuns } from './trial-runs.ts';

/** The stack in whose ledger an experiment records its objects, before it writes any. */
export const EXPERIMENT_STACK = 'tideway.learn.disposable';

export type ExperimentEvent =
  | { readonly type: 'note'; readonly message: string }
  | { readonly type: 'installed'; readonly settle: number }
  | {
      readonly type: 'trial';
      readonly number: number;
      readonly trial: InstallTrial | DeletionTrial;
      readonly objects: readonly KubeObject[];
      /** An estimate in milliseconds, once a trial has ended. */
      readonly timeLeft?: number;
    };

interface ExperimentOptions extends Deadline {
  readonly id: StackId;
  readonly holder: string;
  readonly settle?: number;
  readonly onEvent?: (event: ExperimentEvent) => void;
}

export interface ExperimentResult {
  /** The objects to which the numbers refer. */
  objects: readonly KubeObject[];
  needs: readonly FoundNeed[];
  undecided: readonly Undecided[];
  /** The objects that a full install did not bring up. */
  neverReady: readonly { readonly object: KubeObject; readonly wasApplied: boolean; readonly reason?: string }[];
  unverified: readonly KubeObject[];
  leftOut: readonly KubeObject[];
  /** The objects whose finalizers had to be removed, with their names. */
  released: readonly string[];
  trials: number;
  /** Why the search ended early, if it did. */
  stoppedBy?: string;
  /** Why objects are left on the cluster, if any are. */
  leftBehind?: string;
}

/** Finds the needs of the input's objects on a cluster that has none of them, and then deletes them. */
export async function experiment(
  clients: Clients,
  input: Desired,
  options: ExperimentOptions,
): Promise<ExperimentResult> {
  const { clock } = clients;
  const { id, signal } = options;
  const deadline = { startedAt: clock.now(), ...options };
  const requests = new Requests(clients, { signal });
  const releasedEarlier = await removeEarlierExperiment(clients, options);
  const { desired, leftOut } = await disposableStack(requests, id, input);
  if (desired.entries.length === 0) throw new InputError('The input has no objects to try.');
  const prepared = await prepareApply(requests, { id, desired }, undefined);

  const result: ExperimentResult = {
    objects: [],
    needs: [],
    undecided: [],
    neverReady: [],
    unverified: [],
    released: [],
    leftOut,
    trials: 0,
  };
  const released = new Set(releasedEarlier);
  await underLease(clients, options, async (lost) => {
    const ledger = new LedgerWriter(new Requests(clients), { ...prepared, manager: 'cli', deleting: false });
    await ledger.begin().finally(() => ledger.close());
    const stop = new AbortController();
    const cancel = clock.after(timeLeft(clock, deadline) ?? Infinity, () => stop.abort(new Error('The time ran out.')));
    const stopped = AbortSignal.any([stop.signal, lost, ...(signal ? [signal] : [])]);
    const runs = new TrialRuns(clients, prepared, options.settle ?? LEAST_SETTLE, stopped);
    await search(clients, prepared, runs, result, deadline).catch((error) => (result.stoppedBy = messageOf(error)));
    cancel();
    stop.abort();
    options.onEvent?.({ type: 'note', message: 'Deleting what the experiment made.' });
    const more = await clear(clients, prepared, runs, lost).catch((error) => {
      result.leftBehind = messageOf(error);
      return [];
    });
    for (const line of [...runs.released, ...more]) released.add(line);
  });
  result.leftBehind ??= await dropStack(clients, options).then(() => undefined, messageOf);
  return { ...result, released: [...released] };
}

/** Fills in `result` with what has been found, even if it then throws. */
async function search(
  { clock }: Clients,
  prepared: PreparedRun,
  runs: TrialRuns,
  result: ExperimentResult,
  options: ExperimentOptions,
): Promise<void> {
  const { objects } = runs;
  const { size, all } = objects;
  const trials = new ClusterTrials(runs, options.settle);
  options.onEvent?.({ type: 'note', message: 'Installing everything at once, whatever its waves and hooks.' });
  const { times, held, unverified } = await trials.installAll();
  options.onEvent?.({ type: 'installed', settle: runs.settle });
  result.objects = all;
  result.unverified = unverified.map((object) => all[object]!);
  result.neverReady = range(all.length)
    .filter((object) => !times.has(readyEvent(object)))
    .map((one) => ({ object: all[one]!, wasApplied: times.has(appliedEvent(one)), reason: objects.reasons.get(one) }));

  const startedAt = clock.now();
  const announce = <T extends InstallTrial | DeletionTrial>(trial: T): T => {
    const number = ++result.trials;
    if (!options.onEvent) return trial;
    const mean = (clock.now() - startedAt) / (number - 1);
    const estimate = mean * (1 + deletions.trialsLeft() + installs.trialsLeft());
    const left = number > 1 ? Math.min(estimate, timeLeft(clock, options) ?? Infinity) : undefined;
    options.onEvent({ type: 'trial', number, trial, objects: all, timeLeft: left });
    return trial;
  };
  const known = new KnownNeeds(prepared.layout.plan.input.knowledge, all.slice(0, size));
  const goals = range(size)
    .flatMap((one) => [
      appliedEvent(one),
      ...(objects.isInstant(one) || unverified.includes(one) ? [] : [readyEvent(one)]),
    ])
    .filter((event) => times.has(event));
  const installs: InstallSearch = new InstallSearch({ size, goals, known: known.installGates() }, times, {
    install: (trial) => trials.install(announce(trial)),
  });
  const deletions: DeletionSearch = new DeletionSearch(
    size,
    held.map((object) => known.deletionOf(object)),
    { delete: (trial) => trials.delete(announce(trial)) },
  );
  runs.deletionNeeds = deletions.needs;
  try {
    // Deletion comes first, since each trial of the install ends in a teardown.
    await deletions.run();
    await installs.run();
  } finally {
    result.needs = [...installs.needs(), ...deletions.needs];
    result.undecided = [...installs.undecided, ...deletions.undecided];
  }
}

/** Deletes what an experiment that was killed has left. Returns the finalizers that had to be removed. */
async function removeEarlierExperiment(clients: Clients, options: ExperimentOptions): Promise<string[]> {
  const { id, signal, settle = LEAST_SETTLE } = options;
  const requests = new Requests(clients, { signal });
  if (!(await readLedger(requests, id))) return [];
  options.onEvent?.({ type: 'note', message: 'Deleting what an earlier experiment has left.' });
  const released = await underLease(clients, options, async (lost) => {
    const ledger = await readLedger(requests, id);
    const prepared = ledger && (await prepareStored(requests, id, ledger, 'delete', { force: true }));
    return prepared ? clear(clients, prepared, { settle, deletionNeeds: [] }, lost) : [];
  });
  await dropStack(clients, options);
  return released;
}

/** Reads the cluster anew, since a stopped search may have missed answers. Neither Ctrl-C nor the timeout ends this. */
async function clear(
  clients: Clients,
  prepared: PreparedRun,
  { settle, deletionNeeds }: Pick<TrialRuns, 'settle' | 'deletionNeeds'>,
  lost: AbortSignal,
): Promise<string[]> {
  const done = new AbortController();
  const runs = new TrialRuns(clients, prepared, settle, AbortSignal.any([done.signal, lost]));
  runs.deletionNeeds = deletionNeeds;
  try {
    await runs.objects.findPresent(new Requests(clients));
    await runs.clear();
    return [...runs.released];
  } finally {
    done.abort();
  }
}

/** Deletes the Namespaces, the CRDs and the ledger. They are the experiment's own, so whatever is in them goes too. */
async function dropStack(clients: Clients, { id, holder }: ExperimentOptions): Promise<void> {
  const outcome = await deleteStack(clients, id, { holder, force: true, timeout: LONG_WAIT });
  if (outcome && outcome.result !== 'deleted') throw new Error(outcome.message ?? 'The teardown did not finish.');
  const [kept] = outcome?.prepared.layout.kept ?? [];
  if (kept) throw new Error(`${kept[0].kind} ${kept[0].name} stays: ${kept[1]}.`);
}

async function underLease<T>(
  clients: Clients,
  { id, holder, onEvent }: ExperimentOptions,
  work: (lost: AbortSignal) => Promise<T>,
): Promise<T> {
  const onWait = (message: string): void => onEvent?.({ type: 'note', message });
  // Ctrl-C does not end this, since it may create a Namespace that only the ledger will account for.
  const { lease } = await takeLease(new Requests(clients), id, holder, onWait);
  return work(lease.lost).finally(() => lease.release({ remove: true }));
}
