import type { Clients } from '../../engine/clients/clients.ts';
import { Requests } from '../../engine/clients/requests.ts';
import { explainUnfinished, withDiagnoses } from '../../engine/explain-unfinished.ts';
import { ledgerName, SECRETS } from '../../engine/ledger/secret-store.ts';
import type { PreparedRun } from '../../engine/prepare/prepared-run.ts';
import { sentenceMaskerFor } from '../../engine/prepare/run-maskers.ts';
import { readStackStatus } from '../../engine/stack-status.ts';
import { distinct, groupBy } from '../../model/collections.ts';
import type { StackId } from '../../model/stack.ts';
import { STACK_LABEL, stackLabelOf } from '../../revision/ownership.ts';
import { tally, type StackState } from '../../revision/state.ts';
import type { Report, Tone } from '../data/page-data.ts';
import { mergeContents, oppositePhaseContents, runContents } from '../data/stack-contents.ts';
import { timelineChartOf } from '../data/timeline-chart.ts';
import type { Look, Watched } from './feed.ts';
import { recordedWalk } from './recorded-walk.ts';

/** Cluster clients, and the flags that point a printed kubectl command at the same cluster. */
export interface UiClients extends Clients {
  readonly kubectlFlags: readonly string[];
}

export const STATUS_TONES: Readonly<Record<StackState, Tone>> = {
  Ready: 'good',
  Reconciling: 'busy',
  Deleting: 'busy',
  NotReady: 'warn',
  Failed: 'bad',
};

export async function readStackReport(site: UiClients, id: StackId): Promise<Look<Report>> {
  const fields = { 'metadata.name': ledgerName(id, 'head') };
  const head = { cluster: site.cluster, collection: { type: SECRETS, namespace: id.namespace, fields } };
  const standing = await readStackStatus(site, id);
  if (!standing) {
    return { value: undefined, absence: `There is no stack ${id.name} in namespace ${id.namespace}`, watched: [head] };
  }
  const { prepared, status, states } = standing;
  const explanation = status === 'Ready' ? undefined : await withDiagnoses(site, prepared, explainUnfinished(standing));
  const isDeleting = prepared.operation === 'delete';
  const parts = [runContents({ ...standing, explanation }, site.kubectlFlags), oppositePhaseContents(prepared)];
  const { ready, total } = tally(states);
  const value = {
    title: `${id.namespace}/${id.name}`,
    source: 'stack',
    verdict: {
      word: status,
      tone: STATUS_TONES[status],
      sentence: `revision ${prepared.revision.number}: ${ready} of ${total} objects are ${isDeleting ? 'gone' : 'ready'}`,
    },
    ...mergeContents(parts, sentenceMaskerFor(prepared)),
    // Nothing records when a deletion began, once its object has gone.
    timelines: isDeleting ? [] : [timelineChartOf({ prepared, walk: recordedWalk(standing, site.clock) }, 'recorded')],
  };
  return { value, watched: [head, ...(await watchesOf(site, prepared))] };
}

/** Returns one watch for each kind, selected by the stack's label. */
async function watchesOf(site: Clients, { id, revision }: PreparedRun): Promise<Watched[]> {
  const requests = new Requests(site);
  const objects = revision.entries.filter(({ virtual }) => !virtual).map(({ object }) => object);
  const watches = [...groupBy(objects, ({ cluster, type }) => `${cluster} ${type}`).values()].map(async (alike) => {
    const address = await requests.addressOf(alike[0]!, 'any').catch(() => undefined);
    const isInOne = distinct(alike.map(({ home }) => home)).length === 1;
    const scope = {
      namespace: (isInOne && address?.namespace) || undefined,
      labels: { [STACK_LABEL]: stackLabelOf(id) },
    };
    return address ? { cluster: requests.clusterOf(alike[0]!), collection: { type: address.type, ...scope } } : [];
  });
  return (await Promise.all(watches)).flat();
}
