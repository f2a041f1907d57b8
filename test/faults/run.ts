// Runs a fault simulation over a range of seeds: `[SUBJECT] FROM TO`, or one `SEED`, whose history is then printed.
const SUBJECTS = {
  engine: () => import('./simulate.ts'),
  compositions: () => import('./compositions/simulate.ts'),
  cliques: () => import('./cliques/simulate.ts'),
};

const words = process.argv.slice(2);
const subject = Object.hasOwn(SUBJECTS, words[0]) ? words.shift()! : 'engine';
if (words.length > 2 || !words.every((word) => /^\d+$/.test(word))) {
  console.error(`Usage: npm run test:faults -- [${Object.keys(SUBJECTS).join('|')}] SEED | FROM TO`);
  process.exit(2);
}
const { simulate } = await SUBJECTS[subject]();
const [from = 0, to] = words.map(Number);
let failures = 0;
for (let seed = from; seed < (to ?? from + 1); seed++) {
  const violations = await simulate(seed, to === undefined ? console.log : undefined).catch((error) => [String(error)]);
  if (violations.length > 0) console.log(`seed ${seed}: ${violations[0]}`);
  failures += Number(violations.length > 0);
}
console.log(`${failures} of ${(to ?? from + 1) - from} seeds broke a promise.`);
process.exitCode = Number(failures > 0);
