import { InputError } from '../model/problem.ts';
import type { StackId } from '../model/stack.ts';
import { desiredIn } from '../revision/revision.ts';
import type { Head, RevisionRecord } from './ledger/format.ts';
import { readLedger, readRevision, UnreadableLedger } from './ledger/read.ts';
import { Shelf } from './ledger/shelf.ts';
import { refuseOthers } from './operations.ts';
import type { ApplyRequest } from './prepare/prepare-apply.ts';
import { Requests } from './requests.ts';
import type { Site } from './site.ts';
import { takeLease } from './tenure.ts';

/** The newest revision that became ready, before the one of that number. */
export function lastReadyBefore({ revisions }: Head, before: number): RevisionRecord | undefined {
  return revisions.findLast(({ number, outcome }) => number < before && outcome === 'ready');
}

/** What brings back an earlier revision: by default, the last that was ready. Gives `undefined` if there is no stack. */
export async function rollbackRequest(site: Site, id: StackId, wanted?: number): Promise<ApplyRequest | undefined> {
  const requests = new Requests(site);
  const ledger = await readLedger(requests, id);
  if (!ledger) return undefined;
  const repeats = wanted ?? lastReadyBefore(ledger.head, ledger.revision.number)?.number;
  const revision = repeats === undefined ? undefined : await readRevision(requests, id, ledger, repeats);
  if (revision) return { id, desired: desiredIn(revision), repeats, allowEmpty: true };
  const lack = wanted === undefined ? 'no earlier revision that was ready' : `no revision ${wanted}`;
  throw new InputError(
    `${id.name} has ${lack}. Its history has ${ledger.head.revisions.map((r) => r.number).join(', ')}.`,
  );
}

export interface Forgetting {
  readonly holder: string;
  readonly onWait: (message: string) => void;
  /** Throws to keep the ledger. */
  readonly approve: () => Promise<void>;
}

/** Drops a ledger, readable or not, and touches none of its objects. Tells whether there was one. */
export async function forgetStack(site: Site, id: StackId, { holder, onWait, approve }: Forgetting): Promise<boolean> {
  const requests = new Requests(site);
  const shelf = new Shelf(requests, id);
  // Damage may have cost a ledger its head, or the head its label.
  if (!(await shelf.get('head')) && (await shelf.list()).length === 0) return false;
  const ledger = await readLedger(requests, id).catch((error) => {
    if (!(error instanceof UnreadableLedger && error.isDamaged)) throw error;
  });
  refuseOthers(id, ledger?.head, 'cli');
  await approve();
  const { lease } = await takeLease(requests, id, holder, onWait);
  try {
    await shelf.remove('head');
    await shelf.sweep([]);
  } finally {
    await lease.release({ remove: true });
  }
  return true;
}
