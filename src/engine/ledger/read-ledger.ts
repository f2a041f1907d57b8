import { retryOnConflict } from '../../cluster/retry.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { InputError } from '../../model/problem.ts';
import type { StackId } from '../../model/stack.ts';
import { haveSameReleases } from '../../revision/chart-releases.ts';
import { digestOf } from '../../revision/digest.ts';
import type { Revision } from '../../revision/revision.ts';
import type { EntryState } from '../../revision/state.ts';
import type { Requests } from '../clients/requests.ts';
import {
  manifestParts,
  NewerFormat,
  outerStateSlices,
  readHead,
  statePart,
  unpackManifests,
  unpackStates,
  type Head,
  type RevisionRecord,
} from './format.ts';
import { bytesIn, HEAD_TYPE, ledgerName, SECRETS, SecretStore } from './secret-store.ts';

export interface Ledger {
  readonly head: Head;
  /** The resource version of the head's Secret. An imported ledger has none yet. */
  readonly version: string | undefined;
  readonly revision: Revision;
  /** One for each entry of the revision. */
  readonly states: readonly EntryState[];
  /** The packed manifests, if they are in the head's Secret. */
  readonly inline?: Buffer;
}

/**
 * Whether the ledger holds this very revision. One that was amended in mid-run has the number of what it replaces, and
 * so has one with the same objects from another chart or other values.
 */
export function isRecordedIn(ledger: Ledger | undefined, { number, digest, releases }: Revision): ledger is Ledger {
  const stored = ledger?.revision;
  return stored?.number === number && stored.digest === digest && haveSameReleases(stored.releases, releases);
}

export class UnreadableLedger extends Error {
  /** It is false if the ledger only has a newer format. */
  readonly isDamaged: boolean;

  constructor({ namespace, name }: StackId, why: string, isDamaged = true) {
    const advice = isDamaged
      ? `Restore the Secret, or run \`tideway forget ${name} -n ${namespace}\` and apply again.`
      : 'Upgrade Tideway.';
    super(`The ledger of ${name} cannot be read: ${why}. Nothing was changed. ${advice}`);
    this.isDamaged = isDamaged;
  }
}

export async function readLedger(requests: Requests, id: StackId): Promise<Ledger | undefined> {
  const store = new SecretStore(requests, id);
  let secret = await store.get('head');
  // A concurrent run may record another revision between our reads.
  let hasMoved = false;
  const attempt = async (): Promise<Ledger | undefined> => {
    const read = secret;
    try {
      return read && (await ledgerFromHead(store, id, read));
    } catch (error) {
      if (error instanceof UnreadableLedger) secret = await store.get('head');
      hasMoved = secret?.metadata.resourceVersion !== read?.metadata.resourceVersion;
      throw error;
    }
  };
  return retryOnConflict(requests.clients.clock, attempt, () => hasMoved);
}

export async function readHeadOf(requests: Requests, id: StackId): Promise<Head | undefined> {
  const secret = await new SecretStore(requests, id).get('head');
  return secret && headIn(id, secret);
}

/** Reads a revision by its number, if the history still has it. */
export async function readRevision(
  requests: Requests,
  id: StackId,
  { head, revision }: Ledger,
  number: number,
): Promise<Revision | undefined> {
  const record = head.revisions.find((candidate) => candidate.number === number);
  return number === revision.number ? revision : record && manifestsOf(new SecretStore(requests, id), id, record);
}

/** Without a number, it is the last revision that was ready which the history lacks. */
export function noSuchRevision({ name }: StackId, { revisions }: Head, number: number | undefined): InputError {
  const lack = number === undefined ? 'no earlier revision that was ready' : `no revision ${number}`;
  return new InputError(`${name} has ${lack}. Its history has ${revisions.map((record) => record.number).join(', ')}.`);
}

export async function readHeads(
  requests: Requests,
  namespace: string | undefined,
): Promise<{ id: StackId; head: Head | UnreadableLedger }[]> {
  const collection = { type: SECRETS, namespace, fields: { type: HEAD_TYPE } };
  const { items } = await requests.send((cluster) => cluster.list(collection));
  return items.map((secret) => {
    const id = { namespace: secret.metadata.namespace!, name: secret.metadata.name.replace('tideway.head.', '') };
    try {
      const head = headIn(id, secret);
      return { id: { ...id, name: head.name }, head };
    } catch (error) {
      return { id, head: error as UnreadableLedger };
    }
  });
}

async function ledgerFromHead(store: SecretStore, id: StackId, secret: LiveObject): Promise<Ledger> {
  const head = headIn(id, secret);
  const record = head.revisions.at(-1)!;
  const inline = record.slices === 0 ? bytesIn(secret, 'manifests') : undefined;
  const revision = await manifestsOf(store, id, record, inline);
  const parts = outerStateSlices(revision.entries.length).map((index) => statePart(record, index));
  const slices = [bytesIn(secret, 'states'), ...(await slicesOf(store, id, parts))];
  const states = slices.flatMap((bytes, index) => decoded(id, parts[index - 1] ?? 'head', bytes, unpackStates));
  if (states.length !== revision.entries.length) throw new UnreadableLedger(id, 'its states do not fit its manifests');
  return { head, version: secret.metadata.resourceVersion, revision, states, inline };
}

function headIn(id: StackId, secret: LiveObject): Head {
  return decoded(id, 'head', bytesIn(secret, 'head'), readHead);
}

async function manifestsOf(
  store: SecretStore,
  id: StackId,
  record: RevisionRecord,
  inline?: Buffer,
): Promise<Revision> {
  const parts = manifestParts(record);
  const bytes = inline ?? Buffer.concat(await slicesOf(store, id, parts));
  const isWhole = digestOf(bytes) === record.checksum;
  return decoded(id, parts[0] ?? 'head', isWhole ? bytes : undefined, (whole) => unpackManifests(record, whole));
}

function slicesOf(store: SecretStore, id: StackId, parts: readonly string[]): Promise<Buffer[]> {
  return Promise.all(
    parts.map(async (part) => {
      const bytes = bytesIn(await store.get(part), 'slice');
      if (!bytes) throw new UnreadableLedger(id, `Secret ${ledgerName(id, part)} is missing`);
      return bytes;
    }),
  );
}

/** A parser's own message could quote what it read, so it is never passed on. */
function decoded<T>(id: StackId, part: string, bytes: Buffer | undefined, decode: (bytes: Buffer) => T): T {
  try {
    if (bytes) return decode(bytes);
  } catch (error) {
    if (error instanceof NewerFormat) throw new UnreadableLedger(id, error.message, false);
  }
  throw new UnreadableLedger(id, `Secret ${ledgerName(id, part)} is damaged`);
}

export function requireManager({ name }: StackId, head: Head | undefined, manager: Head['manager']): void {
  if (!head || head.manager === manager) return;
  throw new InputError(
    head.manager === 'controller'
      ? `${name} is run by the Composition of that name. Change or delete the Composition instead.`
      : `A stack named ${name} is run from the command line. Run \`tideway forget ${name}\` first, and adopt its objects.`,
  );
}
