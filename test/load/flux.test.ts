import { expect, test } from 'vitest';
import { substitute } from '../../src/load/sources/flux/envsubst.ts';
import {
  configMap,
  echoChart,
  fluxKustomization,
  load,
  loadWhole,
  object,
  repository,
  valuesIn,
} from './repository.ts';

const inFlux = (name: string) => ({ name, namespace: 'flux-system' });
const source = (kind: string, name: string, spec: object) =>
  object('source.toolkit.fluxcd.io/v1', kind, inFlux(name), { spec });
const release = (spec: object) => object('helm.toolkit.fluxcd.io/v2', 'HelmRelease', inFlux('web'), { spec });
const fromGit = { chart: 'chart', sourceRef: { kind: 'GitRepository', name: 'flux-system' } };

test('a folder with no kustomization gives its files and overlays, and takes every edit', async () => {
  const spec = {
    targetNamespace: 'shop',
    nameSuffix: '-s',
    commonMetadata: { labels: { team: 'red' } },
    patches: [{ target: { name: 'a' }, patch: '- {op: add, path: /data, value: {patched: "yes"}}' }],
  };
  const folder = repository({
    'ks.yaml': fluxKustomization('ks', './apps', spec),
    'apps/deep/a.yaml': `# first\n${JSON.stringify(configMap({ name: 'a', namespace: 'other' }))}`,
    'apps/overlay/kustomization.yaml': { resources: ['b.yaml'] },
    'apps/overlay/b.yaml': configMap('b'),
    'apps/overlay/unused.yaml': configMap('unused'),
  });
  const { tree, find, root } = await loadWhole(folder);
  expect([tree, root.children[0].deployer]).toEqual(['ks(a-s b-s)', 'flux']);
  expect(find('a-s')).toMatchObject({
    namespace: 'shop',
    labels: { team: 'red' },
    body: { data: { patched: 'yes' } },
    origin: { file: `${folder}/apps/deep/a.yaml`, line: 2 },
  });
});

test('postBuild takes variables from any stack, and inline ones win', async () => {
  const substituteFrom = [
    { kind: 'ConfigMap', name: 'vars' },
    { kind: 'Secret', name: 'vars' },
  ];
  const folder = repository({
    'ks.yaml': [
      fluxKustomization('apps', 'apps', { postBuild: { substitute: { name: 'web' }, substituteFrom } }),
      fluxKustomization('vars', 'vars'),
    ],
    'vars/all.yaml': [
      configMap(inFlux('vars'), { name: 'loses', count: '3' }),
      object('v1', 'Secret', inFlux('vars'), { data: { host: btoa('example.com') } }),
    ],
    'apps/all.yaml': [
      object('example.com/v1', 'Thing', '${name}', {
        spec: { replicas: '${count}', url: 'https://${host}/${unset}', script: '$name $${name}' },
      }),
      configMap(
        { name: 'exempt', annotations: { 'kustomize.toolkit.fluxcd.io/substitute': 'disabled' } },
        { a: '${name}' },
      ),
    ],
  });
  const { find } = await loadWhole(folder);
  expect(find('web').body.spec).toEqual({ replicas: 3, url: 'https://example.com/', script: '$name ${name}' });
  expect(find('exempt').body.data).toEqual({ a: '${name}' });
});

test('a variable that may be in an encrypted Secret is left as it is written, and that is said', async () => {
  const folder = repository({
    'ks.yaml': [
      fluxKustomization('apps', 'apps', { postBuild: { substituteFrom: [{ kind: 'Secret', name: 'vars' }] } }),
      object('v1', 'Secret', inFlux('vars'), { stringData: { a: 'ENC[x]' }, sops: {} }),
    ],
    'apps/x.yaml': configMap('x', { a: '${a}' }),
  });
  const { find, messages: remarks } = await loadWhole(folder);
  expect([find('x').body.data, remarks.assumed]).toMatchObject([{ a: '${a}' }, [{ code: 'unknown-values' }]]);
});

