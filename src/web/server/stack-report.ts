import type { Clients } from '../../engine/clients/clients.ts';
import { Requests } from '../../engine/clients/requests.ts';
import { diagnoseRun } from '../../engine/diagnose-run.ts';
import { ledgerName, SECRETS } from '../../engine/ledger/secret-store.ts';
import type { PreparedRun } from '../../engine/prepare/prepared-run.ts';
import { sentenceMaskerFor } from '../../engine/prepare/run-maskers.ts';
import { readStackStatus, type StackStatus } from '../../engine/stack-status.ts';
import { Walk } from '../../engine/walk/walk.ts';
import { MANAGER } from '../../kube/managed-fields.ts';
import type { Clock } from '../../model/clock.ts';
import { distinct, groupBy } from '../../model/collections.ts';
import type { StackId } from '../../model/stack.ts';
import { gatesOpenAt } from '../../report/timeline.ts';
import { STACK_LABEL, stackLabelOf } from '../../revision/ownership.ts';
import { tally, type StackState } from '../../revision/state.ts';
import type { Report, Tone } from '../data/page-data.ts';
import { mergeContents } from '../data/report-contents.ts';
import { oppositePhaseContents, runContents } from '../data/stack-contents.ts';
import { timelineChartOf } from '../data/timeline-chart.ts';
import type { Look, Watched } from './feed.ts';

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

export async function readStackReport(clients: UiClients, id: StackId): Promise<Look<Report>> {
  const fields = { 'metadata.name': ledgerName(id, 'head') };
  const head = { cluster: clients.cluster, collection: { type: SECRETS, namespace: id.namespace, fields } };
  const stack = await readStackStatus(clients, id);
  if (!stack) {
    return { value: undefined, absence: `There is no stack ${id.name} in namespace ${id.namespace}`, watched: [head] };
  }
  const { prepared, status, states } = stack;
  const explanation = status === 'Ready' ? undefined : await diagnoseRun(clients, stack);
  const isDeleting = prepared.operation === 'delete';
  const parts = [runContents({ ...stack, explanation }, clients.kubectlFlags), oppositePhaseContents(prepared)];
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
    timelines: isDeleting ? [] : [timelineChartOf({ prepared, walk: recordedWalk(stack, clients.clock) }, 'recorded')],
  };
  return { value, watched: [head, ...(await watchesOf(clients, prepared))] };
}

/** Returns one watch for each kind, selected by the stack's label. */
async function watchesOf(clients: Clients, { id, revision }: PreparedRun): Promise<Watched[]> {
  const requests = new Requests(clients);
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

/** Reconstructs the walk of the current revision from the times in the ledger and in managedFields. */
function recordedWalk({ prepared, walk: { progress }, states }: StackStatus, clock: Clock): Walk {
  const { layout, revision, found, ledger } = prepared;
  const { network, plan } = layout;
  const start = Math.floor(Date.parse(ledger!.head.revisions.at(-1)!.created) / 1000) * 1000;
  const readyAt = new Map(
    revision.entries.map(({ object }, index) => [object, Date.parse(states[index]!.ready ?? '')]),
  );
  const times = new Float64Array(network.size).fill(NaN);
  for (const event of progress.schedule) {
    const { step, object } = plan.events[event]!;
    let stamp = NaN;
    if (step === 'ready' || step === 'gone') stamp = readyAt.get(object)!;
    if (step === 'applied') {
      const written = found.get(object.key)?.metadata.managedFields?.find(({ manager }) => manager === MANAGER)?.time;
      // A later repair of drift is no part of the rollout.
      stamp = Math.min(Date.parse(written ?? ''), readyAt.get(object) || Infinity);
    }
    times[event] = Math.max(
      start,
      gatesOpenAt(network, event, (input) => times[input]),
      stamp || 0,
    );
  }

  const walk = new Walk(network, plan.goal, clock);
  walk.times.set(times);
  for (const event of [...progress.schedule].sort((a, b) => times[a]! - times[b]!)) walk.progress.fire(event, []);
  return walk;
}
