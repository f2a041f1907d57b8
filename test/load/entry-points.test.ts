import { readdirSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { loadInput, loadInputs, loadInputsAt } from '../../src/load/input.ts';
import { git } from '../git.ts';
import {
  application,
  checkout,
  configMap,
  echoChart,
  entryPoints,
  fluxKustomization,
  load,
  object,
  optionsFor,
  repository,
  treeOf,
  URL,
  write,
} from './repository.ts';

const OVERLAYS = {
  'base/kustomization.yaml': { resources: ['x.yaml'] },
  'base/x.yaml': configMap('x'),
  'base/disabled.yaml': configMap('disabled'),
  'overlays/prod/kustomization.yaml': { resources: ['../../base'], namePrefix: 'prod-' },
  'overlays/test/kustomization.yaml': { resources: ['../../base'], namePrefix: 'test-' },
};

test('a folder of plain manifests is one set', async () => {
  const folder = repository({
    'a/x.yaml': configMap('a'),
    'b/x.yaml': configMap('b'),
    'b/values.yaml': { replicas: 1 },
    '.hidden/x.yaml': configMap('c'),
  });
  expect(await entryPoints(folder)).toEqual({ '.': 'a b' });
});

test('overlays and charts are checked apart, and their parts not at all', async () => {
  const folder = repository({
    ...OVERLAYS,
    ...echoChart('charts/web'),
    ...echoChart('charts/lib', {}, { type: 'library' }),
  });
  expect(await entryPoints(folder)).toEqual({
    'charts/web': 'echo',
    'overlays/prod': 'prod-x',
    'overlays/test': 'test-x',
  });
  expect(await entryPoints(folder, { paths: ['overlays/prod', 'overlays/test'] })).toEqual({
    'overlays/prod': 'prod-x',
    'overlays/test': 'test-x',
  });
});

test('each cluster of a Flux repository is an entry point, with its own variables', async () => {
  const cluster = (name: string) => ({
    [`clusters/${name}/flux-system/kustomization.yaml`]: { resources: ['sync.yaml'] },
    [`clusters/${name}/flux-system/sync.yaml`]: [
      fluxKustomization('flux-system', `./clusters/${name}`),
      object(
        'source.toolkit.fluxcd.io/v1',
        'GitRepository',
        { name: 'flux-system', namespace: 'flux-system' },
        { spec: { url: URL } },
      ),
    ],
    [`clusters/${name}/apps.yaml`]: [
      fluxKustomization('apps', './apps', { postBuild: { substituteFrom: [{ kind: 'ConfigMap', name: 'vars' }] } }),
      configMap({ name: 'vars', namespace: 'flux-system' }, { env: name }),
    ],
  });
  const folder = checkout({ ...cluster('prod'), ...cluster('test'), 'apps/x.yaml': configMap('x-${env}') });
  expect(await entryPoints(folder)).toEqual({
    'clusters/prod/flux-system': 'flux-system(apps(x-prod) vars flux-system)',
    'clusters/test/flux-system': 'flux-system(apps(x-test) vars flux-system)',
  });
});

test('folders that declare the same object are apart', async () => {
  const folder = repository({
    'east/root.yaml': application('root', { path: 'files' }),
    'west/root.yaml': application('root', { path: 'files' }),
    'files/x.yaml': configMap('x'),
  });
  expect(await entryPoints(folder)).toEqual({ east: 'root(x)', west: 'root(x)' });
});

test('manifests that may be an unread source do not join the Applications beside them', async () => {
  const folder = repository({
    'app.yaml': application('app', { repoURL: 'other://demo', path: 'manifests' }),
    'demo/x.yaml': configMap('x'),
  });
  expect(await entryPoints(folder)).toEqual({ '.': 'app', demo: 'x' });
});

test("Argo CD's settings hold for every entry point", async () => {
  const folder = checkout({
    'apps/app.yaml': application('app', { path: 'files' }),
    'files/x.yaml': '',
    'setup/cm.yaml': configMap('argocd-cm', { 'resource.customizations.health.argoproj.io_Application': '' }),
  });
  const inputs = await loadInputs(optionsFor(folder));
  expect(inputs.map(({ settings }) => settings.argocd.healthChecks)).toEqual([
    ['argoproj.io/Application'],
    ['argoproj.io/Application'],
  ]);
});

test("a repository's templates are unread, other tools' files are skipped, and a broken manifest is an error", async () => {
  const folder = checkout({
    'x.yaml': configMap('x'),
    'mkdocs.yml': 'emoji: !!python/name:twemoji',
    'kind.yaml': 'apiVersion: kind.x-k8s.io/v1alpha4\nkind: Cluster\n',
    'ansible/t.yaml': 'apiVersion: v1\nkind: Secret\nmetadata:\n{% if a %}\n',
    'old/broken.yaml': 'apiVersion: v1\nkind: Secret\nmetadata: [\n',
  });
  const { problems, unread } = await load(folder, { lenient: true });
  expect([problems, unread]).toMatchObject([[expect.stringContaining('bad YAML')], [{ code: 'not-rendered' }]]);
  write(folder, { 'tideway.yaml': { ignore: ['old', '*/t.yaml'] } });
  expect(await load(folder, { lenient: true })).toMatchObject({ problems: [], unread: [], tree: 'x' });
});

describe('another revision', () => {
  const files = { ...OVERLAYS, 'root.yaml': application('root', { path: 'files' }), 'files/a.yaml': configMap('old') };
  const changed = { 'files/a.yaml': configMap('new') };
  const summary = (inputs) => inputs.map(({ label, root }) => [label, treeOf(root)]);

  test('comes from git, with the same labels and file names, and leaves the checkout alone', async () => {
    const folder = write(checkout(files), { ...changed, 'added/x.yaml': configMap('added') });
    const options = optionsFor(folder);
    const before = await loadInputsAt('HEAD', options);
    expect(summary(before)).toEqual([
      [folder, 'root(old)'],
      [`${folder}/overlays/prod`, 'prod-x'],
      [`${folder}/overlays/test`, 'test-x'],
    ]);
    expect((await loadInputs(options)).map(({ label }) => label)).toEqual(
      expect.arrayContaining(before.map(({ label }) => label)),
    );
    expect(before[0].root.children[0].objects[0].origin.file).toBe(join(folder, 'files/a.yaml'));
    expect(summary(await loadInputsAt('main', optionsFor(folder, { paths: ['added'] })))).toEqual([
      [join(folder, 'added'), ''],
    ]);
    expect(git(folder, 'status', '--porcelain')).toBe('M files/a.yaml\n?? added/');
    for (const ref of ['nonesuch', '--all'])
      await expect(loadInputsAt(ref, options)).rejects.toThrow('neither a folder nor a revision');
  });

  test.each(['.', 'root.yaml'])('comes from a copy, given as %s', async (name) => {
    const [copy, folder] = [repository(files), repository({ ...files, ...changed })];
    const before = await loadInputsAt(join(copy, name), optionsFor(folder, { paths: ['root.yaml'] }));
    expect(summary(before)).toEqual([[join(folder, 'root.yaml'), 'root(old)']]);
  });
});

describe('a confined load', () => {
  const confined = (root: string, path: string, more = {}) =>
    loadInput({ paths: [path], root, confined: true, namespace: 'default', follow: true, ...more });

  test('starts from its root, names files from there, and caches nothing', async () => {
    rmSync(process.env.TIDEWAY_CACHE!, { recursive: true, force: true });
    const { root } = await confined(repository(OVERLAYS), 'overlays/prod');
    expect(root.objects.map(({ origin }) => origin.file)).toEqual(['base/x.yaml']);
    expect(() => readdirSync(process.env.TIDEWAY_CACHE!)).toThrow('ENOENT');
  });

  test.each([
    ['../outside', {}],
    ['link', {}],
    ['linking', {}],
    ['overlay', {}],
    ['mapping', {}],
    ['-', {}],
    ['chart', { values: ['../outside/x.yaml'] }],
  ])('does not leave it through %s', async (path, more) => {
    const top = repository({
      'outside/x.yaml': configMap('x'),
      'in/linking/a.yaml': '',
      'in/overlay/kustomization.yaml': { resources: ['../../outside/x.yaml'] },
      'in/mapping/tideway.yaml': { repositories: [{ url: URL, path: '../../outside' }] },
      ...echoChart('in/chart'),
    });
    symlinkSync('../outside', join(top, 'in/link'));
    symlinkSync('../../outside/x.yaml', join(top, 'in/linking/x.yaml'));
    const { root, messages: remarks } = await confined(join(top, 'in'), path, more);
    expect([root.objects, remarks.problems]).toMatchObject([
      [],
      [{ message: expect.stringContaining('leads out of its repository') }],
    ]);
  });
});
