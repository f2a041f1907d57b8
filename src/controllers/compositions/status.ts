import { stamped, type Condition } from '../../controller-runtime/conditions.ts';
import { fullNameOf } from '../../model/object.ts';
import { isDeleting, type Blockage, type InputRevision, type Status, type Synthesis } from '../api/types.ts';
import type { Track } from '../context/composition-state.ts';
import { keyOfReference } from '../context/depends-on.ts';

/** The reason why a Composition cannot be synthesized yet. */
export interface Obstacle {
  readonly status: 'MissingSynthesizer' | 'MissingInputs' | 'MismatchedInputs';
  readonly error: string;
}

export interface Findings {
  readonly obstacle?: Obstacle;
  readonly blockage?: Blockage;
  readonly inputs?: InputRevision[];
}

interface Summary {
  readonly status: string;
  readonly error?: string;
  /** What the Composition waits for, if there is no error. */
  readonly note?: string;
}

export const LEDGER_LOST = 'the ledger is lost, so nothing is repaired until the next synthesis, which prunes nothing';

export function firstError({ results }: Synthesis): string | undefined {
  return results?.find(({ severity }) => severity === 'error')?.message;
}

export function statusOf(state: Track, observed: Findings, earlier: Status, now: number): Status {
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
    conditions: stamped({ ...composition, status: earlier }, conditions, now),
    inFlightSynthesis: inFlight,
    currentSynthesis: current,
    previousSynthesis: previous,
    inputRevisions: observed.inputs?.length ? observed.inputs : undefined,
    dependencyStatus: observed.blockage,
    resources: progress.counts,
    waitingFor: progress.waitingFor?.length ? progress.waitingFor : undefined,
  };
}

function summaryOf(state: Track, observed: Findings): Summary {
  const { composition, progress } = state;
  if (isDeleting(composition)) {
    if (observed.blockage) return blocked('WaitingOnDependents', observed.blockage);
    return { status: 'Deleting', error: progress.error, note: waitsOf(state) };
  }
  if (composition.spec.suspend) return { status: 'Suspended', note: 'spec.suspend is set' };
  return beforeSynthesis(state, observed) ?? { ...sinceSynthesis(state), error: progress.error ?? state.tip.error };
}

function beforeSynthesis(
  state: Track,
  { obstacle: blocker, blockage: dependencyStatus }: Findings,
): Summary | undefined {
  const { inFlight, current } = state;
  if (blocker) return blocker;
  if (dependencyStatus) return blocked('WaitingOnDependencies', dependencyStatus);
  if (inFlight) {
    const status = inFlight.canceled ? 'SynthesisBackoff' : 'Synthesizing';
    return { status, error: firstError(inFlight), note: state.order?.slowStep };
  }
  if (state.isLedgerLost) return { status: 'PendingSynthesis', error: LEDGER_LOST };
  return current ? undefined : { status: 'PendingSynthesis' };
}

function sinceSynthesis(state: Track): Summary {
  const { counts, error } = state.progress;
  if (state.current?.ready && !error && counts?.ready === counts?.total) return { status: 'Ready' };
  const isReconciled = !error && counts !== undefined && counts.reconciled === counts.total;
  return { status: isReconciled ? 'NotReady' : 'Reconciling', note: waitsOf(state) };
}

function blocked(status: string, { reason, blockedBy }: Blockage): Summary {
  const note = blockedBy.map((each) => `${keyOfReference(each)}: ${each.reason}`).join(', ');
  return {
    status,
    note,
    error: reason === 'CircularDependency' ? `dependsOn leads into a cycle (${note})` : undefined,
  };
}

function waitsOf({ progress }: Track): string | undefined {
  return progress.waitingFor?.map((wait) => `${fullNameOf(wait)}: ${wait.reason}`).join('; ');
}

function readyCondition(state: Track, { status, error, note }: Summary): Condition {
  const isReady = (status === 'Suspended' ? sinceSynthesis(state).status : status) === 'Ready';
  return { type: 'Ready', status: isReady ? 'True' : 'False', reason: status, message: error ?? note ?? '' };
}

function synthesizedCondition(state: Track, observed: Findings): Condition {
  const type = 'Synthesized';
  const summary = beforeSynthesis(state, observed);
  if (summary) return { type, status: 'False', reason: summary.status, message: summary.error ?? summary.note ?? '' };
  if (state.tip.error) return { type, status: 'False', reason: 'SourceUnavailable', message: state.tip.error };
  if (state.awaits) return { type, status: 'False', reason: state.awaits, message: 'it waits for its turn' };
  return { type, status: 'True', reason: 'Synthesized', message: '' };
}

function reconciledCondition(state: Track): Condition {
  const type = 'Reconciled';
  const { error } = state.progress;
  if (error) return { type, status: 'False', reason: 'Failed', message: error };
  const isDone = sinceSynthesis(state).status !== 'Reconciling';
  return { type, status: isDone ? 'True' : 'False', reason: isDone ? 'Reconciled' : 'Reconciling', message: '' };
}
