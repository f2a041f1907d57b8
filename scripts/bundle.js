import { execFileSync } from 'node:child_process';
import { chmodSync, copyFileSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { build } from 'esbuild';
import { pagePlugin } from './bundle-page.js';
import { compiledRules } from './shipped-rules.js';
import { steadyShapesPlugin } from './steady-shapes.js';

/** V8 compiles a function when it is first called, so these decide what the stored bytecode covers. */
const WARM_UPS = ['rehearse examples/shop/v1 -n shop', 'check examples/shop/v1 -n shop'];

function buildWith({ define, ...options }) {
  return build({
    metafile: true,
    bundle: true,
    platform: 'node',
    target: 'node20',
    define: { COMPILED_RULES: JSON.stringify(JSON.stringify(compiledRules())), ...define },
    plugins: [pagePlugin, steadyShapesPlugin],
    logLevel: 'warning',
    ...options,
  });
}

/** Bundles the command line, which starts from `tideway.cjs`. */
export async function bundle(outdir) {
  const result = await buildWith({
    entryPoints: ['src/cli/main.ts'],
    outfile: `${outdir}/program.cjs`,
    format: 'cjs',
    // Names stay, for stack traces, and because the CEL library reads those of classes.
    minifyWhitespace: true,
    lineLimit: 200,
    // The launcher runs it as a plain script, which has neither.
    define: { 'import.meta.url': 'undefined' },
    supported: { 'dynamic-import': false },
    banner: { js: '(function (require) {' },
    footer: { js: '})' },
  });
  const [launcher, bytecode] = [resolve(outdir, 'tideway.cjs'), resolve(outdir, 'program.bytecode')];
  copyFileSync('scripts/launcher.cjs', launcher);
  chmodSync(launcher, 0o755);
  writeFileSync(bytecode, '');
  for (const command of WARM_UPS) {
    const args = ['scripts/store-bytecode.cjs', ...command.split(' ')];
    execFileSync(process.execPath, args, { env: { ...process.env, LAUNCHER: launcher, BYTECODE: bytecode } });
  }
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
