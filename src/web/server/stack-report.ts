import { LEASES } from '../../cluster/lease.ts';
import type { Collection } from '../../cluster/port.ts';
import type { Clients } from '../../engine/clients/clients.ts';
import { Requests } from '../../engine/clients/requests.ts';
import { diagnoseRun } from '../../engine/diagnose-run.ts';
import { HEAD_TYPE, LEDGER_LABEL, SECRETS } from '../../engine/ledger/secret-store.ts';
import { sentenceMaskerFor } from '../../engine/prepare/run-maskers.ts';
import type { ObjectState, StackStatus } from '../../engine/stack-status.ts';
import { Walk } from '../../engine/walk/walk.ts';
import { MANAGER } from '../../kube/managed-fields.ts';
import type { Clock } from '../../model/clock.ts';
import { nameOf } from '../../model/object.ts';
import type { StackId } from '../../model/stack.ts';
import { unexaminedLines } from '../../report/diagnosis.ts';
import { statusNotes } from '../../report/stack-status.ts';
import { gatesOpenAt } from '../../report/timeline.ts';
import { STACK_LABEL, stackKeyOf, stackLabelOf } from '../../revision/ownership.ts';
import type { StackState } from '../../revision/state.ts';
import type { LiveReport, RowStatus } from '../data/live-data.ts';
import { objectRefOf } from '../data/object-ref.ts';
import type { CardState, TimelineChart, Tone } from '../data/page-data.ts';
import { mergeContents, noteSectionOf } from '../data/report-contents.ts';
import { oppositePhaseContents, runContents } from '../data/stack-contents.ts';
import { timelineChartOf } from '../data/timeline-chart.ts';
import type { Watched } from './shared-watches.ts';

export interface UiClients extends Clients {
  readonly kubectlFlags: readonly string[];
  /** The only namespace that is shown, if there is one. */
  readonly scope: string | undefined;
}

/** A subject as it was just read. Its report costs more requests, so it is made only if a page shows it. */
export interface FoundSubject {
  readonly row: RowStatus;
  readonly report: () => Promise<LiveReport>;
}

const TONES: Readonly<Record<StackState, Tone>> = {
  Ready: 'good',
  Reconciling: 'busy',
  Deleting: 'busy',
  NotReady: 'warn',
  Failed: 'bad',
};

const CARD_STATES: Readonly<Record<ObjectState, CardState | undefined>> = {
  pending: 'waiting',
  waiting: 'applied',
  ready: 'ready',
  unverified: 'unverified',
  failed: 'failed',
  missing: 'missing',
  unknown: 'unknown',
  deleting: 'deleting',
  deleted: 'gone',
  kept: undefined,
};

export function headsIn(namespace: string | undefined): Collection {
  return { type: SECRETS, namespace, fields: { type: HEAD_TYPE } };
}

export function stackRowOf({ status, ready, total, hasDrift }: StackStatus): RowStatus {
  const isDrifted = hasDrift && status === 'Ready';
  return { status, tone: isDrifted ? 'warn' : TONES[status], progress: `${ready} of ${total}`, isDrifted };
}

