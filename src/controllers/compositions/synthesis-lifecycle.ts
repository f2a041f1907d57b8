// The life cycle of a synthesis: it is started and run, and then promoted to the current one or canceled.
import { randomUUID } from 'node:crypto';
import { BudgetExhausted } from '../../cel/budget.ts';
import { formatTimestamp } from '../../kube/timestamp.ts';
import { parseDuration } from '../../model/duration.ts';
import {
  isDeleting,
  type InputRevision,
  type Synthesis,
  type SynthesisResult,
  type Synthesizer,
  type Trigger,
} from '../api/types.ts';
import type { CompositionState, SynthesisOutput, SynthesisRequest } from '../context/composition-state.ts';
import type { CompositionContext } from '../context/context.ts';
import type { RecordedRevision } from '../context/ledger-checksum.ts';
import { errorMessagesOf } from '../context/status-messages.ts';
import { SynthesisError } from '../synthesis/krm-function.ts';
import { latestVersion } from '../synthesis/remote-source.ts';
import { inlineOutput, synthesize } from '../synthesis/synthesize.ts';

const LONGEST_POLL_RETRY = 60_000;

interface SynthesisDecision {
  readonly trigger: Trigger;
  readonly isDeferred?: boolean;
  readonly synthesizer: Synthesizer | undefined;
  readonly inputs: InputRevision[];
}

export function newSynthesisRequest(
  { runtime }: CompositionContext,
  { composition, latest }: CompositionState,
  { trigger, isDeferred, synthesizer, inputs }: SynthesisDecision,
): SynthesisRequest {
  const retried = trigger === 'Retry' ? latest : undefined;
  // Forcing a synthesis is the way to take a Composition out of a halted rollout.
  const staysInBatch = latest?.inBatch && !latest.ready && trigger !== 'Forced';
  const record: Synthesis = {
    uuid: randomUUID(),
    trigger: retried?.trigger ?? trigger,
    attempts: (retried?.attempts ?? 0) + 1,
    deferred: isDeferred || retried?.deferred,
    inBatch: (isDeferred && trigger === 'SynthesizerChanged') || staysInBatch || undefined,
    observedCompositionGeneration: composition.metadata.generation,
    observedSynthesizerGeneration: synthesizer?.metadata.generation,
    synthesizerUID: synthesizer?.metadata.uid,
    inputRevisions: inputs.length > 0 ? inputs : undefined,
    initialized: formatTimestamp(runtime.clock.now()),
    results: retried?.results,
  };
  return { composition, synthesizer, record, stop: new AbortController() };
}

export function beginSynthesis(
  context: CompositionContext,
  state: CompositionState,
  decision: SynthesisDecision,
): void {
  const request = newSynthesisRequest(context, state, decision);
  state.dropRequest();
  state.request = request;
  state.inFlight = request.record;
  if (!request.composition.spec.resources) return context.queues.syntheses.add(state.key);
  try {
    const output = context.budgets.ordinary().apply(() => inlineOutput(context, request));
    queueOutput(context, state, output);
  } catch (error) {
    // Reconciling must not block, so expressions that are costly to compile go to the synthesis queue.
    if (error instanceof BudgetExhausted) context.queues.syntheses.add(state.key);
    else cancelSynthesis(context, state, request, error);
  }
}

export async function runSynthesis(context: CompositionContext, state: CompositionState): Promise<void> {
  const { request } = state;
  if (!request || state.output) return;
  try {
    const output = await synthesize(context, request);
    if (state.request === request) queueOutput(context, state, output);
  } catch (error) {
    cancelSynthesis(context, state, request, error);
  }
  const { git, chart } = request.composition.spec;
  if ((git ?? chart) && (state.request === request || state.inFlight === request.record)) {
    state.sourceHead = { commit: request.record.commit, chartVersion: request.record.chartVersion };
    context.queues.decisions.add(state.key);
  }
}

/** Records a synthesis as failed. The deployed revision is not affected. */
export function cancelSynthesis(
  { runtime, queues }: CompositionContext,
  state: CompositionState,
  request: SynthesisRequest,
  error: unknown,
): void {
  if (state.request !== request || runtime.signal.aborted) return;
  const results: readonly SynthesisResult[] =
    error instanceof SynthesisError
      ? error.results
      : errorMessagesOf(error).map((message) => ({ message, severity: 'error' }));
  state.dropRequest();
  Object.assign(request.record, { canceled: formatTimestamp(runtime.clock.now()), results });
  queues.decisions.add(state.key);
}

/** Makes a synthesis the current one, once its output is in the ledger. */
export function promoteSynthesis(
  { runtime }: CompositionContext,
  state: CompositionState,
  request: SynthesisRequest,
  output: SynthesisOutput,
  recorded: RecordedRevision,
): void {
  const { composition, record } = request;
  const results = output.results.length > 0 ? [...output.results] : undefined;
  state.previous = state.current;
  state.current = { ...record, ...recorded, results, synthesized: formatTimestamp(runtime.clock.now()) };
  state.isLedgerLost = false;
  state.progress = {};
  state.failures = 0;
  if (state.request === request) state.request = state.output = undefined;
  if (state.inFlight === record) state.inFlight = undefined;
  const source = record.chartVersion
    ? ` of version ${record.chartVersion}`
    : record.commit && ` of commit ${record.commit}`;
  const made = `synthesis ${record.uuid}${source ?? ''} (${record.trigger})`;
  if (!composition.spec.resources) {
    runtime.events.record(composition, 'Normal', 'Synthesized', `${made} is revision ${recorded.revision}`);
  }
  const warning = results?.find(({ severity }) => severity === 'warning');
  if (warning) runtime.events.record(composition, 'Warning', 'SynthesisWarning', warning.message);
}

/** Resolves the git ref or the chart's version, and schedules the next poll. */
export async function pollSource(context: CompositionContext, state: CompositionState): Promise<void> {
  const { composition } = state;
  const source = composition.spec.git ?? composition.spec.chart;
  if (!source || composition.spec.suspend || isDeleting(composition)) return;
  const before = state.sourceHead;
  // A synthesis that is due or running resolves the ref itself.
  if (state.latest?.observedCompositionGeneration === composition.metadata.generation && !state.request) {
    const { signal } = (state.poll = new AbortController());
    const tip = await latestVersion(context, composition, signal).catch((error) => ({
      error: errorMessagesOf(error)[0],
    }));
    state.poll = undefined;
    // A new spec has queued a poll of its own.
    if (signal.aborted) return;
    state.pollFailures = 'error' in tip ? state.pollFailures + 1 : 0;
    if (state.sourceHead === before) state.sourceHead = tip;
    context.queues.decisions.add(state.key);
  }
  const interval = parseDuration(source.interval)!;
  const retry = Math.min(interval * 2 ** (state.pollFailures - 1), LONGEST_POLL_RETRY);
  context.queues.polls.addAfter(state.key, Math.max(interval, retry));
}

function queueOutput({ queues }: CompositionContext, state: CompositionState, output: SynthesisOutput): void {
  state.output = output;
  state.isCostly = false;
  state.isBusy = true;
  state.run?.abort();
  queues.runs.add(state.key);
}
