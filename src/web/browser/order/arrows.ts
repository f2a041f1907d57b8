import { cached, distinct, groupBy } from '../../../model/collections.ts';
import { nameOf } from '../../../model/object.ts';
import type { Card, CardWait, PageFinding } from '../../data/page-data.ts';
import type { GraphIndex } from './graph-index.ts';

/** Past this many, arrows hide more than they show. */
const MOST_ARROWS = 28;
const MOST_NEIGHBOURS = 12;
const FEW_CARDS = 6;
const MOST_TO_REDUCE = 300;

/** `from` waits for `to`. */
export interface Arrow {
  readonly from: number;
  readonly to: number;
  readonly kind: 'wait' | 'some' | 'window' | 'fault' | 'missing';
  readonly label?: string;
  readonly steps?: readonly number[];
  readonly waits: CardWait[];
}

export function arrowInWords({ from, to, kind }: Arrow, cards: readonly Card[]): string {
  const verb = kind === 'missing' ? 'does not wait for' : kind === 'window' ? 'must wait for' : 'waits for';
  return `${nameOf(cards[from]!)} ${verb} ${nameOf(cards[to]!)}`;
}

/** Returns the first few cards that a card has arrows to or from. Selecting it brings them into the picture. */
export function neighboursOf(graphIndex: GraphIndex, card: number): number[] {
  const isDrawn = ({ isImplied }: CardWait): boolean => !isImplied;
  const awaited = graphIndex
    .waitsOf(card)
    .filter(isDrawn)
    .flatMap(({ on }) => on);
  const waiting = graphIndex
    .waitsOn(card)
    .filter(isDrawn)
    .map((wait) => wait.card);
  return [awaited, waiting].flatMap((side) => distinct(side).slice(0, MOST_NEIGHBOURS));
}

export function findingArrows(
  { hops, change }: PageFinding,
  graphIndex: GraphIndex,
  visible: ReadonlySet<number>,
): Arrow[] {
  return hops.flatMap(({ label, steps, ...hop }): Arrow[] => {
    const [from, to] = [hop.from, hop.to].map((card) => graphIndex.nearestIn(visible, card));
    if (from === undefined || to === undefined || from === to) return [];
    return [
      {
        from,
        to,
        kind: steps.length > 0 ? 'fault' : 'missing',
        label,
        steps: change === 'reordered' ? [] : steps,
        waits: [],
      },
    ];
  });
}

/** Returns the arrows that neither lanes nor other arrows imply. If there are too many, only the selected card's are drawn. */
export function waitArrows(
  graphIndex: GraphIndex,
  visible: ReadonlySet<number>,
  selected: number | undefined,
): { drawn: Arrow[]; undrawn: number } {
  const all = arrowsBetween(graphIndex, visible);
  const notImplied = all.filter((arrow) => arrow.kind === 'some' || !followsLanes(graphIndex, arrow));
  const candidates = visible.size <= FEW_CARDS ? all : notImplied;
  const needed = candidates.length <= MOST_TO_REDUCE ? reduced(candidates) : candidates;
  if (needed.length <= MOST_ARROWS) return { drawn: needed, undrawn: 0 };
  const drawn = all.filter(({ from }) => from === selected).slice(0, MOST_NEIGHBOURS);
  drawn.push(...all.filter(({ to }) => to === selected).slice(0, MOST_NEIGHBOURS));
  return { drawn, undrawn: all.length - drawn.length };
}

/** A wait of something in a folded stack is drawn from the stack's owner. */
function arrowsBetween(graphIndex: GraphIndex, visible: ReadonlySet<number>): Arrow[] {
  const arrows = new Map<string, Arrow>();
  for (const wait of graphIndex.picture.waits) {
    const card = wait.isImplied ? undefined : graphIndex.nearestIn(visible, wait.card);
    if (card === undefined) continue;
    for (const other of wait.on.map((awaited) => graphIndex.nearestIn(visible, awaited))) {
      if (other === undefined || other === card) continue;
      const [from, to] = wait.isWindow ? [other, card] : [card, other];
      const kind = wait.isWindow ? 'window' : wait.quorum ? 'some' : 'wait';
      const label = wait.on.length === 1 ? wait.quorum : undefined;
      cached(arrows, `${from} ${to}`, (): Arrow => ({ from, to, kind, label, waits: [] })).waits.push(wait);
    }
  }
  return [...arrows.values()];
}

/** Whether the waiting card is in the later lane, in the innermost stack that holds both. */
function followsLanes(graphIndex: GraphIndex, { from, to }: Arrow): boolean {
  const { cards, lanes } = graphIndex.picture;
  const lanesOf = (card: number): number[] => graphIndex.ancestryOf(card).map((each) => cards[each]!.lane);
  const earlier = lanesOf(to);
  return lanesOf(from).some((late) =>
    earlier.some((early) => early < late && lanes[early]!.stack === lanes[late]!.stack),
  );
}

/** Computes the transitive reduction, but keeps every quorum. */
function reduced(arrows: readonly Arrow[]): Arrow[] {
  const kept = new Set(arrows);
  const leaving = groupBy(arrows, ({ from }) => from);
  for (const arrow of arrows) {
    const reached = new Set([arrow.from]);
    for (const card of reached) {
      for (const next of leaving.get(card) ?? []) if (next !== arrow && kept.has(next)) reached.add(next.to);
    }
    if (arrow.kind !== 'some' && !arrow.label && reached.has(arrow.to)) kept.delete(arrow);
  }
  return [...kept];
}
