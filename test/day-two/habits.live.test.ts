import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { folderWith, tideway } from '../cli.ts';
import { plane } from '../control-plane/live.ts';
import { failing } from '../engine/live-stack.ts';
import { asYaml, configMap, deployment, GATED, job, object, wave } from '../engine/objects.ts';
import { Site } from './stack.ts';

const chart = (objects: unknown[] | string, more = {}) =>
  folderWith({
    'Chart.yaml': 'apiVersion: v2\nname: small\nversion: 1.0.0',
    'templates/all.yaml': typeof objects === 'string' ? objects : asYaml(objects),
    ...more,
  });
const hook = (events: string, policy?: string) => ({
  'helm.sh/hook': events,
  ...(policy && { 'helm.sh/hook-delete-policy': policy }),
});
const running = (image: string, more = {}) => ({ containers: [{ name: 'main', image, ...more }] });
const testPod = (name: string, image: string, policy?: string) =>
  object('v1', 'Pod', name, hook('test', policy), { spec: { restartPolicy: 'Never', ...running(image) } });
const json = ({ stdout }: { stdout: string }) => JSON.parse(stdout);

describe.concurrent("Helm's habits", () => {
  test('--no-wait runs hooks in order, and calls nothing ready that it has not seen so', async () => {
    const site = await Site.open();
    const hooks = [job('first', hook('pre-install')), job('later', hook('post-install,post-upgrade'))];
    const sealed = chart([...hooks, deployment('web', {}, running('app:hang'))]);
    const applied = await site.deploy(sealed, '--no-wait', '--format', 'json');
    expect(json(applied)).toMatchObject({ result: 'applied', status: 'NotReady' });
    expect(applied.stderr).toMatch(/ready +Job \S+first[^]*applied +Deployment[^]*ready +Job \S+later/);
    expect(applied.stderr).not.toMatch(/ready +Deployment/);

    expect((await site.deploy(sealed, '--rerun-hooks', '--no-wait')).stderr).toMatch(/ready +Job \S+later/);
    const skipped = await site.deploy(sealed, '--no-hooks', '--wait=false');
    expect(skipped.stderr).toContain('These hooks are left out: Job later.');
    expect(skipped.stdout).toMatch(/^Not waited for: Deployment web.\napp is applied at revision 2/);
    const status = await site.status();
    expect(status.status).toBe('NotReady');
    expect(status.resources.map((each: any) => `${each.object.name} ${each.state}`)).toEqual(['web waiting']);
    expect((await site.history()).map(({ operation, outcome }) => `${operation} ${outcome}`)).toEqual([
      'install applied',
      'upgrade applied',
    ]);
  });

  test('tests run anew each time, change no revision, and go with the stack', async () => {
    const site = await Site.open();
    const tests = [testPod('a', 'test:1'), testPod('b', 'test:fail', 'hook-failed'), testPod('c', 'test:1')];
    await site.deploy(chart([configMap('settings'), configMap('z-script', hook('test')), ...tests]));
    const head = async () => (await site.get('Secret', 'tideway.head.app')).metadata.resourceVersion;
    const before = await head();

    const all = await site.run('test', '--format', 'json');
    expect(all.code).toBe(1);
    expect(json(all).tests.map((each: any) => each.result)).toEqual(['passed', 'failed', 'not-run']);
    expect(all.stderr).toMatch(/applied +ConfigMap \S+z-script[^]*applied +Pod/);
    expect(await site.names('Pod')).toEqual(['a']);
    const uid = await site.uidOf('Pod', 'a');
    expect((await site.run('test', '--filter', '!name=b')).stdout).toContain('has passed 2 tests');
    expect(await site.uidOf('Pod', 'a')).not.toBe(uid);
    expect(await head()).toBe(before);

    await site.run('uninstall', '--yes');
    expect([...(await site.names('Pod')), ...(await site.names('ConfigMap'))]).toEqual([]);
  });

  test('--atomic deletes a first install that fails, unless it has taken something over', async () => {
    const site = await Site.open();
    const broken = chart([configMap('settings'), job('setup', hook('post-install,post-upgrade'), {}, 'task:fail')]);
    expect(await site.apply(broken, '--atomic')).toMatchObject(failing(1, 'stdout', /app is deleted/));
    expect([...(await site.names('ConfigMap')), ...(await site.names('Secret'))]).toEqual([]);

    const { metadata } = await site.create(configMap('settings'));
    expect((await site.apply(broken, '--atomic', '--adopt')).code).toBe(1);
    expect(await site.uidOf('ConfigMap', 'settings')).toBe(metadata.uid);
  });

  test('what Helm accepts is installed, and stays when it is applied again', async () => {
    const site = await Site.open();
    const env = ['1', '2'].map((value) => ({ name: 'A', value }));
    const source = chart([
      configMap('cleaned', hook('pre-install,pre-upgrade', 'hook-succeeded'), { by: 'hook' }),
      configMap('left', hook('pre-install'), { by: 'hook' }),
      configMap('twice', {}, { by: 'first' }),
      ...['cleaned', 'left', 'twice'].map((name) => configMap(name, {}, { by: 'last' })),
      deployment('web', {}, running('app:1', { env })),
    ]);
    const { stderr } = await site.deploy(source);
    expect(stderr).toMatch(/ConfigMap \S+twice of \S+ is passed over/);
    expect(stderr).toContain('repeats A in spec.template.spec.containers[0].env');
    expect((await site.get('Deployment', 'web')).spec.template.spec.containers[0].env).toEqual([env[1]]);
    const writes = await site.writes();
    await site.deploy(source);
    expect(await site.writes()).toEqual(writes);
    await site.deploy(source, '--rerun-hooks');
    for (const name of ['cleaned', 'left', 'twice']) expect((await site.get('ConfigMap', name)).data.by).toBe('last');
    await site.run('delete', '--yes');
    expect(await site.names('ConfigMap')).toEqual([]);
  });

  test("Argo CD's annotations are obeyed, and the flag that ignores them is named", async () => {
    const site = await Site.open();
    const source = chart([
      configMap('late', wave(1)),
      configMap('skipped', { 'argocd.argoproj.io/hook': 'Skip' }),
      deployment('web', {}, running('app:1', { envFrom: [{ configMapRef: { name: 'late' } }] })),
    ]);
    const refused = await site.apply(source);
    expect(refused).toMatchObject(failing(1, 'stdout', /pass --order needs/));
    expect(refused.stderr).toMatch(/skipped is passed over.*--order helm/);
    await site.deploy(source, '--order', 'helm');
    expect(await site.names('ConfigMap')).toEqual(['late', 'skipped']);
  });

  test('a hook that says when it is ready is waited for', async ({ expect }) => {
    const site = await Site.open();
    const run = site.startApply(chart([configMap('gate', { ...hook('pre-install'), ...GATED }), configMap('main')]));
    await expect.poll(() => run.sofar.stderr).toMatch(/waiting +ConfigMap \S+gate/);
    expect(await site.names('ConfigMap')).toEqual(['gate']);
    await site.patch('ConfigMap', 'gate', { data: { open: 'yes' } });
    expect((await run.finished).code).toBe(0);
  });

  test('a strategy changes to Recreate, and back', async () => {
    const site = await Site.open();
    const web = (spec = {}) => [deployment('web', {}, {}, { replicas: 0, ...spec })];
    const strategy = async () => (await site.get('Deployment', 'web')).spec.strategy;
    await site.deploy(web());
    const invalid = await site.apply(web({ strategy: { type: 'Recreate' }, minReadySeconds: -1 }), '--skip-dry-run');
    expect([invalid.code, (await strategy()).type]).toEqual([1, 'RollingUpdate']);
    await site.deploy(web({ strategy: { type: 'Recreate' } }));
    expect(await strategy()).toEqual({ type: 'Recreate' });
    await site.deploy(web());
    expect((await strategy()).type).toBe('RollingUpdate');
  });

  test("values, a post-renderer and Helm's flags reach the cluster", async () => {
    const site = await Site.open();
    const source = chart(
      '{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {v: {{ toJson .Values | quote }}, by: chart}}',
      {
        'crds/never.yaml': asYaml([object('apiextensions.k8s.io/v1', 'CustomResourceDefinition', 'invalid')]),
      },
    );
    const cwd = folderWith({ text: 'file', render: '#!/bin/sh\nsed "s/by: chart/by: $1/"' });
    chmodSync(join(cwd, 'render'), 0o755);
    const run = (...args: string[]) =>
      tideway([...args, '-n', site.namespace], { cwd, env: { KUBECONFIG: plane.kubeconfig }, input: '{a: 0, b: 0}' });
    const flags = `--set-file e=text --set-string d=1,e=1 --set c=1,d=2 --set-json b=[1],c=2 --values - --skip-crds
      --post-renderer ./render --post-renderer-args sed --create-namespace --atomic`.split(/\s+/);

    expect((await run('apply', 'app', '-f', source, ...flags, '--dry-run=server')).code).toBe(0);
    expect(await site.names('Secret')).toEqual([]);
    expect((await run('apply', 'app', '-f', source, ...flags)).code).toBe(0);
    const { v, by } = (await site.get('ConfigMap', 'a')).data;
    expect([JSON.parse(v), by]).toEqual([{ a: 0, b: [1], c: 1, d: '1', e: 'file' }, 'sed']);
    expect((await run('list')).stdout).toMatch(/app +Ready/);
    expect(await run('list', '--kube-context', 'elsewhere')).toMatchObject(failing(2, 'stderr', /elsewhere/));
  });
});
