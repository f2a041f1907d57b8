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
import { RowView, styleOf } from './rows.tsx';

const MARGIN = 16;
/** The width of the lanes' labels, which take less of a narrow frame. */
const GUTTER = { wide: 216, narrow: 104, narrowBelow: 600 };

interface Props {
  sections: readonly GraphSection[];
  arrows: readonly Arrow[];
  chosen?: Arrow;
  tone?: string;
}

export function Canvas({ sections, arrows, chosen, tone }: Props): VNode {
  const { graphIndex, route, selected } = useOrder();
  const frame = useRef<HTMLDivElement>(null);
  const [frameWidth, setFrameWidth] = useState(0);
  const isNarrow = frameWidth < GUTTER.narrowBelow;
  const gutter = isNarrow ? GUTTER.narrow : GUTTER.wide;
  const room = Math.max(frameWidth - gutter - MARGIN, 0);
  useLayoutEffect(() => {
    const measure = (): void => setFrameWidth(frame.current!.clientWidth);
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
  const width = gutter + layout.width + MARGIN;
  return (
    // The picture is one stop for Tab, and the arrow keys move within it.
    <div class="frame" ref={frame} onKeyDown={moveFocus} tabIndex={-1}>
      <div
        class={classes('canvas', isNarrow && 'narrow', tone && `focused ${tone}`)}
        style={{ '--gutter': `${gutter}px`, width: `${width}px`, height: `${layout.height}px` }}
      >
        {layout.rows.map((row, index) => (
          <RowView key={row.section.key} row={row} isFirst={index === 0} />
        ))}
        <svg width={width} height={layout.height}>
          <g transform={`translate(${gutter})`}>
            {lines.map(({ arrow, shaft, head }) => (
              <a class={classOf(arrow)} href={linkTo(arrow)} aria-label={arrowInWords(arrow, cards)} tabindex={-1}>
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
            {layout.hasCaptions && <span>{arrow.label}</span>}
          </a>
        ))}
      </div>
    </div>
  );
}
