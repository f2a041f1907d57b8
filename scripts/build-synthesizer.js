import { readFileSync, writeFileSync } from 'node:fs';
import { build } from 'esbuild';
import ts from 'typescript';

const SOURCE = 'src/synthesizer/index.ts';

/** The package's export `tideway/synthesizer`, and its types. */
export async function buildSynthesizer(outdir) {
  await build({ entryPoints: { synthesizer: SOURCE }, outdir, format: 'esm', target: 'node20', logLevel: 'warning' });
  writeFileSync(`${outdir}/synthesizer.d.ts`, ts.transpileDeclaration(readFileSync(SOURCE, 'utf8'), {}).outputText);
}
