import { ALL_DEPLOYERS } from '../deployers/index.ts';
import { identityOf, type Origin } from '../model/object.ts';
import type { Link } from '../prove/describe-waits.ts';
import { plain, type Colours } from './text-format.ts';

/** The width used for a log or a pipe. */
export const DEFAULT_WIDTH = 120;
const MARGIN = 6;
/** A deployer's reasons name it themselves. */
const DEPLOYER_TITLES = ALL_DEPLOYERS.map(({ title }) => title);

export function placeOf({ file, line }: Origin): string {
  return plain(`${file}:${line}`);
}

/** Breaks text at spaces. A word that is longer than a line stays whole, so that it can be copied. */
export function wrapped(text: string, width: number): string[] {
  const lines: string[] = [];
  for (const word of plain(text).split(' ')) {
    const last = lines.at(-1);
    if (last !== undefined && last.length + word.length < width) lines[lines.length - 1] = `${last} ${word}`;
    else lines.push(word);
  }
  return lines.map(plain);
}

/**
 * Draws links as a cycle or a path, each with its reason and who imposed it. File locations go in a column on the right
 * if they all fit, and otherwise under each link.
 */
export function chainLines(
  links: readonly Link[],
  isLoop: boolean,
  { dim, cyan }: Colours,
  width = DEFAULT_WIDTH,
): string[] {
  const longest = (texts: string[]): number => texts.reduce((most, { length }) => Math.max(most, length), 0);
  const places = links.map(({ origin }) => (origin ? placeOf(origin) : ''));
  const column = longest(links.map(({ text }) => plain(text)));
  const fits = MARGIN + column + 2 + longest(places) <= width;

  return links.flatMap(({ text, because, imposedBy }, index) => {
    const isLast = index === links.length - 1;
    const mark = !isLoop ? '  •' : links.length === 1 ? '  ↻' : index === 0 ? '┌─▶' : isLast ? '└──' : '├──';
    const rail = `  ${isLoop && !isLast ? '│' : ' '}   `;
    const place = places[index] ? [cyan(places[index])] : [];
    const [first, ...rest] = fits
      ? [[plain(text).padEnd(column), ...place].join('  ').trimEnd()]
      : wrapped(text, width - MARGIN);
    const source = DEPLOYER_TITLES.includes(imposedBy) ? '' : ` (${imposedBy})`;
    const reason = because ? wrapped(because + source, width - MARGIN - 2) : [];
    const details = [...(fits ? [] : place), ...reason.map((line) => dim(line))];
    return [`  ${mark} ${first}`, ...rest.map((line) => rail + line), ...details.map((line) => `${rail}  ${line}`)];
  });
}

export function chainJson(links: readonly Link[]): object[] {
  return links.map(({ object, event, text, because, imposedBy, origin }) => {
    return { object: object && identityOf(object), event, text, because, imposedBy, ...origin };
  });
}
