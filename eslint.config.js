import js from '@eslint/js';
import globals from 'globals';
import tseslint from 'typescript-eslint';

/** What each folder of src/ may import besides itself. Imports point one way, towards model/. */
const layers = {
  model: [],
  cel: ['model'],
  readiness: ['model', 'cel'],
  needs: ['model', 'cel'],
  prove: ['model'],
  deployers: ['model', 'needs', 'prove'],
  load: ['model', 'cel', 'needs'],
  check: ['model', 'cel', 'readiness', 'needs', 'prove', 'deployers'],
  cluster: ['model'],
  diagnose: ['model', 'cel', 'readiness', 'needs', 'prove', 'deployers', 'cluster'],
  engine: ['model', 'cel', 'readiness', 'needs', 'prove', 'deployers', 'cluster', 'diagnose'],
  rehearse: ['model', 'readiness', 'needs', 'prove', 'deployers', 'cluster', 'engine'],
  controllers: ['model', 'cel', 'readiness', 'needs', 'prove', 'deployers', 'load', 'cluster', 'engine', 'diagnose'],
  synthesizer: [],
  report: ['model', 'prove', 'check', 'engine', 'rehearse', 'diagnose'],
  ui: ['model', 'readiness', 'cluster', 'diagnose', 'engine', 'report'],
  page: ['model', 'report'],
};
const withoutIo = ['model', 'cel', 'readiness', 'needs', 'prove', 'deployers', 'check'];

function layerRules([layer, allowed]) {
  const forbidden = [...Object.keys(layers), 'cli', 'library'].filter(
    (other) => other !== layer && !allowed.includes(other),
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
