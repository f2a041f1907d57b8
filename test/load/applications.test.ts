import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { git } from '../git.ts';
import {
  application,
  checkout,
  configMap,
  echoChart,
  load,
  loadWhole,
  object,
  repository,
  URL,
  valuesIn,
  write,
} from './repository.ts';

test('a tree is followed to any depth, and each child is owned by the very object in its parent', async () => {
  const folder = repository({
    'root.yaml': application('root', { path: 'apps' }),
    'apps/a.yaml': application('a', { path: 'leaf' }, { destination: { name: 'in-cluster', namespace: 'other' } }),
    'leaf/x.yaml': [configMap('x'), configMap('x'), object('v1', 'Namespace', { name: 'n', namespace: 'wrong' })],
  });
  const { tree, root, find } = await loadWhole(folder);
  expect(tree).toBe('root(a(x x n))');
  expect(root.children[0].children[0].owner).toBe(root.children[0].objects[0]);
  expect([find('x').key, find('n').key]).toEqual(['|ConfigMap|other|x', '|Namespace||n']);
  expect((await loadWhole(folder, { follow: false })).tree).toBe('root');
});

test.each([
  [undefined, 'a b'],
  [{ recurse: true }, 'a b c d'],
  [{ recurse: true, include: '*.yaml' }, 'a c'],
  [{ recurse: true, include: '{a.yaml,sub/*}', exclude: '*/[c]*' }, 'a d'],
])('directory options %j', async (directory, names) => {
  const folder = repository({
    'app.yaml': application('app', { path: 'files', directory }),
    'files/a.yaml': configMap('a'),
    'files/b.json': configMap('b'),
    'files/skipped.yaml': '# +argocd:skip-file-rendering\n{{ not yaml',
    'files/sub/c.yaml': configMap('c'),
    'files/sub/deep/d.yml': configMap('d'),
  });
  expect((await loadWhole(folder)).tree).toBe(`app(${names})`);
});

describe('Helm options', () => {
  test('follow the precedence of Argo CD', async () => {
    const from = (name: string, keys: string) => Object.fromEntries([...keys].map((key) => [key, name]));
    const helm = {
      valueFiles: ['first.yaml', '$config/env/*.yaml', 'absent.yaml'],
      ignoreMissingValueFiles: true,
      values: 'dropped: true',
      valuesObject: from('object', 'efg'),
      parameters: [
        { name: 'f', value: 'x,$ARGOCD_APP_NAME' },
        { name: 'g', value: 'p' },
        { name: 'n1', value: '1' },
        { name: 'n2', value: '2', forceString: true },
      ],
      fileParameters: [{ name: 'g', path: '/text' }],
    };
    const folder = repository({
      'app.yaml': application('app', [{ path: 'chart', helm }, { ref: 'config' }]),
      ...echoChart('chart', from('chart', 'abcdefg')),
      'chart/first.yaml': from('first', 'bcdefg'),
      'env/1.yaml': from('one', 'cdefg'),
      'env/2.yaml': from('two', 'defg'),
      text: 'file',
    });
    const { objects } = await loadWhole(folder);
    expect(objects.map(({ name }) => name)).toEqual(['app', 'app']);
    expect(valuesIn(objects[1])).toEqual({
      a: 'chart',
      b: 'first',
      c: 'one',
      d: 'two',
      e: 'object',
      f: 'x,app',
      g: 'file',
      n1: 1,
      n2: '2',
    });
    expect(objects[1].body.data.namespace).toBe('shop');
  });

  test('come from .argocd-source files too', async () => {
    const folder = repository({
      'app.yaml': application('app', { path: 'chart' }),
      ...echoChart('chart'),
      'chart/crds/crd.yaml': object('apiextensions.k8s.io/v1', 'CustomResourceDefinition', 'things.example.com'),
      'chart/.argocd-source.yaml': { helm: { releaseName: 'general', skipCrds: true } },
      'chart/.argocd-source-app.yaml': { helm: { releaseName: 'own' } },
    });
    expect((await loadWhole(folder)).tree).toBe('app(own)');
  });

  test('reach a plugin and a remote chart that tideway.yaml explains', async () => {
    const plugin = {
      name: 'vault-helm',
      env: [{ name: 'VALUES', value: 'app: $ARGOCD_APP_NAME\nkey: <path:vault#key>\nprice: $$5' }],
    };
    const folder = repository({
      'apps.yaml': [
        application('a', { path: 'chart', plugin }),
        application('b', { repoURL: 'https://charts.example.com', chart: 'echo', targetRevision: '1.0.0' }),
      ],
      ...echoChart('chart'),
    });
    const before = await load(folder, { paths: ['apps.yaml'] });
    expect(before.unread).toMatchObject([
      {
        code: 'unknown-plugin',
        object: before.find('a'),
        message: expect.stringContaining('`plugins` in tideway.yaml'),
      },
      { code: 'not-fetched', object: before.find('b'), message: expect.stringContaining('tideway fetch') },
    ]);
    write(folder, {
      'tideway.yaml': {
        plugins: [{ name: 'vault-*', as: 'helm', valuesEnv: 'VALUES' }],
        charts: [{ name: 'echo', path: 'chart' }],
      },
    });
    const { tree, objects } = await loadWhole(folder);
    expect([tree, valuesIn(objects[2])]).toEqual(['a(a) b(b)', { app: 'a', key: '<path:vault#key>', price: '$5' }]);
  });
});

