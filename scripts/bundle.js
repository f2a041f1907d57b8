import { build } from 'esbuild';
import { pagePlugin } from './bundle-page.js';
import { compiledRules } from './shipped-rules.js';
import { steadyShapesPlugin } from './steady-shapes.js';

/** Bundles the command line. Each command is a chunk of its own, so that it loads only what it uses. */
export function bundle(outdir, libraries = {}) {
  return build({
    entryPoints: { tideway: 'src/cli/main.ts', ...libraries },
    metafile: true,
    outdir,
    bundle: true,
    splitting: true,
    format: 'esm',
    platform: 'node',
    target: 'node20',
    define: { COMPILED_RULES: JSON.stringify(JSON.stringify(compiledRules())) },
    // Bundled CommonJS packages still call require() for Node's own modules.
    banner: {
      js: "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);",
    },
    plugins: [pagePlugin, steadyShapesPlugin],
    logLevel: 'warning',
  });
}
