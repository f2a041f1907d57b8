import { OUR_API, OUR_GROUP, PART_OF } from '../../cliques/model/labels.ts';
import type { CliquePod } from '../../cliques/model/pod.ts';
import { isAvailable, readyPods, type Clique, type Replica } from '../../cliques/model/replica.ts';
import { templateOf } from '../../cliques/model/template.ts';
import { knownType } from '../../controller-runtime/resource-types.ts';
import { readReplicas } from '../../diagnose/kinds/cliques.ts';
import { CachedReader } from '../../diagnose/live/cached-reader.ts';
import { present } from '../../diagnose/live/observed-object.ts';
import { diagnoseObject } from '../../engine/diagnose-object.ts';
import { conditionOf } from '../../kube/conditions.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { numberAt, textsAt } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { counted } from '../../model/phrases.ts';
import type { StackId } from '../../model/stack.ts';
import { podTrouble } from '../../readiness/pods.ts';
import { stackKeyOf } from '../../revision/ownership.ts';
import { stuckFinding } from '../data/chain-findings.ts';
import type { RowStatus } from '../data/live-data.ts';
import { objectRefOf } from '../data/object-ref.ts';
import type { Card, CardState, CardWait, Lane, PhaseView, Report } from '../data/page-data.ts';
import type { Watched } from './shared-watches.ts';
import type { UiClients } from './stack-report.ts';

export function cliqueSetRowOf(set: LiveObject): RowStatus {
  if (set.metadata.deletionTimestamp) return { status: 'Deleting', tone: 'busy' };
  const ready = conditionOf(set, 'Ready');
  const progress = `${numberAt(set, 'status', 'availableReplicas') ?? 0} of ${templateOf(set).replicas}`;
  if (!ready || ready.observedGeneration !== set.metadata.generation)
    return { status: 'Pending', tone: 'busy', progress };
  if (ready.isTrue) return { status: 'Ready', tone: 'good', progress };
  return { status: ready.reason || 'NotReady', tone: ready.reason === 'Invalid' ? 'bad' : 'warn', progress };
}

export async function cliqueSetReportOf(clients: UiClients, live: LiveObject): Promise<Report> {
  const [set, reader] = [present(live), new CachedReader(clients)];
  const { status: word, tone } = cliqueSetRowOf(live);
  const [replicas, diagnosis] = await Promise.all([readReplicas(set, reader), diagnoseObject(clients, set)]);
  const isDeleting = diagnosis.state === 'terminating';
  const pictures = (isDeleting ? (['stop'] as const) : (['start-up', 'stop'] as const)).map((phase) =>
    cliqueSetView(replicas, phase),
  );
  const cards = new Map(pictures[0]!.cards.map(({ id }, card) => [id, card]));
  const context = {
    picture: pictures[0]!.id,
    cardOf: (object: KubeObject) => cards.get(objectRefOf(object).id),
    hasFailed: tone === 'bad',
    kubectlFlags: clients.kubectlFlags,
  };
  return {
    title: stackKeyOf(set),
    source: 'PodCliqueSet',
    verdict: { word, tone, sentence: diagnosis.summary },
    pictures,
    findings: diagnosis.stuck ? [stuckFinding(diagnosis.summary, [], diagnosis, context)] : [],
    notes: [{ title: 'Could not see', items: reader.unseen.map(({ message }) => ({ text: message })) }],
    timelines: [],
  };
}

/** Returns the watches of a set's cliques and pods. The sets of a namespace share them. */
export function cliqueWatches({ cluster }: UiClients, { namespace, name }: StackId): Watched[] {
  return [knownType(OUR_API.apiVersion, 'PodClique'), knownType('v1', 'Pod')].map((type) => ({
    cluster,
    collection: { type, namespace, labels: OUR_API.managedBy },
    concerns: ({ labels }) => labels?.[PART_OF] === name,
  }));
}

/** A PodClique as it is drawn, whether it is wanted or stopping. */
interface DrawnClique {
  readonly name: string;
  readonly parents: readonly string[];
  readonly pods: readonly CliquePod[];
  readonly state: CardState;
  readonly note: string;
  readonly quorum?: string;
}

