// `check --as tideway` predicts what `apply` refuses, prunes and keeps.
import { expect, it } from 'vitest';
import { checkTree } from '../../src/check/check.ts';
import type { Phase } from '../../src/model/graph.ts';
import { entriesOfStack } from '../../src/revision/entries-of-stack.ts';
import { entryProblems } from '../../src/revision/validate.ts';
import * as s from './sketches.ts';

async function deletedIn(phase: Phase, revision: (isNew: boolean) => s.Sketches): Promise<string[]> {
  const { root: before } = await s.load(revision(false), 'tideway');
  const { graphs } = await s.checked(revision(true), 'tideway', { before });
  return graphs.get(phase)!.events.flatMap(({ step, object }) => (step === 'deleting' ? s.labelOf(object) : []));
}

it('refuses what apply refuses', async () => {
  const { root, options } = await s.load(
    ['ConfigMap Upper', `Secret late ${s.annotated({ [s.WAVE]: 'x' })}`],
    'tideway',
  );
  const problems = entryProblems(entriesOfStack(root, true));
  expect(problems).toHaveLength(2);
  expect(() => checkTree(root, options)).toThrow(expect.objectContaining({ problems }));
});

it("does not prune the ledger's Namespace", async () => {
  expect(
    await deletedIn('update', (isNew) => ['ConfigMap other/stays', !isNew && ['Namespace /app', 'Secret other/old']]),
  ).toEqual(['Secret/old']);
});

it.each([
  ['', ['Secret/old']],
  [', syncOptions: [Prune=false]', []],
])('prunes within a child stack as its Application says%s', async (options, deleted) => {
  const revision = (isNew: boolean) => ({
    'apps.yaml': [s.application('web', 0, { policy: `automated: {prune: true}${options}` })],
    'web/all.yaml': ['ConfigMap stays', !isNew && 'Secret old'],
  });
  expect(await deletedIn('update', revision)).toEqual(deleted);
});
