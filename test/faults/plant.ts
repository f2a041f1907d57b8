import { mkdirSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { build } from 'esbuild';
import { afterAll, expect } from 'vitest';

mkdirSync('.tools', { recursive: true });
const folder = resolve(mkdtempSync('.tools/faults-'));
afterAll(() => rmSync(folder, { recursive: true, force: true }));
let bundles = 0;

export type Bug = [file: string, correct: string | RegExp, planted: string];
/** Gives the promises that were broken. */
export type Simulation = (seed: number, trace?: (line: string) => void) => Promise<string[]>;

/** The simulation in a file of this folder, bundled with one line of the product changed. */
export async function simulationWith(entry: string, bug?: Bug): Promise<Simulation> {
  const outfile = join(folder, `${bundles++}.mjs`);
  const plant = ({ onLoad }) =>
    onLoad({ filter: /\.ts$/ }, ({ path }) => {
      if (path !== resolve('src', bug![0])) return undefined;
      const source = readFileSync(path, 'utf8');
      expect(source).toMatch(bug![1]);
      return { contents: source.replace(bug![1], bug![2]), loader: 'ts' };
    });
  const plugins = bug ? [{ name: 'plant', setup: plant }] : [];
  await build({
    entryPoints: [join('test/faults', entry)],
    outfile,
    bundle: true,
    packages: 'external',
    format: 'esm',
    platform: 'node',
    plugins,
  });
  return (await import(outfile)).simulate;
}

/** The first violation with this symptom, in the seeds from 0 up. */
export async function firstSign(simulate: Simulation, symptom: RegExp, seeds: number): Promise<string | undefined> {
  for (let seed = 0; seed < seeds; seed++) {
    const caught = (await simulate(seed)).find((violation) => symptom.test(violation));
    if (caught) return caught;
  }
  return undefined;
}
