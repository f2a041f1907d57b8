import { setMaxListeners } from 'node:events';
import type { Lease } from '../cluster/lease.ts';
import { ApiError } from '../cluster/port.ts';
import type { TidewayPlan } from '../deployers/contract/deployer.ts';
import { isPreexisting } from '../graph/lifecycle.ts';
import { nameOf, type KubeObject } from '../model/object.ts';
import type { Needs } from '../needs/find-needs.ts';
import { stackLabelOf } from '../revision/ownership.ts';
import type { EntryState } from '../revision/state.ts';
import { adoptObjects } from './adopt/adoption.ts';
import type { Clients } from './clients/clients.ts';
import { TimedOut, timeLeft, type Deadline } from './clients/deadline.ts';
import { Requests } from './clients/requests.ts';
import { diagnoseRun } from './diagnose-run.ts';
import { Executor } from './execute/executor.ts';
import { planFailureHooks } from './execute/failure-hooks.ts';
import { RunContext, type ApplyPolicy } from './execute/run-context.ts';
import { explainUnfinished, type RunExplanation } from './explain-unfinished.ts';
import { hasSucceeded, type Head } from './ledger/format.ts';
import { LedgerWriter } from './ledger/ledger-writer.ts';
import { PodFailureDetector } from './monitor/pod-failure-detector.ts';
import { createReadinessChecker, withMaskedReasons, type ReadinessChecker } from './monitor/readiness-checker.ts';
import { StackWatcher } from './monitor/stack-watcher.ts';
import { unfinishedReleases, type PreparedRun } from './prepare/prepared-run.ts';
import { maskedMessageOf } from './prepare/run-maskers.ts';
import type { Turns } from './turns.ts';
import { ObjectFailure, type RunEvent } from './walk/run-events.ts';
import { Walk, type Perform } from './walk/walk.ts';
import type { WarningListener } from './write/server-warnings.ts';

const FAILURE_HOOK_TIMEOUT = 120_000;
/** How long the last write of the ledger may take, once the run itself has been stopped. */
const CLOSE_TIMEOUT = 5000;

export interface RunView {
  readonly prepared: PreparedRun;
  readonly walk: Walk;
  readonly reasons: RunContext['reasons'];
  readonly states: readonly EntryState[];
}

export interface StackRunOptions extends ApplyPolicy, Deadline, WarningListener {
  /** Gives up on pods that will never run, and reads the logs of those that fail. */
  readonly failEarly?: boolean;
  readonly manager?: Head['manager'];
  readonly onEvent?: (event: RunEvent) => void;
  readonly onWalk?: (view: RunView) => void;
  /** Replaces the readiness rules in a rehearsal. */
  readonly readiness?: (knowledge: Needs) => ReadinessChecker;
  readonly turns?: Turns;
}

export interface RunOutcome extends RunView {
  /** `applied`: everything was written, and not everything was waited for. */
  readonly result: 'ready' | 'applied' | 'deleted' | 'failed' | 'timeout' | 'interrupted';
  readonly written: ReadonlySet<KubeObject>;
  readonly removed: ReadonlySet<KubeObject>;
  readonly failures: readonly ObjectFailure[];
  readonly message?: string;
  readonly explanation?: RunExplanation;
}

/** Carries out a prepared run, under the stack's Lease if it has one. */
export class StackRun {
  readonly #clients: Clients;
  readonly #prepared: PreparedRun;
  readonly #options: StackRunOptions;
  readonly #ledgerWriter: LedgerWriter;
  /** Aborts when the run must stop. The abort reason is the run's result. */
  readonly #stop = new AbortController();
  readonly #closed = new AbortController();
  readonly #written = new Set<KubeObject>();
  readonly #removed = new Set<KubeObject>();
  #lease: Lease | undefined;
  #isLedgerClosed = false;

