import type { Arrow } from './arrows.ts';
import { CARD, columnsOf, singleColumnOf, tiersOf, type Columns, type Size } from './columns.ts';
import type { GraphSection } from './folding.ts';

const PADDING = 10;
const FOLDED_ROW_HEIGHT = 32;
/** The height in which an arrow moves sideways. */
const BEND = { least: 22, most: 56, slope: 0.16 };
const CLEARANCE = 10;
const LABEL = { widest: 320, narrow: 220, mostLines: 6, line: 16, letter: 6.2 };
/** With more arrows, a single column is harder to read than a picture that scrolls sideways. */
const MOST_IN_A_COLUMN = 14;
const CARD_WIDTH = { least: 184, letter: 7.2, frame: 40 };

export interface Box extends Size {
  readonly x: number;
  readonly y: number;
}

interface Interval {
  readonly left: number;
  readonly right: number;
}

export interface GraphRow {
  readonly section: GraphSection;
  readonly y: number;
  readonly height: number;
  readonly cards: ReadonlyMap<number, Box>;
  /** Space for the summary of hidden cards, clear of every arrow. */
  readonly note?: Box;
}

function linesFor(text: string, perLine: number): number {
  let [lines, used] = [1, 0];
  for (const { length } of text.split(' ')) {
    if (used > 0 && used + length > perLine) [lines, used] = [lines + 1, 0];
    lines += Math.floor(length / perLine);
    used += (length % perLine) + 1;
  }
  return lines;
}

function labelSize({ label, steps }: Arrow, widest: number): Size | undefined {
  if (!label) return undefined;
  const frame = 22 + 22 * (steps?.length ?? 0);
  if (widest === 0) return steps?.length ? { width: frame - 8, height: LABEL.line + 10 } : undefined;
  const width = Math.min(label.length * LABEL.letter + frame, widest);
  const lines = width < widest ? 1 : linesFor(label, (width - frame) / LABEL.letter);
  return { width, height: Math.min(lines, LABEL.mostLines) * LABEL.line + 10 };
}

/** Fits the names while leaving room for three columns. A finding's few cards get the most width. */
function cardWidthFor(names: readonly string[], room: number, isFinding: boolean): number {
  const wanted = names.reduce((most, { length }) => Math.max(most, length), 0) * CARD_WIDTH.letter + CARD_WIDTH.frame;
  const most = Math.min(CARD.widest, room / (isFinding ? 2 : 3) - 2 * CARD.gap);
  return Math.round(Math.max(isFinding ? most : Math.min(wanted, most), CARD_WIDTH.least));
}

export function layOutGraph(
  sections: readonly GraphSection[],
  arrows: readonly Arrow[],
  room: number,
  nameOf: (card: number) => string,
): GraphLayout {
  let best: Attempt | undefined;
  for (const attempt of attemptsAt(
    sections,
    arrows,
    room,
    sections.flatMap(({ cards }) => cards.map(nameOf)),
  )) {
    if (!best || attempt.columns.width < best.columns.width) best = attempt;
    if (best.columns.width <= room) break;
  }
  const { tiers, columns, hasCaptions } = best!;
  const layout = new GraphLayout(columns, room, hasCaptions);
  sections.forEach((section, index) => layout.add(section, tiers[index]!));
  return layout;
}

interface Attempt {
  readonly tiers: number[][][];
  readonly columns: Columns;
  readonly hasCaptions: boolean;
}

