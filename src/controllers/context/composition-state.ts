import type { ApplyRequest } from '../../engine/prepare/prepare-apply.ts';
import { textAt } from '../../model/json.ts';
import type { Desired } from '../../revision/revision.ts';
import type {
  AwaitedResource,
  Composition,
  CompositionStatus,
  ResourceCounts,
  SourceVersion,
  Synthesis,
  SynthesisResult,
  Synthesizer,
  Trigger,
} from '../api/types.ts';

/** The inputs of one synthesis, as they were when it was requested. */
export interface SynthesisRequest {
  readonly composition: Composition;
  readonly synthesizer?: Synthesizer;
  readonly record: Synthesis;
  readonly stop: AbortController;
  /** Describes the current step, once that has taken unusually long. */
  slowStep?: string;
}

export interface SynthesisOutput {
  readonly desired: Desired;
  readonly results: readonly SynthesisResult[];
  /** What rendering a git source or a chart found in the cluster. It holds for the run that records this output. */
  readonly fromCluster?: Pick<ApplyRequest, 'predecessor' | 'generated' | 'referencedSecrets' | 'unrendered'>;
}

interface CompositionProgress {
  readonly counts?: ResourceCounts;
  readonly waitingFor?: AwaitedResource[];
  readonly unverified?: AwaitedResource[];
  readonly error?: string;
}

/** The controller's in-memory state for one Composition. A new leader rebuilds it from the status. */
export class CompositionState {
  readonly key: string;
  composition: Composition;
  inFlight: Synthesis | undefined;
  current: Synthesis | undefined;
  previous: Synthesis | undefined;
  progress: CompositionProgress;

  /** The running synthesis, until its output is in the ledger or has been refused. */
  request: SynthesisRequest | undefined;
  output: SynthesisOutput | undefined;
  /** The trigger of a deferred synthesis that waits for admission, and whether it has been admitted. */
  deferredTrigger: Trigger | undefined;
  isAdmitted = false;
  /** What the git ref and the chart's version last resolved to, or the error. */
  sourceHead: SourceVersion & { error?: string } = {};
  poll: AbortController | undefined;
  pollFailures = 0;

  run: AbortController | undefined;
  /** The current run has got its slot and picked up the work that was due then. */
  hasRunBegun = false;
  /** A run is about to start or has not had to wait yet, so a status written now would soon be stale. */
  isBusy = false;
  /** The CEL expressions need the full budget, so runs wait for a turn. */
  isCostly = false;
  /** When the recorded revision must next be applied. */
  runAt = 0;
  failures = 0;
  repairs: number[] = [];
  isLedgerLost = false;
  /** The keys of objects that are in the ledger and that no run could write. */
  readonly unwritten = new Set<string>();
  /** Deletion has begun, and dependents no longer block it. */
  isTearingDown = false;

  constructor(key: string, composition: Composition, status: CompositionStatus) {
    this.key = key;
    this.composition = composition;
    this.inFlight = status.inFlightSynthesis;
    // A run changes it. In the cached Composition that would hide the change from the next status patch.
    this.current = structuredClone(status.currentSynthesis);
    this.previous = status.previousSynthesis;
    const failed = status.conditions?.find(({ type, reason }) => type === 'Reconciled' && reason === 'Failed');
    const error = textAt(failed, 'message');
    this.progress = { counts: status.resources, waitingFor: status.waitingFor, unverified: status.unverified, error };
  }

  get latest(): Synthesis | undefined {
    return this.inFlight ?? this.current;
  }

  /** Cancels its synthesis, its poll and its run, with the programs that they have started. */
  stopWork(): void {
    this.dropRequest();
    this.poll?.abort();
    this.run?.abort();
  }

  dropRequest(): void {
    this.request?.stop.abort();
    this.request = this.output = undefined;
  }
}
