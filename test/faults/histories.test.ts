import { expect, test } from 'vitest';
import { simulationWith } from './plant.ts';

const SEEDS = 40;
const simulate = await simulationWith('histories/simulate.ts');

test('random histories lose nothing and report nothing that did not happen', { timeout: 300_000 }, async () => {
  const lines: string[] = [];
  for (let seed = 0; seed < SEEDS; seed++)
    expect(await simulate(seed, (line) => lines.push(line)), `npm run test:faults -- histories ${seed}`).toEqual([]);

  // A deployer that refused everything would keep those promises too.
  const events = [
    /apply exits 0/,
    /rollback exits 0/,
    /delete exits 0 with deleted/,
    /was killed/,
    /plan: recreate/,
    /gone: PersistentVolumeClaim\S*\/data-/,
    /gone: \S*\/theirs/,
    /gone: Namespace/,
    /gone: CustomResourceDefinition/,
    /unapplied: /,
  ];
  expect(events.filter((event) => !lines.some((line) => event.test(line)))).toEqual([]);
});

test('a history replays', async () => {
  const traces: string[][] = [[], []];
  for (const trace of traces) await simulate(1, (line) => trace.push(line));
  expect(traces[0].length).toBeGreaterThan(20);
  expect(traces[1]).toEqual(traces[0]);
});
