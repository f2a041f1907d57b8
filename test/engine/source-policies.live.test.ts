import { describe, expect, test } from 'vitest';
import { tideway } from '../cli.ts';
import { plane } from '../control-plane/live.ts';
import { failing, LiveStack } from './live-stack.ts';
import { asYaml, configMap, object } from './objects.ts';

const FLUX = 'kustomize.toolkit.fluxcd.io';
const FLAGS = ['--follow', '--yes'];

/** A repository whose root has one owner, or none, and whose folder `app` has the objects. */
const repository = (owner: unknown, objects: unknown[]) => ({
  'root.yaml': asYaml([owner, configMap('root')].filter(Boolean)),
  ...(owner ? { 'app/all.yaml': asYaml(objects) } : {}),
});

const kustomization = ({ namespace }: LiveStack, more: object) =>
  object(
    `${FLUX}/v1`,
    'Kustomization',
    'app',
    {},
    {
      spec: {
        path: './app',
        targetNamespace: namespace,
        sourceRef: { kind: 'GitRepository', name: 'flux-system' },
        ...more,
      },
    },
  );

describe.concurrent('under --follow', () => {
  test("Flux's ssa and reconcile annotations decide what is written and deleted", async () => {
    const stack = await LiveStack.create();
    await stack.create(configMap('seeded', {}, { key: 'theirs' }));
    const source = (key: string) =>
      repository(kustomization(stack, { prune: true }), [
        ...['seeded', 'created'].map((name) => configMap(name, { [`${FLUX}/ssa`]: 'IfNotPresent' }, { key })),
        configMap('ignored', { [`${FLUX}/ssa`]: 'ignore' }),
        configMap('disabled', { [`${FLUX}/reconcile`]: 'disabled' }),
        configMap('paused', {}, { key }),
      ]);
    expect(await stack.apply(source('first'), ...FLAGS, '--adopt')).toMatchObject({ code: 0 });
    await stack.annotate('ConfigMap', 'paused', { [`${FLUX}/reconcile`]: 'disabled' });
    const { unapplied } = JSON.parse((await stack.apply(source('second'), ...FLAGS, '--format', 'json')).stdout);
    expect(unapplied.map(({ object }) => object.name).sort()).toEqual([
      'created',
      'disabled',
      'ignored',
      'paused',
      'seeded',
    ]);
    const values = await Promise.all(['seeded', 'created', 'paused'].map((name) => stack.get('ConfigMap', name)));
    expect(values.map(({ data }) => data.key)).toEqual(['theirs', 'first', 'first']);
    expect((await stack.status()).status).toBe('Ready');
    expect(await stack.run('delete', '--yes')).toMatchObject({ code: 0 });
    expect(await stack.names('ConfigMap')).toEqual(['paused', 'seeded']);
  });

  test('prune: false orphans what leaves the source, for good', async () => {
    const stack = await LiveStack.create();
    const source = (prune: boolean, ...names: string[]) =>
      repository(
        kustomization(stack, { prune }),
        names.map((name) => configMap(name)),
      );
    await stack.apply(source(false, 'left', 'stays'), ...FLAGS);
    expect(await stack.apply(source(false, 'stays'), ...FLAGS)).toMatchObject(
      failing(0, 'stderr', /kept .*left: .*prune: false/),
    );
    await stack.apply(source(true, 'stays'), ...FLAGS);
    await stack.run('delete', '--yes');
    expect(await stack.names('ConfigMap')).toEqual(['left']);
  });

  test('a suspended Kustomization changes nothing, and leaves its objects when it goes', async () => {
    const stack = await LiveStack.create();
    const source = (suspend: boolean, key: string) =>
      repository(kustomization(stack, { prune: true, suspend }), [configMap('settings', {}, { key })]);
    await stack.apply(source(false, 'first'), ...FLAGS);
    expect(await stack.apply(source(true, 'second'), ...FLAGS)).toMatchObject(
      failing(0, 'stdout', /Kustomization \S*app: .*its source was not read/),
    );
    expect((await stack.run('status')).stdout).toMatch(/Kustomization \S*app +unverified/);
    const list = (...flags: string[]) =>
      tideway(['list', '-n', stack.namespace, ...flags], { env: { KUBECONFIG: plane.kubeconfig } });
    expect((await list()).stdout).toMatch(/app +Ready .* 1 unverified\n/);
    expect(JSON.parse((await list('--format=json')).stdout).stacks).toMatchObject([{ unverified: 1 }]);
    expect(await stack.apply(repository(undefined, []), ...FLAGS)).toMatchObject({ code: 0 });
    expect(await stack.apply([configMap('later')], '--yes')).toMatchObject({ code: 0 });
    await stack.run('delete', '--yes');
    expect((await stack.get('ConfigMap', 'settings')).data.key).toBe('first');
  });

  test("an Application's Delete=false keeps its objects, unless one says otherwise", async () => {
    const stack = await LiveStack.create();
    const spec = {
      source: { repoURL: 'https://git.example.com/shop.git', path: 'app' },
      destination: { server: 'https://kubernetes.default.svc', namespace: stack.namespace },
      syncPolicy: { syncOptions: ['Delete=false'] },
    };
    const objects = [configMap('kept'), configMap('own', { 'argocd.argoproj.io/sync-options': 'Delete=true' })];
    await stack.apply(
      repository(object('argoproj.io/v1alpha1', 'Application', 'app', {}, { spec }), objects),
      ...FLAGS,
    );
    expect(await stack.run('delete', '--yes')).toMatchObject({ code: 0 });
    expect(await stack.names('ConfigMap')).toEqual(['kept']);
  });
});
