// Plays random histories on a fresh control plane: the seeds `FROM TO`, or one `SEED`, whose history is then printed.
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { resolve } from 'node:path';
import type { ControlPlane } from '../control-plane/control-plane.ts';
import { putClientsOnPath } from '../control-plane/programs.ts';
import { playSeeds, seedsOfArguments } from '../control-plane/seeds.ts';
import { bundleSimulation } from '../faults/bundle.ts';

/** A history mostly waits: for a Namespace to go, for a CRD to be served, or between two tries. */
const AT_ONCE = Number(process.env.HISTORIES_AT_ONCE ?? 16);

const seeds = seedsOfArguments('test:histories');

putClientsOnPath();
mkdirSync('.tools', { recursive: true });
const folder = resolve(mkdtempSync('.tools/histories-'));
process.on('exit', () => rmSync(folder, { recursive: true, force: true }));
const simulate = await bundleSimulation('test/histories/live.ts', folder);
let failures = 0;

async function playSeed(seed: number, { kubeconfig }: ControlPlane): Promise<void> {
  const lines: string[] = [];
  const trace = seeds.length === 1 ? console.log : (line: string) => lines.push(line);
  const violations = await simulate(seed, trace, kubeconfig).catch((error) => [String(error.stack)]);
  if (violations.length === 0) return;
  failures++;
  // A real server may not do the same twice, so the history is printed now.
  console.log([...lines, ...violations.map((violation) => `seed ${seed}: ${violation}`), ''].join('\n'));
}

await playSeeds(seeds, AT_ONCE, playSeed);
console.log(`${failures} of ${seeds.length} seeds broke a promise.`);
process.exitCode = Number(failures > 0);
