import { cached, distinct, groupBy } from '../../model/collections.ts';
import { isPruneStep, type EventId, type Gate, type Graph, type Phase, type Window } from '../../model/graph.ts';
import type { KubeObject } from '../../model/object.ts';
import {
  describeCondition,
  describePlacement,
  gateLink,
  linkOf,
  windowLink,
  type Link,
} from '../../prove/describe-waits.ts';
import type { Progress } from '../../prove/progress.ts';
import { LifecycleIndex, type CardEvents } from './lifecycles.ts';
import { locationText, objectRefOf } from './object-ref.ts';
import type { CardState, CardWait, PhaseView } from './page-data.ts';

interface ViewOptions {
  readonly phase: Phase;
  readonly input?: string;
  readonly progress?: Progress;
}

interface LaneSpec {
  readonly owner?: KubeObject;
  readonly label: string;
  readonly position: number;
  readonly isStep: boolean;
}

const UNTOUCHED: LaneSpec = { label: 'not part of this phase', position: Infinity, isStep: false };

/** Builds the page's view of one graph, and maps the graph's objects and events to cards. */
export class PhaseViewBuilder {
  readonly picture: PhaseView;
  readonly lifecycles: LifecycleIndex;
  readonly graph: Graph;
  readonly #byLifecycle = new Map<CardEvents | undefined, number>();
  readonly #byKey = new Map<string, number>();
  readonly #lanes = new Map<string, number>();

  constructor(graph: Graph, { phase, input, progress }: ViewOptions) {
    const id = input === undefined ? phase : `${input}:${phase}`;
    this.picture = { id, phase, input, stacks: [{ lanes: [] }], lanes: [], cards: [], waits: [], reasons: [] };
    this.graph = graph;
    this.lifecycles = new LifecycleIndex(graph);
    const placed = this.lifecycles.all.map((lifecycle) => ({ lifecycle, step: this.#laneSpecOf(lifecycle) }));
    // An owner is applied before the first step of its stack, so its card exists by then.
    for (const { lifecycle, step } of placed.sort((a, b) => a.step.position - b.step.position)) {
      const card = this.#add(lifecycle.object, step);
      this.#byLifecycle.set(lifecycle, card);
      if (progress) this.picture.cards[card]!.state = this.#stateOf(lifecycle, progress);
    }
    const writer = new WaitWriter(this, progress);
    for (const { events } of this.lifecycles.all) writer.placement(events[0]!);
    for (const gate of graph.gates) writer.gate(gate);
    for (const window of graph.windows) writer.window(window);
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

  #laneSpecOf({ events: [first] }: CardEvents): LaneSpec {
    const { lifecycles } = this;
    const isDeletion = lifecycles.events[first!]!.step === 'deleting';
    const placement = lifecycles.placementOf(first!);
    if (!placement) {
      const label = isDeletion ? 'once nothing needs it' : 'from the start';
      return { label, position: isDeletion ? lifecycles.events.length : -1, isStep: false };
    }
    const position = placement.barrier;
    const head = lifecycles.events[position]!;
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

class WaitWriter {
  readonly #view: PhaseViewBuilder;
  readonly #progress: Progress | undefined;
  readonly #reasons = new Map<string, number>();
  readonly #behind = new Map<EventId, number[]>();
  readonly #placements = new Set<Gate>();

  constructor(view: PhaseViewBuilder, progress: Progress | undefined) {
    this.#view = view;
    this.#progress = progress;
  }

  placement(event: EventId): void {
    const { lifecycles } = this.#view;
    const placement = lifecycles.placementOf(event);
    if (!placement?.reason.within) return;
    const { gate, barrier, reason } = placement;
    const text = describePlacement(lifecycles.events[event]!, lifecycles.events[barrier]!, true);
    const link = linkOf(lifecycles.events[event]!, text, { ...reason, because: placement.reason.within.because });
    this.#placements.add(gate);
    this.#add(link, { card: this.#view.cardAt(event)!, on: [], isImplied: true, isMet: this.#progress?.has(barrier) });
  }

  gate(gate: Gate): void {
    const { lifecycles, picture } = this.#view;
    const { reason, count } = gate;
    const event = lifecycles.events[gate.event]!;
    if (reason.kind === 'step' || this.#placements.has(gate) || count === 0) return;
    // The order of the lanes already shows what a step waits for.
    if (event.step === 'barrier' && reason.within !== undefined) return;
    const subject = event.step === 'barrier' ? (reason.objects?.[0] ?? event.object) : undefined;
    const card = subject ? this.#view.find(subject) : this.#view.cardAt(gate.event);
    const inputs = gate.on.filter((input) => input !== 0);
    if (card === undefined || (inputs.length < gate.on.length && inputs.length === 0)) return;

    // A deletion is shown in its own step only, and not also in the step that began the teardown.
    if (
      gate.reasonFor &&
      inputs.every((input) => lifecycles.isStep(input)) &&
      lifecycles.placementOf(gate.event)?.reason.within
    )
      return;

    // An object that is written twice is still one object.
    const behind = inputs.flatMap((input) => this.#cardsBehind(input)).filter((other) => other !== card);
    const on = [...groupBy(behind, (other) => picture.cards[other]!.id).values()].map(([first]) => first!);
    const isQuorum = count < inputs.length && on.length === inputs.length && !gate.reasonFor && !gate.window;
    const quorum = isQuorum ? `${count} of ${on.length}` : undefined;
    const stackOf = (other: number): number => picture.lanes[picture.cards[other]!.lane]!.stack;
    const { opens } = picture.cards[card]!;
    const isImplied = reason.kind === 'order' && on.every((other) => stackOf(other) === opens);
    const isMet = this.#progress?.satisfies(gate);
    this.#add(gateLink(lifecycles.events, gate), { card, on, quorum, isImplied: isImplied || undefined, isMet });
  }

  window(window: Window): void {
    const { lifecycles } = this.#view;
    const link = windowLink(lifecycles.events, window, window.unless[0]);
    const card = this.#view.cardAt(window.event) ?? (link.object && this.#view.find(link.object));
    const on = this.#cardsBehind(window.closedBy).filter((other) => other !== card);
    if (card !== undefined) this.#add(link, { card, on, isWindow: true });
  }

  #cardsBehind(event: EventId): number[] {
    const { lifecycles } = this.#view;
    const card = this.#view.cardAt(event);
    if (card !== undefined) return [card];
    if (lifecycles.isStep(event)) return [];
    if (!this.#behind.has(event)) {
      // Barriers can form a cycle.
      this.#behind.set(event, []);
      const inputs = lifecycles.network.gatesOf(event).flatMap(({ on }) => on.slice(0, MOST_BEHIND_A_BARRIER));
      this.#behind.set(event, distinct(inputs.flatMap((on) => this.#cardsBehind(on))).slice(0, MOST_BEHIND_A_BARRIER));
    }
    return this.#behind.get(event)!;
  }

  #add(link: Link, wait: Omit<CardWait, 'text' | 'reason' | 'place'>): void {
    const { waits, reasons } = this.#view.picture;
    const { text, because, imposedBy, origin } = link;
    const reason = cached(this.#reasons, `${imposedBy} ${because}`, () => reasons.push({ because, imposedBy }) - 1);
    waits.push({ ...wait, text, reason, place: locationText(origin) });
  }
}
