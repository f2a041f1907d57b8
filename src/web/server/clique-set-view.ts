import { OUR_GROUP } from '../../cliques/model/labels.ts';
import type { CliquePod } from '../../cliques/model/pod.ts';
import { isAvailable, readyPods, type Clique, type Replica } from '../../cliques/model/replica.ts';
import { podTrouble } from '../../readiness/pods.ts';
import { objectRefOf } from '../data/object-ref.ts';
import type { Card, CardState, CardWait, Lane, PhaseView } from '../data/page-data.ts';

const REASONS = {
  'start-up': { because: 'A clique starts once minAvailable pods of each parent are Ready.', imposedBy: 'author' },
  stop: { because: 'Cliques stop in the reverse of their start-up order.', imposedBy: 'Tideway' },
};

/** Shows a set with a lane for each replica, and a card for each clique with its pods inside. */
export function cliqueSetView(replicas: readonly Replica[], phase: keyof typeof REASONS): PhaseView {
  const stacks: PhaseView['stacks'] = [{ lanes: [] }];
  const [lanes, cards, waits]: [Lane[], Card[], CardWait[]] = [[], [], []];
  const addLane = (stack: number, label: string): number => {
    stacks[stack]!.lanes.push(lanes.length);
    return lanes.push({ stack, label, isStep: false, cards: [] }) - 1;
  };
  const addCard = (card: Card): number => {
    lanes[card.lane]!.cards.push(cards.length);
    return cards.push(phase === 'stop' ? { ...card, state: undefined, note: undefined } : card) - 1;
  };

  for (const { set, index, cliques } of replicas) {
    const namespace = set.metadata.namespace!;
    const lane = addLane(0, `replica ${index}`);
    const placed = new Map<string, { clique: Clique; card: number }>();
    for (const clique of cliques) {
      const { name, minAvailable, replicas: wanted, pods, leaving } = clique;
      const note = `${readyPods(clique)} of ${wanted} pods are ready, and minAvailable is ${minAvailable}`;
      const identity = objectRefOf({ group: OUR_GROUP, kind: 'PodClique', namespace, name });
      const card = addCard({ ...identity, namespace, lane, state: stateOf(clique), note });
      placed.set(name, { clique, card });
      if (pods.length + leaving.length === 0) continue;
      const inner = addLane((cards[card]!.opens = stacks.push({ owner: card, lanes: [] }) - 1), 'pods');
      for (const pod of [...pods, ...leaving].sort((a, b) => a.index - b.index)) addCard(podCard(pod, inner));
    }
    for (const { clique, card } of placed.values()) {
      for (const parent of clique.parents.flatMap((name) => placed.get(name) ?? [])) {
        const [own, other] = [clique, parent.clique].map(({ name }) => `PodClique ${name}`);
        const quorum = `${parent.clique.minAvailable} of ${parent.clique.replicas}`;
        const starts = `${own} does not start until ${quorum} pods of ${other} are Ready`;
        const stops = `${other} does not stop until the pods of ${own} are gone`;
        if (phase === 'stop') waits.push({ card: parent.card, on: [card], reason: 0, text: stops });
        else
          waits.push({ card, on: [parent.card], reason: 0, text: starts, quorum, isMet: isAvailable(parent.clique) });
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
