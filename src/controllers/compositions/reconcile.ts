// Reconciles one Composition: starts the work that is due and writes the status. Slow work runs in other queues.
import { editMetadata, withFinalizer, writeStatus } from '../../controller-runtime/object-writes.ts';
import { matchesLabelSelector } from '../../kube/label-selector.ts';
import { isDeleting, type Composition, type Status, type Synthesizer, type Trigger } from '../api/types.ts';
import type { Track } from '../context/composition-state.ts';
import type { Context } from '../context/context.ts';
import { mismatchIn, slotsOf } from '../context/input-revisions.ts';
import { statusOf, type Findings, type Obstacle } from './status.ts';
import { beginSynthesis } from './synthesis-lifecycle.ts';
import { retryTime, triggerOf } from './synthesis-triggers.ts';
import { DEFERRED_INPUTS } from './synthesizer-rollout.ts';

/** A blocked Composition is requeued this often, since no watch reports a new permission to read its dependency. */
const LOOK_AGAIN = 15_000;
/** Changes among the members of a rollout are gathered for this long. */
const ROLLOUT_PAUSE = 100;
const PASSING = ['Synthesizing', 'Reconciling', 'NotReady', 'Deleting'];

export async function decide(context: Context, track: Track): Promise<void> {
  const { composition } = track;
  const findings = isDeleting(composition) ? await considerDeletion(context, track) : await consider(context, track);
  // The Composition changed meanwhile, which has queued it again.
  if (track.composition !== composition) return;
  if (findings?.blockage) context.queues.decisions.addAfter(track.key, LOOK_AGAIN);
  considerRun(context, track);
  if (findings) await publish(context, track, findings);
}

export function synthesizersOf({ synthesizers }: Context, { spec }: Composition): Synthesizer[] {
  if (!spec.synthesizer) return [];
  const { name, labelSelector } = spec.synthesizer;
  const candidates = name === undefined ? [...synthesizers.all()] : [synthesizers.get('', name)];
  return candidates.filter(
    (each): each is Synthesizer => !!each && matchesLabelSelector(labelSelector, each.metadata.labels ?? {}),
  );
}

async function considerDeletion(context: Context, track: Track): Promise<Findings | undefined> {
  const { composition } = track;
  track.dropOrder();
  // Only someone else's finalizer holds the Composition, so it has no objects to delete.
  if (!composition.metadata.finalizers?.includes(context.part.finalizer)) return void track.stopWork();
  track.inFlight = track.awaits = undefined;
  track.isAdmitted = false;
  context.inputs.forget(track);
  const blockage = track.isTearingDown ? undefined : await context.dependencies.behind(composition);
  if (!blockage && !track.isTearingDown) {
    track.isTearingDown = true;
    track.runAt = track.failures = 0;
    track.progress = {};
  }
  return { blockage };
}

/** Returns `undefined` if the input watches have not synced, or the Composition changed meanwhile. */
async function consider(context: Context, track: Track): Promise<Findings | undefined> {
  const { runtime, queues, access, part } = context;
  const { composition } = track;
  if (track.current) {
    await editMetadata(runtime, context.compositions, composition, (metadata) =>
      withFinalizer(metadata, part.finalizer),
    );
  }
  const matches = synthesizersOf(context, composition);
  const synthesizer = matches.length === 1 ? matches[0] : undefined;
  const slots = synthesizer ? slotsOf(composition, synthesizer) : [];
  const state = await context.inputs.of(track, access.home(composition), slots);
  if (!state) return undefined;
  const inputs = state.revisions;
  const mismatch = synthesizer && mismatchIn(inputs, composition, synthesizer);
  const obstacle: Obstacle | undefined =
    composition.spec.synthesizer && !synthesizer
      ? { status: 'MissingSynthesizer', error: noSynthesizer(composition, matches) }
      : state.missing.length > 0
        ? { status: 'MissingInputs', error: state.missing.join('; ') }
        : mismatch
          ? { status: 'MismatchedInputs', error: mismatch }
          : undefined;
  const ahead = await context.dependencies.ahead(composition);
  if (track.composition !== composition) return undefined;

  const { latest, order, tip, isLedgerLost } = track;
  const circumstances = { composition, synthesizer, latest, slots, inputs, isLedgerLost };
  const trigger = triggerOf({ ...circumstances, isRunning: order !== undefined, commit: tip.commit });
  if (composition.spec.suspend || (order && trigger)) track.dropOrder();
  const due = composition.spec.suspend || obstacle || ahead ? undefined : trigger;
  const isDeferred = due !== undefined && mustQueue(track, due);
  const wait = due === 'Retry' ? retryTime(latest!) - runtime.clock.now() : 0;
  if (wait > 0) queues.decisions.addAfter(track.key, wait);
  const begins = due && wait <= 0 && (!isDeferred || track.isAdmitted);
  if (begins) beginSynthesis(context, track, { trigger: due, isDeferred, synthesizer, inputs });

  if (track.awaits === 'DeferredInputChanged' || due === 'DeferredInputChanged') {
    queues.rollouts.addAfter(DEFERRED_INPUTS, ROLLOUT_PAUSE);
  }
  track.awaits = isDeferred && !begins ? due : undefined;
  track.isAdmitted = false;
  if (synthesizer) queues.rollouts.addAfter(synthesizer.metadata.name, ROLLOUT_PAUSE);
  return { obstacle, inputs, blockage: trigger && !composition.spec.suspend ? ahead : undefined };
}

