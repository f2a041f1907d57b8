import { CODES, isCode } from '../../model/finding-codes.ts';
import { InputError } from '../../model/problem.ts';
import { didYouMean } from '../../model/spelling.ts';
import { wrapped } from '../../report/chain.ts';
import { EXPLANATIONS } from '../../report/finding-explanations.ts';
import { coloursFor, table } from '../../report/text-format.ts';
import type { FormatFlag } from '../options/common.ts';
import { printJson, printLines } from '../terminal/output.ts';

const WIDTH = 80;

export function run(given: string | undefined, { format }: FormatFlag): number {
  if (given === undefined) {
    if (format === 'json') printJson(Object.entries(CODES).map(([code, summary]) => ({ code, summary })));
    else printLines(table(Object.entries(CODES)));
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
  const { bold } = coloursFor(process.stdout);
  if (format === 'json') printJson({ code, summary: CODES[code], cause, cures });
  else {
    printLines([
      `${bold(code)}: ${CODES[code]}`,
      ...cause.flatMap((paragraph) => ['', ...wrapped(paragraph, WIDTH)]),
      '',
      bold('What to do'),
      ...cures.flatMap((cure) => wrapped(cure, WIDTH - 4).map((line, index) => `  ${index === 0 ? '-' : ' '} ${line}`)),
    ]);
  }
  return 0;
}
