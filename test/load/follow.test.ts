// What the sources of Flux and Argo CD render to for a cluster, where nothing may be assumed.
import { basename } from 'node:path';
import { describe, expect, test } from 'vitest';
import { git } from '../git.ts';
import {
  application,
  checkout,
  configMap,
  echoChart,
  fluxKustomization,
  load,
  loadWhole,
  object,
  repository,
  scratch,
  URL,
} from './repository.ts';
import { startServer } from './servers.ts';

const { host } = await startServer([], scratch);

const CIPHERTEXT = 'ENC[AES256_GCM,data:c2VjcmV0,iv:aXY=,tag:dGFn,type:str]';
const inFlux = (name: string, more = {}) => ({ name, namespace: 'flux-system', ...more });
const source = (kind: string, spec: object, name = 'flux-system') =>
  object('source.toolkit.fluxcd.io/v1', kind, inFlux(name), { spec: { url: URL, ...spec } });
const release = (spec: object) =>
  object('helm.toolkit.fluxcd.io/v2', 'HelmRelease', inFlux('web'), {
    spec: { chart: { spec: { chart: 'chart', sourceRef: { kind: 'GitRepository', name: 'flux-system' } } }, ...spec },
  });
const takingFrom = (name: string, more = {}) => ({
  postBuild: { substituteFrom: [{ kind: 'ConfigMap', name, ...more }] },
});
const APP = { 'apps/x.yaml': configMap('x', { a: '${a:=default}' }) };

/** The options of a run against a cluster that holds these ConfigMaps. */
function against(...objects: any[]) {
  const read = async (_kind: string, _namespace: string, name: string) => {
    if (name === 'forbidden') throw new Error('the account may not get it');
    return objects.find(({ metadata }) => metadata.name === name);
  };
  return { live: { upgrade: true, revision: 2, read, get: () => expect.unreachable('No chart is rendered here') } };
}

describe('a variable', () => {
  const live = configMap(inFlux('vars'), { a: 'live' });
  const declared = (annotations = {}) => configMap(inFlux('vars', { annotations }), { a: 'declared' });
  const managedFields = (manager: string) => [{ manager, fieldsV1: { 'f:data': { 'f:a': {} } } }];
  const writtenBy = (manager: string) =>
    configMap(inFlux('vars', { managedFields: managedFields(manager) }), live.data);
  const onlyCreated = declared({ 'kustomize.toolkit.fluxcd.io/ssa': 'ifnotpresent' });
  test.each([
    ['comes from the cluster', [], [live], 'live'],
    ['comes from the input, which is about to be applied', [declared()], [live], 'declared'],
    ['comes from the cluster if the declared object is only ever created', [onlyCreated], [live], 'live'],
    ['comes from that object until it exists', [onlyCreated], [], 'declared'],
    ['is kept where another manager wrote it', [configMap(inFlux('vars'), { b: '' })], [writtenBy('kubectl')], 'live'],
    ['is gone once the input drops it', [configMap(inFlux('vars'), { b: '' })], [writtenBy('tideway')], 'default'],
    ['is not substituted if there are no variables at all', [], [], '${a:=default}'],
  ])('%s', async (_, input, cluster, a) => {
    const owner = fluxKustomization('apps', 'apps', takingFrom('vars', { optional: true }));
    const { find } = await loadWhole(repository({ 'root.yaml': [owner, ...input], ...APP }), against(...cluster));
    expect(find('x').body.data).toEqual({ a });
  });

  test('takes its default with substituteStrategy: Always', async () => {
    const owner = fluxKustomization('apps', 'apps', { postBuild: { substituteStrategy: 'Always' } });
    const { find } = await loadWhole(repository({ 'root.yaml': owner, ...APP }), against());
    expect(find('x').body.data).toEqual({ a: 'default' });
  });

  test('that passes through two stacks is not taken from their stale objects', async () => {
    const folder = repository({
      'root.yaml': [
        fluxKustomization('apps', 'apps', takingFrom('vars')),
        fluxKustomization('middle', 'middle', takingFrom('first')),
        fluxKustomization('start', 'start', takingFrom('first')),
      ],
      ...APP,
      'middle/all.yaml': configMap(inFlux('vars'), { a: '${b}' }),
      'start/all.yaml': configMap(inFlux('first'), { b: 'new' }),
    });
    for (const cluster of [[], [live, configMap(inFlux('first'), { b: 'old' })]]) {
      expect((await loadWhole(folder, against(...cluster))).find('x').body.data).toEqual({ a: 'new' });
    }
  });

  test('that is unset is an error at its own line', async () => {
    const folder = repository({
      'root.yaml': fluxKustomization('apps', 'apps', { postBuild: { substitute: { a: 'x' } } }),
      'apps/x.yaml': 'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: x}\ndata:\n  a: ${a}\n  run: rm -r ${dir}/',
    });
    expect((await load(folder, against())).messages.problems).toEqual([
      { file: `${folder}/apps/x.yaml`, line: 6, message: expect.stringContaining('the variable dir is not set') },
    ]);
  });
});

