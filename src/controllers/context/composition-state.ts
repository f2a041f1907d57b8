import type { ApplyRequest } from '../../engine/prepare/prepare-apply.ts';
import { textAt } from '../../model/json.ts';
import type { Desired } from '../../revision/revision.ts';
import type { Composition, Counts, Result, Status, Synthesis, Synthesizer, Trigger, Wait } from '../api/types.ts';

/** All that one synthesis reads, as it was when the synthesis was decided on. */
export interface Order {
  readonly composition: Composition;
  readonly synthesizer?: Synthesizer;
  readonly record: Synthesis;
  readonly stop: AbortController;
  /** What it is doing, once that has taken unusually long. */
  slowStep?: string;
}

export interface Output {
  readonly desired: Desired;
  readonly results: readonly Result[];
  /** What rendering a git source found in the cluster. It holds for the run that records this output. */
  readonly fromCluster?: Pick<ApplyRequest, 'predecessor' | 'generated' | 'referencedSecrets'>;
}

/** How the latest run stands. */
export interface Progress {
  readonly counts?: Counts;
  readonly waitingFor?: Wait[];
  readonly error?: string;
}

/** What the controller knows of one Composition. A new leader starts from the status, and works the rest out again. */
export class Track {
  readonly key: string;
  composition: Composition;
  inFlight: Synthesis | undefined;
  current: Synthesis | undefined;
  previous: Synthesis | undefined;
  progress: Progress;

  /** The synthesis under way, from the decision until its output is in the ledger or has been refused. */
  order: Order | undefined;
  output: Output | undefined;
  /** The deferred synthesis that it waits to be let through for, and whether it has been. */
  awaits: Trigger | undefined;
  isAdmitted = false;
  /** What its git ref was last seen to be, or why that could not be seen. */
  tip: { commit?: string; error?: string } = {};
  /** Stops the look at its git ref that is under way. */
  poll: AbortController | undefined;
  pollFailures = 0;

  /** Stops the run under way. */
  run: AbortController | undefined;
  /** The run under way has had its turn, and has taken what was due then. */
  hasRunBegun = false;
  /** A run is about to start, or has met nothing to wait for. A status is then about to be out of date. */
  isBusy = false;
  /** Its expressions need the full budget, so its runs wait for a turn. */
  isCostly = false;
  /** When the recorded revision must next be applied. */
  runAt = 0;
  failures = 0;
  /** When it was lately repaired. */
  repairs: number[] = [];
  isLedgerLost = false;
  /** The keys of objects that are in the ledger and that no run could write. */
  readonly unwritten = new Set<string>();
  /** The teardown has begun, and nothing holds it back any more. */
  isTearingDown = false;

  constructor(key: string, composition: Composition, status: Status) {
    this.key = key;
    this.composition = composition;
    this.inFlight = status.inFlightSynthesis;
    this.current = status.currentSynthesis;
    this.previous = status.previousSynthesis;
    const failed = status.conditions?.find(({ type, reason }) => type === 'Reconciled' && reason === 'Failed');
    const error = textAt(failed, 'message');
    this.progress = { counts: status.resources, waitingFor: status.waitingFor, error };
  }

  get latest(): Synthesis | undefined {
    return this.inFlight ?? this.current;
  }

  /** Cancels its synthesis, its poll and its run, with the programs that they have started. */
  stopWork(): void {
    this.dropOrder();
    this.poll?.abort();
    this.run?.abort();
  }

  dropOrder(): void {
    this.order?.stop.abort();
    this.order = this.output = undefined;
  }
}
