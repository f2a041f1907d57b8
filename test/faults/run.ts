// Runs a fault simulation over a range of seeds: `[SUBJECT] FROM TO`, or one `SEED`, whose history is then printed.
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { resolve } from 'node:path';
import { bundleSimulation } from './bundle.ts';

const SUBJECTS = {
  engine: 'test/faults/simulate.ts',
  histories: 'test/faults/histories/simulate.ts',
  compositions: 'test/faults/compositions/simulate.ts',
  cliques: 'test/faults/cliques/simulate.ts',
};

const words = process.argv.slice(2);
const subject = Object.hasOwn(SUBJECTS, words[0]) ? words.shift()! : 'engine';
if (words.length > 2 || !words.every((word) => /^\d+$/.test(word))) {
  console.error(`Usage: npm run test:faults -- [${Object.keys(SUBJECTS).join('|')}] SEED | FROM TO`);
  process.exit(2);
}
mkdirSync('.tools', { recursive: true });
const folder = resolve(mkdtempSync('.tools/faults-'));
process.on('exit', () => rmSync(folder, { recursive: true, force: true }));
const simulate = await bundleSimulation(SUBJECTS[subject], folder);
const [from = 0, to] = words.map(Number);
let failures = 0;
for (let seed = from; seed < (to ?? from + 1); seed++) {
  const violations = await simulate(seed, to === undefined ? console.log : undefined).catch((error) => [String(error)]);
  if (violations.length > 0) console.log(`seed ${seed}: ${violations[0]}`);
  failures += Number(violations.length > 0);
}
console.log(`${failures} of ${(to ?? from + 1) - from} seeds broke a promise.`);
process.exitCode = Number(failures > 0);