test('Kustomize options edit the overlay', async () => {
  const kustomize = {
    namePrefix: 'p-',
    namespace: 'edited',
    images: ['web=registry.example.com:5000/web:2'],
    replicas: [{ name: 'web', count: '3' }],
    commonLabels: { app: '$ARGOCD_APP_NAME' },
    commonAnnotations: { note: 'n' },
    patches: [{ target: { kind: 'Deployment' }, patch: '- {op: add, path: /spec/paused, value: true}' }],
    components: ['../extra', '../absent'],
    ignoreMissingComponents: true,
  };
  const folder = repository({
    'app.yaml': application('app', { path: 'base', kustomize }),
    'base/kustomization.yaml': { resources: ['web.yaml'], images: [{ name: 'web', newTag: '1' }] },
    'base/web.yaml': object('apps/v1', 'Deployment', 'web', {
      spec: { template: { spec: { containers: [{ name: 'c', image: 'web' }] } } },
    }),
    'extra/kustomization.yaml': {
      apiVersion: 'kustomize.config.k8s.io/v1alpha1',
      kind: 'Component',
      resources: ['x.yaml'],
    },
    'extra/x.yaml': configMap('x'),
  });
  const { tree, find } = await loadWhole(folder);
  expect(tree).toBe('app(p-x p-web)');
  expect(find('p-web').body).toMatchObject({
    metadata: { namespace: 'edited', annotations: { note: 'n' } },
    spec: {
      replicas: 3,
      paused: true,
      selector: { matchLabels: { app: 'app' } },
      template: { spec: { containers: [{ image: 'registry.example.com:5000/web:2' }] } },
    },
  });
});

test('of two sources with the same object, the last wins', async () => {
  const folder = repository({
    'app.yaml': application('app', [{ path: 'one' }, { path: 'two' }], { source: { path: 'ignored' } }),
    'one/x.yaml': [configMap('x', { from: 'one' }), configMap('y1')],
    'two/x.yaml': configMap({ name: 'x', namespace: 'shop' }, { from: 'two' }),
  });
  const { tree, find } = await loadWhole(folder);
  expect([tree, find('x').body.data]).toEqual(['app(y1 x)', { from: 'two' }]);
});

test('a cluster has one identity by name and by server, and others stay apart', async () => {
  const to = (name: string, destination: object) => application(name, { path: 'files' }, { destination });
  const folder = repository({
    'tideway.yaml': { clusters: [{ name: 'east', server: 'https://east.example.com' }] },
    'apps.yaml': [
      to('a', { name: 'east' }),
      to('b', { server: 'https://east.example.com/' }),
      to('c', { name: 'west' }),
      to('d', { name: 'in-cluster' }),
    ],
    'files/x.yaml': configMap('x'),
  });
  expect((await loadWhole(folder)).root.children.map(({ objects }) => objects[0].cluster)).toEqual([
    'east',
    'east',
    'west',
    undefined,
  ]);
});

