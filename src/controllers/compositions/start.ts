import { isDeepStrictEqual } from 'node:util';
import { Gauge } from 'prom-client';
import { objectKey } from '../../cluster/informer.ts';
import { Slots } from '../../controller-runtime/fair-semaphore.ts';
import type { Runtime } from '../../controller-runtime/runtime.ts';
import type { Reconcile } from '../../controller-runtime/work-queue.ts';
import { hasLabels } from '../../kube/label-selector.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { groupBy } from '../../model/collections.ts';
import { labelOf } from '../../revision/ownership.ts';
import { COMPOSITIONS, isDeleting, SYNTHESIZERS, type Composition, type Synthesizer } from '../api/types.ts';
import { metadataOf } from '../context/apply-request.ts';
import { ExpressionBudgets } from '../context/cel-budgets.ts';
import { Track } from '../context/composition-state.ts';
import type { CompositionSettings, Context } from '../context/context.ts';
import { Dependencies, dependenciesOf, keyOfReference } from '../context/depends-on.ts';
import { Drift, type DriftListener } from '../context/drift-detector.ts';
import { Inputs } from '../context/input-watches.ts';
import { Part } from '../context/resource-filter.ts';
import { Access } from '../context/tenant-clients.ts';
import { watchLedgers, type OnTampering } from '../context/watch-ledgers.ts';
import { startSymphonies } from '../symphonies/start.ts';
import { removeStrayPods } from '../synthesis/pod-runner.ts';
import { decide, synthesizersOf } from './reconcile.ts';
import { RUN_TURN, runInTurn } from './schedule-runs.ts';
import { carryOutSynthesis, poll } from './synthesis-lifecycle.ts';
import { admitDeferredInput, DEFERRED_INPUTS, rollOut } from './synthesizer-rollout.ts';

const WORKERS = 16;
const ROLLOUT_WORKERS = 4;
const [POLL_SLOTS, FETCH_SLOTS] = [16, 32];
/** The limit on runs that are reading or writing. A run that waits for an object frees its slot. */
const RUN_SLOTS = 48;
/** How long work keeps its slot. A Synthesizer's pod takes some seconds to start. */
const [GIT_TURN, SYNTHESIZER_TURN] = [1000, 15_000];
/** This many repairs in that time are reported as a fight with another controller. */
const [FIGHT_REPAIRS, FIGHT_WINDOW] = [10, 300_000];
/** After more repairs than this in that time, the next one waits. */
const [MOST_REPAIRS, REPAIR_WINDOW, FIGHT_PAUSE] = [30, 10_000, 5000];
const BLIND_INTERVAL = 60_000;

/**
 * Starts the Composition controller. Reconciling is quick, and hands slow work to other queues: syntheses, git polls
 * and engine runs. A tenant can make any of those hang, so semaphores with a time limit bound them, not the queues.
 */
export async function startCompositions(runtime: Runtime, settings: CompositionSettings): Promise<void> {
  // These watches have no selector, since a dependency may belong to another shard.
  const [compositions, synthesizers] = await Promise.all([runtime.watch(COMPOSITIONS), runtime.watch(SYNTHESIZERS)]);
  const tracks = new Map<string, Track>();
  const byLedger = new Map<string, Track>();
  const withTrack =
    (work: (context: Context, track: Track) => Promise<void>): Reconcile =>
    async (key) => {
      const track = tracks.get(key);
      if (!track) return;
      await work(context, track).finally(() => tracks.get(key) === track || forget(context, track));
    };
  const usersOf = compositions.index((object) => {
    const { synthesizer } = (object as Composition).spec;
    return synthesizer ? [synthesizer.name ?? ''] : [];
  });
  const candidatesFor = (name: string): Composition[] => [...usersOf(name), ...usersOf('')] as Composition[];
  const rollouts: Reconcile = async (name) => {
    if (name === DEFERRED_INPUTS) return admitDeferredInput(context);
    const synthesizer = synthesizers.get('', name) as Synthesizer | undefined;
    const uses = (composition: Composition): boolean => synthesizersOf(context, composition).includes(synthesizer!);
    if (synthesizer) await rollOut(context, synthesizer, candidatesFor(name).filter(uses));
  };
  const queues = {
    decisions: runtime.queue('compositions', WORKERS, withTrack(decide)),
    syntheses: runtime.queue('syntheses', Infinity, withTrack(carryOutSynthesis)),
    polls: runtime.queue('git-polls', Infinity, withTrack(poll)),
    runs: runtime.queue('composition-runs', Infinity, withTrack(runInTurn)),
    rollouts: runtime.queue('rollouts', ROLLOUT_WORKERS, rollouts),
  };
  const access = new Access(runtime, settings.trustNamespace ?? []);
  const [{ clock }, syntheses] = [runtime, Number(settings.concurrencyLimit)];
  const slots = {
    polls: new Slots(clock, POLL_SLOTS, GIT_TURN),
    fetches: new Slots(clock, FETCH_SLOTS, GIT_TURN),
    renders: new Slots(clock, syntheses, GIT_TURN),
    synthesizers: new Slots(clock, syntheses, SYNTHESIZER_TURN),
    runs: new Slots(clock, RUN_SLOTS, RUN_TURN),
  };
  const context: Context = {
    ...{ runtime, settings, compositions, synthesizers, tracks, access, queues, slots },
    budgets: new ExpressionBudgets(clock, tracks),
    part: new Part(runtime.shard.filter),
    inputs: new Inputs(runtime, ({ key }, delay) => queues.decisions.addAfter(key, delay)),
    drift: new Drift(runtime, repairer(runtime, queues)),
    ledgers: watchLedgers(runtime, ledgerChecker(byLedger, queues)),
    dependencies: new Dependencies(compositions, access),
  };
  runtime.signal.addEventListener('abort', () => tracks.forEach((track) => track.stopWork()));
  await removeStrayPods(context);

  compositions.onChange((before, after) => {
    keepTrack(context, tracks, byLedger, objectKey((after ?? before)!), after as Composition | undefined);
    wakeNeighbours(context, before as Composition | undefined, after as Composition | undefined);
  });
  synthesizers.onChange((before, after) => {
    const terms = (object?: LiveObject): unknown =>
      object && [object.metadata.uid, object.spec, object.metadata.labels];
    if (isDeepStrictEqual(terms(before), terms(after))) return;
    const { name } = (after ?? before)!.metadata;
    for (const composition of candidatesFor(name)) queues.decisions.add(objectKey(composition));
    queues.rollouts.add(name);
  });
  reportStatuses(context);
  await startSymphonies(runtime, compositions);
}

