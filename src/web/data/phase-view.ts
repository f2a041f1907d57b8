import { cached } from '../../model/collections.ts';
import { isPruneStep, type EventId, type Graph, type Phase } from '../../model/graph.ts';
import type { KubeObject } from '../../model/object.ts';
import type { Progress } from '../../prove/progress.ts';
import { LifecycleIndex, type CardEvents } from './lifecycles.ts';
import { locationText, objectRefOf } from './object-ref.ts';
import type { CardState, PhaseView } from './page-data.ts';
import { addWaits } from './waits.ts';

interface ViewOptions {
  readonly phase: Phase;
  readonly input?: string;
  /** For a run: the events that have happened. */
  readonly progress?: Progress;
}

interface LaneSpec {
  readonly owner?: KubeObject;
  readonly label: string;
  /** The lane's position within its stack. */
  readonly position: number;
  readonly isStep: boolean;
}

const UNTOUCHED: LaneSpec = { label: 'not part of this phase', position: Infinity, isStep: false };

/** Builds the page's view of one graph, and maps the graph's objects and events to cards. */
export class PhaseViewBuilder {
  readonly picture: PhaseView;
  readonly lives: LifecycleIndex;
  readonly graph: Graph;
  readonly #phase: Phase;
  readonly #byLife = new Map<CardEvents | undefined, number>();
  readonly #byKey = new Map<string, number>();
  readonly #lanes = new Map<string, number>();

  constructor(graph: Graph, { phase, input, progress }: ViewOptions) {
    const id = input === undefined ? phase : `${input}:${phase}`;
    this.picture = { id, phase, input, stacks: [{ lanes: [] }], lanes: [], cards: [], waits: [], reasons: [] };
    this.graph = graph;
    this.lives = new LifecycleIndex(graph);
    this.#phase = phase;
    const placed = this.lives.all.map((life) => ({ life, step: this.#laneSpecOf(life) }));
    // An owner is applied before the first step of its stack, so its card exists by then.
    for (const { life, step } of placed.sort((a, b) => a.step.position - b.step.position)) {
      const card = this.#add(life.object, step);
      this.#byLife.set(life, card);
      if (progress) this.picture.cards[card]!.state = this.#stateOf(life, progress);
    }
    addWaits(this, progress);
  }

  cardAt(event: EventId): number | undefined {
    return this.#byLife.get(this.lives.at(event));
  }

  find({ key }: KubeObject): number | undefined {
    return this.#byKey.get(key);
  }

  /** Returns an object's card. An object that the phase does not touch gets one on first use. */
  cardOf(object: KubeObject): number {
    return this.find(object) ?? this.#add(object, UNTOUCHED);
  }

  #laneSpecOf({ events: [first] }: CardEvents): LaneSpec {
    const { lives } = this;
    const isDeletion = lives.events[first!]!.step === 'deleting';
    const placing = lives.placingOf(first!);
    if (!placing) {
      const label = isDeletion ? 'once nothing needs it' : 'from the start';
      return { label, position: isDeletion ? lives.events.length : -1, isStep: false };
    }
    const position = lives.headOf(placing.barrier);
    const name = `${placing.isWithin ? '' : 'after '}${lives.labelOf(position)}`;
    const head = lives.events[position]!;
    const isPrune = head.step === 'barrier' && isPruneStep(head.name);
    const label = isDeletion && this.#phase === 'update' && !isPrune ? `pruned, ${name}` : name;
    return { owner: head.object, label, position, isStep: true };
  }

  #add(object: KubeObject, step: LaneSpec): number {
    const { cards, lanes } = this.picture;
    const lane = this.#laneOf(step);
    const { namespace, cluster, origin } = object;
    const card = cards.push({ ...objectRefOf(object), namespace, cluster, place: locationText(origin), lane }) - 1;
    lanes[lane]!.cards.push(card);
    if (!this.#byKey.has(object.key)) this.#byKey.set(object.key, card);
    return card;
  }

  #laneOf({ owner, label, position, isStep }: LaneSpec): number {
    const { stacks, lanes } = this.picture;
    return cached(this.#lanes, `${position} ${label}`, () => {
      const stack = owner ? this.#stackOf(owner) : 0;
      const lane = lanes.push({ stack, label, isStep, cards: [] }) - 1;
      stacks[stack]!.lanes.push(lane);
      return lane;
    });
  }

  #stackOf(object: KubeObject): number {
    const { stacks, cards } = this.picture;
    const owner = this.cardOf(object);
    return (cards[owner]!.opens ??= stacks.push({ owner, lanes: [] }) - 1);
  }

  #stateOf({ events }: CardEvents, progress: Progress): CardState {
    const steps = events.map((event) => this.lives.events[event]!.step);
    const done = new Set(steps.filter((_, index) => progress.has(events[index]!)));
    // A hook that its delete policy removed still counts as ready.
    if (done.has('applied')) return done.has('ready') || !steps.includes('ready') ? 'ready' : 'applied';
    return done.has('gone') ? 'gone' : done.has('deleting') ? 'deleting' : 'waiting';
  }
}
