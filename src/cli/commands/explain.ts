import { CODES, isCode } from '../../model/finding-codes.ts';
import { InputError } from '../../model/problem.ts';
import { didYouMean } from '../../model/spelling.ts';
import { wrapped } from '../../report/chain.ts';
import { EXPLANATIONS } from '../../report/finding-explanations.ts';
import { bulleted, table } from '../../report/text-format.ts';
import type { FormatFlag } from '../options/flags.ts';
import { printResult } from '../terminal/output.ts';

const WIDTH = 80;

export function run(given: string | undefined, flags: FormatFlag): number {
  if (given === undefined) {
    const rows = Object.entries(CODES);
    const summaries = rows.map(([code, summary]) => ({ code, summary }));
    printResult(flags, summaries, () => table(rows));
    return 0;
  }
  // People paste the whole label, as in `deadlock[wait-cycle]`.
  const code = /\[(.*)\]/.exec(given)?.[1] ?? given;
  if (!isCode(code)) {
    throw new InputError(
      `there is no code "${code}"${didYouMean(code, Object.keys(CODES)) || '; `tideway explain` lists them'}`,
    );
  }
  const { cause, cures } = EXPLANATIONS[code];
  printResult(flags, { code, summary: CODES[code], cause, cures }, ({ bold }) => [
    `${bold(code)}: ${CODES[code]}`,
    ...cause.flatMap((paragraph) => ['', ...wrapped(paragraph, WIDTH)]),
    '',
    bold('What to do'),
    ...cures.flatMap((cure) => bulleted(wrapped(cure, WIDTH - 4))),
  ]);
  return 0;
}
