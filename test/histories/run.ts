// Plays random histories on a fresh control plane: the seeds `FROM TO`, or one `SEED`, whose history is then printed.
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { resolve } from 'node:path';
import pLimit from 'p-limit';
import { startControlPlane, type ControlPlane } from '../control-plane/control-plane.ts';
import { putClientsOnPath } from '../control-plane/programs.ts';
import { bundleSimulation } from '../faults/bundle.ts';

/** A history mostly waits: for a Namespace to go, for a CRD to be served, or between two tries. */
const AT_ONCE = Number(process.env.HISTORIES_AT_ONCE ?? 16);
/** What histories leave behind makes each list of the whole cluster longer. */
const SEEDS_PER_PLANE = 100;

const words = process.argv.slice(2);
if (words.length === 0 || words.length > 2 || !words.every((word) => /^\d+$/.test(word))) {
  console.error('Usage: npm run test:histories -- SEED | FROM TO');
  process.exit(2);
}
const [from, to = from + 1] = words.map(Number);
const seeds = Array.from({ length: to - from }, (_, index) => from + index);

putClientsOnPath();
mkdirSync('.tools', { recursive: true });
const folder = resolve(mkdtempSync('.tools/histories-'));
process.on('exit', () => rmSync(folder, { recursive: true, force: true }));
const simulate = await bundleSimulation('test/histories/live.ts', folder);
const limit = pLimit(AT_ONCE);
let failures = 0;

async function playSeed(seed: number, { kubeconfig }: ControlPlane): Promise<void> {
  const lines: string[] = [];
  const trace = words.length === 1 ? console.log : (line: string) => lines.push(line);
  const violations = await simulate(seed, trace, kubeconfig).catch((error) => [String(error.stack)]);
  if (violations.length === 0) return;
  failures++;
  // A real server may not do the same twice, so the history is printed now.
  console.log([...lines, ...violations.map((violation) => `seed ${seed}: ${violation}`), ''].join('\n'));
}

/** The control plane starts when the first of its seeds has its turn. */
async function playOnOnePlane(batch: number[]): Promise<void> {
  let plane: Promise<ControlPlane> | undefined;
  try {
    await Promise.all(batch.map((seed) => limit(async () => playSeed(seed, await (plane ??= startControlPlane())))));
    console.error(`Seeds ${batch[0]} to ${batch.at(-1)} are done.`);
  } finally {
    await (await plane)?.stop();
  }
}

await Promise.all(
  Array.from({ length: Math.ceil(seeds.length / SEEDS_PER_PLANE) }, (_, index) =>
    playOnOnePlane(seeds.slice(index * SEEDS_PER_PLANE, (index + 1) * SEEDS_PER_PLANE)),
  ),
);
console.log(`${failures} of ${seeds.length} seeds broke a promise.`);
process.exitCode = Number(failures > 0);
