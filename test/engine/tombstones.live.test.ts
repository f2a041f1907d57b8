import { describe, expect, test } from 'vitest';
import { HELD_TIMEOUT, timedOutAt } from '../cli.ts';
import { LiveStack } from './live-stack.ts';
import { configMap, group, service } from './objects.ts';

const legacy = service('legacy', { 'eno.azure.io/readiness': 'has(self.spec.clusterIP)', ...group(1) });
const HELD = { metadata: { finalizers: ['example.com/hold'] } };
const RELEASED = { metadata: { finalizers: null } };
const DELETED = { reconciled: true, deleted: true, ready: expect.stringMatching(/^\d{4}-.*Z$/) };

const stateOf = (status, name) => status.resources.find(({ object }) => object.name === name);

async function installed() {
  const stack = await LiveStack.create();
  expect(await stack.apply([legacy, configMap('first')])).toMatchObject({ code: 0 });
  return stack;
}

describe.concurrent('a Service with a readiness expression that is removed', () => {
  test('is deleted, and its deletion is its readiness', async () => {
    const stack = await installed();
    const refused = await stack.apply([configMap('first')]);
    expect(refused).toMatchObject({ code: 2, stderr: expect.stringMatching(/Service .*legacy.*--yes/) });
    expect(await stack.get('Service', 'legacy')).toBeDefined();

    const { code, stdout } = await stack.apply([configMap('first')], '--yes', '--format', 'json');
    expect(code).toBe(0);
    expect(await stack.get('Service', 'legacy')).toBeUndefined();
    for (const status of [JSON.parse(stdout), await stack.status()]) {
      expect(status).toMatchObject({ name: 'app', status: 'Ready', revision: 2 });
      expect(stateOf(status, 'legacy')).toMatchObject(DELETED);
    }
  });

  test('holds back the stack and later groups while a finalizer holds it', async ({ expect }) => {
    const stack = await installed();
    await stack.patch('Service', 'legacy', HELD);
    const run = stack.startApply([configMap('first'), configMap('later', group(2))], '--yes');
    await stack.awaitObject('Service', 'legacy', (live) => live.metadata.deletionTimestamp);

    // The ledger's states are written in batches, so they can trail the cluster.
    await expect
      .poll(async () => stateOf(await stack.status(), 'legacy'))
      .toEqual({
        object: expect.anything(),
        reconciled: true,
        deleted: false,
        state: 'deleting',
        reason: 'it is held by finalizer example.com/hold',
        drift: [],
      });
    const [status, why] = await Promise.all([stack.status(), stack.run('why')]);
    expect(status.status).toBe('Reconciling');
    expect(why.stdout).toMatch(
      /ConfigMap later is applied in readiness group 2[^]*Service legacy is gone[^]*example.com\/hold/,
    );
    expect(await stack.get('ConfigMap', 'later')).toBeUndefined();

    await stack.patch('Service', 'legacy', RELEASED);
    expect(await run.finished).toMatchObject({ code: 0 });
    expect(await stack.get('ConfigMap', 'later')).toBeDefined();
  });

  test('is carried over two revisions, and dropped once it has gone', async () => {
    const stack = await installed();
    await stack.patch('Service', 'legacy', HELD);
    for (const name of ['second', 'third']) {
      const run = stack.startApply([configMap('first', {}, { name })], '--yes', HELD_TIMEOUT);
      const { code, stdout } = await timedOutAt(run, /waiting +Service \S+legacy/);
      expect(code).toBe(1);
      expect(stdout).toMatch(/not Ready after 60m00s[^]*finalizer example.com\/hold/);
    }
    expect(await stack.status()).toMatchObject({ status: 'NotReady', revision: 3 });

    await stack.patch('Service', 'legacy', RELEASED);
    const fourth = JSON.parse((await stack.apply([configMap('first')], '--format', 'json')).stdout);
    expect(fourth).toMatchObject({ status: 'Ready', revision: 4 });
    expect(stateOf(fourth, 'legacy')).toMatchObject(DELETED);
    const fifth = JSON.parse((await stack.apply([configMap('first', {}, {})], '--format', 'json')).stdout);
    expect(fifth.resources).toHaveLength(1);
  });

  test('counts as deleted if it was already gone', async () => {
    const stack = await installed();
    await stack.remove('Service', 'legacy');
    expect(await stack.apply([configMap('first')])).toMatchObject({ code: 0 });
    const status = await stack.status();
    expect(status.status).toBe('Ready');
    expect(stateOf(status, 'legacy')).toMatchObject(DELETED);
  });
});
