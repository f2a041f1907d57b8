// Runs the benchmarks that are named, or all of them, one after another.
import { spawnSync } from 'node:child_process';
import { cpus, totalmem } from 'node:os';

const ALL = [
  'engine',
  'releases',
  'check',
  'review',
  'limits',
  'cliques',
  'compositions',
  'isolation',
  'masking',
  'report',
];
const chosen = process.argv.length > 2 ? process.argv.slice(2) : ALL;
if (chosen.some((name) => !ALL.includes(name))) {
  console.error(`The benchmarks are ${ALL.join(', ')}.`);
  process.exit(2);
}

// Node.js reads these certificates at every start, which would flatter each ratio to a floor that is Node.js too.
delete process.env.NODE_EXTRA_CA_CERTS;

console.log(
  `${cpus().length} × ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GB, Node.js ${process.version}`,
);
for (const name of chosen) {
  console.log(`\n${name}`);
  const { status } = spawnSync(process.execPath, ['--import', 'tsx', `bench/${name}.ts`], { stdio: 'inherit' });
  if (status !== 0) process.exitCode = 1;
}
