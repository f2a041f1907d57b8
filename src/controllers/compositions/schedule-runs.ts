// Schedules the engine's runs for Compositions: applying a new output, reapplying the recorded revision, or deleting.
import { ApiError } from '../../cluster/port.ts';
import { isHook } from '../../deployers/tideway/hook-annotations.ts';
import { Requests } from '../../engine/clients/requests.ts';
import { createReadinessChecker, type ReadinessChecker } from '../../engine/monitor/readiness-checker.ts';
import { applyStack } from '../../engine/operations.ts';
import type { RunOutcome } from '../../engine/run.ts';
import { parseDuration } from '../../model/duration.ts';
import { RECONCILE_INTERVAL, USE_DEFAULT_INTERVAL } from '../../model/eno/annotations.ts';
import { isPatch } from '../../model/eno/patch.ts';
import { runsAsHook } from '../../model/workload.ts';
import { ready } from '../../readiness/readiness.ts';
import { desiredIn } from '../../revision/revision.ts';
import { compositionMetadataOf, requestFor } from '../context/apply-request.ts';
import { allowStepsFor, type CelBudget } from '../context/cel-budgets.ts';
import type { CompositionState, SynthesisRequest } from '../context/composition-state.ts';
import type { CompositionContext } from '../context/context.ts';
import {
  discardLedger,
  hasLedgerChecksum,
  LedgerChecksumMismatch,
  readVerifiedLedger,
  type RecordedRevision,
} from '../context/ledger-checksum.ts';
import { errorMessagesOf } from '../context/status-messages.ts';
import { EngineRun, type EngineRunResult } from './engine-run.ts';
import { LEDGER_LOST } from './status.ts';
import { cancelSynthesis, promoteSynthesis } from './synthesis-lifecycle.ts';
import { tearDown } from './teardown.ts';

/** How long a run that waits for no object keeps its slot and delays its status. */
export const RUN_TURN = 10_000;
const FIRST_RETRY = 1000;
const LONGEST_RETRY = 30_000;
/** Each retry starts a failed Job or hook again. */
const LONGEST_TASK_RETRY = 600_000;
/** CEL expressions that exceeded their budget will probably do so again. */
const FIRST_COSTLY_RETRY = 30_000;
const DEFAULT_INTERVAL = 300_000;
const STILL_READY = ready('it was ready');

/** Waits for a slot, and then runs what is due with a budget for its expressions. */
export async function runInTurn(context: CompositionContext, state: CompositionState): Promise<void> {
  const { runtime, queues, slots, budgets } = context;
  const { signal } = (state.run = new AbortController());
  const { run, repairs, composition } = state;
  const tenant = composition.metadata.namespace;
  const releases: (() => void)[] = [];
  const stop = (): void => run.abort();
  const onSlow = (): void => {
    state.isBusy = false;
    queues.decisions.add(state.key);
  };
  const onWaiting = (): void => {
    state.isBusy = false;
    for (const release of releases) release();
  };
  try {
    // The wait for a turn may be long, so the status is written first.
    if (state.isCostly) onSlow();
    const turn = state.isCostly ? await budgets.full(tenant, signal, stop) : undefined;
    if (turn) releases.push(turn.release);
    state.isBusy = true;
    // A repair does not queue behind a thousand installs.
    if (repairs.at(-1)! > runtime.clock.now() - FIRST_RETRY) releases.push(runtime.clock.after(RUN_TURN, onSlow));
    else releases.push(await slots.runs.take({ tenant, signal, onSlow }));
    if (runtime.signal.aborted || context.states.get(state.key) !== state) return;
    state.hasRunBegun = true;
    const budget = turn?.budget ?? budgets.ordinary(stop);
    const request = state.output && state.request;
    await budget.apply(() => runDueWork(context, state, run, onWaiting));
    if (budget.exhaustion) onExhausted(context, state, request, budget);
  } catch (error) {
    if (!signal.aborted) throw error;
  } finally {
    onWaiting();
    state.run = undefined;
    state.hasRunBegun = false;
    queues.decisions.add(state.key);
  }
}

/** Handles a run that exceeded its CEL budget: it restarts with the full budget, or fails if it already had that. */
function onExhausted(
  context: CompositionContext,
  state: CompositionState,
  request: SynthesisRequest | undefined,
  budget: CelBudget,
): void {
  if (!budget.isFull) {
    state.isCostly = true;
    context.queues.runs.add(state.key);
  } else if (request && state.request === request) {
    cancelSynthesis(context, state, request, budget.exhaustion);
  } else {
    state.progress = { ...state.progress, error: budget.exhaustion!.message };
    const pause = Math.min(FIRST_COSTLY_RETRY * 2 ** state.failures++, LONGEST_TASK_RETRY);
    state.runAt = context.runtime.clock.now() + pause;
  }
}

