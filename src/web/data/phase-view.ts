import { START } from '../../graph/lifecycle.ts';
import { cached, distinct, distinctBy } from '../../model/collections.ts';
import { isPruneStep, type EventId, type Gate, type Graph, type Phase } from '../../model/graph.ts';
import type { KubeObject } from '../../model/object.ts';
import {
  describeCondition,
  describePlacement,
  gateLink,
  linkOf,
  quorumOf,
  windowLink,
  type Link,
} from '../../prove/describe-waits.ts';
import type { Progress } from '../../prove/progress.ts';
import { LifecycleIndex, type CardEvents } from './lifecycles.ts';
import { locationText, objectRefOf } from './object-ref.ts';
import type { CardState, CardWait, Lane, PhaseView } from './page-data.ts';

interface ViewOptions {
  readonly phase: Phase;
  readonly input?: string;
  readonly progress?: Progress;
  readonly inInput?: number;
}

type LaneSpec = Pick<Lane, 'label' | 'isStep'> & { readonly owner?: KubeObject; readonly position: number };

const UNTOUCHED: LaneSpec = { label: 'not part of this phase', position: Infinity, isStep: false };

/** Builds the page's view of one graph, and maps the graph's objects and events to cards. */
export class PhaseViewBuilder {
  readonly picture: PhaseView;
  readonly lifecycles: LifecycleIndex;
  readonly graph: Graph;
  readonly #byLifecycle = new Map<CardEvents | undefined, number>();
  readonly #byKey = new Map<string, number>();
  /** Where the series of steps begins, by the owner of its stack. */
  readonly #series = new Map<KubeObject | undefined, EventId>();
  readonly #lanes = new Map<string, number>();

