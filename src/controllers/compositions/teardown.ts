import { isTransient } from '../../cluster/retry.ts';
import { editMetadata, withoutFinalizer } from '../../controller-runtime/object-writes.ts';
import type { Ledger } from '../../engine/ledger/read-ledger.ts';
import { applyStack, deleteStack } from '../../engine/operations.ts';
import { desiredIn, digestOfDesired, type Desired } from '../../revision/revision.ts';
import { FORCE_DELETE, isDeleting, SYMPHONIES, SYMPHONY_DELETING, type Composition } from '../api/types.ts';
import { compositionMetadataOf, requestFor } from '../context/apply-request.ts';
import { allowStepsFor } from '../context/cel-budgets.ts';
import type { CompositionState } from '../context/composition-state.ts';
import type { CompositionContext } from '../context/context.ts';
import { discardLedger, hasLedgerChecksum, readVerifiedLedger } from '../context/ledger-checksum.ts';
import { errorMessagesOf } from '../context/status-messages.ts';
import { synthesize } from '../synthesis/synthesize.ts';
import { EngineRun, type EngineRunResult } from './engine-run.ts';
import { synthesizersOf } from './reconcile.ts';
import { newSynthesisRequest } from './synthesis-lifecycle.ts';

/** Deletes a deleted Composition's objects in order, and then removes the finalizer. */
export async function tearDown(
  context: CompositionContext,
  state: CompositionState,
  signal: AbortSignal,
  onWaiting: () => void,
): Promise<EngineRunResult | undefined> {
  const { runtime, compositions, filter, clients: access, drift } = context;
  const { composition } = state;
  drift.forget(state);
  if (!composition.metadata.finalizers?.includes(filter.finalizer)) return undefined;
  if (hasLedgerChecksum(context, state)) {
    if ((await leavesObjects(context, composition)) || !(await bringLedgerUpToDate(context, state, signal))) {
      await discardLedger(context, state);
    } else {
      const engineRun = new EngineRun(context, state, await access.target(composition), signal);
      const id = filter.stackOf(composition);
      const outcome = await deleteStack(engineRun.site, id, engineRun.options({ onWaiting })).finally(() =>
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
async function bringLedgerUpToDate(
  context: CompositionContext,
  state: CompositionState,
  signal: AbortSignal,
): Promise<boolean> {
  const ledger = await readVerifiedLedger(context, state);
  if (!ledger) return rebuildLedger(context, state, signal);
  allowStepsFor(ledger.revision.entries.length);
  const desired = withLatestMetadata(ledger, state.composition);
  if (desired) await recordRevision(context, state, desired, signal);
  return true;
}

/** Someone may have annotated the Composition with `deletion-strategy: orphan` just before deleting it. */
function withLatestMetadata({ head, revision }: Ledger, composition: Composition): Desired | undefined {
  const recorded = desiredIn(revision);
  const latest = { ...recorded, composition: compositionMetadataOf(composition) };
  return head.deleting || digestOfDesired(latest) === digestOfDesired(recorded) ? undefined : latest;
}

/** Rebuilds a lost ledger from one more synthesis. Only the objects that the stack owns are then deleted. */
async function rebuildLedger(
  context: CompositionContext,
  state: CompositionState,
  signal: AbortSignal,
): Promise<boolean> {
  const [synthesizer] = synthesizersOf(context, state.composition);
  const request = newSynthesisRequest(context, state, {
    trigger: 'LedgerLost',
    isDeferred: false,
    synthesizer,
    inputs: [],
  });
  signal.addEventListener('abort', () => request.stop.abort());
  try {
    const { desired } = await synthesize(context, request);
    await discardLedger(context, state);
    await recordRevision(context, state, desired, signal);
    return true;
  } catch (error) {
    if (signal.aborted || isTransient(error)) throw error;
    const message = `the ledger is lost and could not be made again, so objects may stay behind: ${errorMessagesOf(error)[0]}`;
    context.runtime.events.record(state.composition, 'Warning', 'LedgerLost', message);
    return false;
  }
}

/** Writes a revision into the ledger, and stops before any object is touched. */
async function recordRevision(
  context: CompositionContext,
  state: CompositionState,
  desired: Desired,
  signal: AbortSignal,
): Promise<void> {
  const stop = new AbortController();
  signal.addEventListener('abort', () => stop.abort());
  const engineRun = new EngineRun(context, state, await context.clients.target(state.composition), stop.signal);
  const request = requestFor(context, state.composition, desired);
  await applyStack(engineRun.site, request, engineRun.options({ onRecorded: () => stop.abort() })).finally(() =>
    engineRun.close(),
  );
  signal.throwIfAborted();
}
