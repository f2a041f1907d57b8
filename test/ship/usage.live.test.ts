import { expect, test } from 'vitest';
import { LiveStack } from '../engine/live-stack.ts';
import { configMap } from '../engine/objects.ts';

test('a run finishes although the reader of its progress has left', async () => {
  const stack = await LiveStack.create();
  const run = stack.startApply([configMap('page')]);
  run.child.stderr.destroy();
  expect(await run.finished).toMatchObject({ code: 0, stdout: expect.stringContaining('is Ready') });
});