  constructor(graph: Graph, { phase, input, progress, inInput }: ViewOptions) {
    const id = input === undefined ? phase : `${input}:${phase}`;
    this.graph = graph;
    this.lifecycles = new LifecycleIndex(graph);
    const objects = { inPhase: new Set(this.lifecycles.all.map(({ object }) => object)).size, inInput };
    this.picture = { id, phase, input, objects, stacks: [{ lanes: [] }], lanes: [], cards: [], waits: [], reasons: [] };
    const placed = this.lifecycles.all.map((lifecycle) => ({ lifecycle, step: this.#laneSpecOf(lifecycle) }));
    // An owner is applied before the first step of its stack, so its card exists by then.
    for (const { lifecycle, step } of placed.sort((a, b) => a.step.position - b.step.position)) {
      const card = this.#add(lifecycle.object, step);
      this.#byLifecycle.set(lifecycle, card);
      if (progress) this.picture.cards[card]!.state = this.#stateOf(lifecycle, progress);
    }
    addWaits(this, progress);
  }

  cardAt(event: EventId): number | undefined {
    return this.#byLifecycle.get(this.lifecycles.at(event));
  }

  find({ key }: KubeObject): number | undefined {
    return this.#byKey.get(key);
  }

  /** Returns an object's card. An object that the phase does not touch gets one on first use. */
  cardOf(object: KubeObject): number {
    return this.find(object) ?? this.#add(object, UNTOUCHED);
  }

  #laneSpecOf({ event, placement }: CardEvents): LaneSpec {
    const { lifecycles } = this;
    const isDeletion = lifecycles.events[event]!.step === 'deleting';
    if (!placement) {
      const label = isDeletion ? 'once nothing needs it' : 'from the start';
      return { label, position: isDeletion ? lifecycles.events.length : -1, isStep: false };
    }
    const position = placement.barrier;
    const head = lifecycles.events[position]!;
    const series = placement.reason.within?.series;
    if (series)
      return {
        owner: head.object,
        label: series,
        position: cached(this.#series, head.object, () => position),
        isStep: false,
      };
    const name = `${placement.reason.within ? '' : 'after '}${describeCondition(head)}`;
    const isPrune = head.step === 'barrier' && isPruneStep(head.name);
    const label = isDeletion && this.picture.phase === 'update' && !isPrune ? `pruned, ${name}` : name;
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
    const steps = events.map((event) => this.lifecycles.events[event]!.step);
    const done = new Set(steps.filter((_, index) => progress.has(events[index]!)));
    // A hook that its delete policy removed still counts as ready.
    if (done.has('applied')) return done.has('ready') || !steps.includes('ready') ? 'ready' : 'applied';
    return done.has('gone') ? 'gone' : done.has('deleting') ? 'deleting' : 'waiting';
  }
}

/** Limits the cards listed behind one barrier. Two groups that wait through it would otherwise grow quadratically. */
const MOST_BEHIND_A_BARRIER = 20;

/** Adds each object's step, each gate and each window to the view, in words. */
function addWaits(view: PhaseViewBuilder, progress: Progress | undefined): void {
  const { lifecycles, picture, graph } = view;
  const { events } = graph;
  const reasons = new Map<string, number>();
  const add = ({ text, because, imposedBy, origin }: Link, wait: Omit<CardWait, 'text' | 'reason'>): void => {
    const reason = cached(reasons, `${imposedBy} ${because}`, () => picture.reasons.push({ because, imposedBy }) - 1);
    picture.waits.push({ ...wait, text, reason, place: locationText(origin) });
  };

  const behind = new Map<EventId, number[]>();
  const cardsBehind = (event: EventId): number[] => {
    const card = view.cardAt(event);
    if (card !== undefined) return [card];
    if (!behind.has(event) && !lifecycles.isStep(event)) {
      // Barriers can form a cycle.
      behind.set(event, []);
      const inputs = lifecycles.network.gatesOf(event).flatMap(({ on }) => on.slice(0, MOST_BEHIND_A_BARRIER));
      behind.set(event, distinct(inputs.flatMap(cardsBehind)).slice(0, MOST_BEHIND_A_BARRIER));
    }
    return behind.get(event) ?? [];
  };

  const placements = new Set<Gate>();
  for (const { event, placement } of lifecycles.all) {
    if (!placement?.reason.within) continue;
    const { barrier, because } = placement.reason.within;
    const text = describePlacement(events[event]!, events[barrier]!, true);
    const link = linkOf(events[event]!, text, { ...placement.reason, because });
    const card = view.cardAt(event)!;
    placements.add(placement.gate);
    // A phase of one step holds nothing back, and nobody declared that step.
    if (picture.lanes.length > 1) add(link, { card, on: [], isImplied: true, isMet: progress?.has(barrier) });
  }

  const stackOf = (card: number): number => picture.lanes[picture.cards[card]!.lane]!.stack;
  // A need that holds back several of an object's steps is told once, for the first.
  const told = new Set<string>();
  for (const gate of graph.gates.toSorted((a, b) => a.event - b.event)) {
    const { reason, count } = gate;
    const event = events[gate.event]!;
    // The order of the lanes already shows what a step waits for.
    if (reason.kind === 'step' || placements.has(gate) || count === 0 || (event.step === 'barrier' && reason.within))
      continue;
    const subject = event.step === 'barrier' ? (reason.objects?.[0] ?? event.object) : undefined;
    const card = subject ? view.find(subject) : view.cardAt(gate.event);
    const inputs = gate.on.filter((input) => input !== START);
    if (card === undefined || (gate.on.length > 0 && inputs.length === 0)) continue;

    // An object that is written twice is still one object.
    const others = inputs.flatMap(cardsBehind).filter((other) => other !== card);
    const on = distinctBy(others, (other) => picture.cards[other]!.id);
    // A deletion is shown in its own step only, and not also in the step that began the teardown.
    if (
      gate.reasonFor &&
      inputs.every((input) => lifecycles.isStep(input)) &&
      lifecycles.placementOf(gate.event)?.reason.within
    )
      continue;
    const key = `${card} ${count} ${gate.on.join()} ${reason.because}`;
    if (told.has(key)) continue;
    told.add(key);
    const quorum = on.length === gate.on.length ? quorumOf(gate) : undefined;
    const isImplied = reason.kind === 'order' && on.every((other) => stackOf(other) === picture.cards[card]!.opens);
    add(gateLink(events, gate), {
      card,
      on,
      quorum,
      isImplied: isImplied || undefined,
      isMet: progress?.satisfies(gate),
    });
  }

  for (const window of graph.windows) {
    const link = windowLink(events, window, window.unless[0]);
    const card = view.cardAt(window.event) ?? (link.object && view.find(link.object));
    const on = cardsBehind(window.closedBy).filter((other) => other !== card);
    if (card !== undefined) add(link, { card, on, isWindow: true });
  }
}
