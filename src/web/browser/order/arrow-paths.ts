import { groupBy } from '../../../model/collections.ts';
import type { Arrow } from './arrows.ts';
import type { ArrowRoute } from './columns.ts';
import type { GraphLayout } from './layout.ts';

const HEAD = { length: 7, half: 4 };
const CORNER = 18;
const PORT_PITCH = 16;

/** Returns the SVG paths of each arrow. */
export function arrowPathsOf(layout: GraphLayout): { arrow: Arrow; shaft: string; head: string }[] {
  const { boxes, straights, columns } = layout;
  const starts = portsOf(layout, 'upper');
  const ends = portsOf(layout, 'lower');
  return columns.routes.map((route) => {
    const { arrow, upper, lower, xs, firstRank, label } = route;
    const pointsUp = arrow.to === upper;
    const [top, bottom] = [boxes.get(upper)!.y + boxes.get(upper)!.height, boxes.get(lower)!.y];
    const [first, last] = [starts.get(route)!, ends.get(route)!];
    const runs = [
      {
        x: first,
        top: top + (pointsUp ? HEAD.length : 0),
        bottom: Math.max(straights.get(firstRank - 1)!.bottom, top + HEAD.length),
      },
      // Between adjacent rows, one long bend reads better than two short ones.
      ...xs
        .map((x, index) => ({ x, ...straights.get(firstRank + index)! }))
        .filter((run, index) => run.bottom - run.top > 4 || label?.rank === firstRank + index),
      {
        x: last,
        top: Math.min(straights.get(firstRank + xs.length)!.top, bottom - HEAD.length),
        bottom: bottom - (pointsUp ? 0 : HEAD.length),
      },
    ];
    const shaft = runs.map((run, index) => {
      const before = runs[index - 1];
      if (!before) return `M${run.x} ${run.top}V${run.bottom}`;
      const middle = (before.bottom + run.top) / 2;
      return `C${before.x} ${middle} ${run.x} ${middle} ${run.x} ${run.top}V${run.bottom}`;
    });
    const [x, y, back] = pointsUp ? [first, top, HEAD.length] : [last, bottom, -HEAD.length];
    return { arrow, shaft: shaft.join(''), head: `M${x} ${y}l${HEAD.half} ${back}h${-2 * HEAD.half}z` };
  });
}

/** Finds where each arrow meets a card: close to where it is heading, and apart from the others. */
function portsOf({ columns, boxes }: GraphLayout, end: 'upper' | 'lower'): Map<ArrowRoute, number> {
  const ports = new Map<ArrowRoute, number>();
  const headingOf = ({ xs }: ArrowRoute): number => xs.at(end === 'upper' ? 0 : -1)!;
  for (const [card, routes] of groupBy(columns.routes, (route) => route[end])) {
    const { x, width } = boxes.get(card)!;
    const pitch = Math.min(PORT_PITCH, (width - 2 * CORNER) / routes.length);
    let least = x + CORNER;
    routes
      .sort((a, b) => headingOf(a) - headingOf(b))
      .forEach((route, index) => {
        const most = x + width - CORNER - pitch * (routes.length - 1 - index);
        const port = Math.min(Math.max(headingOf(route), least), most);
        ports.set(route, port);
        least = port + pitch;
      });
  }
  return ports;
}
