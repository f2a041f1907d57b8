import { truncateSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { LARGEST_FILE } from '../../src/load/files/files.ts';
import { load, repository } from './repository.ts';

const levels = (make: (below: string) => string): string =>
  Array.from({ length: 40 }, (_, level) => `l${level + 1}: &l${level + 1} ${make(`*l${level}`)}`).join('\n');

// Without its limit, each of these would run for hours or overflow the stack.
test.each([
  ['nested lists', '['.repeat(1_000_000), /depth|nest/i],
  ['nested maps', `${'{"a":'.repeat(100_000)}1${'}'.repeat(100_000)}`, /depth|nest/i],
  ['aliases of aliases', `l0: &l0 [x]\n${levels((below) => `[${below}, ${below}, ${below}]`)}`, /aliases expand/],
  [
    'merges of merges',
    `l0: &l0 {x: y}\n${levels((below) => `{<<: ${below}, a: ${below}, b: ${below}}`)}`,
    /aliases expand/,
  ],
  ['aliases of a long text', `t: &t ${'x'.repeat(100_000)}\nall: [${'*t,'.repeat(10_000)}]`, /aliases expand/],
  ['an alias of itself', 'a: &a [*a]', /alias/],
])('%s are refused', async (_, text, message) => {
  const { problems } = await load(repository({ 'f.yaml': text }));
  expect(problems).toEqual([expect.stringMatching(message)]);
});

test('a file past the limit is refused without being read', async () => {
  const folder = repository({ 'f.yaml': '' });
  truncateSync(join(folder, 'f.yaml'), LARGEST_FILE * 16);
  expect((await load(folder)).problems).toEqual(['it is larger than 256 MiB']);
});
