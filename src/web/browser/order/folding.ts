import { distinct } from '../../../model/collections.ts';
import { neighboursOf } from './arrows.ts';
import type { GraphIndex } from './graph-index.ts';

/** Up to these sizes a picture opens with its stacks, or its lanes, unfolded. */
const MOST_FOR_OPEN_STACKS = 24;
const MOST_FOR_OPEN_LANES = 100;
const LONGEST_RANGE = 24;
const CARDS_PER_PAGE = 90;
const LANES_PER_PAGE = 40;
/** Unfolding everything stops here, and the rest unfolds one by one. */
const MOST_UNFOLDED_AT_ONCE = 600;

export interface Folding {
  readonly all?: boolean;
  /** How many pages of each lane or stack are shown, by key. Zero means folded. */
  readonly pages: Readonly<Record<string, number>>;
}

export interface FoldChange {
  readonly key: string;
  readonly pages: number;
}

export interface GraphSection {
  readonly key: string;
  /** `stack` heads the lanes of a child stack, and `run` stands for lanes that are left out. */
  readonly kind: 'lane' | 'stack' | 'run';
  readonly stack: number;
  readonly depth: number;
  readonly label: string;
  /** For a child stack: the name of its owner. */
  readonly name?: string;
  /** The name of its stack, if no heading shows it. */
  readonly caption?: string;
  readonly isOpen: boolean;
  readonly isDim: boolean;
  readonly toggle: FoldChange;
  readonly cards: readonly number[];
  readonly hidden: readonly number[];
  readonly more?: FoldChange;
  readonly size: number;
}

type SectionSpec = Partial<GraphSection> & Omit<GraphSection, 'cards' | 'hidden' | 'size'>;

interface Selection {
  /** The cards of a finding. Everything else is dimmed and folded. */
  readonly focus?: readonly number[];
  readonly selected?: number;
}

function runLabel(labels: readonly string[]): string {
  const range = distinct([labels[0], labels.at(-1)]).join(' to ');
  return labels.length === 1 || range.length <= LONGEST_RANGE
    ? range
    : `${labels.length.toLocaleString('en')} other steps`;
}

/** Lists the visible sections from top to bottom. Their number is bounded, however large the graph. */
export function visibleSections(
  graphIndex: GraphIndex,
  folding: Folding,
  { focus, selected }: Selection,
): GraphSection[] {
  const { stacks, lanes, cards } = graphIndex.picture;
  const chosen = selected === undefined ? [] : [selected];
  const wanted = [...(focus ?? chosen.flatMap((card) => neighboursOf(graphIndex, card))), ...chosen];
  const selectedLanes = new Set(graphIndex.ancestryOf(selected).map((card) => cards[card]!.lane));
  const pinned = new Set(wanted.flatMap((card) => graphIndex.ancestryOf(card)));
  const pinnedLanes = new Set([...pinned].map((card) => cards[card]!.lane));
  const pinnedOwners = new Set(wanted.flatMap((card) => graphIndex.ancestryOf(card).slice(1)));
  // A finding must fit on one screen, so only the narrowest stack that holds all of it shows its other steps.
  const isTight = focus !== undefined && !folding.all;
  const [line = [], ...lines] = wanted.map((card) => graphIndex.ancestryOf(card).slice(1));
  const homeOwner = line.find((owner) => lines.every((other) => other.includes(owner)));
  const home = (isTight && cards[homeOwner ?? -1]?.opens) || 0;
  const sections: GraphSection[] = [];
  const add = ({ cards = [], hidden = [], ...section }: SectionSpec): void =>
    void sections.push({ cards, hidden, size: cards.length + hidden.length, ...section });
  let weight = 0;
  const opensByItself = (isSmall: boolean): boolean =>
    (folding.all ?? (!focus && isSmall)) && weight < MOST_UNFOLDED_AT_ONCE;

  const addRun = (run: readonly number[], depth: number, toggle: FoldChange): void => {
    if (run.length === 0 || (isTight && toggle.pages === 1 && lanes[run[0]!]!.stack !== home)) return;
    const hidden = run.flatMap((lane) => graphIndex.contentsOf(lane));
    const label = runLabel(run.map((lane) => lanes[lane]!.label));
    const key = `${graphIndex.laneKey(run[0]!)}|run`;
    add({ key, kind: 'run', stack: lanes[run[0]!]!.stack, depth, label, isOpen: false, isDim: true, toggle, hidden });
  };

  const addLane = (lane: number, depth: number, isSmall: boolean): void => {
    const { label, cards: members, stack } = lanes[lane]!;
    const caption = isTight && stack !== home ? cards[stacks[stack]!.owner!]!.name : undefined;
    const key = graphIndex.laneKey(lane);
    const isPinned = pinnedLanes.has(lane);
    const byItself = opensByItself(isSmall);
    const pages = folding.pages[key] ?? Number(byItself || (selectedLanes.has(lane) && !focus));
    const isOpen = pages > 0 || (isPinned && folding.pages[key] === undefined);
    const shown = members.filter((card, index) => isOpen && (pinned.has(card) || index < pages * CARDS_PER_PAGE));
    const isShown = new Set(shown);
    const hidden = members.filter((card) => !isShown.has(card));
    const more = isOpen && hidden.length > 0 ? { key, pages: pages + 1 } : undefined;
    const toggle = { key, pages: Number(!isOpen) };
    const isDim = focus !== undefined && !isPinned;
    add({
      key: `${key}|${lane}`,
      kind: 'lane',
      stack,
      depth,
      label,
      caption,
      isOpen,
      isDim,
      toggle,
      cards: shown,
      hidden,
      more,
    });
    weight += shown.length + 1;
    for (const card of shown) if (cards[card]!.opens !== undefined) addChild(card, depth + 1);
  };

  const addChild = (owner: number, depth: number): void => {
    const { id: key, kind, name, opens } = cards[owner]!;
    const pages =
      folding.pages[key] ?? Number(pinnedOwners.has(owner) || opensByItself(cards.length <= MOST_FOR_OPEN_STACKS));
    if (pages === 0) return;
    if (isTight && opens !== home) return addStack(opens!, depth);
    const [isDim, toggle] = [focus !== undefined && !pinned.has(owner), { key, pages: 0 }];
    const size = graphIndex.inside(owner).length;
    add({
      key,
      kind: 'stack',
      stack: opens!,
      depth,
      label: `${kind} ${name}`,
      name,
      isOpen: true,
      isDim,
      toggle,
      size,
    });
    addStack(opens!, depth);
  };

  const addStack = (stack: number, depth: number): void => {
    const key = graphIndex.stackKey(stack);
    const own = stacks[stack]!.lanes;
    const pages = folding.pages[key] ?? Number(!focus || folding.all === true);
    const isSmall = own.reduce((sum, lane) => sum + lanes[lane]!.cards.length, 0) <= MOST_FOR_OPEN_LANES;
    const further = { key, pages: pages + 1 };
    let run: number[] = [];
    own.forEach((lane, index) => {
      if (index >= pages * LANES_PER_PAGE && !pinnedLanes.has(lane)) return void run.push(lane);
      addRun(run, depth, further);
      run = [];
      addLane(lane, depth, isSmall);
    });
    addRun(run, depth, further);
  };

  if (home === 0) addStack(0, 0);
  else addChild(homeOwner!, 0);
  return sections;
}
