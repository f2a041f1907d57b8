import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Linter } from 'eslint';
import { expect, test } from 'vitest';
import { noImportCycles } from '../../scripts/import-cycles.js';
import { folderWith } from '../cli.ts';

test.for<[string, Record<string, string>, string | undefined]>([
  ['files', { 'a/x.ts': './y.ts', 'a/y.ts': './x.ts' }, 'files: a/x.ts, a/y.ts'],
  ['a folder and its subfolder', { 'a/x.ts': './b/y.ts', 'a/b/y.ts': '../z.ts' }, 'folders: a, a/b'],
  ['top-level folders', { 'a/x.ts': '../b/one/y.ts', 'b/two/z.ts': '../../a/w.ts' }, 'top-level folders: a, b'],
  ['nothing', { 'a/x.ts': '../b/y.ts', 'b/y.ts': '../c/z.ts' }, undefined],
])('the linter finds a cycle among %s', ([, imports, cycle]) => {
  const root = folderWith(Object.fromEntries(Object.entries(imports).map(([file, to]) => [file, `import '${to}';\n`])));
  const config = {
    files: ['**/*.ts'],
    plugins: { own: { rules: { cycles: noImportCycles(root) } } },
    rules: { 'own/cycles': 2 },
  };
  const file = join(root, 'a/x.ts');
  const found = new Linter({ cwd: root }).verify(readFileSync(file, 'utf8'), config, file);
  expect(found.map(({ message }) => message)).toEqual(cycle ? [`This import is part of a cycle among ${cycle}.`] : []);
});
