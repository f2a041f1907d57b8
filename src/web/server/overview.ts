import { hasStatus } from '../../cluster/port.ts';
import type { Clients } from '../../engine/clients/clients.ts';
import { Requests } from '../../engine/clients/requests.ts';
import { readHeads, UnreadableLedger } from '../../engine/ledger/read-ledger.ts';
import { HEAD_TYPE, SECRETS } from '../../engine/ledger/secret-store.ts';
import { compareText } from '../../model/collections.ts';
import { numberAt } from '../../model/json.ts';
import type { StackId } from '../../model/stack.ts';
import { stackStateOf } from '../../revision/state.ts';
import type { Overview, OverviewEntry, Report, Tone } from '../data/page-data.ts';
import { readCliqueSetReport, readCompositionReport, resolveOwnKind, verdictOfResource } from './custom-resources.ts';
import type { Look } from './feed.ts';
import { readStackReport, STATUS_TONES, type UiClients } from './stack-report.ts';

const READERS = new Map([
  ['Stack', readStackReport],
  ['Composition', readCompositionReport],
  ['PodCliqueSet', readCliqueSetReport],
]);
const BY_URGENCY: readonly Tone[] = ['bad', 'warn', 'busy', 'good'];
const SUBJECT = /^(\w+)\/([a-z0-9][a-z0-9-]{0,62})\/([a-z0-9][a-z0-9.-]{0,252})$/;

/** Builds the report that a link asks for. If `scope` is set, only that namespace is served. */
export async function readReport(
  clients: UiClients,
  scope: string | undefined,
  subject: string,
): Promise<Look<Report>> {
  const [, kind = '', namespace = '', name = ''] = SUBJECT.exec(subject) ?? [];
  const read = READERS.get(kind);
  if (read && (scope ?? namespace) === namespace) return read(clients, { namespace, name });
  return { value: undefined, absence: 'This link names nothing that is shown here', watched: [] };
}

/** Lists all that can be shown, the most urgent first. A kind that RBAC forbids listing is named in `unseen`. */
export async function readOverview(clients: Clients, namespace: string | undefined): Promise<Look<Overview>> {
  const unseen: string[] = [];
  const unlessForbidden = (listing: Promise<Listed>): Promise<Listed> =>
    listing.catch((error) => {
      if (!hasStatus(error, 403)) throw error;
      unseen.push(error.message);
      return { value: [], watched: [] };
    });
  const lists = await Promise.all(
    [
      stacksIn(clients, namespace),
      resourcesIn(clients, namespace, 'Composition'),
      resourcesIn(clients, namespace, 'PodCliqueSet'),
    ].map(unlessForbidden),
  );
  // A Composition is in two lists: its ledger gives the progress, and its own status overrides the rest.
  const byId = new Map<string, OverviewEntry>();
  for (const one of lists.flatMap(({ value }) => value!)) byId.set(one.id, { ...byId.get(one.id), ...one });
  const subjects = [...byId.values()].sort(
    (a, b) => BY_URGENCY.indexOf(a.tone) - BY_URGENCY.indexOf(b.tone) || compareText(a.id, b.id),
  );
  return { value: { subjects, unseen: unseen.sort() }, watched: lists.flatMap(({ watched }) => watched) };
}

type Listed = Look<OverviewEntry[]>;

function entryOf(kind: OverviewEntry['kind'], { namespace, name }: StackId, status: string, tone: Tone): OverviewEntry {
  return { id: `${kind}/${namespace}/${name}`, kind, namespace, name, status, tone };
}

async function stacksIn(clients: Clients, namespace: string | undefined): Promise<Listed> {
  const value = (await readHeads(new Requests(clients), namespace)).map(({ id, head }): OverviewEntry => {
    if (head instanceof UnreadableLedger) return entryOf('Stack', id, 'Unreadable', 'bad');
    const status = stackStateOf(head.tally, head.deleting ?? false);
    const progress = `${head.tally.ready} of ${head.tally.total}`;
    return { ...entryOf(head.manager === 'cli' ? 'Stack' : 'Composition', id, status, STATUS_TONES[status]), progress };
  });
  const collection = { type: SECRETS, namespace, fields: { type: HEAD_TYPE } };
  return { value, watched: [{ cluster: clients.cluster, collection }] };
}

async function resourcesIn(
  clients: Clients,
  namespace: string | undefined,
  kind: OverviewEntry['kind'],
): Promise<Listed> {
  const type = await resolveOwnKind(clients, kind);
  if (!type) return { value: [], watched: [] };
  const { items } = await new Requests(clients).send((cluster) => cluster.list({ type, namespace }));
  const value = items.map((live): OverviewEntry => {
    const { word, tone } = verdictOfResource(live);
    const [available, wanted] = [numberAt(live, 'status', 'availableReplicas'), numberAt(live, 'spec', 'replicas')];
    const id = { namespace: live.metadata.namespace!, name: live.metadata.name };
    const entry = entryOf(kind, id, word, tone);
    return wanted === undefined ? entry : { ...entry, progress: `${available ?? 0} of ${wanted}` };
  });
  return { value, watched: [{ cluster: clients.cluster, collection: { type, namespace } }] };
}
