// The controller stores the ledger's checksum on the Composition and rejects a ledger that differs, since anyone who
// can write Secrets could forge one.
import { editMetadata, withFinalizer } from '../../controller-runtime/object-writes.ts';
import { addressOf } from '../../controller-runtime/resource-types.ts';
import { isInShard } from '../../controller-runtime/shard.ts';
import { Requests } from '../../engine/clients/requests.ts';
import { manifestParts, packManifests, sliceCountFor } from '../../engine/ledger/format.ts';
import {
  isRecordedIn,
  readLedger,
  requireManager,
  UnreadableLedger,
  type Ledger,
} from '../../engine/ledger/read-ledger.ts';
import { ledgerName, SecretStore } from '../../engine/ledger/secret-store.ts';
import type { PreparedRun } from '../../engine/prepare/prepared-run.ts';
import { distinct } from '../../model/collections.ts';
import { digestOf } from '../../revision/digest.ts';
import type { Synthesis } from '../api/types.ts';
import type { CompositionState } from './composition-state.ts';
import type { CompositionContext } from './context.ts';

/** The annotation that lists the checksums of the previous and the latest revision, in that order. */
export const LEDGER_CHECKSUM = 'tideway.dev/ledger-checksum';

const TAKEN_OVER = 'the Composition has been replaced, or another shard has taken it over';

export type RecordedRevision = Required<Pick<Synthesis, 'revision' | 'checksum' | 'resourceSlices'>>;

/** The ledger is not one that the controller wrote for this Composition. */
export class LedgerChecksumMismatch extends Error {
  constructor() {
    super('the ledger is not as the controller wrote it');
  }
}

/** Whether the Composition has ever had a ledger. */
export function hasLedgerChecksum(context: CompositionContext, state: CompositionState): boolean {
  return checksumsOf(context, state).length > 0;
}

/** Reads the ledger. Returns `undefined` if there never was one, or it is missing, damaged or fails the checksum. */
export async function readVerifiedLedger(
  context: CompositionContext,
  state: CompositionState,
): Promise<Ledger | undefined> {
  if (!hasLedgerChecksum(context, state)) return undefined;
  try {
    const id = context.filter.stackOf(state.composition);
    const ledger = await readLedger(ledgerRequests(context), id);
    requireManager(id, ledger?.head, 'controller');
    return ledger && matchesChecksum(context, state, ledger) ? ledger : undefined;
  } catch (error) {
    if (error instanceof UnreadableLedger && error.isDamaged) return undefined;
    throw error;
  }
}

/** Runs before the first write: verifies the ledger that was read, and puts the new checksum on the Composition. */
export async function recordLedgerChecksum(
  context: CompositionContext,
  state: CompositionState,
  prepared: PreparedRun,
): Promise<RecordedRevision> {
  const { id, ledger, revision } = prepared;
  // A ledger with no version was imported from the stack's predecessor by this very run.
  const isStored = ledger?.version !== undefined;
  if (isStored && !matchesChecksum(context, state, ledger)) throw new LedgerChecksumMismatch();
  const stored = isStored ? ledger.head.revisions.at(-1) : undefined;
  const packed = stored && isRecordedIn(ledger, revision) ? undefined : packManifests(revision);
  const record = packed
    ? { number: revision.number, checksum: digestOf(packed), slices: sliceCountFor(packed) }
    : stored!;
  const { runtime, compositions, filter } = context;
  const exists = await editMetadata(runtime, compositions, state.composition, (metadata) => {
    if (!isInShard({ metadata }, runtime.shard)) throw new Error(TAKEN_OVER);
    const key = filter.withSuffix(LEDGER_CHECKSUM);
    const isKnown = !packed && metadata.annotations?.[key]?.endsWith(record.checksum);
    const checksums = distinct([stored?.checksum, record.checksum].filter(Boolean)).join();
    const annotations = isKnown ? metadata.annotations : { ...metadata.annotations, [key]: checksums };
    return { ...withFinalizer(metadata, filter.finalizer), annotations };
  });
  if (!exists) throw new Error('the Composition is gone');
  const resourceSlices = ['head', ...manifestParts(record)].map((name) => ({ name: ledgerName(id, name) }));
  return { revision: record.number, checksum: record.checksum, resourceSlices };
}

/** Deletes the ledger's Secrets, and leaves the objects that it lists. */
export async function discardLedger(context: CompositionContext, state: CompositionState): Promise<void> {
  const store = new SecretStore(ledgerRequests(context), context.filter.stackOf(state.composition));
  await store.removeAll(() => requireLatestChecksum(context, state));
}

/**
 * Throws if the Composition has moved to another shard, or has a checksum that this one has not seen. The watch may lag,
 * and the other shard's ledger would then pass for a forged one.
 */
export async function requireLatestChecksum(
  context: CompositionContext,
  { composition }: CompositionState,
): Promise<void> {
  const { runtime, compositions, filter } = context;
  const live = await ledgerRequests(context).send((cluster) => cluster.get(addressOf(compositions.type, composition)));
  const key = filter.withSuffix(LEDGER_CHECKSUM);
  const isLatest =
    live?.metadata.uid === composition.metadata.uid &&
    live.metadata.annotations?.[key] === composition.metadata.annotations?.[key];
  if (!isLatest || !isInShard(live, runtime.shard)) throw new Error(TAKEN_OVER);
}

function matchesChecksum(context: CompositionContext, state: CompositionState, { head }: Ledger): boolean {
  return checksumsOf(context, state).includes(head.revisions.at(-1)!.checksum);
}

/** The status has the checksum too, for when `kubectl replace` has dropped the annotation. */
function checksumsOf({ filter }: CompositionContext, { composition, current }: CompositionState): string[] {
  const claimed = composition.metadata.annotations?.[filter.withSuffix(LEDGER_CHECKSUM)]?.split(',') ?? [];
  if (!current?.checksum) return claimed;
  return claimed.at(-1) === current.checksum ? [current.checksum] : [current.checksum, ...claimed];
}

function ledgerRequests({ runtime: { cluster, clock, signal } }: CompositionContext): Requests {
  return new Requests({ cluster, clock, rules: [] }, { signal });
}
