import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { afterAll } from 'vitest';
import { bundleSimulation, type Bug, type Simulation } from './bundle.ts';

export type { Bug };

mkdirSync('.tools', { recursive: true });
const folder = resolve(mkdtempSync('.tools/faults-'));
afterAll(() => rmSync(folder, { recursive: true, force: true }));

/** The simulation in a file, by its path from this folder, bundled with lines of the product changed. */
export function simulationWith(entry: string, ...bugs: Bug[]): Promise<Simulation> {
  return bundleSimulation(join('test/faults', entry), folder, bugs);
}

/** The first violation with this symptom, in the seeds from 0 up. */
export async function firstSign(simulate: Simulation, symptom: RegExp, seeds: number): Promise<string | undefined> {
  for (let seed = 0; seed < seeds; seed++) {
    const caught = (await simulate(seed)).find((violation) => symptom.test(violation));
    if (caught) return caught;
  }
  return undefined;
}
