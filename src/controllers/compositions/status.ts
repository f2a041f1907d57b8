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

export function statusOf(track: Track, findings: Findings, earlier: Status, now: number): Status {
  const { composition, inFlight, current, previous, progress } = track;
  const summary = summaryOf(track, findings);
  const conditions = [
    readyCondition(track, summary),
    synthesizedCondition(track, findings),
    reconciledCondition(track),
  ];
  return {
    observedGeneration: composition.metadata.generation,
    simplified: { status: summary.status, error: summary.error },
    conditions: stamped({ ...composition, status: earlier }, conditions, now),
    inFlightSynthesis: inFlight,
    currentSynthesis: current,
    previousSynthesis: previous,
    inputRevisions: findings.inputs?.length ? findings.inputs : undefined,
    dependencyStatus: findings.blockage,
    resources: progress.counts,
    waitingFor: progress.waitingFor?.length ? progress.waitingFor : undefined,
  };
}

function summaryOf(track: Track, findings: Findings): Summary {
  const { composition, progress } = track;
  if (isDeleting(composition)) {
    if (findings.blockage) return blocked('WaitingOnDependents', findings.blockage);
    return { status: 'Deleting', error: progress.error, note: waitsOf(track) };
  }
  if (composition.spec.suspend) return { status: 'Suspended', note: 'spec.suspend is set' };
  return beforeSynthesis(track, findings) ?? { ...sinceSynthesis(track), error: progress.error ?? track.tip.error };
}

function beforeSynthesis(track: Track, { obstacle, blockage }: Findings): Summary | undefined {
  const { inFlight, current } = track;
  if (obstacle) return obstacle;
  if (blockage) return blocked('WaitingOnDependencies', blockage);
  if (inFlight) {
    const status = inFlight.canceled ? 'SynthesisBackoff' : 'Synthesizing';
    return { status, error: firstError(inFlight), note: track.order?.slowStep };
  }
  if (track.isLedgerLost) return { status: 'PendingSynthesis', error: LEDGER_LOST };
  return current ? undefined : { status: 'PendingSynthesis' };
}

function sinceSynthesis(track: Track): Summary {
  const { counts, error } = track.progress;
  if (track.current?.ready && !error && counts?.ready === counts?.total) return { status: 'Ready' };
  const isReconciled = !error && counts !== undefined && counts.reconciled === counts.total;
  return { status: isReconciled ? 'NotReady' : 'Reconciling', note: waitsOf(track) };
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

function readyCondition(track: Track, { status, error, note }: Summary): Condition {
  const isReady = (status === 'Suspended' ? sinceSynthesis(track).status : status) === 'Ready';
  return { type: 'Ready', status: isReady ? 'True' : 'False', reason: status, message: error ?? note ?? '' };
}

function synthesizedCondition(track: Track, findings: Findings): Condition {
  const type = 'Synthesized';
  const summary = beforeSynthesis(track, findings);
  if (summary) return { type, status: 'False', reason: summary.status, message: summary.error ?? summary.note ?? '' };
  if (track.tip.error) return { type, status: 'False', reason: 'SourceUnavailable', message: track.tip.error };
  if (track.awaits) return { type, status: 'False', reason: track.awaits, message: 'it waits for its turn' };
  return { type, status: 'True', reason: 'Synthesized', message: '' };
}

function reconciledCondition(track: Track): Condition {
  const type = 'Reconciled';
  const { error } = track.progress;
  if (error) return { type, status: 'False', reason: 'Failed', message: error };
  const isDone = sinceSynthesis(track).status !== 'Reconciling';
  return { type, status: isDone ? 'True' : 'False', reason: isDone ? 'Reconciled' : 'Reconciling', message: '' };
}
