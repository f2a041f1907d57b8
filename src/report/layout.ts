import { stripVTControlCharacters } from 'node:util';
import { wrapped } from './chain.ts';

export interface Screen {
  readonly columns: number;
  readonly rows: number;
}

/** How much of an explanation is shown, and how wide. */
export interface Layout {
  readonly columns: number;
  /** The rows that one message may take. */
  readonly messageRows: number;
  /** How many holdups are explained, and how many more are listed. */
  readonly explained: number;
  readonly listed: number;
  readonly logLines: number;
  readonly repairs: number;
  /** The waits from the object down to its root cause. */
  readonly showsCauses: boolean;
  /** What waits for the object, the reason for each wait, and the readiness rules to write. */
  readonly showsContext: boolean;
}

/** A log or a pipe gets everything, with each message on one line so that it can be searched for. */
export const WHOLE: Layout = {
  columns: Infinity,
  messageRows: Infinity,
  explained: Infinity,
  listed: 10,
  logLines: Infinity,
  repairs: Infinity,
  showsCauses: true,
  showsContext: true,
};

/** These are made in turn until the text fits, so the least useful part goes first. */
const CUTS: readonly Partial<Layout>[] = [
  {},
  { explained: 1, listed: 3, messageRows: 3 },
  { showsContext: false },
  { logLines: 10, messageRows: 2 },
  { showsCauses: false, listed: 0 },
  { logLines: 5, repairs: 2 },
  { logLines: 3, repairs: 1 },
  { logLines: 0, repairs: 0, messageRows: 1 },
];

const NARROWEST = 40;

/** The fullest layout in which the lines fit a screen, with a row left for the prompt. */
export function fittingLayout({ columns, rows }: Screen, linesIn: (layout: Layout) => readonly string[]): Layout {
  const rowsOf = (line: string): number => Math.ceil(stripVTControlCharacters(line).length / columns) || 1;
  let layout = { ...WHOLE, columns: Math.max(columns, NARROWEST) };
  for (const cut of CUTS) {
    layout = { ...layout, ...cut };
    if (linesIn(layout).reduce((sum, line) => sum + rowsOf(line), 0) < rows) break;
  }
  return layout;
}

/** Wraps a message behind its lead. One that is too long loses its middle, since an error tends to end with its cause. */
export function messageLines(
  lead: string,
  text: string,
  { columns, messageRows }: Pick<Layout, 'columns' | 'messageRows'>,
  paint = (line: string): string => line,
): string[] {
  const indent = ' '.repeat(stripVTControlCharacters(lead).length);
  const width = columns - indent.length;
  let lines = wrapped(text, width);
  const isTooLong = (): boolean => lines.reduce((sum, { length }) => sum + Math.ceil(length / width), 0) > messageRows;
  for (let half = Math.floor((width * messageRows - 3) / 2); half > 0 && isTooLong(); half -= 4)
    lines = wrapped(`${text.slice(0, half).trimEnd()} … ${text.slice(-half).trimStart()}`, width);
  return lines.map((line, index) => (index === 0 ? lead : indent) + paint(line));
}
