import { readFileSync } from 'node:fs';
import { dirname, join, resolve, sep } from 'node:path';
import { build, type Plugin } from 'esbuild';
import { compiledRules } from '../../scripts/shipped-rules.js';

export type Bug = [file: string, correct: string | RegExp, planted: string];
/** Gives the promises that were broken. Only a simulation on a real control plane takes a kubeconfig. */
export type Simulation = (seed: number, trace?: (line: string) => void, kubeconfig?: string) => Promise<string[]>;

const ENVIRONMENT = resolve('test/histories/environment.ts');
const CLI = resolve('src/cli') + sep;
const CONNECT = resolve('src/app/connect.ts');
const REPLACED_FOR_CLI = [resolve('src/model/clock.ts'), resolve('src/cluster/kube/connect.ts')];
let bundles = 0;

/** Bundles a simulation into a folder of .tools/, with these lines of the product changed, and loads it. */
export async function bundleSimulation(entry: string, folder: string, bugs: Bug[] = []): Promise<Simulation> {
  const outfile = join(folder, `${bundles++}.mjs`);
  const sources = new Map<string, string>();
  const sourceOf = (path: string) => sources.get(path) ?? readFileSync(path, 'utf8');
  for (const [file, correct, planted] of bugs) {
    const path = resolve('src', file);
    const changed = sourceOf(path).replace(correct, planted);
    if (changed === sourceOf(path)) throw new Error(`The bug cannot be planted: src/${file} lacks ${correct}`);
    sources.set(path, changed);
  }
  const plugin: Plugin = {
    name: 'simulation',
    setup({ onLoad, onResolve }) {
      onResolve({ filter: /\/(clock|connect)\.ts$/ }, ({ path, importer }) =>
        importer === CONNECT && REPLACED_FOR_CLI.includes(resolve(dirname(importer), path))
          ? { path: ENVIRONMENT }
          : undefined,
      );
      // No simulation runs another command or writes a report.
      onResolve({ filter: /\/(commands\/|report-file)/ }, ({ path }) =>
        /\/(plan|apply|rollback|delete)\.ts$/.test(path) ? undefined : { external: true },
      );
      onLoad({ filter: /\.ts$/ }, ({ path }) => {
        if (!path.startsWith(CLI) && !sources.has(path)) return undefined;
        const globals = path.startsWith(CLI) ? `import { console, process } from ${JSON.stringify(ENVIRONMENT)};` : '';
        return { contents: globals + sourceOf(path), loader: 'ts' };
      });
    },
  };
  const plugins = [plugin];
  await build({
    entryPoints: [entry],
    outfile,
    bundle: true,
    packages: 'external',
    // The bundle is not where the source is, so it could not find rules/.
    define: { COMPILED_RULES: JSON.stringify(JSON.stringify(compiledRules())) },
    format: 'esm',
    platform: 'node',
    plugins,
  });
  return (await import(outfile)).simulate;
}