describe('a run is refused', () => {
  const vars = (data: object) => configMap(inFlux('vars'), data);
  const substituting = (name = 'vars') => fluxKustomization('apps', 'apps', takingFrom(name));
  const setting = (more: object, values = {}) =>
    release({ valuesFrom: [{ kind: 'ConfigMap', name: 'vars', valuesKey: 'a', targetPath: 'a', ...more }], values });
  const plain = fluxKustomization('apps', 'apps');
  const overlay = { 'apps/kustomization.yaml': { resources: ['x.yaml'] }, '.sourceignore': 'x.yaml' };
  test.each([
    ['could not be read: the account may not get it', [substituting('forbidden')], {}],
    ['which is encrypted with SOPS', [substituting(), vars({ a: CIPHERTEXT })], {}],
    ['refuses the variable name a-b', [substituting(), vars({ 'a-b': '' })], {}],
    ['it is encrypted with SOPS', [release({ values: { password: CIPHERTEXT } })], {}],
    ['ConfigMap vars has no key a', [setting({}), vars({})], {}],
    ['give that entry literal: true', [setting({}), vars({ a: 'x,y' })], {}],
    ['Flux would ignore the targetPath', [setting({}, { a: 'inline' }), vars({ a: 'x' })], {}],
    ['which holds no manifest', [plain], { 'apps/typo.yaml': { knid: 'Secret', metadata: { name: 'a' } } }],
    ['x.yaml, which its source ignores', [plain], overlay],
    ['echo.yaml, which its source ignores', [release({})], { '.sourceignore': 'templates/' }],
    [
      'has a placeholder for its plugin',
      [application('a', { path: 'vault', plugin: { name: 'vault' } })],
      {
        'vault/s.yaml': object('v1', 'Secret', 's', { data: { a: btoa('<path:kv/data/db#password>') } }),
        'tideway.yaml': { plugins: [{ name: 'vault', as: 'directory' }] },
      },
    ],
  ])('with "%s", though a check goes on', async (cause, objects, files) => {
    const folder = repository({ 'root.yaml': objects, ...APP, ...echoChart('chart'), ...files });
    const paths = ['root.yaml'];
    expect((await load(folder, { paths, ...against() })).problems).toEqual([expect.stringContaining(cause)]);
    await loadWhole(folder, { paths });
  });
});

describe('a source is left unread, and its files are not applied as loose ones,', () => {
  const apps = (spec = {}) => fluxKustomization('apps', 'apps', spec);
  const annotated = (owner: any, annotations: object) => ({ ...owner, metadata: { ...owner.metadata, annotations } });
  const artifact = { sourceRef: { kind: 'OCIRepository', name: 'flux-system' } };
  const chart = (spec: object) => [
    release({ chartRef: artifact.sourceRef }),
    source('OCIRepository', { url: 'oci://127.0.0.1:1/charts/web', ...spec }),
  ];
  const argo = (more = {}) => application('apps', { path: 'apps', ...more });
  const submodule = { ...APP, '.gitmodules': '[submodule "m"]\n\tpath = apps/module\n' };
  const revision = { kustomize: { images: ['web:$ARGOCD_APP_REVISION'] } };
  test.each([
    ['it is suspended', [apps({ suspend: true })], APP],
    ['it is suspended', [release({ suspend: true })], echoChart('chart')],
    ['its GitRepository flux-system is suspended', [apps(), source('GitRepository', { suspend: true })], APP],
    ['it is excluded', [annotated(apps(), { 'kustomize.toolkit.fluxcd.io/reconcile': 'disabled' })], APP],
    ['skip-reconcile', [annotated(argo(), { 'argocd.argoproj.io/skip-reconcile': 'true' })], APP],
    ['is pinned to sha256:0', [apps(artifact), source('OCIRepository', { ref: { digest: 'sha256:0' } })], APP],
    ['is pinned to 1.0.0', [argo({ repoURL: 'oci://127.0.0.1:1/apps', targetRevision: '1.0.0' })], APP],
    ['includes another repository', [apps(), source('GitRepository', { include: [{ toPath: 'apps/more' }] })], APP],
    ['its submodule apps/module', [argo()], submodule],
    ['$ARGOCD_APP_REVISION', [argo(revision)], { ...APP, 'apps/kustomization.yaml': { resources: ['x.yaml'] } }],
    ['has the tag latest', chart({}), {}],
    ['has a semverFilter', chart({ ref: { semver: '*', semverFilter: 'rc' } }), {}],
    ['asks for a signature', chart({ ref: { tag: '1.0.0' }, verify: { provider: 'cosign' } }), {}],
    ['preserveValues', [release({ upgrade: { preserveValues: true } })], echoChart('chart')],
  ])('with "%s"', async (cause, owners, files) => {
    const { unread, problems, objects } = await load(repository({ 'root.yaml': owners, ...files }), against());
    expect([problems, unread]).toMatchObject([[], [{ message: expect.stringContaining(cause) }]]);
    expect(objects.map(({ kind }) => kind)).toEqual(owners.map(({ kind }) => kind));
  });
});

