import { isAvailable, readyPods } from '../../cliques/model/availability.ts';
import { OUR_GROUP, PART_OF } from '../../cliques/model/labels.ts';
import type { CliquePod } from '../../cliques/model/pod.ts';
import type { Clique, Replica } from '../../cliques/model/replica.ts';
import { diagnose } from '../../diagnose/diagnose.ts';
import { replicasOf } from '../../diagnose/kinds/cliques.ts';
import { CachedReader } from '../../diagnose/live/cached-reader.ts';
import { present } from '../../diagnose/live/observed-object.ts';
import type { KubeObject } from '../../model/object.ts';
import type { StackId } from '../../model/stack.ts';
import { podTrouble } from '../../readiness/pods.ts';
import { stuckFinding } from '../data/chain-findings.ts';
import { objectRefOf } from '../data/object-ref.ts';
import type { Card, CardState, PhaseView, Report } from '../data/page-data.ts';
import { readOwnResource, verdictOfResource } from './custom-resources.ts';
import type { Look } from './feed.ts';
import type { UiClients } from './stack-report.ts';

export async function readCliqueSetReport(site: UiClients, { namespace, name }: StackId): Promise<Look<Report>> {
  const { live, watched } = await readOwnResource(site, 'PodCliqueSet', { namespace, name });
  if (!live)
    return { value: undefined, absence: `There is no PodCliqueSet ${name} in namespace ${namespace}`, watched };
  const [set, survey] = [present(live), new CachedReader(site)];
  const verdict = verdictOfResource(live);
  const [replicas, diagnosis, pods] = await Promise.all([
    replicasOf(set, survey),
    verdict.tone === 'good' ? undefined : diagnose(site, set),
    survey.typeFor({ group: '', kind: 'Pod' }),
  ]);
  const start = cliqueSetView(replicas, 'start-up');
  const cards = new Map(start.cards.map(({ id }, card) => [id, card]));
  const context = {
    picture: start.id,
    cardOf: (object: KubeObject) => cards.get(objectRefOf(object).id),
    hasFailed: verdict.tone === 'bad',
    kubectlFlags: site.kubectlFlags,
  };
  const value = {
    title: `${namespace}/${name}`,
    source: 'PodCliqueSet',
    verdict,
    pictures: [start, cliqueSetView(replicas, 'stop')],
    findings: diagnosis?.stuck ? [stuckFinding(verdict.sentence, [], diagnosis, context)] : [],
    notes: [{ title: 'Could not see', items: survey.unseen.map(({ message }) => ({ text: message })) }],
    timelines: [],
  };
  const collection = { type: pods!, namespace, labels: { [PART_OF]: name } };
  return { value, watched: [...watched, { cluster: site.cluster, collection }] };
}

const REASONS = {
  'start-up': { because: 'A clique starts once minAvailable pods of each parent are Ready.', imposedBy: 'author' },
  stop: { because: 'Cliques stop in the reverse of their start-up order.', imposedBy: 'Tideway' },
};

/** Shows a set with a lane for each replica, and a card for each clique with its pods inside. */
function cliqueSetView(replicas: readonly Replica[], phase: keyof typeof REASONS): PhaseView {
  const picture: PhaseView = {
    id: phase,
    phase,
    stacks: [{ lanes: [] }],
    lanes: [],
    cards: [],
    waits: [],
    reasons: [REASONS[phase]],
  };
  const { stacks, lanes, cards, waits } = picture;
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
        const text = `${own} does not start until ${quorum} pods of ${other} are Ready`;
        waits.push(
          phase === 'stop'
            ? {
                card: parent.card,
                on: [card],
                reason: 0,
                text: `${other} does not stop until the pods of ${own} are gone`,
              }
            : { card, on: [parent.card], reason: 0, text, quorum, isMet: isAvailable(parent.clique) },
        );
      }
    }
  }
  return picture;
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
  return {
    ...identity,
    namespace,
    lane,
    state: deletionTimestamp ? 'deleting' : running,
    note: podTrouble(pod.object)?.reason,
  };
}
