import { build } from 'esbuild';

/** Bundles the command line. Each command is a chunk of its own, so that it loads only what it uses. */
export async function bundle(outdir) {
  await build({
    entryPoints: { tideway: 'src/cli/main.ts' },
    outdir,
    bundle: true,
    splitting: true,
    format: 'esm',
    platform: 'node',
    target: 'node20',
    // Bundled CommonJS packages still call require() for Node's own modules.
    banner: {
      js: "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);",
    },
    logLevel: 'warning',
  });
}
