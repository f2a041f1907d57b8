import type { UnverifiedObject } from '../engine/unverified.ts';
import { groupBy } from '../model/collections.ts';
import { fullNameOf, identityOf } from '../model/object.ts';
import type { Readiness } from '../readiness/readiness.ts';
import { plain, type Colours } from './text-format.ts';
import { suggestedRuleLines } from './unverified.ts';

type Verdict = Readiness & UnverifiedObject;

const COLOURS = { ready: 'green', waiting: 'yellow', failed: 'red', unverified: 'yellow' } as const;

export function healthJson(verdicts: readonly Verdict[]): object {
  return { resources: verdicts.map(({ object, state, reason }) => ({ object: identityOf(object), state, reason })) };
}

export function healthLines(verdicts: readonly Verdict[], colours: Colours): string[] {
  const byState = groupBy(verdicts, ({ state }) => state);
  const width = Math.max(...[...byState.keys()].map((state) => state.length));
  const lines = verdicts.map(({ object, state, reason }) => {
    const name = object.name ? fullNameOf(object) : `${object.kind} at ${object.origin.file}:${object.origin.line}`;
    return `${colours[COLOURS[state]](state.padEnd(width))}  ${plain(`${name}: ${reason}`)}`;
  });
  const counts = [...byState].map(([state, members]) => `${members.length} ${state}`);
  return [...lines, '', ...suggestedRuleLines(byState.get('unverified') ?? []), `${counts.join(', ')}.`];
}
