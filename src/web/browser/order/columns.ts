// The horizontal half of the layout, which dagre does. Lanes fix the vertical half.
import { Graph, layout, type EdgeLabel, type GraphLabel, type NodeLabel } from '@dagrejs/dagre';
import { groupBy } from '../../../model/collections.ts';
import type { Arrow } from './arrows.ts';

export const CARD = { height: 48, gap: 12, narrowest: 150, widest: 300 };
const TRACK_GAP = 9;

export interface Size {
  readonly width: number;
  readonly height: number;
}

/** The route of one arrow. Rows of cards have even ranks, and the gaps between them odd ones. */
export interface ArrowRoute {
  readonly arrow: Arrow;
  readonly upper: number;
  readonly lower: number;
  readonly firstRank: number;
  /** Where it passes each rank between its ends. */
  readonly xs: readonly number[];
  readonly label?: Size & { readonly rank: number };
}

export interface Columns {
  readonly centres: ReadonlyMap<number, number>;
  readonly routes: readonly ArrowRoute[];
  readonly cardWidth: number;
  readonly width: number;
}

/** Arranges a lane's cards that have arrows in rows, each below those that it waits for. */
export function tiersOf(cards: readonly number[], arrows: readonly Arrow[], perRow: number): number[][] {
  const touched = new Set(arrows.flatMap(({ from, to }) => [from, to]));
  const members = new Set(cards.filter((card) => touched.has(card)));
  const leaving = groupBy(
    arrows.filter(({ to }) => members.has(to)),
    ({ from }) => from,
  );
  const levels = new Map<number, number>();
  const levelOf = (card: number): number => {
    if (!levels.has(card)) {
      // This placeholder ends the recursion on a cycle.
      levels.set(card, -1);
      levels.set(card, 1 + Math.max(-1, ...(leaving.get(card) ?? []).map(({ to }) => levelOf(to))));
    }
    return levels.get(card)!;
  };
  return [...groupBy(members, levelOf)]
    .sort(([a], [b]) => a - b)
    .flatMap(([, level]) => {
      const rows = Math.ceil(level.length / perRow);
      return [...groupBy(level, (card) => Math.floor((level.indexOf(card) * rows) / level.length)).values()];
    });
}

export function columnsOf(
  tiers: readonly number[][],
  arrows: readonly Arrow[],
  cardWidth: number,
  sizeOf: (arrow: Arrow) => Size | undefined,
  align: GraphLabel['align'],
): Columns {
  if (arrows.length === 0) return { centres: new Map(), routes: [], width: 0, cardWidth };
  const ranks = new Map(tiers.flatMap((cards, tier) => cards.map((card) => [String(card), 2 * tier])));
  const rankOf = (card: number): number => ranks.get(String(card))!;
  const graph = new Graph<GraphLabel, NodeLabel, EdgeLabel>({ multigraph: true });
  // The ranks are given. Dagre's own root, which it adds above them all, is not among them.
  const ranker = (inner: typeof graph): void =>
    inner.nodes().forEach((node) => (inner.node(node).rank = ranks.get(node) ?? -2));
  graph.setGraph({ align, nodesep: 14, edgesep: 14, ranker: ranker as unknown as GraphLabel['ranker'] });
  for (const card of ranks.keys()) graph.setNode(card, { width: cardWidth, height: CARD.height });
  const edges = arrows.map((arrow, index) => {
    const [upper, lower] = rankOf(arrow.from) < rankOf(arrow.to) ? [arrow.from, arrow.to] : [arrow.to, arrow.from];
    const size = sizeOf(arrow);
    const edge: EdgeLabel = { ...size, labelpos: 'c' };
    graph.setEdge(String(upper), String(lower), edge, String(index));
    return { arrow, upper, lower, size, edge };
  });
  layout(graph);

  const routes = edges.map(({ size, edge, ...ends }): ArrowRoute => {
    const [first, last] = [rankOf(ends.upper), rankOf(ends.lower)];
    const xs = edge.points!.slice(1, -1).map(({ x }) => x);
    return { ...ends, firstRank: first + 1, xs, label: size && { ...size, rank: (first + last) / 2 } };
  });
  const centres = new Map(tiers.flat().map((card) => [card, graph.node(String(card)).x!]));
  const width = Math.max(graph.graph().width!, ...routes.flatMap(({ xs }) => xs.map((x) => x + 8)));
  return { centres, routes, width, cardWidth };
}

/**
 * Puts the cards under each other, for a picture that is too wide otherwise. An arrow between neighbours runs straight,
 * and each other arrow has a track of its own on the right, with the shortest innermost.
 */
export function singleColumnOf(
  cards: readonly number[],
  arrows: readonly Arrow[],
  room: number,
  sizeOf: (arrow: Arrow) => Size | undefined,
): Columns {
  const spans = arrows.map((arrow) => {
    const [first, last] = [arrow.from, arrow.to].map((card) => cards.indexOf(card)).sort((a, b) => a - b) as [
      number,
      number,
    ];
    return { arrow, first, last, size: sizeOf(arrow) };
  });
  spans.sort((a, b) => a.last - a.first - (b.last - b.first));
  const isStraight = (span: (typeof spans)[number]): boolean =>
    span.last === span.first + 1 && spans.find(({ first }) => first === span.first) === span;
  const trackWidthOf = (span: (typeof spans)[number]): number =>
    isStraight(span) ? 0 : (span.size?.width ?? 0) + TRACK_GAP;
  const tracks = spans.reduce((sum, span) => sum + trackWidthOf(span), TRACK_GAP);
  const least = Math.max(CARD.narrowest, ...spans.filter(isStraight).map(({ size }) => size?.width ?? 0));
  const cardWidth = Math.max(Math.min(room - tracks, CARD.widest), least);
  let width = cardWidth + TRACK_GAP;
  const routes = spans.map((span): ArrowRoute => {
    const { arrow, first, last, size } = span;
    const x = isStraight(span) ? cardWidth / 2 : width + trackWidthOf(span) / 2;
    width += trackWidthOf(span);
    const xs = new Array<number>(2 * (last - first) - 1).fill(x);
    return {
      arrow,
      upper: cards[first]!,
      lower: cards[last]!,
      firstRank: 2 * first + 1,
      xs,
      label: size && { ...size, rank: first + last },
    };
  });
  return { centres: new Map(cards.map((card) => [card, cardWidth / 2])), routes, width, cardWidth };
}