test('a source that a suspended stack declares still holds for the others', async () => {
  const folder = repository({
    'root.yaml': [fluxKustomization('sources', 'sources', { suspend: true }), fluxKustomization('apps', 'apps')],
    'sources/git.yaml': source('GitRepository', { ignore: 'y1.yaml' }),
    ...APP,
    'apps/y1.yaml': configMap('y1'),
  });
  expect((await load(folder, against())).tree).toBe('sources apps(x)');
});

test('a folder gives the files that are in the artifact, hidden ones too', async () => {
  const names = ['.hidden', 'draft', 'old/back', 'old/gone', 'sub/local', 'sub/stays'];
  const folder = repository({
    'root.yaml': [fluxKustomization('apps', 'apps'), source('GitRepository', { ignore: '!/apps/old/back.yaml' })],
    '.sourceignore': '# drafts\ndr*.yaml\n/apps/old/\n',
    'apps/sub/.sourceignore': '/local.yaml',
    ...Object.fromEntries(names.map((name) => [`apps/${name}.yaml`, configMap(name.replace(/.*\W/, ''))])),
  });
  expect((await loadWhole(folder, against())).tree).toBe('apps(hidden back stays) flux-system');
});

describe('an image', () => {
  const containers = [{ name: 'web', image: 'web' }];
  const files = {
    'apps/kustomization.yaml': { resources: ['pod.yaml'], images: [{ name: 'web', newName: 'own/web', newTag: 'v1' }] },
    'apps/pod.yaml': object('v1', 'Pod', 'pod', { spec: { containers } }),
  };
  const flux = (image: object) => fluxKustomization('apps', 'apps', { images: [{ name: 'web', ...image }] });
  const argo = (image: string) => application('apps', { path: 'apps', kustomize: { images: [image] } });
  const imageIn = async (folder: string) =>
    ((await loadWhole(folder, against())).find('pod').body.spec as any).containers[0].image;
  test.each([
    ['mirror/web:v1', flux({ newName: 'mirror/web' })],
    ['own/web@sha256:0', flux({ digest: 'sha256:0' })],
    ['other/web:v1', argo('web=other/web:*')],
  ])('is edited to %s', async (image, owner) => {
    expect(await imageIn(repository({ ...files, 'root.yaml': owner }))).toBe(image);
  });

  test('is tagged with the commit that is checked out', async () => {
    const folder = checkout({ ...files, 'root.yaml': argo('web:v$ARGOCD_APP_REVISION_SHORT') });
    expect(await imageIn(folder)).toBe(`web:v${git(folder, 'rev-parse', 'HEAD').slice(0, 7)}`);
  });
});

test("another repository's path is fetched, though the checkout has a folder of that name", async () => {
  const far = checkout({ 'apps/x.yaml': configMap('theirs') });
  const repoURL = `http://${host}/git/${basename(far)}/.git`;
  const folder = checkout({ 'root.yaml': application('apps', { repoURL, path: 'apps' }), ...APP });
  expect((await loadWhole(folder, { paths: ['root.yaml'], ...against() })).tree).toBe('apps(theirs)');
});

test("the charts of an Application's overlay see the destination's version", async () => {
  const folder = repository({
    'root.yaml': application('apps', { path: 'apps' }),
    'apps/kustomization.yaml': { helmCharts: [{ name: 'echo', releaseName: 'echo' }] },
    ...echoChart('apps/charts/echo'),
    'apps/charts/echo/templates/facts.yaml': configMap('facts', { minor: '{{ .Capabilities.KubeVersion.Minor }}' }),
  });
  const capabilities = async () => ({ kubeVersion: 'v1.29.3', apiVersions: [] });
  const { find } = await loadWhole(folder, { paths: ['root.yaml'], live: { ...against().live, capabilities } });
  expect(find('facts').body.data).toEqual({ minor: '29' });
});