/**
 * Whether the synthesis must wait for a rollout. A Composition that is already unready skips it: it would prove nothing
 * as a canary, and may need the change.
 */
function mustQueue({ latest }: Track, trigger: Trigger): boolean {
  if (trigger === 'SynthesizerChanged') return latest!.ready !== undefined || latest!.inBatch === true;
  return trigger === 'DeferredInputChanged';
}

function noSynthesizer({ spec }: Composition, matches: readonly Synthesizer[]): string {
  if (spec.synthesizer?.name) return `Synthesizer ${spec.synthesizer.name} was not found`;
  const names = matches.slice(0, 5).map(({ metadata }) => metadata.name);
  return `the labelSelector must match one Synthesizer, and matches ${names.join(', ') || 'none'}`;
}

function considerRun({ runtime, queues, drift }: Context, track: Track): void {
  if (track.composition.spec.suspend && !track.isTearingDown) {
    track.run?.abort();
    track.runAt = 0;
    return drift.forget(track);
  }
  const isRecorded = track.current !== undefined && !track.isLedgerLost;
  const wait = track.runAt - runtime.clock.now();
  if (track.runAt === Infinity || !(track.isTearingDown || isRecorded)) return;
  if (wait > 0) return queues.decisions.addAfter(track.key, wait);
  // A run that is still waiting for a slot will pick up this work.
  if (track.run && !track.run.signal.aborted && !track.hasRunBegun) return;
  track.run?.abort();
  track.isBusy = true;
  queues.runs.add(track.key);
}

async function publish(context: Context, track: Track, findings: Findings): Promise<void> {
  const { runtime, part, compositions } = context;
  const { composition } = track;
  const now = runtime.clock.now();
  const earlier = part.statusOf(composition);
  const own = statusOf(track, findings, earlier, now);
  // Most runs are short, so only their final status is written.
  if (track.isBusy && PASSING.includes(own.simplified!.status) && !own.simplified!.error) return;
  const status = part.wholeStatus(composition, own);
  if (await writeStatus(runtime, compositions, composition, status)) announce(context, composition, earlier, own);
}

function announce({ runtime }: Context, composition: Composition, earlier: Status, own: Status): void {
  const { status, error } = own.simplified!;
  const revision = own.currentSynthesis?.revision;
  // A Composition whose first status is Ready gets no Event, which saves a write for each one in a large fleet.
  const before = earlier.simplified?.status;
  const isNews = before !== undefined && (status !== before || revision !== earlier.currentSynthesis?.revision);
  if (error && error !== earlier.simplified?.error) {
    const reason = status === 'Ready' ? 'SourceUnavailable' : status === 'Synthesizing' ? 'SynthesisBackoff' : status;
    runtime.events.record(composition, 'Warning', reason, error);
  } else if (status === 'Ready' && isNews) {
    runtime.events.record(composition, 'Normal', status, `revision ${revision} is ready`);
  }
}
