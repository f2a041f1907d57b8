// The two operations on a Composition's stack: applying a revision, and tearing it down.
import { isTransient } from '../../cluster/retry.ts';
import { editMetadata, withoutFinalizer } from '../../controller-runtime/object-writes.ts';
import { Requests } from '../../engine/clients/requests.ts';
import type { Ledger } from '../../engine/ledger/read-ledger.ts';
import { createReadinessChecker } from '../../engine/monitor/readiness-checker.ts';
import { applyStack, deleteStack, type OperationOptions } from '../../engine/operations.ts';
import type { RunOutcome } from '../../engine/run.ts';
import { isCustom } from '../../kube/group-kind.ts';
import { ready } from '../../readiness/readiness.ts';
import { desiredIn, digestOfDesired, type Desired } from '../../revision/revision.ts';
import { FORCE_DELETE, isDeleting, SYMPHONIES, SYMPHONY_DELETING, type Composition } from '../api/types.ts';
import { compositionMetadataOf, requestFor } from '../context/apply-request.ts';
import { allowStepsFor } from '../context/cel-budgets.ts';
import type { CompositionState } from '../context/composition-state.ts';
import type { CompositionContext } from '../context/context.ts';
import {
  discardLedger,
  hasLedgerChecksum,
  LedgerChecksumMismatch,
  readVerifiedLedger,
  requireLatestChecksum,
  type RecordedRevision,
} from '../context/ledger-checksum.ts';
import { labelLedger } from '../context/shard-label.ts';
import { errorMessagesOf } from '../context/status-messages.ts';
import { synthesize } from '../synthesis/synthesize.ts';
import { EngineRun, type EngineRunResult } from './engine-run.ts';
import { synthesizersOf } from './reconcile.ts';
import { renderingAtTurn } from './release-turns.ts';
import { LEDGER_LOST } from './status.ts';
import { newSynthesisRequest } from './synthesis-lifecycle.ts';

const STILL_READY = ready('it was ready');

interface Operation {
  readonly context: CompositionContext;
  readonly state: CompositionState;
  readonly signal: AbortSignal;
  readonly onWaiting: () => void;
}

