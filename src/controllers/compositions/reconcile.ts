// Reconciles one Composition: starts the work that is due and writes the status. Slow work runs in other queues.
import { editMetadata, withFinalizer } from '../../controller-runtime/object-writes.ts';
import { matchesLabelSelector } from '../../kube/label-selector.ts';
import { isDeleting, type Composition, type Synthesizer, type Trigger } from '../api/types.ts';
import type { CompositionState } from '../context/composition-state.ts';
import type { CompositionContext } from '../context/context.ts';
import { boundRefsOf, lockstepMismatch } from '../context/inputs.ts';
import { updateStatus, type ReconcileObservations, type SynthesisBlocker } from './status.ts';
import { beginSynthesis } from './synthesis-lifecycle.ts';
import { retryTime, triggerOf } from './synthesis-triggers.ts';
import { DEFERRED_INPUTS } from './synthesizer-rollout.ts';

/** A blocked Composition is requeued this often, since no watch reports a new permission to read its dependency. */
const BLOCKED_REQUEUE = 15_000;
/** Changes among the members of a rollout are gathered for this long. */
const ROLLOUT_PAUSE = 100;

export async function reconcileComposition(context: CompositionContext, state: CompositionState): Promise<void> {
  const { composition } = state;
  const observed = isDeleting(composition)
    ? await reconcileDeleted(context, state)
    : await reconcileLive(context, state);
  // The Composition changed meanwhile, which has queued it again.
  if (state.composition !== composition) return;
  if (observed?.dependencyStatus) context.queues.decisions.addAfter(state.key, BLOCKED_REQUEUE);
  scheduleRun(context, state);
  if (observed) await updateStatus(context, state, observed);
}

export function synthesizersOf({ synthesizers }: CompositionContext, { spec }: Composition): Synthesizer[] {
  if (!spec.synthesizer) return [];
  const { name, labelSelector } = spec.synthesizer;
  const candidates = name === undefined ? [...synthesizers.all()] : [synthesizers.get('', name)];
  return candidates.filter(
    (each): each is Synthesizer => !!each && matchesLabelSelector(labelSelector, each.metadata.labels ?? {}),
  );
}

async function reconcileDeleted(
  context: CompositionContext,
  state: CompositionState,
): Promise<ReconcileObservations | undefined> {
  const { composition } = state;
  state.dropRequest();
  // Only someone else's finalizer holds the Composition, so it has no objects to delete.
  if (!composition.metadata.finalizers?.includes(context.filter.finalizer)) return void state.stopWork();
  state.inFlight = state.deferredTrigger = undefined;
  state.isAdmitted = false;
  context.inputs.forget(state);
  const dependencyStatus = state.isTearingDown ? undefined : await context.dependencies.blockingDependents(composition);
  if (!dependencyStatus && !state.isTearingDown) {
    state.isTearingDown = true;
    state.runAt = state.failures = 0;
    state.progress = {};
  }
  return { dependencyStatus };
}

/** Returns `undefined` if the input watches have not synced, or the Composition changed meanwhile. */
async function reconcileLive(
  context: CompositionContext,
  state: CompositionState,
): Promise<ReconcileObservations | undefined> {
  const { runtime, queues, clients, filter, compositions } = context;
  const { composition } = state;
  if (state.current)
    await editMetadata(runtime, compositions, composition, (old) => withFinalizer(old, filter.finalizer));
  const matches = synthesizersOf(context, composition);
  const synthesizer = matches.length === 1 ? matches[0] : undefined;
  const refs = boundRefsOf(composition, synthesizer);
  const inputState = await context.inputs.of(state, clients.local(composition), refs);
  if (!inputState) return undefined;
  const inputs = inputState.revisions;
  const mismatch = synthesizer && lockstepMismatch(inputs, composition, synthesizer);
  const blocker: SynthesisBlocker | undefined =
    composition.spec.synthesizer && !synthesizer
      ? { status: 'MissingSynthesizer', error: noSynthesizer(composition, matches) }
      : inputState.missing.length > 0
        ? { status: 'MissingInputs', error: inputState.missing.join('; ') }
        : mismatch
          ? { status: 'MismatchedInputs', error: mismatch }
          : undefined;
  const blocking = await context.dependencies.blockingDependencies(composition);
  if (state.composition !== composition) return undefined;

  const { latest, request, sourceHead, isLedgerLost } = state;
  const sources = { composition, synthesizer, latest, refs, inputs, isLedgerLost };
  const trigger = triggerOf({ ...sources, isRunning: request !== undefined, sourceHead });
  if (composition.spec.suspend || (request && trigger)) state.dropRequest();
  const due = composition.spec.suspend || blocker || blocking ? undefined : trigger;
  const isDeferred = due !== undefined && mustWaitForRollout(state, due);
  const wait = due === 'Retry' ? retryTime(latest!) - runtime.clock.now() : 0;
  if (wait > 0) queues.decisions.addAfter(state.key, wait);
  const begins = due && wait <= 0 && (!isDeferred || state.isAdmitted);
  if (begins) beginSynthesis(context, state, { trigger: due, isDeferred, synthesizer, inputs });

  if (state.deferredTrigger === 'DeferredInputChanged' || due === 'DeferredInputChanged') {
    queues.rollouts.addAfter(DEFERRED_INPUTS, ROLLOUT_PAUSE);
  }
  state.deferredTrigger = isDeferred && !begins ? due : undefined;
  state.isAdmitted = false;
  if (synthesizer) queues.rollouts.addAfter(synthesizer.metadata.name, ROLLOUT_PAUSE);
  return { blocker, inputs, dependencyStatus: trigger && !composition.spec.suspend ? blocking : undefined };
}

/**
 * Whether the synthesis must wait for a rollout. A Composition that is already unready skips it: it would prove nothing
 * as a canary, and may need the change.
 */
function mustWaitForRollout({ latest }: CompositionState, trigger: Trigger): boolean {
  if (trigger === 'SynthesizerChanged') return latest!.ready !== undefined || latest!.inBatch === true;
  return trigger === 'DeferredInputChanged';
}

function noSynthesizer({ spec }: Composition, matches: readonly Synthesizer[]): string {
  if (spec.synthesizer?.name) return `Synthesizer ${spec.synthesizer.name} was not found`;
  const names = matches.slice(0, 5).map(({ metadata }) => metadata.name);
  return `the labelSelector must match one Synthesizer, and matches ${names.join(', ') || 'none'}`;
}

function scheduleRun({ runtime, queues, drift }: CompositionContext, state: CompositionState): void {
  if (state.composition.spec.suspend && !state.isTearingDown) {
    state.run?.abort();
    state.runAt = 0;
    return drift.forget(state);
  }
  const isRecorded = state.current !== undefined && !state.isLedgerLost;
  const wait = state.runAt - runtime.clock.now();
  if (state.runAt === Infinity || !(state.isTearingDown || isRecorded)) return;
  if (wait > 0) return queues.decisions.addAfter(state.key, wait);
  // A run that is still waiting for a slot will pick up this work.
  if (state.run && !state.run.signal.aborted && !state.hasRunBegun) return;
  state.run?.abort();
  state.isBusy = true;
  queues.runs.add(state.key);
}
