import type { VNode } from 'preact';
import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import { moveFocus } from '../common/keyboard.ts';
import { hrefOf, NOTHING_SELECTED } from '../common/route.ts';
import { classes } from '../common/widgets.tsx';
import { arrowPathsOf } from './arrow-paths.ts';
import { arrowInWords, type Arrow } from './arrows.ts';
import type { GraphSection } from './folding.ts';
import { layOutGraph } from './layout.ts';
import { useOrder } from './order-context.ts';
import { GUTTER, RowView, styleOf } from './rows.tsx';

const MARGIN = 16;

interface Props {
  sections: readonly GraphSection[];
  arrows: readonly Arrow[];
  chosen?: Arrow;
  tone?: string;
}

export function Canvas({ sections, arrows, chosen, tone }: Props): VNode {
  const { graphIndex, route, selected } = useOrder();
  const frame = useRef<HTMLDivElement>(null);
  const [room, setRoom] = useState(0);
  useLayoutEffect(() => {
    const measure = (): void => setRoom(frame.current!.clientWidth - GUTTER - MARGIN);
    const observer = new ResizeObserver(measure);
    measure();
    observer.observe(frame.current!);
    return () => observer.disconnect();
  }, []);
  const layout = useMemo(
    () => layOutGraph(sections, arrows, room, (card) => graphIndex.picture.cards[card]!.name),
    [sections, arrows, room],
  );
  const lines = useMemo(() => arrowPathsOf(layout), [layout]);
  useLayoutEffect(() => {
    const link = frame.current!.querySelector<HTMLElement>('.card.selected a');
    link?.scrollIntoView({ block: 'nearest', inline: 'nearest' });
    if (document.activeElement === document.body) link?.focus();
    if (!link) frame.current!.scrollTo(0, 0);
  }, [route.object, route.finding, room === 0]);

  const { cards } = graphIndex.picture;
  const linkTo = ({ from, to, steps }: Arrow): string =>
    hrefOf(
      steps
        ? { ...route, ...NOTHING_SELECTED, step: String((steps[0] ?? 0) + 1) }
        : { ...route, ...graphIndex.routeTo(from), on: cards[to]!.id },
    );
  const classOf = (arrow: Arrow): string => {
    const isLit = chosen ? arrow === chosen : arrow.from === selected || arrow.to === selected;
    return classes('arrow', arrow.kind, isLit ? 'lit' : selected !== undefined && !arrow.steps && 'dim');
  };
  const width = GUTTER + layout.width + MARGIN;
  return (
    <div class="frame" ref={frame} onKeyDown={moveFocus}>
      <div
        class={classes('canvas', tone && `focused ${tone}`)}
        style={{ width: `${width}px`, height: `${layout.height}px` }}
      >
        {layout.rows.map((row) => (
          <RowView key={row.section.key} row={row} />
        ))}
        <svg width={width} height={layout.height}>
          <g transform={`translate(${GUTTER})`}>
            {lines.map(({ arrow, shaft, head }) => (
              <a class={classOf(arrow)} href={linkTo(arrow)} aria-label={arrowInWords(arrow, cards)}>
                <path class="reach" d={shaft} />
                <path class="shaft" d={shaft} />
                <path class="head" d={head} />
              </a>
            ))}
          </g>
        </svg>
        {[...layout.labels].map(([arrow, box]) => (
          <a
            class={`label ${classOf(arrow)}`}
            href={linkTo(arrow)}
            style={styleOf(box)}
            title={arrow.label}
            tabIndex={-1}
          >
            {arrow.steps?.map((step) => (
              <span class="number">{step + 1}</span>
            ))}
            <span>{arrow.label}</span>
          </a>
        ))}
      </div>
    </div>
  );
}
