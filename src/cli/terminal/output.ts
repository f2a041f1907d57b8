import { asDocument } from '../../load/yaml/as-document.ts';
import { toJsonText, type JsonObject } from '../../model/json.ts';
import { attempt, type Problem } from '../../model/problem.ts';
import { capped, coloursFor, plain, type Colours } from '../../report/text-format.ts';
import type { FormatFlag } from '../options/flags.ts';

const MOST_PROBLEMS_SHOWN = 100;

export function printLines(lines: readonly string[]): void {
  if (lines.length > 0) process.stdout.write(`${lines.join('\n')}\n`);
}

export function printJson(value: unknown): void {
  // Only the exact writer takes a bigint.
  printLines([attempt(() => JSON.stringify(value, undefined, 2)) ?? toJsonText(value)]);
}

/** Prints a result in the form that `--format` names. */
export function printResult({ format }: FormatFlag, json: unknown, text: (colours: Colours) => string[]): void {
  if (format === 'json') printJson(json);
  else printLines(text(coloursFor(process.stdout)));
}

export function printProblems(problems: readonly Problem[]): void {
  const { red } = coloursFor(process.stderr);
  const lines = problems.map(({ file, line, message }) => {
    const place = file === undefined ? '' : `${file}${line === undefined ? '' : `:${line}`}: `;
    return `${red('error')}: ${plain(place + message)}`;
  });
  // The last may be advice on all the others.
  console.error([...capped(lines.slice(0, -1), MOST_PROBLEMS_SHOWN), ...lines.slice(-1)].join('\n'));
}

export function printWarning(message: string): void {
  console.error(`${coloursFor(process.stderr).yellow('warning')}: ${plain(message)}`);
}

export function printManifests(objects: readonly JsonObject[]): void {
  process.stdout.write(objects.map(asDocument).join('---\n'));
}
