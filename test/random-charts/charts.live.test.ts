import { describe, test } from 'vitest';
import { plane } from '../control-plane/live.ts';
import { compare } from './compare.ts';

/** What real Helm makes of the upgrade of each seed. */
const SEEDS: [number, string][] = [
  [1, 'fine'],
  [3, 'refused'],
  [4, 'stuck'],
  [17, 'data lost'],
];

describe.concurrent('check and real Helm agree on a random chart', { timeout: 600_000 }, () => {
  test.for(SEEDS)('with seed %i, whose upgrade is %s', async ([seed, outcome], { expect }) => {
    const lines = [`npm run test:charts -- ${seed}`];
    const trials = await compare(seed, plane.kubeconfig, (line) => lines.push(line));
    expect(trials, lines.join('\n')).toMatchObject([
      { outcome: 'fine', disagreement: undefined },
      { outcome, disagreement: undefined },
    ]);
  });
});
