import { createInterface } from 'node:readline/promises';
import { DATA_TYPES } from '../../deployers/tideway/annotations.ts';
import type { OperationOptions } from '../../engine/operations.ts';
import { deletionsOf, type PreparedRun } from '../../engine/prepare/prepared-run.ts';
import { fullNameOf, keyOf } from '../../model/object.ts';
import { counted, namesOf } from '../../model/phrases.ts';
import { InputError } from '../../model/problem.ts';
import { warningLines } from '../../report/run.ts';
import { capped, coloursFor, plain } from '../../report/text-format.ts';

const NAMES_SHOWN = 20;

export function printRunWarnings({ warnings }: Pick<PreparedRun, 'warnings'>): void {
  for (const warning of warnings) console.error(warningLines(warning, coloursFor(process.stderr)).join('\n'));
}

/** Prints a run's warnings, and asks the user to confirm its deletions. A second call asks only about new ones. */
export function confirmDeletions({ yes }: { readonly yes?: boolean }): NonNullable<OperationOptions['approve']> {
  const allowed = new Set<string>();
  const warned = new Set<string>();
  return async (prepared, signal) => {
    printRunWarnings({ warnings: prepared.warnings.filter(({ message }) => !warned.has(message)) });
    for (const { message } of prepared.warnings) warned.add(message);
    const deleted = deletionsOf(prepared).filter(({ key }) => !allowed.has(key));
    if (yes || deleted.length === 0) return;
    const names = capped(deleted.map(fullNameOf).map(plain), NAMES_SHOWN);
    const cascade = deleted.flatMap((object) => prepared.deletions.checked.get(object)?.cascade.objects ?? []);
    const keys = new Set(deleted.map(({ key }) => key));
    const withData = cascade.filter((each) => DATA_TYPES.includes(each.type) && !keys.has(keyOf(each)));
    if (withData.length > 0) names.push(plain(`and with them ${namesOf(withData, NAMES_SHOWN)}`));
    await confirm(`This deletes ${counted(deleted.length, 'object')}`, names, signal);
    for (const { key } of deleted) allowed.add(key);
  };
}

/** Asks on a terminal. Without a terminal it refuses. */
export async function confirm(statement: string, details: readonly string[] = [], signal?: AbortSignal): Promise<void> {
  if (!process.stdin.isTTY || !process.stderr.isTTY) {
    throw new InputError(`${statement}${details.length > 0 ? `: ${details.join(', ')}` : ''}. Pass --yes to go ahead.`);
  }
  console.error([`${statement}${details.length > 0 ? ':' : '.'}`, ...details.map((line) => `  ${line}`)].join('\n'));
  const terminal = createInterface({ input: process.stdin, output: process.stderr, signal });
  const closed = new Promise<string>((resolve) => terminal.once('close', () => resolve('')));
  const answer = await Promise.race([terminal.question('Go ahead? [y/N] ').catch(() => ''), closed]);
  terminal.close();
  if (!/^y(es)?$/i.test(answer.trim())) throw new Error('Declined, so nothing was changed.');
}
