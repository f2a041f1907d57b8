import {
  condition,
  withTransitionTimes,
  writeStatus,
  type DesiredCondition,
} from '../../controller-runtime/object-writes.ts';
import { fullNameOf } from '../../model/object.ts';
import { stackKeyOf } from '../../revision/ownership.ts';
import {
  isDeleting,
  type CompositionStatus,
  type DependencyStatus,
  type InputRevision,
  type Synthesis,
} from '../api/types.ts';
import type { CompositionState } from '../context/composition-state.ts';
import type { CompositionContext } from '../context/context.ts';

export interface SynthesisBlocker {
  readonly status: 'MissingSynthesizer' | 'MissingInputs' | 'MismatchedInputs';
  readonly error: string;
}

export interface ReconcileObservations {
  readonly blocker?: SynthesisBlocker;
  readonly dependencyStatus?: DependencyStatus;
  readonly inputs?: InputRevision[];
}

interface Summary {
  readonly status: string;
  readonly error?: string;
  /** What the Composition waits for, if there is no error. */
  readonly note?: string;
}

const TRANSIENT_STATUSES = ['Synthesizing', 'Reconciling', 'NotReady', 'Deleting'];
export const LEDGER_LOST = 'the ledger is lost, so nothing is repaired until the next synthesis, which prunes nothing';

export function firstError({ results }: Synthesis): string | undefined {
  return results?.find(({ severity }) => severity === 'error')?.message;
}

/** Writes the status, and records an Event if it has a new error or has become Ready. */
export async function updateStatus(
  { runtime, filter, compositions }: CompositionContext,
  state: CompositionState,
  observed: ReconcileObservations,
): Promise<void> {
  const { composition } = state;
  const now = runtime.clock.now();
  const earlier = filter.statusOf(composition);
  const own = compositionStatusOf(state, observed, earlier, now);
  // Most runs are short, so only their final status is written.
  if (state.isBusy && TRANSIENT_STATUSES.includes(own.simplified!.status) && !own.simplified!.error) return;
  if (!(await writeStatus(runtime, compositions, composition, filter.wholeStatus(composition, own)))) return;
  const { status, error } = own.simplified!;
  const revision = own.currentSynthesis?.revision;
  // A Composition whose first status is Ready gets no Event, which saves a write for each one in a large fleet.
  const before = earlier.simplified?.status;
  const hasChanged = before !== undefined && (status !== before || revision !== earlier.currentSynthesis?.revision);
  if (error && error !== earlier.simplified?.error) {
    const reason = status === 'Ready' ? 'SourceUnavailable' : status === 'Synthesizing' ? 'SynthesisBackoff' : status;
    runtime.events.record(composition, 'Warning', reason, error);
  } else if (status === 'Ready' && hasChanged) {
    runtime.events.record(composition, 'Normal', status, `revision ${revision} is ready`);
  }
}

function compositionStatusOf(
  state: CompositionState,
  observed: ReconcileObservations,
  earlier: CompositionStatus,
  now: number,
): CompositionStatus {
  const { composition, inFlight, current, previous, progress } = state;
  const summary = summaryOf(state, observed);
  const conditions = [
    readyCondition(state, summary),
    synthesizedCondition(state, observed),
    reconciledCondition(state),
  ];
  return {
    observedGeneration: composition.metadata.generation,
    simplified: { status: summary.status, error: summary.error },
    conditions: withTransitionTimes({ ...composition, status: earlier }, conditions, now),
    inFlightSynthesis: inFlight,
    currentSynthesis: current,
    previousSynthesis: previous,
    inputRevisions: observed.inputs?.length ? observed.inputs : undefined,
    dependencyStatus: observed.dependencyStatus,
    resources: progress.counts,
    waitingFor: progress.waitingFor?.length ? progress.waitingFor : undefined,
    unverified: progress.unverified?.length ? progress.unverified : undefined,
  };
}

function summaryOf(state: CompositionState, observed: ReconcileObservations): Summary {
  const { composition, progress } = state;
  if (isDeleting(composition)) {
    if (observed.dependencyStatus) return blocked('WaitingOnDependents', observed.dependencyStatus);
    return { status: 'Deleting', error: progress.error, note: waitsOf(state) };
  }
  if (composition.spec.suspend) return { status: 'Suspended', note: 'spec.suspend is set' };
  return (
    beforeSynthesis(state, observed) ?? { ...sinceSynthesis(state), error: progress.error ?? state.sourceHead.error }
  );
}

function beforeSynthesis(
  state: CompositionState,
  { blocker, dependencyStatus }: ReconcileObservations,
): Summary | undefined {
  const { inFlight, current } = state;
  if (blocker) return blocker;
  if (dependencyStatus) return blocked('WaitingOnDependencies', dependencyStatus);
  if (inFlight) {
    const status = inFlight.canceled ? 'SynthesisBackoff' : 'Synthesizing';
    return { status, error: firstError(inFlight), note: state.request?.slowStep };
  }
  if (state.isLedgerLost) return { status: 'PendingSynthesis', error: LEDGER_LOST };
  return current ? undefined : { status: 'PendingSynthesis' };
}

function sinceSynthesis(state: CompositionState): Summary {
  const { counts, error, unverified } = state.progress;
  if (state.current?.ready && !error && counts?.ready === counts?.total) {
    const names = unverified?.map(fullNameOf).join(', ');
    return { status: 'Ready', note: names && `unverified: ${names}` };
  }
  const isReconciled = !error && counts !== undefined && counts.reconciled === counts.total;
  return { status: isReconciled ? 'NotReady' : 'Reconciling', note: waitsOf(state) };
}

function blocked(status: string, { reason, blockedBy }: DependencyStatus): Summary {
  const note = blockedBy.map((each) => `${stackKeyOf(each)}: ${each.reason}`).join(', ');
  const error = reason === 'CircularDependency' ? `dependsOn leads into a cycle (${note})` : undefined;
  return { status, note, error };
}

function waitsOf({ progress }: CompositionState): string | undefined {
  return progress.waitingFor?.map((wait) => `${fullNameOf(wait)}: ${wait.reason}`).join('; ');
}

function readyCondition(state: CompositionState, { status, error, note }: Summary): DesiredCondition {
  const isReady = (status === 'Suspended' ? sinceSynthesis(state).status : status) === 'Ready';
  return condition('Ready', isReady, status, error ?? note);
}

function synthesizedCondition(state: CompositionState, observed: ReconcileObservations): DesiredCondition {
  const type = 'Synthesized';
  const summary = beforeSynthesis(state, observed);
  if (summary) return condition(type, false, summary.status, summary.error ?? summary.note);
  if (state.sourceHead.error) return condition(type, false, 'SourceUnavailable', state.sourceHead.error);
  if (state.deferredTrigger) return condition(type, false, state.deferredTrigger, 'it waits for its turn');
  return condition(type, true, 'Synthesized');
}

function reconciledCondition(state: CompositionState): DesiredCondition {
  const type = 'Reconciled';
  const { error } = state.progress;
  if (error) return condition(type, false, 'Failed', error);
  const isDone = sinceSynthesis(state).status !== 'Reconciling';
  return condition(type, isDone, isDone ? 'Reconciled' : 'Reconciling');
}
