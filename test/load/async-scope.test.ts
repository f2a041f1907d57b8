import { setImmediate as turn } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { AsyncScope } from '../../src/load/memo/async-scope.ts';

test('work keeps its value when other work ends before it', async () => {
  const scope = new AsyncScope<string>();
  const slow = scope.run('slow', () => turn().then(() => scope.current));
  expect(await scope.run('quick', async () => scope.current)).toBe('quick');
  expect(await slow).toBe('slow');
  expect(scope.current).toBeUndefined();
});

test('the steps that outlive a failure keep their value', async () => {
  const scope = new AsyncScope<string>();
  let stray: Promise<string | undefined> | undefined;
  const failing = scope.run('failing', () => {
    stray = turn().then(() => scope.current);
    return Promise.reject(new Error('failed'));
  });
  await expect(failing).rejects.toThrow('failed');
  await scope.run('other', async () => {});
  expect(await stray).toBe('failing');
});
