import { expect, test } from 'vitest';
import { compile } from '../../src/cel/expression.ts';
import type { Json } from '../../src/model/json.ts';
import { seeded } from '../seeded.ts';

const SOURCES = [
  "self.a.b == 'a'",
  'has(self.a.b)',
  'self.?a.?b.hasValue()',
  "self.?a[?'b'].orValue(1) == 1",
  "'b' in self.a",
  'self.a[self.b] == null',
  'self.a[0].b == true',
  'size(self.a) > 1 || self.b.a == self.a.b',
  'self.a.exists(one, one == self.b)',
  '[self.a].exists(one, has(one.b))',
  "{'x': self.a}.x == self.b",
  'self.b == 1 ? self.a.a == 1.5 : type(self.a) == list',
];

test('a remembered answer is the one that evaluating gives', () => {
  const { pick, times, chance } = seeded(1);
  const record = (depth: number): Json => Object.fromEntries(times(0, 3, () => [pick(['a', 'b']), value(depth - 1)]));
  const value = (depth: number): Json => {
    if (depth === 0 || chance(35)) return pick<Json>(['a', 'b', '1', 1, 1.5, true, null]);
    return chance(75) ? record(depth) : times(0, 2, () => value(depth - 1));
  };
  // This reads too much to be remembered.
  const padding = 'x'.repeat(1000);
  for (let round = 0; round < 500; round++) {
    const self = record(3);
    for (const source of SOURCES) {
      const fresh = compile(`padding == '' ? false : (${source})`, ['self', 'padding']).evaluate({ self, padding });
      expect(compile(source, ['self']).evaluate({ self }), `${source} of ${JSON.stringify(self)}`).toEqual(fresh);
    }
  }
});
