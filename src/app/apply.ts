import type { Clients } from '../engine/clients/clients.ts';
import { withDeadline, type Deadline } from '../engine/clients/deadline.ts';
import { Requests } from '../engine/clients/requests.ts';
import { tryOnServer } from '../engine/diff/preview.ts';
import { applyStack, type OperationOptions } from '../engine/operations.ts';
import { withAdvisedLogs, withoutOutdatedAdvice } from '../engine/outdated-advice.ts';
import type { PreparedRun } from '../engine/prepare/prepared-run.ts';
import { maskedNotes } from '../engine/prepare/run-maskers.ts';
import { rollBack, type Rollback } from '../engine/rollback.ts';
import type { RunOutcome } from '../engine/run.ts';
import { messageOf } from '../model/problem.ts';
import type { StackId } from '../model/stack.ts';
import { requestFromSource, type RenderedRequest, type RequestOptions } from './request.ts';
import type { RenderSource } from './source-renderer.ts';
export const DEFAULT_TIMEOUT = 600_000;

export interface ApplyRequestOptions extends OperationOptions {
  readonly skipDryRun?: boolean;
  readonly rollbackOnFailure?: boolean;
}

export interface ApplyResult {
  readonly outcome: RunOutcome;
  readonly endedAt: number;
  /** The chart's notes, masked, once the stack is ready. */
  readonly notes?: string;
  /** The run that went back, or why there was none. */
  readonly rollback?: Rollback | string;
}

/** Renders a source within the time that is left of the command. */
export function renderInTime(
  clients: Clients,
  id: StackId,
  source: RenderSource,
  options: RequestOptions & Deadline,
): Promise<RenderedRequest> {
  return withDeadline(clients.clock, options, (signal) =>
    requestFromSource(clients, id, source, { ...options, signal }),
  );
}

/** Dry-runs a rendered request, asks `approve`, applies it, and rolls back a failure if it is told to. */
export async function applyRequest(
  clients: Clients,
  { request, notes }: RenderedRequest,
  options: ApplyRequestOptions,
): Promise<ApplyResult> {
  const existing = new Set<string>();
  const approve = async (prepared: PreparedRun, signal: AbortSignal): Promise<void> => {
    for (const [key, live] of prepared.found.entries()) if (live) existing.add(key);
    if (!options.skipDryRun) await tryOnServer(new Requests(clients, { signal }), prepared, options);
    await options.approve?.(prepared, signal);
  };
  const outcome = await applyStack(clients, request, { ...options, failEarly: true, approve });
  const { result, prepared } = outcome;
  const ended = { outcome: withoutOutdatedAdvice(outcome), endedAt: clients.clock.now() };
  if (result === 'ready') return { ...ended, notes: notes && maskedNotes(prepared, notes) };
  if (!options.rollbackOnFailure || result === 'interrupted') return ended;
  const logged = await withAdvisedLogs(clients, outcome);
  const rollback = await rollBack(clients, outcome, existing, options).catch(messageOf);
  if (typeof rollback === 'object') return { ...ended, outcome: withoutOutdatedAdvice(logged, rollback), rollback };
  return { ...ended, rollback: rollback ?? 'There is no other revision to go back to.' };
}
