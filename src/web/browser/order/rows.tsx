import type { VNode } from 'preact';
import { groupBy } from '../../../model/collections.ts';
import { nameOf } from '../../../model/object.ts';
import { counted, pluralOfKind } from '../../../model/phrases.ts';
import type { Card, CardState } from '../../data/page-data.ts';
import { hrefOf } from '../common/route.ts';
import { classes, Icon, StateLabel, TruncatedName } from '../common/widgets.tsx';
import type { Box, GraphRow } from './layout.ts';
import { useOrder } from './order-context.ts';

const INDENT = 12;
const DEEPEST_INDENT = 5;

export function styleOf({ x, y, width, height }: Box, top = 0): Record<string, string> {
  return { left: `calc(var(--gutter) + ${x}px)`, top: `${y - top}px`, width: `${width}px`, height: `${height}px` };
}

export function RowView({ row, isFirst }: { row: GraphRow; isFirst: boolean }): VNode {
  const { graphIndex, lit, flagged, unfold } = useOrder();
  const { section, y, height, cards, note } = row;
  const { kind, label, name, caption, depth, isOpen, isDim, size, hidden, more } = section;
  const all = graphIndex.picture.cards;
  const indent = Math.min(depth, DEEPEST_INDENT) * INDENT;
  const hidesFault = !lit && hidden.some((card) => flagged.has(card));
  return (
    <section
      class={classes('strip', kind, isDim && 'dim')}
      aria-label={label}
      style={{ top: `${y}px`, height: `${height}px` }}
    >
      <div class="gutter">
        <i class="rails" style={{ width: `${indent}px` }} />
        <div>
          <button
            aria-expanded={isOpen}
            title={label}
            data-stop
            tabIndex={isFirst ? 0 : -1}
            onClick={() => unfold(section.toggle)}
          >
            <Icon shape="chevron" />
            {name !== undefined ? <TruncatedName text={name} /> : <span>{label}</span>}
            {hidesFault && (
              <span class="flag" role="img" aria-label="holds a finding">
                !
              </span>
            )}
            <span class="size" title={counted(size, 'object')}>
              {size.toLocaleString('en')}
            </span>
          </button>
          {caption && (
            <p class="caption" title={caption}>
              in <TruncatedName text={caption} />
            </p>
          )}
          {more && (
            <button class="more" data-stop tabIndex={-1} onClick={() => unfold(more)}>
              {hidden.length.toLocaleString('en')} more
            </button>
          )}
        </div>
      </div>
      {note && (
        <p class="note" style={styleOf(note, y)}>
          {kind === 'stack' ? <span>inside {label}</span> : <FoldedSummary cards={hidden.map((card) => all[card]!)} />}
        </p>
      )}
      {[...cards].map(([card, box]) => (
        <CardView key={hrefOf(graphIndex.routeTo(card))} card={card} style={styleOf(box, y)} />
      ))}
    </section>
  );
}

function CardView({ card, style }: { card: number; style: Record<string, string> }): VNode {
  const { graphIndex, route, selected, lit, flagged, openStacks, unfold } = useOrder();
  const { id, kind, name, state, note, moved, opens } = graphIndex.picture.cards[card]!;
  const title = nameOf({ kind, name });
  const quorum = graphIndex.waitsOf(card).find((wait) => wait.quorum && wait.on.length > 1);
  const isOpen = openStacks.has(opens ?? -1);
  const isFlagged = flagged.has(card);
  const emphasis = card === selected ? 'selected' : lit && !lit.has(card) && 'dim';
  return (
    <div class={classes('card', state, isFlagged && 'flagged', emphasis)} style={style}>
      <a
        href={hrefOf({ ...route, ...graphIndex.routeTo(card) })}
        aria-label={[title, state].filter(Boolean).join(', ')}
        title={[title, note].filter(Boolean).join('\n')}
        data-stop
        tabIndex={card === selected ? 0 : -1}
      >
        <span class="line">
          <span class="kind">{kind}</span>
          {state && <StateLabel state={state} />}
          {moved && (
            <span class="tag moved" title={moved}>
              moved
            </span>
          )}
        </span>
        <span class="line">
          <TruncatedName text={name} />
          {quorum && (
            <span class="quorum" title={quorum.text}>
              {quorum.quorum}
            </span>
          )}
          {isFlagged && !route.finding && (
            <span class="flag" title="A finding names it">
              !
            </span>
          )}
        </span>
      </a>
      {opens !== undefined && (
        <button
          data-stop
          tabIndex={-1}
          aria-expanded={isOpen}
          aria-label={`Contents of ${title}`}
          onClick={() => unfold({ key: id, pages: Number(!isOpen) })}
        >
          <Icon shape="chevron" />
          {graphIndex.inside(card).length}
        </button>
      )}
    </div>
  );
}

const MOST_KINDS = 4;
const BY_URGENCY: readonly CardState[] = [
  'failed',
  'missing',
  'unknown',
  'deleting',
  'applied',
  'waiting',
  'unverified',
  'ready',
  'gone',
];

function FoldedSummary({ cards }: { cards: readonly Card[] }): VNode {
  const states = groupBy(cards, ({ state }) => state);
  const moved = cards.filter((card) => card.moved).length;
  const kinds = [...groupBy(cards, ({ kind }) => kind)].sort(([, a], [, b]) => b.length - a.length);
  const words = kinds.slice(0, MOST_KINDS).map(([kind, { length, 0: first }]) => {
    if (length > 1) return `${length.toLocaleString('en')} ${pluralOfKind(kind)}`;
    return cards.length > 2 ? `1 ${kind}` : nameOf(first!);
  });
  return (
    <>
      {moved > 0 && <span class="tag moved">{moved} moved</span>}
      {BY_URGENCY.map((state) => states.has(state) && <StateLabel state={state} count={states.get(state)!.length} />)}
      <span>{[...words, ...(kinds.length > MOST_KINDS ? ['…'] : [])].join(', ')}</span>
    </>
  );
}
