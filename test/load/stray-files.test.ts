import { join } from 'node:path';
import { expect, test } from 'vitest';
import { checkPaths } from '../../src/app/check.ts';
import {
  application,
  checkout,
  configMap,
  entryPoints,
  fluxKustomization,
  load,
  object,
  repository,
  URL,
} from './repository.ts';

const check = (folder: string, more = {}) => checkPaths([folder], { namespace: 'default', wait: true, ...more });
const invalid = configMap({ name: 'x', annotations: { count: 1 } });
const deployed = { 'root.yaml': application('app', { path: 'app' }), 'app/a.yaml': configMap('a') };

test.each(['tests', '_testdata', '__fixtures__'])(
  'an invalid file under %s is listed; a deploy refuses it',
  async (top) => {
    const folder = repository({ 'deploy/a.yaml': configMap('a'), [`${top}/data/fixture.json`]: invalid });
    expect(await check(folder)).toMatchObject({ objects: 1, fails: false, unread: [{ code: 'invalid-file' }] });
    expect((await load(folder)).problems).toHaveLength(1);
  },
);

test('an invalid file that nothing reads is listed, and fails the review that breaks it', async () => {
  const [before, after] = [configMap('x'), invalid].map((old) => repository({ ...deployed, 'old/x.yaml': old }));
  expect(await check(after!)).toMatchObject({ fails: false, unread: [{ code: 'invalid-file' }] });
  expect((await check(after!, { against: before })).fails).toBe(true);
});

const overlay = { 'app/kustomization.yaml': { resources: ['a.yaml'] }, 'app/a.yaml': configMap('a') };

test.each([
  ['an invalid name', '$NAME'],
  ['the name of another', 'one'],
])('a file with %s that nothing reads is listed, and fails only the review that breaks it', async (_, name) => {
  const [before, after] = ['two', name].map((second) =>
    repository({ ...overlay, 'old/1.yaml': configMap('one'), 'old/2.yaml': configMap(second) }),
  );
  const unread = [{ code: 'invalid-file', origin: { file: expect.stringContaining('2.yaml') } }];
  expect(await check(after!)).toMatchObject({ objects: 2, fails: false, unread });
  expect((await check(after!, { against: before })).fails).toBe(true);
  expect((await check(after!, { against: after })).fails).toBe(false);
  await expect(check(join(after!, 'old'))).rejects.toThrow(/lower-case|already declared/);
  const paths = ['app', 'old'].map((folder) => join(after!, folder));
  await expect(checkPaths(paths, { namespace: 'default', wait: true })).rejects.toThrow(/lower-case|already declared/);
});

test.each([
  ['among plain manifests', { 'deploy/a.yaml': configMap('a'), 'deploy/x.yaml': invalid }],
  ['beside an Application', { ...deployed, 'x.yaml': invalid }],
  ['in a source', { ...deployed, 'app/x.yaml': invalid }],
])('an invalid file %s is still an error', async (_, files) => {
  await expect(check(repository(files))).rejects.toThrow('must be text');
});

test('samples that declare one object are checked apart, and an invalid one is listed', async () => {
  const folder = repository({
    'deploy/a.yaml': configMap('a'),
    'samples/v1.yaml': configMap('x'),
    'samples/v2.yaml': configMap('x'),
    'samples/twice.yaml': [configMap('x'), configMap('x')],
  });
  expect(await check(folder)).toMatchObject({
    objects: 3,
    unread: [{ message: expect.stringContaining('already declared') }],
  });
});

test('a patch that nothing uses is passed over, and a release that nothing uses is not', async () => {
  const release = (name: string, spec: object) => object('helm.toolkit.fluxcd.io/v2', 'HelmRelease', name, { spec });
  const folder = repository({
    'apps/kustomization.yaml': { resources: ['a.yaml'] },
    'apps/a.yaml': configMap('a'),
    'apps/shop/small.yaml': release('small', { values: {} }),
    'apps/old/release.yaml': release('old', { chartRef: { kind: 'OCIRepository', name: 'old' } }),
    'patches/large.yaml': release('large', { values: {} }),
  });
  expect(await entryPoints(folder)).toEqual({ apps: 'a', 'apps/old/release.yaml': 'old' });
});

test('what .sourceignore lists is no entry point', async () => {
  const folder = repository({ '.sourceignore': '/talos/\r\n', 'talos/x.yaml': invalid, 'apps/a.yaml': configMap('a') });
  expect(await check(folder)).toMatchObject({ objects: 1, unread: [], assumed: [{ code: 'not-used' }] });
});

test('a check reads an unknown tag as kubectl does, with a warning; a deploy refuses it', async () => {
  const text =
    'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: x}\ndata:\n  op: !=\n  b: !foo 12\n  c: !foo {a: 1}\n';
  const folder = repository({ 'x.yaml': text });
  expect((await load(folder, { lenient: true })).find('x').body.data).toEqual({ op: '', b: '12', c: { a: 1 } });
  expect((await check(folder)).warnings.map(({ code, origin }) => `${code} ${origin?.line}`)).toEqual(
    [5, 6, 7].map((line) => `unknown-tag ${line}`),
  );
  expect((await load(folder)).problems).toEqual([expect.stringContaining('unknown tag')]);
});

test.each([
  ['oci://registry.example.com/platform/manifests', 'app(a) artifact'],
  ['oci://registry.example.com/tenant/manifests', 'app artifact'],
])("the top of %s is the checkout's only if it has the repository's name", async (url, tree) => {
  const source = object(
    'source.toolkit.fluxcd.io/v1',
    'OCIRepository',
    { name: 'artifact', namespace: 'flux-system' },
    { spec: { url } },
  );
  const folder = checkout({
    'flux/app.yaml': [
      fluxKustomization('app', '.', { sourceRef: { kind: 'OCIRepository', name: 'artifact' } }),
      source,
    ],
    'kustomization.yaml': { resources: ['a.yaml'] },
    'a.yaml': configMap('a'),
  });
  expect((await load(join(folder, 'flux'), { lenient: true })).tree).toBe(tree);
});

test('a build that uses a file which its GitRepository ignores is unread, as it fails in Flux', async () => {
  const source = object(
    'source.toolkit.fluxcd.io/v1',
    'GitRepository',
    { name: 'flux-system', namespace: 'flux-system' },
    { spec: { url: URL } },
  );
  const folder = repository({
    '.sourceignore': '*.env\n',
    'flux.yaml': [fluxKustomization('app', 'app'), source],
    'app/kustomization.yaml': { configMapGenerator: [{ name: 'a', envs: ['a.env'] }] },
    'app/a.env': 'A=b\n',
  });
  expect((await check(folder)).unread).toMatchObject([
    { message: expect.stringContaining('a.env, which its source ignores') },
  ]);
});

test("an overlay is not taken for a Helm release, whatever its objects' annotations", async () => {
  const hook = configMap({ name: 'a', annotations: { 'helm.sh/hook': 'pre-install' } });
  const folder = repository({ 'kustomization.yaml': { resources: ['a.yaml'] }, 'a.yaml': hook });
  expect((await check(folder)).deployers).toEqual(['kubectl']);
});
