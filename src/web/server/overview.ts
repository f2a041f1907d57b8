import pLimit from 'p-limit';
import { hasStatus, type Collection } from '../../cluster/port.ts';
import { bestEffort } from '../../engine/clients/deadline.ts';
import { Requests } from '../../engine/clients/requests.ts';
import { readHeads } from '../../engine/ledger/read-ledger.ts';
import { cached, compareText } from '../../model/collections.ts';
import {
  subjectId,
  type LiveValue,
  type Overview,
  type OverviewEntry,
  type RowStatus,
  type Subject,
  type Trouble,
} from '../data/live-data.ts';
import type { Tone } from '../data/page-data.ts';
import { repeatedRead, type Reading, type Source } from './feed.ts';
import { resolveOwnKind } from './own-resources.ts';
import type { SharedWatches, Watched } from './shared-watches.ts';
import { headsIn, type UiClients } from './stack-report.ts';
import { readRow } from './subjects.ts';

const BY_URGENCY: readonly Tone[] = ['bad', 'warn', 'busy', 'good'];
const ROWS_AT_ONCE = 4;
/** A row whose read takes longer, as in a destination that is down, lets the next one begin. */
const LONGEST_TURN = 3000;
/** Changes of many rows within this time are sent as one. */
const BATCH_TIME = 100;

interface Listing {
  readonly subjects: readonly Subject[];
  readonly unseen: readonly string[];
}

/** Lists all that can be shown. A kind that RBAC forbids listing is named in `unseen`. */
export async function listSubjects(clients: UiClients): Promise<Reading<Listing>> {
  const { cluster, scope: namespace } = clients;
  const requests = new Requests(clients);
  const [unseen, watched]: [string[], Watched[]] = [[], []];
  const watch = (collection: Collection): number =>
    watched.push({ cluster, collection, concerns: (_, isAddedOrRemoved) => isAddedOrRemoved });
  const stacks = async (): Promise<Subject[]> => {
    const heads = await readHeads(requests, namespace);
    watch(headsIn(namespace));
    return heads.map(({ id, head }) => ({
      ...id,
      kind: 'manager' in head && head.manager !== 'cli' ? 'Composition' : 'Stack',
    }));
  };
  const resources = async (kind: Subject['kind']): Promise<Subject[]> => {
    const type = await resolveOwnKind(clients, kind);
    if (!type) return [];
    const { items } = await requests.send(() => cluster.list({ type, namespace, metadataOnly: true }));
    watch({ type, namespace });
    return items.map(({ metadata }) => ({ kind, namespace: metadata.namespace!, name: metadata.name }));
  };
  const unlessForbidden = (error: unknown): Subject[] => {
    if (!hasStatus(error, 403)) throw error;
    unseen.push(error.message);
    return [];
  };
  const lists = [stacks(), resources('Composition'), resources('PodCliqueSet')];
  const subjects = (await Promise.all(lists.map((list) => list.catch(unlessForbidden)))).flat();
  return { value: { subjects, unseen: unseen.sort() }, watched, isReady: unseen.length === 0 };
}

/** Follows the list of subjects, and the status of each. A change to one stack reads only that stack again. */
export function overviewSource(clients: UiClients, watches: SharedWatches): Source<Overview> {
  const { clock } = clients;
  const limit = pLimit(ROWS_AT_ONCE);
  const readInTurn = (subject: Subject, signal: AbortSignal): Promise<Reading<RowStatus>> =>
    new Promise((resolve, reject) => {
      const read = (): Promise<void> => readRow(clients, subject).then(resolve, reject);
      void limit(() => (signal.aborted ? resolve({ watched: [] }) : bestEffort(clock, LONGEST_TURN, read())));
    });

  return (publish, signal) => {
    const rows = new Map<string, Row>();
    let listing: LiveValue<Listing> = {};
    let cancelBatch: (() => void) | undefined;
    const send = (): void => {
      cancelBatch = undefined;
      const subjects = [...rows.values()].flatMap((row) => entryOf(row, listing.trouble) ?? []).sort(mostUrgentFirst);
      publish({ value: listing.value && { subjects, unseen: listing.value.unseen }, trouble: listing.trouble });
    };
    const changed = (): void => void (cancelBatch ??= clock.after(BATCH_TIME, send));
    const follow = (subject: Subject): Row => {
      const row: Row = { subject, stop: new AbortController() };
      const source = repeatedRead(() => readInTurn(subject, row.stop.signal), watches, clock);
      source((latest) => {
        row.latest = latest;
        changed();
      }, row.stop.signal);
      return row;
    };
    const keepRows = (subjects: readonly Subject[]): void => {
      const ids = new Set(subjects.map(subjectId));
      for (const [id, { stop }] of rows) if (!ids.has(id) && rows.delete(id)) stop.abort();
      for (const subject of subjects) cached(rows, subjectId(subject), () => follow(subject));
    };
    const list = repeatedRead(() => listSubjects(clients), watches, clock);
    list((latest) => {
      listing = latest;
      keepRows(latest.value?.subjects ?? []);
      changed();
    }, signal);
    signal.addEventListener('abort', () => {
      keepRows([]);
      cancelBatch?.();
    });
  };
}

interface Row {
  readonly subject: Subject;
  readonly stop: AbortController;
  latest?: LiveValue<RowStatus>;
}

/** A row keeps its last status while the whole list is marked as stale. Otherwise a failed read makes it unknown. */
function entryOf({ subject, latest }: Row, shared: Trouble | undefined): OverviewEntry | undefined {
  const entry = { id: subjectId(subject), ...subject };
  const { value, trouble } = latest ?? {};
  if (trouble?.code === 'absent') return undefined;
  if (value && (!trouble || shared)) return { ...entry, ...value };
  return trouble
    ? { ...entry, status: 'Unknown', tone: 'warn' }
    : { ...entry, status: 'Reading…', tone: 'busy', isUnread: true };
}

function mostUrgentFirst(a: OverviewEntry, b: OverviewEntry): number {
  // Drift has the tone of NotReady, but is less urgent.
  const rankOf = ({ tone, isDrifted }: OverviewEntry): number => 2 * BY_URGENCY.indexOf(tone) + Number(!!isDrifted);
  return rankOf(a) - rankOf(b) || compareText(a.id, b.id);
}
