import { waitFinder } from '../engine/explain-unfinished.ts';
import type { RunView } from '../engine/run.ts';
import { formatDuration } from '../model/duration.ts';
import type { EventId } from '../model/graph.ts';
import { fullNameOf, type KubeObject } from '../model/object.ts';
import type { Screen } from './layout.ts';
import { plain, type Colours } from './text-format.ts';

const BAR_WIDTH = 30;

/** Draws one frame of a run: a progress bar, the objects in flight, and what the others wait for. */
export function progressLines(view: RunView, elapsed: number, { columns, rows }: Screen, colours: Colours): string[] {
  const { prepared, walk, reasons } = view;
  const { events, lifecycles } = prepared.layout.plan;
  const steps = lifecycles.flatMap(({ object, applied, ready, removal }) => [
    ...(applied ? [{ object, first: applied, last: ready ?? applied }] : []),
    ...(removal && !applied ? [{ object, first: removal.deleting, last: removal.gone }] : []),
  ]);
  const open = steps.filter(({ last }) => !walk.progress.has(last));
  const filled = Math.floor((BAR_WIDTH * (steps.length - open.length)) / Math.max(steps.length, 1));
  const bar = colours.green('█'.repeat(filled)) + colours.dim('░'.repeat(BAR_WIDTH - filled));

  const waitOf = waitFinder(events, walk.progress);
  const awaited = (event: EventId): string => waitOf(event)?.text ?? 'waits for its turn';
  const row = (mark: string, object: KubeObject, text: string): string => {
    const name = plain(fullNameOf(object)).slice(0, columns - 6);
    return `  ${mark} ${name}  ${colours.dim(plain(text).slice(0, Math.max(columns - name.length - 7, 0)))}`;
  };
  const hasBegun = ({ first }: { first: EventId }): boolean => walk.active.has(first) || walk.progress.has(first);
  const room = Math.max(rows - 4, 2);
  const active = open.filter(hasBegun).slice(0, room);
  const blocked = open.filter((step) => !hasBegun(step)).slice(0, room - active.length);
  const hidden = open.length - active.length - blocked.length;
  return [
    `${bar} ${steps.length - open.length}/${steps.length}  ${formatDuration(elapsed)}`,
    ...active.map(({ object, first, last }) => {
      const isHeld = walk.progress.has(first) && !walk.active.has(last);
      return row(colours.cyan('▸'), object, reasons.get(object) ?? (isHeld ? awaited(last) : 'in flight'));
    }),
    ...blocked.map(({ object, first }) => row(colours.dim('·'), object, awaited(first))),
    ...(hidden > 0 ? [colours.dim(`  and ${hidden} more`)] : []),
  ];
}