  constructor(
    clients: Clients,
    prepared: PreparedRun,
    options: StackRunOptions & { readonly repeats?: number },
    lease?: Lease,
  ) {
    const { manager = 'cli', repeats } = options;
    this.#clients = clients;
    this.#prepared = prepared;
    this.#options = options;
    this.#lease = lease;
    const deleting = prepared.operation === 'delete';
    this.#ledgerWriter = new LedgerWriter(this.#requestsUntil(this.#closed.signal), {
      ...prepared,
      manager,
      repeats,
      deleting,
    });
    if (prepared.testRun) this.#ledgerWriter.close();
  }

  async execute(): Promise<RunOutcome> {
    const { clock } = this.#clients;
    const { signal } = this.#options;
    const left = timeLeft(clock, this.#options);
    const listening = { signal: this.#closed.signal };
    const timers = [left === undefined ? undefined : clock.after(left, () => this.#stop.abort('timeout'))];
    const closeSoon = (): unknown => timers.push(clock.after(CLOSE_TIMEOUT, () => this.#closed.abort()));
    signal?.throwIfAborted();
    signal?.addEventListener('abort', () => this.#stop.abort('interrupted'), listening);
    this.#lease?.lost.addEventListener('abort', () => this.#stop.abort('failed'), listening);
    try {
      await this.#begin().catch((error) => {
        throw this.#stop.signal.reason === 'timeout' ? new TimedOut(this.#options.timeout!) : error;
      });
      const outcome = await this.#outcomeOf(await this.#walk(this.#prepared.layout, this.#stop.signal));
      if (outcome.result === 'failed' || outcome.result === 'timeout') await this.#runFailureHooks(outcome);
      if (outcome.walk.isComplete && !this.#stop.signal.aborted) this.#stop.signal.addEventListener('abort', closeSoon);
      else closeSoon();
      await this.#finish(outcome);
      return outcome;
    } finally {
      for (const cancel of timers) cancel?.();
      this.#ledgerWriter.close();
      this.#closed.abort();
    }
  }

  async #begin(): Promise<void> {
    const giveUp = (): void => this.#closed.abort(new Error('The run was stopped before it had begun.'));
    this.#stop.signal.addEventListener('abort', giveUp);
    await this.#ledgerWriter.begin();
    const { adoption } = this.#prepared;
    if (adoption) {
      await adoptObjects(this.#requestsUntil(this.#closed.signal), this.#prepared, adoption);
      const message = `Took over ${adoption.predecessor.source}.`;
      this.#options.onEvent?.({ type: 'note', message, at: this.#clients.clock.now() });
    }
    this.#stop.signal.removeEventListener('abort', giveUp);
    for (const [object, message] of this.#prepared.layout.kept) {
      this.#options.onEvent?.({ type: 'kept', object, message, at: this.#clients.clock.now() });
    }
  }

  async #walk({ plan, network }: TidewayPlan, stop: AbortSignal): Promise<RunView> {
    const { readiness, onEvent, onWalk } = this.#options;
    const [prepared, ledgerWriter, policy] = [this.#prepared, this.#ledgerWriter, this.#options];
    const { knowledge } = plan.input;
    const walk = new Walk(network, plan.goal, this.#clients.clock);
    const signal = walk.ended;
    const requests = this.#requestsUntil(signal);
    const context = new RunContext({
      ...{ prepared, ledgerWriter, policy, requests, signal },
      onWarning: this.#options.onWarning,
      observer: new StackWatcher(requests, stackLabelOf(prepared.id), signal),
      detector: this.#options.failEarly ? new PodFailureDetector(requests, prepared, walk.progress) : undefined,
      readiness: withMaskedReasons(
        readiness?.(knowledge) ?? createReadinessChecker(requests, knowledge),
        requests,
        prepared,
      ),
      onEvent: (event) => {
        if (event.type === 'applied') this.#written.add(event.object!);
        if (event.type === 'gone') this.#removed.add(event.object!);
        if (!signal.aborted) onEvent?.(event);
      },
    });
    const executor = new Executor(context, plan, walk, () => this.#closeLedger());
    const view = { prepared, walk, reasons: context.reasons, states: ledgerWriter.states };
    if (plan === prepared.layout.plan) onWalk?.(view);
    const perform: Perform = (event) => executor.perform(event);
    const turns = plan === prepared.layout.plan ? this.#options.turns : undefined;
    await walk.run(
      turns?.around(prepared, view.states, walk, perform, () => this.#stop.abort('interrupted')) ?? perform,
      stop,
    );
    await requests.settled(CLOSE_TIMEOUT);
    for (const error of walk.errors) {
      if (!(error instanceof ObjectFailure)) continue;
      context.record(error, { error: error.message, ready: undefined });
      onEvent?.({ type: 'failed', object: error.object, message: error.message, at: this.#clients.clock.now() });
    }
    for (const lifecycle of plan.lifecycles) {
      const request = isPreexisting(lifecycle) ? lifecycle.removal?.deleting : lifecycle.applied;
      const lastError = context.reasons.get(lifecycle.object);
      if (lastError && request !== undefined && walk.progress.isDue(request)) context.record(lifecycle, { lastError });
    }
    return view;
  }

  async #outcomeOf(view: RunView): Promise<RunOutcome> {
    const { walk } = view;
    const failures = walk.errors.filter((error) => error instanceof ObjectFailure);
    const known = {
      ...view,
      failures,
      written: this.#written,
      removed: this.#removed,
      states: this.#ledgerWriter.states,
    };
    if (walk.isComplete && this.#prepared.operation === 'delete') return { ...known, result: 'deleted' };
    if (walk.isComplete) {
      const isUnseen = known.states.some((state) => state.unawaited) || this.#leavesUnfinished();
      return { ...known, result: isUnseen ? 'applied' : 'ready' };
    }
    const [error] = this.#lease?.lost.aborted ? [this.#lease.lost.reason as unknown] : walk.errors;
    const result = error ? 'failed' : (this.#stop.signal.reason as RunOutcome['result']);
    if (result === 'interrupted') return { ...known, result };
    // A simulated status would only mislead a diagnosis.
    const explanation = this.#options.readiness
      ? explainUnfinished(view, failures)
      : await diagnoseRun(this.#clients, view, failures);
    const [first] = explanation.holdups;
    const cause =
      error && !(error instanceof ObjectFailure)
        ? maskedMessageOf(this.#prepared, error)
        : first && `${nameOf(first.object)}: ${first.reason}`;
    return { ...known, result, explanation, message: cause };
  }

  #leavesUnfinished(): boolean {
    return unfinishedReleases(this.#prepared, this.#ledgerWriter.states).length > 0;
  }

  async #runFailureHooks({ failures, explanation }: RunOutcome): Promise<void> {
    if (this.#lease?.lost.aborted) return;
    const failed = new Set((failures.length > 0 ? failures : explanation!.holdups).map(({ object }) => object));
    const failurePlan = planFailureHooks(this.#prepared, failed, this.#ledgerWriter);
    if (!failurePlan) return;
    const stop = new AbortController();
    const cancel = this.#clients.clock.after(Math.min(FAILURE_HOOK_TIMEOUT, this.#options.timeout ?? Infinity), () =>
      stop.abort(),
    );
    this.#options.signal?.addEventListener('abort', () => stop.abort(), { signal: this.#closed.signal });
    const errors = this.#ledgerWriter.states.map(({ error }) => error);
    await this.#walk(failurePlan, stop.signal).finally(cancel);
    errors.forEach((error, index) => error && this.#ledgerWriter.update(index, { error, ready: undefined }));
  }

  async #finish({ result, message }: RunOutcome): Promise<void> {
    if (result === 'deleted') {
      return this.#ledgerWriter.drop().catch((error) => {
        // The ledger was deleted with its Namespace, and so perhaps was our permission to read it.
        if (!this.#isLedgerClosed) throw error;
      });
    }
    if (result === 'interrupted' && this.#options.turns?.isDue) return this.#ledgerWriter.flush();
    // A revision that failed does not become one to roll back to by a run that leaves out what failed.
    const { ledger, revision, isMidRun } = this.#prepared;
    const isRepeat = !isMidRun && ledger?.revision.number === revision.number;
    if (hasSucceeded(result) && isRepeat && this.#leavesUnfinished()) return this.#ledgerWriter.flush();
    const written = this.#ledgerWriter.finish(result, message);
    // The error that stopped the run matters more than this one. An outdated ledger only makes the next run repeat
    // work.
    return hasSucceeded(result) ? written : written.catch(() => undefined);
  }

  /**
   * Closes the ledger and the Lease before their Namespace is deleted, since neither can be written once it is
   * terminating.
   */
  async #closeLedger(): Promise<void> {
    await this.#ledgerWriter.flush();
    this.#ledgerWriter.close();
    const lease = this.#lease;
    this.#lease = undefined;
    this.#isLedgerClosed = true;
    await lease?.release({ remove: true });
  }

  #requestsUntil(signal: AbortSignal): Requests {
    setMaxListeners(0, signal);
    const check = (): void => {
      this.#lease?.lost.throwIfAborted();
      // This error is retried, because the Lease may still be ours once the cluster answers.
      if (this.#lease?.isHeld() === false) throw new ApiError(0, 'Unreachable', 'the Lease cannot be renewed');
    };
    return new Requests(this.#clients, { signal, patient: true, check });
  }
}
