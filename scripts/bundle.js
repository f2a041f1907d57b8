import { createHash } from 'node:crypto';
import { chmodSync, readFileSync, writeFileSync } from 'node:fs';
import { build, transform } from 'esbuild';
import { pagePlugin } from './bundle-page.js';
import { compiledRules } from './shipped-rules.js';

/**
 * js-yaml makes its state with an object spread, to which Node.js 20 gives a new hidden class for each document. That
 * doubles the time of parsing, so the package is compiled for a JavaScript that has no such syntax.
 */
const yamlWithoutSpread = {
  name: 'yaml-without-spread',
  setup(bundler) {
    bundler.onLoad({ filter: /node_modules.js-yaml.dist/ }, async ({ path }) => {
      const { code } = await transform(readFileSync(path), { supported: { 'object-rest-spread': false } });
      // Its helpers define each property on its own. The package spreads only its own options, which can be assigned.
      return { contents: code.replace(/\b__spread(Props|Values)\(/g, 'Object.assign(') };
    });
  },
};

function buildWith({ define, ...options }) {
  return build({
    metafile: true,
    bundle: true,
    platform: 'node',
    // The bundle names each file, and a linked node_modules would put the machine's paths there.
    preserveSymlinks: true,
    target: 'node20',
    define: { COMPILED_RULES: JSON.stringify(JSON.stringify(compiledRules())), ...define },
    plugins: [pagePlugin, yamlWithoutSpread],
    logLevel: 'warning',
    ...options,
  });
}

/** Bundles the command line into one readable script, `tideway.cjs`. */
export async function bundle(outdir) {
  const [outfile, blank] = [`${outdir}/tideway.cjs`, 'the digest of this build'];
  const result = await buildWith({
    entryPoints: ['src/cli/main.ts'],
    outfile,
    format: 'cjs',
    define: { 'import.meta.url': 'undefined', BUILD_DIGEST: JSON.stringify(blank) },
    banner: { js: '#!/usr/bin/env node' },
  });
  // One character beyond ASCII doubles the script's memory. esbuild leaves some, in comments and regular expressions.
  const escape = (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  const script = readFileSync(outfile, 'utf8').replace(/[^\0-\x7f]/g, escape);
  // A result that one build has stored must be a miss for any other.
  writeFileSync(outfile, script.replaceAll(blank, createHash('sha256').update(script).digest('hex')));
  chmodSync(outfile, 0o755);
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
