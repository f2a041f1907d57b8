// The life cycle of a synthesis: it is started and run, and then promoted to the current one or canceled.
import { randomUUID } from 'node:crypto';
import { BudgetExhausted } from '../../cel/budget.ts';
import { formatTimestamp } from '../../kube/timestamp.ts';
import { parseDuration } from '../../model/duration.ts';
import {
  isDeleting,
  type InputRevision,
  type Result,
  type Synthesis,
  type Synthesizer,
  type Trigger,
} from '../api/types.ts';
import type { Order, Output, Track } from '../context/composition-state.ts';
import type { Context } from '../context/context.ts';
import type { Recorded } from '../context/ledger-checksum.ts';
import { faultsIn } from '../context/status-messages.ts';
import { latestCommit } from '../synthesis/git-source.ts';
import { SynthesisError } from '../synthesis/krm-function.ts';
import { inlineOutput, synthesize } from '../synthesis/synthesize.ts';

const LONGEST_POLL_RETRY = 60_000;

export interface Decision {
  readonly trigger: Trigger;
  readonly isDeferred: boolean;
  readonly synthesizer: Synthesizer | undefined;
  readonly inputs: InputRevision[];
}

export function orderFor({ runtime }: Context, { composition, latest }: Track, decision: Decision): Order {
  const { trigger, isDeferred, synthesizer, inputs } = decision;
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

export function beginSynthesis(context: Context, track: Track, decision: Decision): void {
  const order = orderFor(context, track, decision);
  track.dropOrder();
  track.order = order;
  track.inFlight = order.record;
  if (!order.composition.spec.resources) return context.queues.syntheses.add(track.key);
  try {
    const budget = context.budgets.ordinary();
    deliver(
      context,
      track,
      budget.apply(() => inlineOutput(context, order)),
    );
  } catch (error) {
    // Reconciling must not block, so expressions that are costly to compile go to the synthesis queue.
    if (error instanceof BudgetExhausted) context.queues.syntheses.add(track.key);
    else cancel(context, track, order, error);
  }
}

export async function carryOutSynthesis(context: Context, track: Track): Promise<void> {
  const { order } = track;
  if (!order || track.output) return;
  try {
    const output = await synthesize(context, order);
    if (track.order === order) deliver(context, track, output);
  } catch (error) {
    cancel(context, track, order, error);
  }
  if (track.order === order || track.inFlight === order.record) noteCommit(context, track, order);
}

/** Records a synthesis as failed. The deployed revision is not affected. */
export function cancel({ runtime, queues }: Context, track: Track, order: Order, error: unknown): void {
  if (track.order !== order || runtime.signal.aborted) return;
  const results: readonly Result[] =
    error instanceof SynthesisError
      ? error.results
      : faultsIn(error).map((message) => ({ message, severity: 'error' }));
  track.dropOrder();
  Object.assign(order.record, { canceled: formatTimestamp(runtime.clock.now()), results });
  queues.decisions.add(track.key);
}

/** Makes a synthesis the current one, once its output is in the ledger. */
export function promote({ runtime }: Context, track: Track, order: Order, output: Output, recorded: Recorded): void {
  const { composition, record } = order;
  const results = output.results.length > 0 ? [...output.results] : undefined;
  track.previous = track.current;
  track.current = { ...record, ...recorded, results, synthesized: formatTimestamp(runtime.clock.now()) };
  track.isLedgerLost = false;
  track.progress = {};
  track.failures = 0;
  if (track.order === order) track.order = track.output = undefined;
  if (track.inFlight === record) track.inFlight = undefined;
  const made = `synthesis ${record.uuid}${record.commit ? ` of commit ${record.commit}` : ''} (${record.trigger})`;
  if (!composition.spec.resources) {
    runtime.events.record(composition, 'Normal', 'Synthesized', `${made} is revision ${recorded.revision}`);
  }
  const warning = results?.find(({ severity }) => severity === 'warning');
  if (warning) runtime.events.record(composition, 'Warning', 'SynthesisWarning', warning.message);
}

/** Resolves the git ref to its latest commit, and schedules the next poll. */
export async function poll(context: Context, track: Track): Promise<void> {
  const { composition } = track;
  const { git, suspend } = composition.spec;
  if (!git || suspend || isDeleting(composition)) return;
  const before = track.tip;
  // A synthesis that is due or running resolves the ref itself.
  if (track.latest?.observedCompositionGeneration === composition.metadata.generation && !track.order) {
    const { signal } = (track.poll = new AbortController());
    const tip = await latestCommit(context, composition, signal).then(
      (commit) => ({ commit }),
      (error) => ({ error: faultsIn(error)[0] }),
    );
    track.poll = undefined;
    // A new spec has queued a poll of its own.
    if (signal.aborted) return;
    track.pollFailures = 'error' in tip ? track.pollFailures + 1 : 0;
    if (track.tip === before) track.tip = tip;
    context.queues.decisions.add(track.key);
  }
  const interval = parseDuration(git.interval)!;
  const retry = Math.min(interval * 2 ** (track.pollFailures - 1), LONGEST_POLL_RETRY);
  context.queues.polls.addAfter(track.key, Math.max(interval, retry));
}

function noteCommit({ queues }: Context, track: Track, { composition, record }: Order): void {
  if (!composition.spec.git) return;
  track.tip = { commit: record.commit };
  queues.decisions.add(track.key);
}

function deliver({ queues }: Context, track: Track, output: Output): void {
  track.output = output;
  track.isCostly = false;
  track.isBusy = true;
  track.run?.abort();
  queues.runs.add(track.key);
}