/** Applies the new output if `onPromoted` is given, and otherwise the revision in the ledger. */
export async function applyRevision(
  { context, state, signal, onWaiting }: Operation,
  onPromoted?: (recorded: RecordedRevision) => void,
): Promise<EngineRunResult | undefined> {
  const { composition, current, output } = state;
  await labelLedger(context, state);
  const ledger = await readVerifiedLedger(context, state);
  if (!ledger && current) {
    await requireLatestChecksum(context, state);
    if (!state.isLedgerLost) context.runtime.events.record(state.composition, 'Warning', 'LedgerLost', LEDGER_LOST);
    state.isLedgerLost = true;
    context.drift.forget(state);
  }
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
  const atTurn = renderingAtTurn(context, state, engineRun.clients, request, onPromoted ? undefined : ledger);
  // A release's turn may record the revision again.
  let promote = onPromoted;
  const onRecorded = (recorded: RecordedRevision): void => {
    if (promote) promote(recorded);
    else Object.assign(state.current!, recorded);
    promote = undefined;
  };
  const readiness =
    !onPromoted && current?.ready ? keepingReady(new Requests(engineRun.clients, { signal })) : undefined;
  const apply = (known?: Ledger): Promise<RunOutcome> =>
    applyStack(
      engineRun.clients,
      { ...request, atTurn },
      { ...engineRun.options({ onRecorded, onWaiting }), readiness, ledger: known },
    );
  try {
    if (!ledger && hasLedgerChecksum(context, state)) await discardLedger(context, state);
    const outcome = await apply(ledger).catch(async (error) => {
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

/** Treats unchanged objects as ready, so that a Deployment which has since failed blocks no repair of later objects. */
function keepingReady(requests: Requests): OperationOptions['readiness'] {
  return (needs) => {
    const checker = createReadinessChecker(requests, needs);
    return {
      ...checker,
      async checkFor(object) {
        const assess = await checker.checkFor(object);
        return (live, age) => {
          if (age !== Infinity) return assess(live, age);
          const present = isCustom(object) ? assess(live, age) : undefined;
          return present?.state === 'unverified' ? present : STILL_READY;
        };
      },
    };
  };
}

/** Deletes a deleted Composition's objects in order, and then removes the finalizer. */
export async function tearDown(operation: Operation): Promise<EngineRunResult | undefined> {
  const { context, state, signal, onWaiting } = operation;
  const { runtime, compositions, filter, clients, drift } = context;
  const { composition } = state;
  drift.forget(state);
  if (!composition.metadata.finalizers?.includes(filter.finalizer)) return undefined;
  if (hasLedgerChecksum(context, state)) {
    if ((await leavesObjects(context, composition)) || !(await bringLedgerUpToDate(operation))) {
      await discardLedger(context, state);
    } else {
      const engineRun = new EngineRun(context, state, await clients.target(composition), signal);
      const id = filter.stackOf(composition);
      const outcome = await deleteStack(engineRun.clients, id, engineRun.options({ onWaiting })).finally(() =>
        engineRun.close(),
      );
      if (outcome && outcome.result !== 'deleted') return engineRun.finish(outcome);
    }
  }
  await editMetadata(runtime, compositions, composition, (metadata) => withoutFinalizer(metadata, filter.finalizer));
  return undefined;
}

/**
 * Whether the Composition goes with its Symphony, which orphans its objects. In a foreground deletion it is deleted
 * before the Symphony can label it, so the owner is read too.
 */
async function leavesObjects({ runtime }: CompositionContext, { metadata }: Composition): Promise<boolean> {
  if (metadata.labels?.[SYMPHONY_DELETING] === 'true') return true;
  const owner = metadata.ownerReferences?.find(({ kind }) => kind === SYMPHONIES.kind);
  if (!owner) return false;
  const symphony = await runtime.cluster.get({ type: SYMPHONIES, namespace: metadata.namespace, name: owner.name });
  return symphony?.metadata.uid === owner.uid ? isDeleting(symphony) : metadata.annotations?.[FORCE_DELETE] === 'true';
}

/** Refreshes or rebuilds the ledger, which is all that a deletion reads. Returns `false` if that is impossible. */
async function bringLedgerUpToDate(operation: Operation): Promise<boolean> {
  const { context, state } = operation;
  const ledger = await readVerifiedLedger(context, state);
  if (!ledger) return rebuildLedger(operation);
  allowStepsFor(ledger.revision.entries.length);
  // Someone may have annotated the Composition with `deletion-strategy: orphan` just before deleting it.
  const recorded = desiredIn(ledger.revision);
  const latest = { ...recorded, composition: compositionMetadataOf(state.composition) };
  const hasChanged = !ledger.head.deleting && digestOfDesired(latest) !== digestOfDesired(recorded);
  if (hasChanged) await recordRevision(operation, latest);
  return true;
}

/** Rebuilds a lost ledger from one more synthesis. Only the objects that the stack owns are then deleted. */
async function rebuildLedger(operation: Operation): Promise<boolean> {
  const { context, state, signal } = operation;
  const [synthesizer] = synthesizersOf(context, state.composition);
  const request = newSynthesisRequest(context, state, { trigger: 'LedgerLost', synthesizer, inputs: [] });
  signal.addEventListener('abort', () => request.stop.abort());
  try {
    const { desired } = await synthesize(context, request);
    await discardLedger(context, state);
    await recordRevision(operation, desired);
    return true;
  } catch (error) {
    if (signal.aborted || isTransient(error)) throw error;
    const message = `the ledger is lost and could not be made again, so objects may stay behind: ${errorMessagesOf(error)[0]}`;
    context.runtime.events.record(state.composition, 'Warning', 'LedgerLost', message);
    return false;
  }
}

/** Writes a revision into the ledger, and stops before any object is touched. */
async function recordRevision({ context, state, signal }: Operation, desired: Desired): Promise<void> {
  const stop = new AbortController();
  signal.addEventListener('abort', () => stop.abort());
  const engineRun = new EngineRun(context, state, await context.clients.target(state.composition), stop.signal);
  const request = requestFor(context, state.composition, desired);
  await applyStack(engineRun.clients, request, engineRun.options({ onRecorded: () => stop.abort() })).finally(() =>
    engineRun.close(),
  );
  signal.throwIfAborted();
}