function keepTrack(
  context: Context,
  tracks: Map<string, Track>,
  byLedger: Map<string, Track>,
  key: string,
  object: Composition | undefined,
): void {
  const { runtime, part, queues } = context;
  const composition = object && hasLabels(object.metadata.labels ?? {}, runtime.shard.labels) ? object : undefined;
  let track = tracks.get(key);
  const before = track?.composition;
  if (track && before?.metadata.uid !== composition?.metadata.uid) {
    tracks.delete(key);
    byLedger.delete(labelOf(part.stackOf(before!)));
    forget(context, track);
    track = undefined;
  }
  const earlierSynthesizer = before?.spec.synthesizer?.name;
  if (earlierSynthesizer) queues.rollouts.addAfter(earlierSynthesizer, 100);
  if (!composition) return;
  const isNewSpec = !track || before!.metadata.generation !== composition.metadata.generation;
  if (!track) {
    tracks.set(key, (track = new Track(key, composition, part.statusOf(composition))));
    byLedger.set(labelOf(part.stackOf(composition)), track);
  } else if (!track.isTearingDown && !isDeepStrictEqual(metadataOf(before!), metadataOf(composition))) {
    // Default annotations and overrides read the Composition's metadata.
    track.runAt = 0;
  } else if (isNewSpec && track.isTearingDown) track.runAt = 0;
  track.composition = composition;
  if (isNewSpec) [track.tip, track.pollFailures] = [{}, 0];
  if (isNewSpec || isDeleting(composition)) track.poll?.abort();
  if (isNewSpec && composition.spec.git) queues.polls.add(key);
  queues.decisions.add(key);
}

function forget({ inputs, drift, access }: Context, track: Track): void {
  track.stopWork();
  inputs.forget(track);
  drift.forget(track);
  access.release(track.composition.metadata.uid);
}

function wakeNeighbours(context: Context, before: Composition | undefined, after: Composition | undefined): void {
  const { queues, dependencies, tracks } = context;
  for (const dependent of dependencies.dependentsOf(objectKey((after ?? before)!))) {
    queues.decisions.add(objectKey(dependent));
  }
  for (const key of before ? dependenciesOf(before).map(keyOfReference) : []) {
    const dependency = tracks.get(key);
    if (dependency && isDeleting(dependency.composition)) queues.decisions.add(key);
  }
}

function repairer({ clock, events }: Runtime, queues: Context['queues']): DriftListener {
  const runBy = (track: Track, time: number): void => {
    track.runAt = Math.min(track.runAt, time);
    queues.decisions.add(track.key);
  };
  return {
    onDrift(track, what) {
      const now = clock.now();
      if (track.runAt <= now) return;
      track.repairs = [...track.repairs.slice(-MOST_REPAIRS), now];
      const repairsIn = (window: number): number => track.repairs.filter((time) => time > now - window).length;
      events.record(track.composition, 'Normal', 'Drift', what);
      if (repairsIn(FIGHT_WINDOW) >= FIGHT_REPAIRS) {
        const message = `${what} again after it was repaired. Another controller may be managing it.`;
        events.record(track.composition, 'Warning', 'RepeatedDrift', message);
      }
      runBy(track, repairsIn(REPAIR_WINDOW) > MOST_REPAIRS ? now + FIGHT_PAUSE : now);
    },
    onBlind(track, why) {
      events.record(track.composition, 'Warning', 'CannotWatch', `drift is only looked for once a minute: ${why}`);
      runBy(track, clock.now() + BLIND_INTERVAL);
    },
  };
}

function ledgerChecker(byLedger: ReadonlyMap<string, Track>, queues: Context['queues']): OnTampering {
  return (label, secret, how) => {
    const track = byLedger.get(label);
    if (!track?.current?.resourceSlices?.some(({ name }) => name === secret) || track.isTearingDown) return;
    // Our own writes to a Secret that someone has touched would otherwise restart the run that makes them.
    if (how === 'written' && track.run) return;
    track.runAt = 0;
    queues.decisions.add(track.key);
  };
}

function reportStatuses({ runtime, tracks, part }: Context): void {
  const gauge: Gauge = new Gauge({
    name: 'tideway_compositions',
    help: 'Compositions by their simplified status.',
    labelNames: ['status'],
    registers: [runtime.metrics.registry],
    collect() {
      gauge.reset();
      const groups = groupBy(tracks.values(), ({ composition }) => part.statusOf(composition).simplified?.status);
      for (const [status = 'PendingSynthesis', members] of groups) gauge.inc({ status }, members.length);
    },
  });
}
