import type { Origin } from '../model/object.ts';
import type { Link } from '../prove/chain.ts';
import { plain, type Colours } from './terminal.ts';

/** Past this width, one long link would push every place out of sight. */
const WIDEST_COLUMN = 88;

export function placeOf({ file, line }: Origin): string {
  return `${file}:${line}`;
}

/** Draws links as a loop, or as a path. Under each is its reason, and who imposed it. */
export function chainLines(links: readonly Link[], isLoop: boolean, { dim, cyan }: Colours): string[] {
  const texts = links.map(({ text }) => plain(text));
  const column = Math.max(0, ...texts.map(({ length }) => length).filter((length) => length <= WIDEST_COLUMN));
  return links.flatMap(({ origin, because, imposedBy }, index) => {
    const isLast = index === links.length - 1;
    const mark = isLoop ? (links.length === 1 ? ' ↻ ' : index === 0 ? '┌─▶' : isLast ? '└──' : '│  ') : ' • ';
    const text = origin ? `${texts[index]!.padEnd(column)}  ${cyan(plain(placeOf(origin)))}` : texts[index]!;
    const reason = `  ${isLoop && !isLast ? '│' : ' '}     ${dim(plain(`${because} (${imposedBy})`))}`;
    return because === '' ? [`  ${mark} ${text}`] : [`  ${mark} ${text}`, reason];
  });
}