test.each([
  ['${none:=x} ${none:-${v}} ${v:=x}', 'x a.b.c a.b.c'],
  ['${v^} ${v^^} ${#v}', 'A.b.c A.B.C 5'],
  ['${v:2} ${v:2:1}', 'b.c b'],
  ['${v/./-} ${v//./-} ${v/#a/x} ${v/%c/x}', 'a-b.c a-b-c x.b.c a.b.x'],
  ['${v#*.} ${v##*.} ${v%.*} ${v%%.*}', 'b.c c a.b a'],
])('%s', (text, result) => {
  expect(substitute(text, { values: new Map([['v', 'a.b.c']]), arePartial: false })).toBe(result);
});

test('a HelmRelease of a local chart is a Helm stack, with its values in order', async () => {
  const folder = repository({
    'all.yaml': [
      release({
        chart: { spec: { ...fromGit, valuesFiles: ['chart/prod.yaml'] } },
        targetNamespace: 'shop',
        valuesFrom: [
          { kind: 'ConfigMap', name: 'values' },
          { kind: 'ConfigMap', name: 'values', valuesKey: 'one', targetPath: 'e' },
        ],
        values: { d: 'inline', e: 'inline' },
        postRenderers: [
          {
            kustomize: {
              patches: [{ target: { kind: 'ConfigMap' }, patch: '- {op: add, path: /immutable, value: true}' }],
            },
          },
        ],
      }),
      configMap(inFlux('values'), { 'values.yaml': '{c: from, d: from}', one: 'x,y' }),
    ],
    ...echoChart('chart', { a: 'chart', b: 'chart' }),
    'chart/prod.yaml': { b: 'file', c: 'file' },
  });
  const { tree, find, root } = await loadWhole(folder);
  expect([tree, root.children[0].deployer]).toEqual(['web(shop-web) values', 'helm']);
  expect(valuesIn(find('shop-web'))).toEqual({ a: 'chart', b: 'file', c: 'from', d: 'inline', e: 'x,y' });
  expect(find('shop-web')).toMatchObject({
    namespace: 'shop',
    body: { immutable: true },
    origin: { file: `${folder}/chart/templates/echo.yaml` },
  });
});

test('sources are found in a sibling stack, and named when they are missing', async () => {
  const folder = repository({
    'ks.yaml': [fluxKustomization('apps', 'apps'), fluxKustomization('sources', 'sources')],
    'apps/all.yaml': [
      release({
        chart: { spec: { chart: 'web', version: '1.x', sourceRef: { kind: 'HelmRepository', name: 'charts' } } },
      }),
      fluxKustomization('far', 'deploy', { sourceRef: { kind: 'GitRepository', name: 'far' } }),
    ],
    'sources/all.yaml': [
      source('HelmRepository', 'charts', { url: 'https://me:hunter2@charts.example.com' }),
      source('GitRepository', 'far', { url: 'https://git.example.com/far', ref: { tag: 'v1' } }),
    ],
  });
  expect((await load(folder)).unread.map(({ message }) => message)).toEqual([
    expect.stringContaining('chart web 1.x of https://charts.example.com has not been fetched'),
    expect.stringContaining('https://git.example.com/far at v1 has not been fetched'),
  ]);
});

test('an artifact is followed to the folder that it copies, and kubeConfig makes another cluster', async () => {
  const spec = {
    sources: [{ alias: 'repo', kind: 'GitRepository', name: 'flux-system' }],
    artifacts: [{ name: 'apps', copy: [{ from: '@repo/deep/apps/**', to: '@artifact/' }] }],
  };
  const folder = repository({
    'ks.yaml': [
      object('source.extensions.fluxcd.io/v1beta1', 'ArtifactGenerator', inFlux('g'), { spec }),
      fluxKustomization('ks', './prod', {
        sourceRef: { kind: 'ExternalArtifact', name: 'apps' },
        kubeConfig: { secretRef: { name: 'east' } },
      }),
    ],
    'deep/apps/prod/x.yaml': configMap('x'),
  });
  const { tree, find } = await loadWhole(folder);
  expect([tree, find('x').cluster]).toEqual(['g ks(x)', 'flux-system/east']);
});
