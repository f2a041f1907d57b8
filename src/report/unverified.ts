import type { UnverifiedObject } from '../engine/unverified.ts';
import { groupBy } from '../model/collections.ts';
import { fullNameOf, identityOf } from '../model/object.ts';
import { capped, plain, type Colours } from './text-format.ts';

const MOST_OBJECTS = 10;
const MOST_RULES = 3;

export function unverifiedLines(objects: readonly UnverifiedObject[], colours: Colours): string[] {
  if (objects.length === 0) return [];
  const lines = objects.map(({ object, reason }) => plain(`  ${fullNameOf(object)}: ${reason}`));
  return [
    colours.yellow('Unverified, so they may not work:'),
    ...capped(lines, MOST_OBJECTS, '  ', '; --format json lists all'),
    ...suggestedRuleLines(objects),
  ];
}

/** One rule for each of the first few kinds. */
export function suggestedRuleLines(objects: readonly UnverifiedObject[]): string[] {
  const kinds = [...groupBy(objects, ({ object }) => object.type).values()].slice(0, MOST_RULES);
  const rules = kinds.flatMap(([first]) => first!.rule.split('\n')).map((line) => plain(`    ${line}`));
  return rules.length > 0 ? ['Say in tideway.yaml when they are ready, for example:', '  rules:', ...rules] : [];
}

export function unverifiedJson(objects: readonly UnverifiedObject[]): unknown[] {
  return objects.map(({ object, reason, rule }) => ({ object: identityOf(object), reason, rule }));
}
