import { resolve } from 'node:path';
import js from '@eslint/js';
import globals from 'globals';
import tseslint from 'typescript-eslint';
import { noImportCycles } from './scripts/import-cycles.js';

/** The folders of src/, lowest first. Each may import those before it. */
const LAYERS = `synthesizer model kube cel prove readiness cluster controller-runtime cliques needs graph deployers load
  revision check diagnose engine rehearse learn report app controllers web library cli`.split(/\s+/);
const WITHOUT_IO = ['model', 'kube', 'cel', 'prove', 'readiness', 'needs', 'graph', 'deployers', 'revision', 'check'];
const INSIDE_A_PACKAGE = String.raw`/^[^.].*\x2f(dist|build)\x2f|node_modules\x2f/`;

function layerRules(layer, index) {
  const above = LAYERS.slice(index + 1);
  // A subfolder may have the name of a layer, so the pattern of each depth names the way up to src/.
  return [1, 2, 3, 4].map((depth) => {
    const patterns = [{ regex: `^(\\.\\./){${depth}}(${above.join('|')})/`, message: 'Imports point towards model/.' }];
    if (WITHOUT_IO.includes(layer))
      patterns.push({ regex: '^node:(?!(crypto|util)$)', message: `${layer}/ does no I/O.` });
    return {
      files: [`src/${layer}/${'*/'.repeat(depth - 1)}*.{ts,tsx}`],
      rules: { 'no-restricted-imports': ['error', { patterns }] },
    };
  });
}

export default tseslint.config(
  { ignores: ['dist', '.tools', 'release'] },
  js.configs.recommended,
  tseslint.configs.recommended,
  { languageOptions: { globals: globals.node } },
  { rules: { '@typescript-eslint/no-unused-vars': ['error', { ignoreRestSiblings: true }] } },
  {
    rules: {
      'no-restricted-syntax': [
        'error',
        {
          selector: `[source.value=${INSIDE_A_PACKAGE}]`,
          message: "Import a package's entry points. Any release may move its built files.",
        },
      ],
    },
  },
  { files: ['test/**', 'bench/mistakes/**'], rules: { '@typescript-eslint/no-explicit-any': 'off' } },
  {
    files: ['src/**/*.{ts,tsx}'],
    extends: [tseslint.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    plugins: { tideway: { rules: { 'no-import-cycles': noImportCycles(resolve(import.meta.dirname, 'src')) } } },
    rules: {
      'tideway/no-import-cycles': 'error',
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/switch-exhaustiveness-check': ['error', { considerDefaultExhaustiveForUnions: true }],
    },
  },
  {
    files: ['src/load/**/*.ts'],
    // These own the disk, or touch only programs, temporary folders and the cache.
    ignores: [
      'src/load/files/{cache,confine,files,replace-file}.ts',
      'src/load/{git/commands,programs/run-program,remote/download,remote/pull-artifact}.ts',
      'src/load/render/{program-identity,helm/helm-version,helm/password-probe,helm/run-helm}.ts',
    ],
    rules: {
      '@typescript-eslint/no-restricted-imports': [
        'error',
        { patterns: [{ regex: '^(node:)?fs(/|$)', message: 'Use files.ts: an earlier revision may not be on disk.' }] },
      ],
    },
  },
  LAYERS.flatMap(layerRules),
);
