// Runs the fault simulation over a range of seeds: `FROM TO`, or one `SEED`, whose history is then printed.
import { simulate } from './simulate.ts';

const [from = 0, to] = process.argv.slice(2).map(Number);
let failures = 0;
for (let seed = from; seed < (to ?? from + 1); seed++) {
  const violations = await simulate(seed, to === undefined ? console.log : undefined).catch((error) => [String(error)]);
  if (violations.length > 0) console.log(`seed ${seed}: ${violations[0]}`);
  failures += Number(violations.length > 0);
}
console.log(`${failures} of ${(to ?? from + 1) - from} seeds broke a promise.`);
process.exitCode = Number(failures > 0);
