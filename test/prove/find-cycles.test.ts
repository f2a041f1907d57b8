import { expect, test } from 'vitest';
import { findCycles } from '../../src/prove/find-cycles.ts';

test.each([
  ['no cycle in a diamond', 'ab ac bd cd', []],
  ['a node that depends on itself', 'aa', ['a']],
  ['a cycle without the nodes that lead to it', 'ab bc cd db', ['bcd']],
  ['a cycle that depends on another', 'ab ba bc cd dc', ['cd', 'ab']],
  ['two separate cycles in one component', 'ab ba bc cd dc da', ['ab', 'cd']],
  ['one of two cycles that share a node', 'ab ba ac ca', ['ab']],
  ['no cycle that the root does not lead to', 'ab cd dc', []],
])('finds %s', (_, edges, expected) => {
  const dependenciesOf = (node: string): string[] =>
    edges.split(' ').flatMap(([from, to]) => (from === node ? [to!] : []));
  expect(findCycles(['a'], dependenciesOf).map((cycle) => cycle.join(''))).toEqual(expected);
});
