import { cached, distinct, groupBy } from '../../model/collections.ts';
import type { EventId, Gate, Reason, Window } from '../../model/graph.ts';
import { gateLink, linkOf, placement, windowLink, type Link } from '../../prove/describe-waits.ts';
import type { Progress } from '../../prove/progress.ts';
import { placeText } from './object-ref.ts';
import type { Wait } from './page-data.ts';
import type { Drawing } from './phase-view.ts';

/** Whole groups can wait for each other through one barrier, and a list for each member would grow as the square. */
const MOST_BEHIND_A_JOINT = 20;

/** Puts the gates and windows of a graph on the cards that they hold back. */
export function addWaits(drawing: Drawing, progress: Progress | undefined): void {
  const writer = new WaitWriter(drawing, progress);
  for (const { events } of drawing.lives.all) writer.placing(events[0]!);
  for (const gate of drawing.graph.gates) writer.gate(gate);
  for (const window of drawing.graph.windows) writer.window(window);
}

class WaitWriter {
  readonly #drawing: Drawing;
  readonly #progress: Progress | undefined;
  readonly #reasons = new Map<string, number>();
  readonly #behind = new Map<EventId, number[]>();
  /** For each step, by its stack and its label: the rule by which the next step waits for it. */
  readonly #rules = new Map<string, string>();
  readonly #placings = new Set<Gate>();

  constructor(drawing: Drawing, progress: Progress | undefined) {
    this.#drawing = drawing;
    this.#progress = progress;
    for (const { event, reason } of drawing.graph.gates) {
      const { step, object } = drawing.graph.events[event]!;
      if (step !== 'barrier' || reason.within === undefined || reason.within === drawing.lives.labelOf(event)) continue;
      this.#rules.set(`${object?.key} ${reason.within}`, reason.because);
    }
  }

  placing(event: EventId): void {
    const { lives } = this.#drawing;
    const placing = lives.placingOf(event);
    if (!placing?.isWithin) return;
    const { gate, barrier, reason } = placing;
    const rule = this.#rules.get(`${lives.events[barrier]!.object?.key} ${reason.within}`);
    const text = placement(lives.events[event]!, lives.events[barrier]!, true);
    const link = linkOf(lives.events[event]!, text, { ...reason, because: rule || reason.because });
    this.#placings.add(gate);
    this.#add(link, {
      card: this.#drawing.cardAt(event)!,
      on: [],
      isImplied: true,
      isMet: this.#progress?.has(barrier),
    });
  }

  gate(gate: Gate): void {
    const { lives, picture } = this.#drawing;
    const { reason, count } = gate;
    const event = lives.events[gate.event]!;
    if (reason.kind === 'step' || this.#placings.has(gate) || count === 0) return;
    // What a step itself waits for is the lanes before it.
    if (event.step === 'barrier' && reason.within !== undefined) return;
    const subject = event.step === 'barrier' ? (reason.objects?.[0] ?? event.object) : undefined;
    const card = subject ? this.#drawing.find(subject) : this.#drawing.cardAt(gate.event);
    const inputs = gate.on.filter((input) => input !== 0);
    if (card === undefined || (inputs.length < gate.on.length && inputs.length === 0)) return;

    // The step that first calls for a deletion adds nothing to the narrower one that it is placed in.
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
    const { lives } = this.#drawing;
    const link = windowLink(lives.events, window, window.unless[0]);
    const card = this.#drawing.cardAt(window.event) ?? (link.object && this.#drawing.find(link.object));
    const on = this.#cardsBehind(window.closedBy).filter((other) => other !== card);
    if (card !== undefined) this.#add(link, { card, on, isWindow: true });
  }

  #cardsBehind(event: EventId): number[] {
    const { lives } = this.#drawing;
    const card = this.#drawing.cardAt(event);
    if (card !== undefined) return [card];
    if (lives.isStep(event)) return [];
    if (!this.#behind.has(event)) {
      // Joints can form a loop.
      this.#behind.set(event, []);
      const inputs = lives.network.gatesOf(event).flatMap(({ on }) => on.slice(0, MOST_BEHIND_A_JOINT));
      this.#behind.set(event, distinct(inputs.flatMap((on) => this.#cardsBehind(on))).slice(0, MOST_BEHIND_A_JOINT));
    }
    return this.#behind.get(event)!;
  }

  #add(link: Link, wait: Omit<Wait, 'text' | 'reason' | 'place'>): void {
    const { waits } = this.#drawing.picture;
    waits.push({ ...wait, text: link.text, reason: this.#numberOf(link), place: placeText(link.origin) });
  }

  #numberOf({ because, imposedBy }: Pick<Reason, 'because' | 'imposedBy'>): number {
    const { reasons } = this.#drawing.picture;
    return cached(this.#reasons, `${imposedBy} ${because}`, () => reasons.push({ because, imposedBy }) - 1);
  }
}
