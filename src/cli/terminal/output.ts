import type { Problem } from '../../model/problem.ts';
import { coloursFor, plain } from '../../report/text-format.ts';

const MOST_PROBLEMS_SHOWN = 100;

export function printLines(lines: readonly string[]): void {
  if (lines.length > 0) process.stdout.write(`${lines.join('\n')}\n`);
}

export function printJson(value: unknown): void {
  printLines([JSON.stringify(value, undefined, 2)]);
}

export function printProblems(problems: readonly Problem[]): void {
  const { red } = coloursFor(process.stderr);
  for (const { file, line, message } of problems.slice(0, MOST_PROBLEMS_SHOWN)) {
    const place = file === undefined ? '' : `${file}${line === undefined ? '' : `:${line}`}: `;
    console.error(`${red('error')}: ${plain(place + message)}`);
  }
  if (problems.length > MOST_PROBLEMS_SHOWN) console.error(`and ${problems.length - MOST_PROBLEMS_SHOWN} more`);
}

export function printWarning(message: string): void {
  console.error(`${coloursFor(process.stderr).yellow('warning')}: ${plain(message)}`);
}
