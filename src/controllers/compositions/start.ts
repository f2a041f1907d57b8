import { isDeepStrictEqual } from 'node:util';
import { Gauge } from 'prom-client';
import { Informer, objectKey } from '../../cluster/informer.ts';
import { FairSemaphore } from '../../controller-runtime/fair-semaphore.ts';
import type { Runtime } from '../../controller-runtime/runtime.ts';
import { isInShard, namespacesToWatch, shardLabelsOf } from '../../controller-runtime/shard.ts';
import type { Reconcile } from '../../controller-runtime/work-queue.ts';
import { LEDGER_LABEL, SECRETS } from '../../engine/ledger/secret-store.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { MANAGER } from '../../kube/managed-fields.ts';
import { groupBy } from '../../model/collections.ts';
import { messageOf } from '../../model/problem.ts';
import { stackLabelOf } from '../../revision/ownership.ts';
import { COMPOSITIONS, isDeleting, SYNTHESIZERS, type Composition, type Synthesizer } from '../api/types.ts';
import { compositionMetadataOf } from '../context/apply-request.ts';
import { CelBudgets } from '../context/cel-budgets.ts';
import { CompositionState } from '../context/composition-state.ts';
import type { CompositionContext, CompositionSettings } from '../context/context.ts';
import { CompositionDependencies, dependencyKeysOf } from '../context/depends-on.ts';
import { DriftDetector, type DriftListener } from '../context/drift-detector.ts';
import { InputWatches } from '../context/inputs.ts';
import { OtherShards } from '../context/other-shards.ts';
import { ResourceFilter } from '../context/resource-filter.ts';
import { TenantClients } from '../context/tenant-clients.ts';
import { startSymphonies } from '../symphonies/controller.ts';
import { removeStrayPods } from '../synthesis/pod-runner.ts';
import { reconcileComposition, synthesizersOf } from './reconcile.ts';
import { RUN_TURN, runInTurn } from './schedule-runs.ts';
import { pollSource, runSynthesis } from './synthesis-lifecycle.ts';
import { admitDeferredInput, DEFERRED_INPUTS, rollOut } from './synthesizer-rollout.ts';

const WORKERS = 16;
const ROLLOUT_WORKERS = 4;
const [POLL_SLOTS, FETCH_SLOTS] = [16, 32];
/**
 * The limit on runs that are reading or writing. A run that waits for an object frees its slot. On a busy API server
 * more would only queue, and the Lease's renewals with them.
 */
const RUN_SLOTS = 24;
/** How long work keeps its slot. A Synthesizer's pod takes some seconds to start. */
const [GIT_TURN, SYNTHESIZER_TURN] = [1000, 15_000];
/** This many repairs in that time are reported as a fight with another controller. */
const [FIGHT_REPAIRS, FIGHT_WINDOW] = [10, 300_000];
/** After more repairs than this in that time, the next one waits. */
const [MOST_REPAIRS, REPAIR_WINDOW, FIGHT_PAUSE] = [30, 10_000, 5000];
const UNWATCHED_INTERVAL = 60_000;

/**
 * Starts the Composition controller. Reconciling is quick, and hands slow work to other queues: syntheses, git polls
 * and engine runs. A tenant can make any of those hang, so semaphores with a time limit bound them, not the queues.
 */
