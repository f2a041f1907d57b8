import type { VNode } from 'preact';
import { groupBy } from '../../../model/collections.ts';
import { pluralOfKind } from '../../../model/phrases.ts';
import type { Card, CardState } from '../../data/page-data.ts';
import { StateLabel } from '../common/widgets.tsx';

const MOST_KINDS = 4;
const BY_URGENCY: readonly CardState[] = ['failed', 'deleting', 'applied', 'waiting', 'ready', 'gone'];

/** Summarizes the states and kinds of the objects in a folded lane. */
export function FoldedSummary({ cards }: { cards: readonly Card[] }): VNode {
  const states = groupBy(cards, ({ state }) => state);
  const kinds = [...groupBy(cards, ({ kind }) => kind)].sort(([, a], [, b]) => b.length - a.length);
  const words = kinds
    .slice(0, MOST_KINDS)
    .map(([kind, { length, 0: first }]) =>
      length > 1
        ? `${length.toLocaleString('en')} ${pluralOfKind(kind)}`
        : cards.length > 2
          ? `1 ${kind}`
          : `${kind} ${first!.name}`,
    );
  return (
    <>
      {BY_URGENCY.map((state) => states.has(state) && <StateLabel state={state} count={states.get(state)!.length} />)}
      <span>{[...words, ...(kinds.length > MOST_KINDS ? ['…'] : [])].join(', ')}</span>
    </>
  );
}
