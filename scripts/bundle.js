import { chmodSync } from 'node:fs';
import { build } from 'esbuild';
import { pagePlugin } from './bundle-page.js';
import { compiledRules } from './shipped-rules.js';

function buildWith({ define, ...options }) {
  return build({
    metafile: true,
    bundle: true,
    platform: 'node',
    target: 'node20',
    define: { COMPILED_RULES: JSON.stringify(JSON.stringify(compiledRules())), ...define },
    plugins: [pagePlugin],
    logLevel: 'warning',
    ...options,
  });
}

/** Bundles the command line into one readable script, `tideway.cjs`. */
export async function bundle(outdir) {
  const result = await buildWith({
    entryPoints: ['src/cli/main.ts'],
    outfile: `${outdir}/tideway.cjs`,
    format: 'cjs',
    define: { 'import.meta.url': 'undefined' },
    banner: { js: '#!/usr/bin/env node' },
  });
  chmodSync(`${outdir}/tideway.cjs`, 0o755);
  return result;
}

export function bundleLibrary(outdir) {
  return buildWith({
    entryPoints: ['src/library/index.ts'],
    outdir,
    format: 'esm',
    // Bundled CommonJS packages still call require() for Node's own modules.
    banner: {
      js: "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);",
    },
  });
}