/** Yields layouts, from the best looking to the narrowest. Dagre's balanced layout is wider than an aligned one. */
function* attemptsAt(
  sections: readonly GraphSection[],
  arrows: readonly Arrow[],
  room: number,
  names: readonly string[],
): Generator<Attempt> {
  const isFinding = arrows.some(({ steps }) => steps);
  const tiersWith = (perRow: number): number[][][] => sections.map(({ cards }) => tiersOf(cards, arrows, perRow));
  const sideBySide = (cardWidth: number, perRow: number, labelWidth: number, align?: 'UL' | 'DR'): Attempt => {
    const tiers = tiersWith(Math.max(perRow, 2));
    return {
      tiers,
      columns: columnsOf(tiers.flat(), arrows, cardWidth, (arrow) => labelSize(arrow, labelWidth), align),
      hasCaptions: true,
    };
  };
  const hasRoomForTwo = room >= 2 * (CARD_WIDTH.least + CARD.gap);
  if (hasRoomForTwo) {
    const width = cardWidthFor(names, room, isFinding);
    const perRow = Math.floor(room / (width + 2 * CARD.gap));
    yield sideBySide(width, perRow, LABEL.widest);
    // The names in a finding must stay readable, so its cards do not shrink.
    const shapes = [[width, perRow], [width, perRow - 1], ...(isFinding ? [] : [[CARD_WIDTH.least, 2]])] as [
      number,
      number,
    ][];
    for (const shape of shapes)
      for (const align of [undefined, 'UL', 'DR'] as const) yield sideBySide(...shape, LABEL.narrow, align);
    if (arrows.length > MOST_IN_A_COLUMN) return;
  }
  const tiers = tiersWith(1);
  for (const labelWidth of [LABEL.narrow, 0]) {
    const columns = singleColumnOf(tiers.flat(2), arrows, room, (arrow) => labelSize(arrow, labelWidth));
    yield { tiers, columns, hasCaptions: labelWidth > 0 };
  }
}

/** Stacks the sections vertically. Cards without arrows fill the space that the arrows leave. */
export class GraphLayout {
  readonly rows: GraphRow[] = [];
  readonly boxes = new Map<number, Box>();
  /** By rank: the heights between which arrows run straight down. */
  readonly straights = new Map<number, { top: number; bottom: number }>();
  readonly labels = new Map<Arrow, Box>();
  readonly columns: Columns;
  /** Without room for captions, an arrow shows the numbers of its steps alone. */
  readonly hasCaptions: boolean;
  width: number;
  height = 0;
  readonly #room: number;
  readonly #cardWidth: number;
  /** The rank of the next row of linked cards, and where the last one ended. */
  #rank = 0;
  #lastBottom = 0;

  constructor(columns: Columns, room: number, hasCaptions: boolean) {
    this.hasCaptions = hasCaptions;
    this.#cardWidth = columns.cardWidth;
    this.columns = columns;
    this.width = this.#room = Math.max(room, columns.width, this.#cardWidth);
  }

