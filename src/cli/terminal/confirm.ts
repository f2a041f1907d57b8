import { createInterface } from 'node:readline/promises';
import { PRECIOUS_TYPES } from '../../deployers/tideway/annotations.ts';
import type { Options } from '../../engine/operations.ts';
import { deletionsOf } from '../../engine/prepare/prepared-run.ts';
import { fullNameOf, keyOf } from '../../model/object.ts';
import { namesOf } from '../../model/phrases.ts';
import { InputError } from '../../model/problem.ts';
import { warningLines } from '../../report/run.ts';
import { coloursFor, counted, plain } from '../../report/terminal.ts';

const NAMES_SHOWN = 20;

/** Shows a run's warnings, and gets leave for what it deletes. It asks again only for what is new. */
export function consentGiver({ yes }: { readonly yes?: boolean }): NonNullable<Options['approve']> {
  const allowed = new Set<string>();
  let hasWarned = false;
  return async (prepared, signal) => {
    const warnings = hasWarned ? [] : prepared.warnings;
    for (const warning of warnings) console.error(warningLines(warning, coloursFor(process.stderr)).join('\n'));
    hasWarned = true;
    const doomed = deletionsOf(prepared).filter(({ key }) => !allowed.has(key));
    if (yes || doomed.length === 0) return;
    const names = doomed.slice(0, NAMES_SHOWN).map((object) => plain(fullNameOf(object)));
    if (doomed.length > NAMES_SHOWN) names.push(`and ${doomed.length - NAMES_SHOWN} more`);
    const cascade = doomed.flatMap((object) => prepared.deletions.checked.get(object)?.cascade.objects ?? []);
    const keys = new Set(doomed.map(({ key }) => key));
    const withData = cascade.filter((each) => PRECIOUS_TYPES.includes(each.type) && !keys.has(keyOf(each)));
    if (withData.length > 0) names.push(plain(`and with them ${namesOf(withData, NAMES_SHOWN)}`));
    await confirm(`This deletes ${counted(doomed.length, 'object')}`, names, signal);
    for (const { key } of doomed) allowed.add(key);
  };
}

/** Asks on a terminal. Elsewhere nobody can answer, so it refuses. */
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
