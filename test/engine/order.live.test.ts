import { describe, expect, test } from 'vitest';
import { HELD_TIMEOUT, timedOutAt } from '../cli.ts';
import { cluster, freshName } from '../control-plane/live.ts';
import { LiveStack } from './live-stack.ts';
import { asYaml, configMap, definition, deployment, GATED, job, object, wave } from './objects.ts';
import { runSuiteOperator } from './suite-operator.ts';

const OPEN = { data: { open: 'yes' } };

function suiteFiles(group: string, configWave: number) {
  const configs = ['mongo', 'sls'];
  return {
    'app.yaml': asYaml([
      definition(group, 'Suite', {}, true),
      definition(group, 'Config'),
      object(`${group}/v1`, 'Suite', 'main', wave(130), { spec: { configs } }),
      ...configs.map((name) => object(`${group}/v1`, 'Config', name, wave(configWave))),
    ]),
    'tideway.yaml': `
rules:
  - {name: suite-needs-configs, match: {kind: Suite}, to: ready, needs: {kind: Config, state: exists}}
  - {name: configs-need-suite, match: {kind: Config}, to: delete, needs: {kind: Suite, state: exists}}`,
  };
}

describe.concurrent('the order of a run', () => {
  test('an object that needs 2 of three is applied when the second is ready, and not before', async ({ expect }) => {
    const stack = await LiveStack.create();
    const members = ['a', 'b', 'c'].map((name) => configMap(`member-${name}`, GATED));
    const run = stack.startApply([
      ...members,
      configMap('client', { 'tideway.dev/apply-needs': '2 of ConfigMap/member-*' }),
    ]);
    for (const { metadata } of members) await stack.awaitObject('ConfigMap', metadata.name);

    await stack.patch('ConfigMap', 'member-c', OPEN);
    await expect.poll(() => run.sofar.stderr).toMatch(/ready +ConfigMap \S+member-c/);
    expect((await stack.run('why')).stdout).toMatch(/ConfigMap client is not applied until .*\(2 of 3\)/);
    expect(await stack.get('ConfigMap', 'client')).toBeUndefined();

    await stack.patch('ConfigMap', 'member-a', OPEN);
    await stack.awaitObject('ConfigMap', 'client');
    expect(run.sofar.stderr).not.toMatch(/ready +ConfigMap \S+member-b/);
    await stack.patch('ConfigMap', 'member-b', OPEN);
    expect(await run.finished).toMatchObject({ code: 0 });
  });

  test('a Suite and its configs in one wave are installed and torn down', async ({ onTestFinished }) => {
    const [stack, group] = [await LiveStack.create(), `${freshName()}.example.com`];
    onTestFinished(runSuiteOperator(cluster, group, stack.namespace));
    expect(await stack.apply(suiteFiles(group, 130))).toMatchObject({ code: 0 });
    expect((await stack.get(`Config.${group}`, 'sls')).metadata.finalizers).toHaveLength(1);

    expect(await stack.run('delete', '--yes')).toMatchObject({ code: 0 });
    const deletions = (await stack.writes()).filter((write) => write.startsWith('delete'));
    expect(deletions).toHaveLength(3);
    expect(deletions.at(-1)).toBe('delete suites/main');
    expect(await stack.get('CustomResourceDefinition', `suites.${group}`)).toBeUndefined();
    expect(await stack.names('Secret')).toEqual([]);
    expect(await stack.names('Lease')).toEqual([]);
  });

  test('with the configs in a later wave, apply refuses before its first write and prints the cycle', async () => {
    const [stack, group] = [new LiveStack(), `${freshName()}.example.com`];
    const { code, stdout } = await stack.apply(suiteFiles(group, 140));
    expect(code).toBe(1);
    expect(stdout).toMatch(
      /┌─▶ Suite main is not ready until Config \w+ exists[^]*tideway.yaml:3[^]*wave 140 waits until Suite main is ready/,
    );
    expect(stdout.match(/deadlock/g)).toHaveLength(1);
    expect(await stack.get('Namespace', stack.namespace)).toBeUndefined();
    expect(await stack.get('CustomResourceDefinition', `suites.${group}`)).toBeUndefined();
  });

  test('--order needs drops the waves that deadlock', async ({ onTestFinished }) => {
    const [stack, group] = [await LiveStack.create(), `${freshName()}.example.com`];
    onTestFinished(runSuiteOperator(cluster, group, stack.namespace));
    expect(await stack.apply(suiteFiles(group, 140), '--order', 'needs')).toMatchObject({ code: 0 });
    expect(await stack.run('delete', '--yes')).toMatchObject({ code: 0 });
  });

  test('hooks run around the other objects, once in each revision, and around their deletion', async () => {
    const stack = await LiveStack.create();
    await stack.runPods();
    const hook = (name, events, more = {}) => job(name, { 'helm.sh/hook': events, ...more });
    const hooks = [
      hook('prepare', 'pre-install,pre-upgrade'),
      hook('announce', 'post-install', { 'helm.sh/hook-delete-policy': 'hook-succeeded' }),
      hook('drain', 'pre-delete', { 'helm.sh/hook-delete-policy': 'hook-succeeded' }),
      hook('sweep', 'post-delete', { 'helm.sh/hook-delete-policy': 'hook-succeeded' }),
    ];
    for (const value of ['1', '1', '2']) {
      expect(await stack.apply([...hooks, configMap('settings', {}, { value })])).toMatchObject({ code: 0 });
    }
    const applied = await stack.writes();
    expect(applied).toEqual([
      ...['apply jobs/prepare', 'apply configmaps/settings', 'apply jobs/announce', 'delete jobs/announce'],
      ...['delete jobs/prepare', 'apply jobs/prepare', 'apply configmaps/settings'],
    ]);
    expect(await stack.run('delete', '--yes')).toMatchObject({ code: 0 });
    const removed = (await stack.writes()).slice(applied.length);
    expect(removed.filter((write) => !/delete jobs/.test(write))).toEqual([
      'apply jobs/drain',
      'delete configmaps/settings',
      'apply jobs/sweep',
    ]);
    expect(await stack.names('Job')).toEqual([]);
  });

  test('a failed hook stops the run, runs the failure hooks, and is run again by the next apply', async () => {
    const stack = await LiveStack.create();
    let isBroken = true;
    await stack.runPods((pod) => (isBroken && pod.metadata.name.startsWith('migrate') ? 'failed' : 'succeeded'));
    const objects = [
      job('migrate', { 'argocd.argoproj.io/hook': 'PreSync' }),
      job('page', { 'argocd.argoproj.io/hook': 'SyncFail' }),
      configMap('settings'),
    ];
    const { code, stdout } = await stack.apply(objects);
    expect(code).toBe(1);
    expect(stdout).toMatch(/app has failed[^]*Job \S+migrate: Failed=True/);
    expect(await stack.writes()).toEqual(['apply jobs/migrate', 'apply jobs/page']);
    expect((await stack.status()).status).toBe('Failed');

    isBroken = false;
    expect(await stack.apply(objects)).toMatchObject({ code: 0 });
    expect(await stack.status()).toMatchObject({ status: 'Ready', revision: 1 });
  });

  test("a timeout follows the waits down to the pod's own message", async ({ expect }) => {
    const stack = await LiveStack.create();
    await stack.runPods(() => ({ waiting: 'CreateContainerError', message: 'no such entry point' }));
    const objects = [deployment('api'), configMap('after', wave(1))];
    const run = stack.startApply(objects);
    await expect.poll(async () => (await stack.run('why')).stdout, { interval: 1000 }).toContain('no such entry point');
    run.child.kill('SIGINT');
    expect(await run.finished).toMatchObject({ code: 1, stdout: expect.stringContaining('interrupted') });

    const { code, stdout, stderr } = await timedOutAt(
      stack.startApply(objects, HELD_TIMEOUT),
      /waiting +Deployment \S+api/,
    );
    expect(code).toBe(1);
    expect(stderr).not.toContain('Lease');
    expect(stdout).toMatch(
      /ConfigMap after is applied in wave 1[^]*until Deployment api is ready[^]*no such entry point/,
    );
  });
});