  add(section: GraphSection, tiers: readonly number[][]): void {
    const y = this.height;
    const linked = new Set(tiers.flat());
    const loose = section.cards.filter((card) => !linked.has(card));
    const spare = tiers[0] ? this.#cellsAmong(this.#takenAt(this.#rank, tiers[0])) : [];
    const beside = loose.splice(Math.max(loose.length - spare.length, 0));
    if (section.cards.length > 0) this.height += PADDING;
    while (loose.length > 0) this.#addLoose(loose);
    tiers.forEach((cards, index) => {
      const top = this.#addTier(cards);
      if (index === 0) beside.forEach((card, cell) => this.#put(card, spare[cell]!, top));
    });
    if (section.cards.length > 0) this.height += PADDING - CARD.gap;
    const note = section.cards.length === 0 ? this.#addNote() : undefined;
    // Arrows pass straight through a section with no cards, or they would cross its text.
    if (section.cards.length > 0 && this.#passing(this.#rank - 1).length > 0)
      this.height = Math.max(this.height, this.#lastBottom + this.#bendBelow(this.#rank - 2));
    const cards = new Map(section.cards.map((card) => [card, this.boxes.get(card)!]));
    this.rows.push({ section, y, height: this.height - y, cards, note });
  }

  #addLoose(cards: number[]): void {
    const taken = this.#takenAt(this.#rank - 1);
    const free = this.#cellsAmong(taken);
    const cells = free.length > 0 ? free : [Math.max(...taken.map(({ right }) => right))];
    for (const [cell, card] of cards.splice(0, cells.length).entries()) this.#put(card, cells[cell]!, this.height);
    this.height += CARD.height + CARD.gap;
  }

  #addTier(cards: readonly number[]): number {
    const between = this.#rank - 1;
    if (this.#passing(between).length > 0) {
      const top = this.#lastBottom + this.#bendBelow(between - 1);
      const isLabelled = this.columns.routes.some(({ label }) => label?.rank === between);
      const from = Math.max(this.height - (isLabelled ? 0 : PADDING), top);
      const bottom = from + this.#addLabels(between, from, 0);
      this.straights.set(between, { top, bottom });
      this.height = bottom + this.#bendBelow(between);
    }
    const height = this.#addLabels(this.#rank, this.height, CARD.height);
    const top = this.height + (height - CARD.height) / 2;
    for (const card of cards) this.#put(card, this.columns.centres.get(card)! - this.#cardWidth / 2, top);
    this.#lastBottom = this.height + height;
    this.straights.set(this.#rank, { top: this.height, bottom: this.#lastBottom });
    this.height += height + CARD.gap;
    this.#rank += 2;
    return top;
  }

  /** Places the labels of a rank, and returns its height. */
  #addLabels(rank: number, top: number, least: number): number {
    const here = this.columns.routes.filter(({ label }) => label?.rank === rank);
    const room = Math.max(least, ...here.map(({ label }) => label!.height));
    for (const { arrow, label, xs, firstRank } of here) {
      const { width, height } = label!;
      this.labels.set(arrow, { x: xs[rank - firstRank]! - width / 2, y: top + (room - height) / 2, width, height });
    }
    return room;
  }

  #addNote(): Box {
    const free = this.#freeAmong(
      this.#passing(this.#rank - 1).map((x) => ({ left: x - CLEARANCE, right: x + CLEARANCE })),
    );
    const { left, right } = free.reduce((a, b) => (b.right - b.left > a.right - a.left ? b : a), { left: 0, right: 0 });
    this.height += FOLDED_ROW_HEIGHT;
    return { x: left, y: this.height - FOLDED_ROW_HEIGHT, width: right - left, height: FOLDED_ROW_HEIGHT };
  }

  #put(card: number, x: number, y: number): void {
    this.boxes.set(card, { x, y, width: this.#cardWidth, height: CARD.height });
    this.width = Math.max(this.width, x + this.#cardWidth);
  }

  /** The further an arrow moves sideways after a rank, the more height it needs to be told from its neighbours. */
  #bendBelow(rank: number): number {
    const { routes, centres } = this.columns;
    const shifts = routes.map(({ upper, lower, xs, firstRank }) => {
      const [from, to] = [centres.get(upper)!, ...xs, centres.get(lower)!].slice(Math.max(rank - firstRank + 1, 0));
      return rank + 1 < firstRank || to === undefined ? 0 : Math.abs(to - from!);
    });
    return Math.round(Math.min(Math.max(BEND.least, ...shifts.map((shift) => shift * BEND.slope)), BEND.most));
  }

  #passing(rank: number): number[] {
    return this.columns.routes.flatMap(({ xs, firstRank }) => xs[rank - firstRank] ?? []);
  }

  #takenAt(rank: number, cards: readonly number[] = []): Interval[] {
    const around = (x: number, width: number): Interval => ({
      left: x - width / 2 - CARD.gap,
      right: x + width / 2 + CARD.gap,
    });
    return [
      ...cards.map((card) => around(this.columns.centres.get(card)!, this.#cardWidth)),
      ...this.columns.routes.flatMap(({ xs, firstRank, label }) => {
        const x = xs[rank - firstRank];
        return x === undefined ? [] : around(x, label?.rank === rank ? label.width : 0);
      }),
    ];
  }

  #freeAmong(taken: readonly Interval[]): Interval[] {
    const free: Interval[] = [];
    let left = 0;
    for (const span of [...taken].sort((a, b) => a.left - b.left)) {
      free.push({ left, right: span.left });
      left = Math.max(left, span.right);
    }
    return [...free, { left, right: this.#room }];
  }

  #cellsAmong(taken: readonly Interval[]): number[] {
    const pitch = this.#cardWidth + CARD.gap;
    return this.#freeAmong(taken).flatMap(({ left, right }) =>
      Array.from({ length: Math.floor((right - left + CARD.gap) / pitch) }, (_, cell) => left + cell * pitch),
    );
  }
}
