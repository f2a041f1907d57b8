import { cached, groupBy, pushTo } from '../../../model/collections.ts';
import type { CardWait, PhaseView } from '../../data/page-data.ts';
import type { Route } from '../common/route.ts';

/** Takes one wait of each reason in turn, so that forty mounted ConfigMaps do not hide the ServiceAccount. */
function eachReasonFirst(waits: readonly CardWait[]): CardWait[] {
  const ranked = [...groupBy(waits, ({ reason }) => reason).values()].flatMap((alike) => [...alike.entries()]);
  return ranked.sort(([a], [b]) => a - b).map(([, wait]) => wait);
}

export class GraphIndex {
  readonly picture: PhaseView;
  readonly #waits: Map<number, CardWait[]>;
  readonly #waiters = new Map<number, CardWait[]>();
  readonly #byId: Map<string, number[]>;
  readonly #contents = new Map<number, number[]>();

  constructor(picture: PhaseView) {
    this.picture = picture;
    this.#waits = groupBy(picture.waits, ({ card }) => card);
    this.#byId = groupBy(picture.cards.keys(), (card) => picture.cards[card]!.id);
    for (const wait of picture.waits) for (const card of wait.on) pushTo(this.#waiters, card, wait);
  }

  waitsOf(card: number): readonly CardWait[] {
    return eachReasonFirst(this.#waits.get(card) ?? []);
  }

  waitsOn(card: number): readonly CardWait[] {
    return eachReasonFirst(this.#waiters.get(card) ?? []);
  }

  find({ object, run = '1' }: Route): number | undefined {
    return this.#byId.get(object ?? '')?.[Number(run) - 1];
  }

  routeTo(card: number): Route {
    const { id } = this.picture.cards[card]!;
    const run = this.#byId.get(id)!.indexOf(card) + 1;
    return { object: id, run: run > 1 ? String(run) : undefined, on: undefined, step: undefined };
  }

  ownerOf(card: number): number | undefined {
    const { stacks, lanes, cards } = this.picture;
    return stacks[lanes[cards[card]!.lane]!.stack]!.owner;
  }

  /** Returns a card, the owner of its stack, and so on up to the root. */
  ancestryOf(card: number | undefined): number[] {
    const line: number[] = [];
    for (let next = card; next !== undefined && !line.includes(next); next = this.ownerOf(next)) line.push(next);
    return line;
  }

  nearestIn(visible: ReadonlySet<number>, card: number): number | undefined {
    return this.ancestryOf(card).find((each) => visible.has(each));
  }

  /** The cards of a lane, with those of the stacks that they declare. */
  contentsOf(lane: number): readonly number[] {
    return cached(this.#contents, lane, () =>
      this.picture.lanes[lane]!.cards.flatMap((card) => [card, ...this.inside(card)]),
    );
  }

  inside(card: number): number[] {
    const { stacks, cards } = this.picture;
    return stacks[cards[card]!.opens ?? -1]?.lanes.flatMap((lane) => this.contentsOf(lane)) ?? [];
  }

  /** Keys stay the same when the view is refreshed, and indices do not. */
  stackKey(stack: number): string {
    return this.picture.cards[this.picture.stacks[stack]!.owner ?? -1]?.id ?? '';
  }

  laneKey(lane: number): string {
    const { stack, label } = this.picture.lanes[lane]!;
    return `${this.stackKey(stack)}|${label}`;
  }
}
