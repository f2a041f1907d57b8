import { cached, distinct, groupBy } from '../../model/collections.ts';
import type { EventId, Gate, Graph, Reason, Window } from '../../model/graph.ts';
import type { KubeObject } from '../../model/object.ts';
import { gateLink, linkOf, placement, windowLink, type Link } from '../../prove/describe-waits.ts';
import type { Progress } from '../../prove/progress.ts';
import type { LifecycleIndex } from './lifecycles.ts';
import { locationText } from './object-ref.ts';
import type { CardWait, PhaseView } from './page-data.ts';

/** Limits the cards listed behind one barrier. Two groups that wait through it would otherwise grow quadratically. */
const MOST_BEHIND_A_BARRIER = 20;

/** The cards that waits are added to. */
interface CardIndex {
  readonly picture: PhaseView;
  readonly graph: Graph;
  readonly lives: LifecycleIndex;
  cardAt(event: EventId): number | undefined;
  find(object: KubeObject): number | undefined;
}

/** Adds the gates and windows of a graph to the cards that they delay. */
export function addWaits(view: CardIndex, progress: Progress | undefined): void {
  const writer = new WaitWriter(view, progress);
  for (const { events } of view.lives.all) writer.placing(events[0]!);
  for (const gate of view.graph.gates) writer.gate(gate);
  for (const window of view.graph.windows) writer.window(window);
}

class WaitWriter {
  readonly #view: CardIndex;
  readonly #progress: Progress | undefined;
  readonly #reasons = new Map<string, number>();
  readonly #behind = new Map<EventId, number[]>();
  /** Why the next step waits for each step, by the step's stack and label. */
  readonly #rules = new Map<string, string>();
  readonly #placings = new Set<Gate>();

  constructor(view: CardIndex, progress: Progress | undefined) {
    this.#view = view;
    this.#progress = progress;
    for (const { event, reason } of view.graph.gates) {
      const { step, object } = view.graph.events[event]!;
      if (step !== 'barrier' || reason.within === undefined || reason.within === view.lives.labelOf(event)) continue;
      this.#rules.set(`${object?.key} ${reason.within}`, reason.because);
    }
  }

  placing(event: EventId): void {
    const { lives } = this.#view;
    const placing = lives.placingOf(event);
    if (!placing?.isWithin) return;
    const { gate, barrier, reason } = placing;
    const rule = this.#rules.get(`${lives.events[barrier]!.object?.key} ${reason.within}`);
    const text = placement(lives.events[event]!, lives.events[barrier]!, true);
    const link = linkOf(lives.events[event]!, text, { ...reason, because: rule || reason.because });
    this.#placings.add(gate);
    this.#add(link, {
      card: this.#view.cardAt(event)!,
      on: [],
      isImplied: true,
      isMet: this.#progress?.has(barrier),
    });
  }

  gate(gate: Gate): void {
    const { lives, picture } = this.#view;
    const { reason, count } = gate;
    const event = lives.events[gate.event]!;
    if (reason.kind === 'step' || this.#placings.has(gate) || count === 0) return;
    // The order of the lanes already shows what a step waits for.
    if (event.step === 'barrier' && reason.within !== undefined) return;
    const subject = event.step === 'barrier' ? (reason.objects?.[0] ?? event.object) : undefined;
    const card = subject ? this.#view.find(subject) : this.#view.cardAt(gate.event);
    const inputs = gate.on.filter((input) => input !== 0);
    if (card === undefined || (inputs.length < gate.on.length && inputs.length === 0)) return;

    // A deletion is shown in its own step only, and not also in the step that began the teardown.
    if (gate.reasonFor && inputs.every((input) => lives.isStep(input)) && lives.placingOf(gate.event)?.isWithin) return;

    // An object that is written twice is still one object.
    const behind = inputs.flatMap((input) => this.#cardsBehind(input)).filter((other) => other !== card);
    const on = [...groupBy(behind, (other) => picture.cards[other]!.id).values()].map(([first]) => first!);
    const isQuorum = count < inputs.length && on.length === inputs.length && !gate.reasonFor && !gate.window;
    const quorum = isQuorum ? `${count} of ${on.length}` : undefined;
    const stackOf = (other: number): number => picture.lanes[picture.cards[other]!.lane]!.stack;
    const { opens } = picture.cards[card]!;
    const isImplied = reason.kind === 'order' && on.every((other) => stackOf(other) === opens);
    const isMet = this.#progress?.satisfies(gate);
    this.#add(gateLink(lives.events, gate), { card, on, quorum, isImplied: isImplied || undefined, isMet });
  }

  window(window: Window): void {
    const { lives } = this.#view;
    const link = windowLink(lives.events, window, window.unless[0]);
    const card = this.#view.cardAt(window.event) ?? (link.object && this.#view.find(link.object));
    const on = this.#cardsBehind(window.closedBy).filter((other) => other !== card);
    if (card !== undefined) this.#add(link, { card, on, isWindow: true });
  }

  #cardsBehind(event: EventId): number[] {
    const { lives } = this.#view;
    const card = this.#view.cardAt(event);
    if (card !== undefined) return [card];
    if (lives.isStep(event)) return [];
    if (!this.#behind.has(event)) {
      // Barriers can form a cycle.
      this.#behind.set(event, []);
      const inputs = lives.network.gatesOf(event).flatMap(({ on }) => on.slice(0, MOST_BEHIND_A_BARRIER));
      this.#behind.set(event, distinct(inputs.flatMap((on) => this.#cardsBehind(on))).slice(0, MOST_BEHIND_A_BARRIER));
    }
    return this.#behind.get(event)!;
  }

  #add(link: Link, wait: Omit<CardWait, 'text' | 'reason' | 'place'>): void {
    const { waits } = this.#view.picture;
    waits.push({ ...wait, text: link.text, reason: this.#numberOf(link), place: locationText(link.origin) });
  }

  #numberOf({ because, imposedBy }: Pick<Reason, 'because' | 'imposedBy'>): number {
    const { reasons } = this.#view.picture;
    return cached(this.#reasons, `${imposedBy} ${because}`, () => reasons.push({ because, imposedBy }) - 1);
  }
}