function drawnCliques({ cliques, stopping }: Replica): DrawnClique[] {
  const going = stopping.map(({ object, pods }): DrawnClique => ({
    name: object.metadata.name,
    parents: textsAt(object, 'spec', 'startsAfter'),
    pods,
    state: pods.every((pod) => pod.object.metadata.deletionTimestamp) ? 'deleting' : 'waiting',
    note: `it is to stop, and has ${counted(pods.length, 'pod')} left`,
  }));
  const names = new Set(going.map(({ name }) => name));
  const wanted = cliques
    .filter(({ name }) => !names.has(name))
    .map((clique): DrawnClique => {
      const { name, parents, minAvailable, replicas, pods, leaving } = clique;
      const note = `${readyPods(clique)} of ${replicas} pods are ready, and minAvailable is ${minAvailable}`;
      return {
        name,
        parents,
        pods: [...pods, ...leaving],
        state: stateOf(clique),
        note,
        quorum: `${minAvailable} of ${replicas}`,
      };
    });
  return [...wanted, ...going];
}

const REASONS = {
  'start-up': { because: 'A clique starts once minAvailable pods of each parent are Ready.', imposedBy: 'author' },
  stop: { because: 'Cliques stop in the reverse of their start-up order.', imposedBy: 'Tideway' },
};

/** Shows a set with a lane for each replica, and a card for each clique with its pods inside. */
function cliqueSetView(replicas: readonly Replica[], phase: keyof typeof REASONS): PhaseView {
  const stacks: PhaseView['stacks'] = [{ lanes: [] }];
  const [lanes, cards, waits]: [Lane[], Card[], CardWait[]] = [[], [], []];
  const addLane = (stack: number, label: string): number => {
    stacks[stack]!.lanes.push(lanes.length);
    return lanes.push({ stack, label, isStep: false, cards: [] }) - 1;
  };
  for (const replica of replicas) {
    const namespace = replica.set.metadata.namespace!;
    // The stop order of a set that runs is only a plan.
    const isPlan = phase === 'stop' && replica.isWanted;
    const addCard = (card: Card): number => {
      lanes[card.lane]!.cards.push(cards.length);
      return cards.push(isPlan ? { ...card, state: undefined, note: undefined } : card) - 1;
    };
    const lane = addLane(0, `replica ${replica.index}`);
    const placed = new Map<string, DrawnClique & { card: number }>();
    for (const clique of drawnCliques(replica)) {
      const { name, state, note, pods } = clique;
      const identity = objectRefOf({ group: OUR_GROUP, kind: 'PodClique', namespace, name });
      const card = addCard({ ...identity, namespace, lane, state, note });
      placed.set(name, { ...clique, card });
      if (pods.length === 0) continue;
      const inner = addLane((cards[card]!.opens = stacks.push({ owner: card, lanes: [] }) - 1), 'pods');
      for (const pod of pods.toSorted((a, b) => a.index - b.index)) addCard(podCard(pod, inner));
    }
    for (const { name, parents, card } of placed.values()) {
      for (const parent of parents.flatMap((one) => placed.get(one) ?? [])) {
        const { quorum } = parent;
        const starts = `PodClique ${name} does not start until ${quorum ?? 'enough'} pods of PodClique ${parent.name} are Ready`;
        const stops = `PodClique ${parent.name} does not stop until the pods of PodClique ${name} are gone`;
        if (phase === 'stop') waits.push({ card: parent.card, on: [card], reason: 0, text: stops });
        else waits.push({ card, on: [parent.card], reason: 0, text: starts, quorum, isMet: parent.state === 'ready' });
      }
    }
  }
  return { id: phase, phase, stacks, lanes, cards, waits, reasons: [REASONS[phase]] };
}

const isHeld = ({ awaitsStart, hasGangGate }: CliquePod): boolean => awaitsStart || hasGangGate;

function stateOf(clique: Clique): CardState {
  if (!clique.object) return 'waiting';
  return isAvailable(clique) ? 'ready' : clique.pods.every(isHeld) ? 'waiting' : 'applied';
}

function podCard(pod: CliquePod, lane: number): Card {
  const { name, namespace = '', deletionTimestamp } = pod.object.metadata;
  const running = pod.isReady ? 'ready' : pod.isFailing ? 'failed' : isHeld(pod) ? 'waiting' : 'applied';
  const identity = objectRefOf({ group: '', kind: 'Pod', namespace, name });
  const state = deletionTimestamp ? 'deleting' : running;
  return { ...identity, namespace, lane, state, note: podTrouble(pod.object)?.reason };
}