export async function stackReportOf(clients: UiClients, stack: StackStatus): Promise<LiveReport> {
  const { prepared, status, objects, isRunning, hasDrift, next } = stack;
  const { holdups = [], unexamined } = status === 'Ready' ? {} : await diagnoseRun(clients, stack);
  // An object that only lacks a run is no cause. The remarks say what to run.
  const lacksRun = new Set(
    objects.flatMap(({ object, state, error }) => (next && state === 'pending' && !error ? object : [])),
  );
  const explanation = {
    holdups: holdups.filter(({ object, severity }) => !lacksRun.has(object) || severity === 'broken'),
  };
  const current = runContents({ ...stack, explanation }, clients.kubectlFlags);
  const pictures = current.pictures.map((picture) => ({ ...picture, cards: withStates(picture.cards, stack) }));
  const drifted = objects.flatMap(({ object, state, drift }) =>
    drift.length > 0 && state !== 'missing' ? { object, message: `${nameOf(object)}: ${drift.join(', ')}` } : [],
  );
  const notes = [noteSectionOf('Drifted', drifted), ...current.notes];
  const parts = [{ ...current, pictures, notes }, oppositePhaseContents(prepared)];
  const isDeleting = prepared.operation === 'delete';
  const { tone, progress } = stackRowOf(stack);
  const sentence = `revision ${prepared.revision.number}: ${progress} objects are ${isDeleting ? 'gone' : 'ready'}`;
  const timeline = (): TimelineChart => {
    const walk = recordedWalk(stack, clients.clock);
    const chart = timelineChartOf({ prepared, walk }, 'recorded', clients.clock.now());
    return { ...chart, bars: withStates(chart.bars, stack) };
  };
  return {
    title: stackKeyOf(prepared.id),
    source: 'stack',
    verdict: { word: status, tone, sentence },
    ...mergeContents(parts, sentenceMaskerFor(prepared)),
    // Nothing records when a deletion began, once its object has gone.
    timelines: isDeleting ? [] : [timeline()],
    remarks: [...(isRunning && !hasDrift ? [] : statusNotes(stack)), ...unexaminedLines(unexamined).filter(Boolean)],
  };
}

/** Gives cards or bars the states that `status` prints. Where an object is drawn twice, that is the state of the last. */
function withStates<T extends { id: string; state?: CardState }>(drawn: readonly T[], { objects }: StackStatus): T[] {
  const states = new Map(objects.map(({ object, state }) => [objectRefOf(object).id, CARD_STATES[state]]));
  const last = new Map(drawn.map((one) => [one.id, one]));
  return drawn.map((one) => (last.get(one.id) === one ? { ...one, state: states.get(one.id) ?? one.state } : one));
}

/** Returns the watches of a stack's ledger, its Lease and its objects. Each covers one kind for all stacks. */
export async function stackWatches(clients: UiClients, id: StackId, stack?: StackStatus): Promise<Watched[]> {
  const { cluster, scope } = clients;
  const label = stackLabelOf(id);
  const concerns: Watched['concerns'] = ({ labels = {} }) =>
    [labels[STACK_LABEL], labels[LEDGER_LABEL]].includes(label);
  const ledger = [headsIn(scope), { type: LEASES, namespace: scope, labelled: LEDGER_LABEL }];

  const requests = new Requests(clients);
  const objects = stack?.prepared.revision.entries.flatMap(({ object, virtual }) => (virtual ? [] : object)) ?? [];
  const samples = new Map(
    objects.map((object) => [`${object.cluster} ${object.type} ${scope && object.home}`, object]),
  );
  const kinds = [...samples.values()].map(async (object): Promise<Watched[]> => {
    const address = await requests.addressOf(object, 'any').catch(() => undefined);
    if (!address) return [];
    // An account that is shown one namespace may have no rights across all of them.
    const collection = {
      type: address.type,
      namespace: (scope && address.namespace) || undefined,
      labelled: STACK_LABEL,
    };
    return [{ cluster: requests.clusterOf(object), collection, concerns }];
  });
  return [...ledger.map((collection) => ({ cluster, collection, concerns })), ...(await Promise.all(kinds)).flat()];
}

/** Reconstructs the walk of the current revision from the times in the ledger and in managedFields. */
function recordedWalk({ prepared, history, states }: StackStatus, clock: Clock): Walk {
  const { layout, revision, found, ledger } = prepared;
  const { network, plan } = layout;
  const start = Math.floor(Date.parse(ledger!.head.revisions.at(-1)!.created) / 1000) * 1000;
  const readyAt = new Map(
    revision.entries.map(({ object }, index) => [
      object,
      Date.parse(ledger!.states[index]!.ready ?? states[index]!.ready ?? ''),
    ]),
  );
  const times = new Float64Array(network.size).fill(NaN);
  for (const event of history.schedule) {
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
  for (const event of [...history.schedule].sort((a, b) => times[a]! - times[b]!)) walk.progress.fire(event, []);
  return walk;
}
