import { describe, test } from 'vitest';
import { plane } from '../control-plane/live.ts';
import { simulationWith } from '../faults/plant.ts';
import { PLANTED_FAULTS, type PlantedFault } from './bugs.ts';

const LIVE = '../histories/live.ts';
const IN_MEMORY = 'histories/simulate.ts';
/** Between them they have every theme. */
const SEEDS = [1, 4, 9, 15];
const MOST_SEEDS_SEARCHED = 200;

describe.concurrent('random histories on a real control plane', { timeout: 600_000 }, () => {
  const simulation = simulationWith(LIVE);

  test.for(SEEDS)('lose nothing and report nothing that did not happen, with seed %i', async (seed, { expect }) => {
    const history: string[] = [];
    const simulate = await simulation;
    const broken = await simulate(seed, (line) => history.push(line), plane.kubeconfig);
    expect(broken, `npm run test:histories -- ${seed}\n${history.join('\n')}`).toEqual([]);
    expect(history).toContainEqual(expect.stringContaining('apply exits 0'));
  });

  test.for(PLANTED_FAULTS)('catch $name', async (fault, { expect }) => {
    const seed = fault.needsHelm ? fault.seed : await firstSeedInMemory(fault);
    const simulate = await simulationWith(LIVE, ...fault.bugs);
    expect(await simulate(seed, undefined, plane.kubeconfig)).toContainEqual(expect.stringMatching(fault.symptom));
  });
});

/** The in-memory simulation has to catch the fault too. It is the cheaper place to look for a history that shows it. */
async function firstSeedInMemory({ seed: first, symptom, bugs }: PlantedFault): Promise<number> {
  const simulate = await simulationWith(IN_MEMORY, ...bugs);
  // An odd seed has crashes there that it would not have on a real control plane.
  for (let seed = first; seed < first + 2 * MOST_SEEDS_SEARCHED; seed += 2) {
    if ((await simulate(seed)).some((violation) => symptom.test(violation))) return seed;
  }
  throw new Error('No history in memory shows the fault.');
}
