// Schedules the engine's runs for Compositions: applying a new output, reapplying the recorded revision, or deleting.
import { ApiError } from '../../cluster/port.ts';
import { isHook } from '../../deployers/tideway/hook-annotations.ts';
import type { RunOutcome } from '../../engine/run.ts';
import { parseGoDuration } from '../../model/duration.ts';
import { RECONCILE_INTERVAL, USE_DEFAULT_INTERVAL } from '../../model/eno/annotations.ts';
import { isPatch } from '../../model/eno/patch.ts';
import { runsAsHook } from '../../model/workload.ts';
import type { CompositionState } from '../context/composition-state.ts';
import type { CompositionContext } from '../context/context.ts';
import type { RecordedRevision } from '../context/ledger-checksum.ts';
import { errorMessagesOf } from '../context/status-messages.ts';
import { applyRevision, tearDown } from './operations.ts';
import { cancelSynthesis, promoteSynthesis } from './synthesis-lifecycle.ts';

/** How long a run that waits for no object keeps its slot and delays its status. */
export const RUN_TURN = 10_000;
const FIRST_RETRY = 1000;
const LONGEST_RETRY = 30_000;
/** Each retry starts a failed Job or hook again. */
const LONGEST_TASK_RETRY = 600_000;
/** CEL expressions that exceeded their budget will probably do so again. */
const FIRST_COSTLY_RETRY = 30_000;
const DEFAULT_INTERVAL = 300_000;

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
    await budget.apply(() => runDueWork(context, state, run, onWaiting)).finally(() => budget.close());
    if (!budget.exhaustion) return;
    // A run that exceeded its CEL budget restarts with the full one, or fails if it already had that.
    if (!budget.isFull) {
      state.isCostly = true;
      queues.runs.add(state.key);
    } else if (request && state.request === request) {
      cancelSynthesis(context, state, request, budget.exhaustion);
    } else {
      state.progress = { ...state.progress, error: budget.exhaustion.message };
      state.runAt = runtime.clock.now() + Math.min(FIRST_COSTLY_RETRY * 2 ** state.failures++, LONGEST_TASK_RETRY);
    }
  } catch (error) {
    if (!signal.aborted) throw error;
  } finally {
    onWaiting();
    state.run = undefined;
    state.hasRunBegun = false;
    queues.decisions.add(state.key);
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
    const operation = { context, state, signal: run.signal, onWaiting };
    const outcome = await (isTearingDown ? tearDown(operation) : applyRevision(operation, output && onPromoted));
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

function hasFailedTask({ failures }: RunOutcome): boolean {
  return failures.some(({ object, cause }) => !(cause instanceof ApiError) && (isHook(object) || runsAsHook(object)));
}

/** The shortest `reconcile-interval` of the Patches. Their targets have no label to watch by, so they are polled. */
function patchInterval({ prepared }: RunOutcome): number {
  const patches = prepared.revision.entries.map(({ object }) => object).filter(isPatch);
  return patches.reduce((shortest, { annotations }) => {
    const stated = annotations[RECONCILE_INTERVAL];
    const byDefault = annotations[USE_DEFAULT_INTERVAL] === 'true' ? DEFAULT_INTERVAL : Infinity;
    return Math.min(shortest, stated === undefined ? byDefault : Math.max(parseGoDuration(stated) ?? 0, 1000));
  }, Infinity);
}
