import js from '@eslint/js';
import globals from 'globals';
import tseslint from 'typescript-eslint';

/** What each folder of src/ may import besides itself. Imports point one way, towards model/. */
const layers = {
  model: [],
  kube: ['model'],
  cel: ['model'],
  readiness: ['model', 'cel'],
  needs: ['model', 'cel'],
  prove: ['model'],
  deployers: ['model', 'needs', 'prove'],
  revision: ['model', 'cel', 'needs', 'prove', 'deployers'],
  load: ['model', 'cel', 'needs'],
  check: ['model', 'cel', 'readiness', 'needs', 'prove', 'deployers', 'revision'],
  cluster: ['model'],
  diagnose: ['model', 'cel', 'readiness', 'needs', 'prove', 'deployers', 'cluster'],
  engine: ['model', 'cel', 'readiness', 'needs', 'prove', 'deployers', 'revision', 'cluster', 'diagnose'],
  rehearse: ['model', 'readiness', 'needs', 'prove', 'deployers', 'cluster', 'engine'],
  app: ['model', 'cel', 'needs', 'deployers', 'revision', 'load', 'cluster', 'engine'],
  controllers: [
    ...['model', 'cel', 'readiness', 'needs', 'prove', 'deployers', 'revision'],
    ...['load', 'cluster', 'engine', 'diagnose', 'app'],
  ],
  synthesizer: [],
  report: ['model', 'prove', 'revision', 'check', 'engine', 'rehearse', 'diagnose'],
  ui: ['model', 'readiness', 'cluster', 'diagnose', 'engine', 'report'],
  page: ['model', 'report'],
};
const withoutIo = ['model', 'kube', 'cel', 'readiness', 'needs', 'prove', 'deployers', 'revision', 'check'];

function layerRules([layer, allowed]) {
  const isShared = (other) => other === 'kube' && !['model', 'synthesizer'].includes(layer);
  const forbidden = [...Object.keys(layers), 'cli', 'library'].filter(
    (other) => other !== layer && !allowed.includes(other) && !isShared(other),
  );
  const patterns = [{ regex: `^(\\.\\./)+(${forbidden.join('|')})/`, message: 'Imports point towards model/.' }];
  if (withoutIo.includes(layer)) patterns.push({ regex: '^node:(?!crypto$)', message: `${layer}/ does no I/O.` });
  return { files: [`src/${layer}/**`], rules: { 'no-restricted-imports': ['error', { patterns }] } };
}

export default tseslint.config(
  { ignores: ['dist', '.tools'] },
  js.configs.recommended,
  tseslint.configs.recommended,
  { languageOptions: { globals: globals.node } },
  { files: ['**/*.cjs'], rules: { '@typescript-eslint/no-require-imports': 'off' } },
  { files: ['test/**'], rules: { '@typescript-eslint/no-explicit-any': 'off' } },
  {
    files: ['src/**/*.{ts,tsx}'],
    extends: [tseslint.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/no-unused-vars': ['error', { ignoreRestSiblings: true }],
      '@typescript-eslint/switch-exhaustiveness-check': ['error', { considerDefaultExhaustiveForUnions: true }],
    },
  },
  Object.entries(layers).map(layerRules),
);
