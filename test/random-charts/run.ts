// Holds `check` to real Helm on random charts: the seeds `FROM TO`, or one `SEED`, whose charts are then printed.
import { groupBy } from '../../src/model/collections.ts';
import { putClientsOnPath } from '../control-plane/programs.ts';
import { playSeeds, seedsOfArguments } from '../control-plane/seeds.ts';
import { compare, type Trial } from './compare.ts';

const AT_ONCE = 8;

const seeds = seedsOfArguments('test:charts');
putClientsOnPath();
const trials: Trial[] = [];
let failures = 0;

await playSeeds(seeds, AT_ONCE, async (seed, { kubeconfig }) => {
  const lines: string[] = [];
  const disagreements: string[] = [];
  try {
    const own = await compare(seed, kubeconfig, (line) => lines.push(line));
    console.error(`seed ${seed}: ${own.map(({ phase, outcome }) => `${phase} ${outcome}`).join(', ')}`);
    trials.push(...own);
    disagreements.push(...own.flatMap(({ disagreement }) => disagreement ?? []));
  } catch (error) {
    disagreements.push(String(error.stack));
  }
  if (disagreements.length > 0) failures++;
  if (disagreements.length > 0 || seeds.length === 1)
    console.log([...lines, ...disagreements.map((disagreement) => `seed ${seed}: ${disagreement}`), ''].join('\n'));
});
for (const [label, { length }] of [...groupBy(trials, ({ phase, outcome }) => `${phase} ${outcome}`)].sort())
  console.log(`${label}: ${length}`);
console.log(`Helm and check disagree on ${failures} of ${seeds.length} seeds.`);
process.exitCode = Number(failures > 0);