export async function startCompositions(runtime: Runtime, settings: CompositionSettings): Promise<void> {
  const [compositions, synthesizers] = await Promise.all([
    runtime.watch(COMPOSITIONS, runtime.shard.labels),
    runtime.watch(SYNTHESIZERS),
  ]);
  const states = new Map<string, CompositionState>();
  const filter = new ResourceFilter(runtime.shard.filter);
  const byStack = compositions.index((object) => [stackLabelOf(filter.stackOf(object as Composition))]);
  const withState =
    (work: (context: CompositionContext, state: CompositionState) => Promise<void>): Reconcile =>
    async (key) => {
      const state = states.get(key);
      if (!state) return;
      await work(context, state).finally(() => states.get(key) === state || forget(context, state));
    };
  const usersOf = compositions.index((object) => {
    const { synthesizer } = (object as Composition).spec;
    return synthesizer ? [synthesizer.name ?? ''] : [];
  });
  const candidatesFor = (name: string): Composition[] => [...usersOf(name), ...usersOf('')] as Composition[];
  const rollouts: Reconcile = async (name) => {
    if (name === DEFERRED_INPUTS) return admitDeferredInput(context);
    const synthesizer = synthesizers.get('', name) as Synthesizer | undefined;
    const uses = (composition: Composition): boolean =>
      synthesizersOf(context, composition).some(({ metadata }) => metadata.name === name);
    if (synthesizer) await rollOut(context, synthesizer, candidatesFor(name), uses);
  };
  const queues = {
    decisions: runtime.queue('compositions', WORKERS, withState(reconcileComposition)),
    syntheses: runtime.queue('syntheses', Infinity, withState(runSynthesis)),
    polls: runtime.queue('git-polls', Infinity, withState(pollSource)),
    runs: runtime.queue('composition-runs', Infinity, withState(runInTurn)),
    rollouts: runtime.queue('rollouts', ROLLOUT_WORKERS, rollouts),
  };
  const clients = new TenantClients(runtime, settings.trustNamespace ?? []);
  const [{ clock }, syntheses] = [runtime, Number(settings.concurrencyLimit)];
  const slots = {
    polls: new FairSemaphore(clock, POLL_SLOTS, GIT_TURN),
    fetches: new FairSemaphore(clock, FETCH_SLOTS, GIT_TURN),
    renders: new FairSemaphore(clock, syntheses, GIT_TURN),
    synthesizers: new FairSemaphore(clock, syntheses, SYNTHESIZER_TURN),
    runs: new FairSemaphore(clock, RUN_SLOTS, RUN_TURN),
  };
  const otherShards = new OtherShards(runtime, (before, after) =>
    requeueRelated(context, objectKey((after ?? before)!), before as Composition | undefined),
  );
  const context: CompositionContext = {
    ...{ runtime, settings, compositions, otherShards, synthesizers, states, filter, clients, queues, slots },
    budgets: new CelBudgets(clock, states),
    inputs: new InputWatches(runtime, ({ key }, delay) => queues.decisions.addAfter(key, delay)),
    drift: new DriftDetector(runtime, driftHandler(runtime, queues)),
    ledgers: await watchLedgers(
      runtime,
      queues,
      (label) => byStack(label).map((each) => states.get(objectKey(each)))[0],
    ),
    dependencies: new CompositionDependencies(compositions, clients, runtime.shard, otherShards),
  };
  runtime.signal.addEventListener('abort', () => states.forEach((state) => state.stopWork()));
  await removeStrayPods(context);

  compositions.onChange((before, after) => {
    const key = objectKey((after ?? before)!);
    updateState(context, key, after as Composition | undefined);
    requeueRelated(context, key, before as Composition | undefined);
  });
  synthesizers.onChange((before, after) => {
    const terms = (object?: LiveObject): unknown =>
      object && [object.metadata.uid, object.spec, object.metadata.labels];
    if (isDeepStrictEqual(terms(before), terms(after))) return;
    const { name } = (after ?? before)!.metadata;
    for (const composition of candidatesFor(name)) queues.decisions.add(objectKey(composition));
    queues.rollouts.add(name);
  });
  registerStatusGauge(context);
  await startSymphonies(runtime, compositions);
}

function updateState(context: CompositionContext, key: string, object: Composition | undefined): void {
  const { runtime, filter, queues, states } = context;
  const composition = object && isInShard(object, runtime.shard) ? object : undefined;
  let state = states.get(key);
  const before = state?.composition;
  if (state && before?.metadata.uid !== composition?.metadata.uid) {
    states.delete(key);
    forget(context, state);
    state = undefined;
  }
  const earlierSynthesizer = before?.spec.synthesizer?.name;
  if (earlierSynthesizer) queues.rollouts.addAfter(earlierSynthesizer, 100);
  if (!composition) return;
  const isNewSpec = !state || before!.metadata.generation !== composition.metadata.generation;
  if (!state) {
    states.set(key, (state = new CompositionState(key, composition, filter.statusOf(composition))));
  } else if (
    !state.isTearingDown &&
    !isDeepStrictEqual(compositionMetadataOf(before!), compositionMetadataOf(composition))
  ) {
    // Default annotations and overrides read the Composition's metadata.
    state.runAt = 0;
  } else if (isNewSpec && state.isTearingDown) state.runAt = 0;
  state.composition = composition;
  if (isNewSpec) [state.sourceHead, state.pollFailures] = [{}, 0];
  if (isNewSpec || isDeleting(composition)) state.poll?.abort();
  if (isNewSpec && (composition.spec.git ?? composition.spec.chart)) queues.polls.add(key);
  queues.decisions.add(key);
}