async function runDueWork(
  context: CompositionContext,
  state: CompositionState,
  run: AbortController,
  onWaiting: () => void,
): Promise<void> {
  const { clock } = context.runtime;
  const { request, output, isTearingDown } = state;
  const isDue = state.runAt <= clock.now() && (isTearingDown || (state.current && !state.isLedgerLost));
  if (!isTearingDown && state.composition.spec.suspend) return;
  if (!output && !isDue) return;
  state.runAt = Infinity;
  const retryAfter = (longest: number): void => {
    const pause = Math.min(FIRST_RETRY * 2 ** state.failures++, longest) * (1 - context.runtime.random() / 4);
    state.runAt = Math.min(state.runAt, clock.now() + pause);
  };
  let isPromoted = false;
  try {
    const onPromoted = (recorded: RecordedRevision): void => {
      isPromoted = true;
      promoteSynthesis(context, state, request!, output!, recorded);
    };
    const outcome = isTearingDown
      ? await tearDown(context, state, run.signal, onWaiting)
      : await applyRevision(context, state, run.signal, { onWaiting, onPromoted: output && onPromoted });
    if (outcome?.result === 'interrupted') state.runAt = 0;
    else if (outcome?.result === 'failed') retryAfter(hasFailedTask(outcome) ? LONGEST_TASK_RETRY : LONGEST_RETRY);
    else if (outcome?.hasFailedOpen) retryAfter(LONGEST_RETRY);
    else if (outcome) {
      state.failures = 0;
      state.runAt = Math.min(state.runAt, clock.now() + patchInterval(outcome));
    }
  } catch (error) {
    if (run.signal.aborted || (output && !isPromoted)) {
      if (!run.signal.aborted) cancelSynthesis(context, state, request!, error);
      // Resume the run that this one interrupted.
      state.runAt = 0;
    } else {
      state.progress = { ...state.progress, error: errorMessagesOf(error).join('; ') };
      retryAfter(LONGEST_RETRY);
    }
  }
}

/** Applies the new output if `onPromoted` is given, and otherwise the revision in the ledger. */
async function applyRevision(
  context: CompositionContext,
  state: CompositionState,
  signal: AbortSignal,
  { onWaiting, onPromoted }: { onWaiting: () => void; onPromoted?: (recorded: RecordedRevision) => void },
): Promise<EngineRunResult | undefined> {
  const { composition, current, output } = state;
  const ledger = hasLedgerChecksum(context, state) ? await readVerifiedLedger(context, state) : undefined;
  if (!ledger && current) reportLostLedger(context, state);
  const contents = onPromoted ? output!.desired : ledger && desiredIn(ledger.revision);
  if (!contents) return undefined;
  allowStepsFor(Math.max(contents.entries.length, ledger?.revision.entries.length ?? 0));

  const engineRun = new EngineRun(context, state, await context.clients.target(composition), signal);
  const request = {
    ...requestFor(context, composition, { ...contents, composition: compositionMetadataOf(composition) }),
    ...(onPromoted && output!.fromCluster),
    // An object of ours that lost its ownership annotation has drifted. A replacement by someone else is still refused.
    ...(!onPromoted && current?.reconciled && !composition.spec.adopt && { adopt: 'unmarked' as const }),
  };
  const onRecorded = onPromoted ?? ((recorded: RecordedRevision): unknown => Object.assign(current!, recorded));
  const judge = !onPromoted && current?.ready ? keepingReady(new Requests(engineRun.site, { signal })) : undefined;
  const apply = (): Promise<RunOutcome> =>
    applyStack(engineRun.site, request, { ...engineRun.options({ onRecorded, onWaiting }), readiness: judge });
  try {
    if (!ledger && hasLedgerChecksum(context, state)) await discardLedger(context, state);
    const outcome = await apply().catch(async (error) => {
      // The ledger belongs to an earlier Composition of the same name, or someone else wrote it.
      if (!(error instanceof LedgerChecksumMismatch) || !onPromoted) throw error;
      await discardLedger(context, state);
      return apply();
    });
    return await engineRun.finish(outcome);
  } finally {
    engineRun.close();
  }
}

function reportLostLedger({ runtime, drift }: CompositionContext, state: CompositionState): void {
  if (!state.isLedgerLost) runtime.events.record(state.composition, 'Warning', 'LedgerLost', LEDGER_LOST);
  state.isLedgerLost = true;
  drift.forget(state);
}

/** Treats unchanged objects as ready, so that a Deployment which has since failed blocks no repair of later objects. */
function keepingReady(
  requests: Requests,
): (knowledge: Parameters<typeof createReadinessChecker>[1]) => ReadinessChecker {
  return (knowledge) => {
    const judge = createReadinessChecker(requests, knowledge);
    return {
      ...judge,
      async checkFor(object) {
        const assess = await judge.checkFor(object);
        return (live, age) => (age === Infinity ? STILL_READY : assess(live, age));
      },
    };
  };
}

function hasFailedTask({ failures }: RunOutcome): boolean {
  return failures.some(({ object, cause }) => !(cause instanceof ApiError) && (isHook(object) || runsAsHook(object)));
}

/** The shortest `reconcile-interval` of the Patches. Their targets have no label to watch by, so they are polled. */
function patchInterval({ prepared }: RunOutcome): number {
  const patches = prepared.revision.entries.map(({ object }) => object).filter(isPatch);
  return patches.reduce((shortest, { annotations }) => {
    const stated = annotations[RECONCILE_INTERVAL];
    const byDefault = annotations[USE_DEFAULT_INTERVAL] === 'true' ? DEFAULT_INTERVAL : Infinity;
    return Math.min(shortest, stated === undefined ? byDefault : Math.max(parseDuration(stated) ?? 0, 1000));
  }, Infinity);
}