describe('the repository of a source', () => {
  test('is the checkout, unless the source is pinned to another revision', async () => {
    const folder = checkout({ 'files/x.yaml': configMap('x') });
    git(folder, 'tag', 'v1.0.0');
    git(folder, 'commit', '--allow-empty', '--message=Second');
    git(folder, 'checkout', '-b', 'work');
    const at = (targetRevision: string) =>
      application(targetRevision.toLowerCase(), {
        repoURL: 'git@git.example.com:platform',
        path: 'files',
        targetRevision,
      });
    write(folder, { 'apps.yaml': ['HEAD', 'main', 'work', 'v1.0.0'].map(at) });
    const { tree, unread } = await load(folder);
    expect([tree, unread]).toMatchObject(['head(x) main(x) work(x) v1.0.0', [{ code: 'other-revision' }]]);

    const old = repository({ 'files/x.yaml': configMap('old') });
    write(folder, { 'tideway.yaml': { repositories: [{ url: URL, revision: 'v1.0.0', path: old }] } });
    expect((await loadWhole(folder)).tree).toBe('head(x) main(x) work(x) v1.0.0(old)');
  });

  test("is not the checkout when another repository's path happens to be there", async () => {
    const other = (name: string, path: string) =>
      application(name, { repoURL: 'https://git.example.com/other.git', path });
    const folder = checkout({
      'root.yaml': [application('root', { path: 'apps' }), other('top', '.')],
      'apps/a.yaml': other('a', 'apps'),
    });
    const { tree, unread } = await load(folder);
    expect([tree, unread.map(({ code }) => code)]).toEqual(['root(a) top', ['not-fetched', 'not-fetched']]);
  });

  test('is --root, where that is given', async () => {
    const [folder, root] = [
      repository({ 'app.yaml': application('app', { path: 'files' }) }),
      repository({ 'files/x.yaml': configMap('x') }),
    ];
    expect((await loadWhole(folder, { root })).tree).toBe('app(x)');
  });

  test.each([
    ['its path', { path: '../outside' }],
    ['a linked folder', { path: 'link' }],
    ['a linked file', { path: 'files' }],
    ['a values file', { path: 'chart', helm: { valueFiles: ['../../outside/x.yaml'] } }],
    ['a file parameter', { path: 'chart', helm: { fileParameters: [{ name: 'a', path: '../link/x.yaml' }] } }],
  ])('cannot be left by %s', async (_, source) => {
    const top = repository({
      'outside/x.yaml': configMap('x'),
      'in/app.yaml': application('app', source),
      'in/files/a.yaml': '',
      ...echoChart('in/chart'),
    });
    symlinkSync('../outside', join(top, 'in/link'));
    symlinkSync('../../outside/x.yaml', join(top, 'in/files/x.yaml'));
    const { tree, problems } = await load(top, { paths: ['in/app.yaml'] });
    expect([tree, problems]).toEqual(['app', [expect.stringContaining('leads out of its repository')]]);
  });
});

describe('a cycle', () => {
  test('ends with a message that names its members', async () => {
    const folder = repository({
      'a/b.yaml': application('b', { path: 'b' }),
      'b/a.yaml': application('a', { path: 'a' }),
    });
    expect((await load(folder)).problems).toEqual([
      expect.stringContaining('Application b holds Application a holds Application b'),
    ]);
  });

  test('of one is an Application that manages itself', async () => {
    const folder = repository({
      'apps/a.yaml': application('a', { path: 'a' }),
      'apps/root.yaml': application('root', { path: 'apps' }),
      'a/x.yaml': configMap('x'),
    });
    expect((await loadWhole(folder)).tree).toBe('root(a(x))');
  });

  test('among many is not followed in every order', async () => {
    const folder = repository({
      'apps/all.yaml': Array.from({ length: 20 }, (_, index) => application(`a${index}`, { path: 'apps' })),
    });
    const { objects, unread } = await load(folder, { lenient: true });
    expect(objects.length).toBeLessThan(20 * 20);
    expect(new Set(unread.map(({ code }) => code))).toEqual(new Set(['source-cycle']));
  });
});

test.each([
  [{ path: 'absent' }, 'source-missing'],
  [{ path: 'files', helm: { releaseName: 'r' }, directory: { recurse: true } }, 'render-failed'],
  [{ path: 'chart', helm: { valueFiles: ['absent.yaml'] } }, 'source-missing'],
  [{ path: 'chart', helm: { valueFiles: ['secrets://values.yaml'] } }, 'unknown-plugin'],
  [{ path: 'files' }, 'unknown-plugin'],
])('%j is unread, and has no child', async (source, code) => {
  const folder = checkout({ 'app.yaml': application('app', source), 'files/x.jsonnet': '{}', ...echoChart('chart') });
  const { tree, unread } = await load(folder, { paths: ['app.yaml'], lenient: true });
  expect([tree, unread]).toMatchObject(['app', [{ code, object: { name: 'app' } }]]);
});