function forget({ inputs, drift, clients }: CompositionContext, state: CompositionState): void {
  state.stopWork();
  inputs.forget(state);
  drift.forget(state);
  clients.release(state.composition.metadata.uid);
}

function requeueRelated(context: CompositionContext, key: string, before: Composition | undefined): void {
  const { queues, dependencies, states } = context;
  for (const dependent of dependencies.dependentsOf(key)) queues.decisions.add(objectKey(dependent));
  for (const dependencyKey of before ? dependencyKeysOf(before) : []) {
    const dependency = states.get(dependencyKey);
    if (dependency && isDeleting(dependency.composition)) queues.decisions.add(dependency.key);
  }
}

function driftHandler({ clock, events }: Runtime, queues: CompositionContext['queues']): DriftListener {
  const runBy = (state: CompositionState, time: number): void => {
    state.runAt = Math.min(state.runAt, time);
    queues.decisions.add(state.key);
  };
  return {
    onDrift(state, what) {
      const now = clock.now();
      if (state.runAt <= now) return;
      state.repairs = [...state.repairs.slice(-MOST_REPAIRS), now];
      const repairsIn = (window: number): number => state.repairs.filter((time) => time > now - window).length;
      events.record(state.composition, 'Normal', 'Drift', what);
      if (repairsIn(FIGHT_WINDOW) >= FIGHT_REPAIRS) {
        const message = `${what} again after it was repaired. Another controller may be managing it.`;
        events.record(state.composition, 'Warning', 'RepeatedDrift', message);
      }
      runBy(state, repairsIn(REPAIR_WINDOW) > MOST_REPAIRS ? now + FIGHT_PAUSE : now);
    },
    onWatchRefused(state, why) {
      events.record(state.composition, 'Warning', 'CannotWatch', `drift is only looked for once a minute: ${why}`);
      runBy(state, clock.now() + UNWATCHED_INTERVAL);
    },
  };
}

function registerStatusGauge({ runtime, states, filter }: CompositionContext): void {
  const gauge: Gauge = new Gauge({
    name: 'tideway_compositions',
    help: 'Compositions by their simplified status.',
    labelNames: ['status'],
    registers: [runtime.metrics.registry],
    collect() {
      gauge.reset();
      const groups = groupBy(states.values(), ({ composition }) => filter.statusOf(composition).simplified?.status);
      for (const [status = 'PendingSynthesis', members] of groups) gauge.inc({ status }, members.length);
    },
  });
}

/** Watches the ledgers' Secrets, and starts a run when one is deleted or someone else writes it. */
async function watchLedgers(
  { cluster, clock, signal, shard, log }: Runtime,
  queues: CompositionContext['queues'],
  stateOfStack: (label: string) => CompositionState | undefined,
): Promise<Informer<true>> {
  const informer = new Informer<true>(SECRETS, () => true);
  informer.onChange((_, exists, secret) => {
    if (!secret) return;
    const { name, labels, managedFields } = secret.metadata;
    const state = stateOfStack(labels?.[LEDGER_LABEL] ?? '');
    if (!state?.current?.resourceSlices?.some((slice) => slice.name === name) || state.isTearingDown) return;
    // Our own writes to a Secret that someone has touched would otherwise restart the run that makes them.
    if (exists && (state.run || !managedFields?.some(({ manager }) => manager !== MANAGER))) return;
    state.runAt = 0;
    queues.decisions.add(state.key);
  });
  const onError = (error: unknown): void => log.warn('Watching ledgers failed', { error: messageOf(error) });
  const labels = shardLabelsOf(shard);
  const lists = namespacesToWatch(shard).map((namespace) => {
    const collection = { type: SECRETS, namespace, labels, labelled: LEDGER_LABEL, metadataOnly: true };
    return informer.start(cluster, collection, { clock, signal, onError });
  });
  // The list shows which ledgers still lack the shard's label.
  if (labels) await Promise.all(lists);
  return informer;
}
