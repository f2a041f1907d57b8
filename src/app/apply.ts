import type { Clients } from '../engine/clients/clients.ts';
import { withDeadline, type Deadline } from '../engine/clients/deadline.ts';
import { Requests } from '../engine/clients/requests.ts';
import { tryOnServer } from '../engine/diff/preview.ts';
import { hasSucceeded } from '../engine/ledger/format.ts';
import { applyStack, deleteStack, type OperationOptions } from '../engine/operations.ts';
import { withAdvisedLogs, withoutOutdatedAdvice } from '../engine/outdated-advice.ts';
import type { PreparedRun } from '../engine/prepare/prepared-run.ts';
import { maskedNotes } from '../engine/prepare/run-maskers.ts';
import { rollBack, type Rollback } from '../engine/rollback.ts';
import type { RunOutcome } from '../engine/run.ts';
import { messageOf } from '../model/problem.ts';
import type { StackId } from '../model/stack.ts';
import { isOwnedByStack } from '../revision/ownership.ts';
import { requestFromSource, type RenderedRequest, type RequestOptions } from './request/request.ts';
import type { RenderSource } from './request/source-renderer.ts';

interface ApplyRequestOptions extends OperationOptions {
  readonly skipDryRun?: boolean;
  readonly rollbackOnFailure?: boolean;
  /** A first install that fails is deleted again. */
  readonly atomic?: boolean;
}

export interface ApplyResult {
  readonly outcome: RunOutcome;
  readonly endedAt: number;
  /** The chart's notes, masked, once the stack is ready. */
  readonly notes?: string;
  /** The run that went back, or why there was none. */
  readonly rollback?: Rollback | string;
  /** The run that deleted a failed first install. */
  readonly teardown?: RunOutcome;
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
  let isFirstInstall = false;
  const approve = async (prepared: PreparedRun, signal: AbortSignal): Promise<void> => {
    if (!prepared.isMidRun) isFirstInstall = !prepared.ledger;
    // In mid-run, what the stack owns may be the work of this very run.
    for (const [key, live] of prepared.found.entries())
      if (live && !(prepared.isMidRun && isOwnedByStack(live, request.id))) existing.add(key);
    if (!options.skipDryRun && !prepared.isMidRun)
      await tryOnServer(new Requests(clients, { signal }), prepared, options);
    await options.approve?.(prepared, signal);
  };
  const outcome = await applyStack(clients, request, { ...options, failEarly: true, approve });
  const { result, prepared } = outcome;
  const ended = { outcome: withoutOutdatedAdvice(outcome), endedAt: clients.clock.now() };
  if (hasSucceeded(result)) return { ...ended, notes: notes && maskedNotes(prepared, notes) };
  if (!options.rollbackOnFailure || result === 'interrupted') return ended;
  const logged = await withAdvisedLogs(clients, outcome);
  // Only what this very run has made may go unasked. A CRD of crds/ is never deleted.
  const isAllNew = prepared.revision.entries.every(({ object, ensured }) => ensured || !existing.has(object.key));
  if (options.atomic && isFirstInstall && isAllNew) {
    const teardown = await undoInstall(clients, outcome, options).catch(messageOf);
    if (typeof teardown !== 'object') return { ...ended, rollback: teardown };
    return { ...ended, outcome: withoutOutdatedAdvice(logged, teardown), teardown };
  }
  const rollback = await rollBack(clients, outcome, existing, options).catch(messageOf);
  if (typeof rollback === 'object') return { ...ended, outcome: withoutOutdatedAdvice(logged, rollback), rollback };
  return { ...ended, rollback: rollback ?? 'There is no other revision to go back to.' };
}

function undoInstall(
  clients: Clients,
  { prepared: { id, revision, skipHooks } }: RunOutcome,
  options: OperationOptions,
): Promise<RunOutcome | undefined> {
  const approve = ({ ledger }: PreparedRun): void => {
    if (ledger?.revision.digest !== revision.digest || ledger.head.installed)
      throw new Error(`Another run has changed ${id.name}.`);
  };
  const startedAt = clients.clock.now();
  options.onEvent?.({ type: 'note', message: 'Deleting what the failed install has made.', at: startedAt });
  return deleteStack(clients, id, { ...options, approve, startedAt, skipHooks, force: false });
}
