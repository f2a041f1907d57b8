import { describe, expect, test } from 'vitest';
import { auditedWrites } from '../control-plane/live.ts';
import { LiveStack, pathOf } from './live-stack.ts';
import { configMap, GATED, job, wave } from './objects.ts';

const many = (prefix: string, count: number) =>
  Array.from({ length: count }, (_, index) => configMap(`${prefix}-${index}`, wave(index % 20)));

describe.concurrent('runs that follow one another', () => {
  test("kill -9 in mid-apply, then another revision, leaves exactly that revision's objects", async () => {
    const stack = await LiveStack.create();
    const run = stack.startApply([...many('old', 200), configMap('never-ready', { ...GATED, ...wave(15) })]);
    await stack.awaitObject('ConfigMap', 'old-2');
    run.child.kill('SIGKILL');
    await run.finished;

    const next = [...many('old', 10), ...many('new', 10)];
    const { code, stderr } = await stack.apply(next, '--yes');
    expect(stderr).toContain('Waiting for the Lease');
    expect(code).toBe(0);
    expect((await stack.names('ConfigMap')).sort()).toEqual(next.map(({ metadata }) => metadata.name).sort());
  });

  test('a second run is kept off a stack while the first is alive', async () => {
    const stack = await LiveStack.create();
    const first = stack.startApply([configMap('slow', GATED)]);
    await stack.awaitObject('ConfigMap', 'slow');
    expect(await stack.apply([configMap('slow', GATED), configMap('other')])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('Another run is at work on app'),
    });
    expect(await stack.get('ConfigMap', 'other')).toBeUndefined();
    await stack.patch('ConfigMap', 'slow', { data: { open: 'yes' } });
    expect(await first.finished).toMatchObject({ code: 0 });
  });

  test('applying the same again writes no object and no ledger, and repairs what has drifted', async () => {
    const stack = await LiveStack.create();
    const path = pathOf(many('same', 40));
    const count = async () => {
      await stack.writes();
      const ours = auditedWrites().filter(
        ({ namespace, uri }) => namespace === stack.namespace && uri.includes('fieldManager=tideway'),
      );
      return ours.filter(({ resource }) => resource !== 'leases').length;
    };
    expect(await stack.apply(path)).toMatchObject({ code: 0 });
    const before = await count();
    expect(await stack.apply(path)).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('revision 1: 40 unchanged'),
    });
    expect(await count()).toBe(before);

    await stack.remove('ConfigMap', 'same-1');
    await stack.patch('ConfigMap', 'same-2', { data: { key: null } });
    await stack.patch('ConfigMap', 'same-3', { data: { theirs: 'stays' } });
    expect((await stack.apply(path)).stdout).toContain('2 applied, 38 unchanged');
    expect((await stack.get('ConfigMap', 'same-2')).data).toEqual({ key: 'value' });
  });

  test('a Job that has completed is not run again, even after its TTL has removed it', async ({ expect }) => {
    const stack = await LiveStack.create();
    await stack.runPods();
    const once = job('once', {}, { ttlSecondsAfterFinished: 0 });
    expect(await stack.apply([once])).toMatchObject({ code: 0 });
    await expect.poll(() => stack.names('Job')).toEqual([]);
    expect(await stack.apply([once])).toMatchObject({ code: 0 });
    expect(await stack.apply([once, configMap('new')])).toMatchObject({ code: 0 });
    expect(await stack.writes()).toEqual(['apply jobs/once', 'apply configmaps/new']);
    expect((await stack.status()).status).toBe('Ready');
  });
});
