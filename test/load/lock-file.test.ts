// `check --fetch`, against a git host, a chart repository and an OCI registry on loopback.
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { load } from 'js-yaml';
import { afterEach, expect, test, vi } from 'vitest';
import { checkPaths } from '../../src/app/check.ts';
import { tideway } from '../cli.ts';
import { git } from '../git.ts';
import {
  application,
  checkout,
  configMap,
  fluxKustomization,
  object,
  repository,
  scratch,
  write,
} from './repository.ts';
import { digestOf, startServer } from './servers.ts';

const { host, files, requests } = await startServer(['1.0.0', '1.1.0'], scratch);
const served = (folder: string): string => `http://${host}/git/${basename(folder)}/.git`;
const lockIn = (folder: string) => (load(readFileSync(join(folder, 'tideway.lock'), 'utf8')) as any).sources;
const emptyCache = () => (process.env.TIDEWAY_CACHE = repository({}));
const original = new Map(files);
afterEach(() => {
  vi.restoreAllMocks();
  for (const [path, content] of original) files.set(path, content);
});

async function check(folder: string, { fetch = true, paths = [], ...options }: any = {}) {
  vi.spyOn(process, 'cwd').mockReturnValue(folder);
  let summary;
  const onFetched = fetch ? (given) => (summary = given) : undefined;
  const review = await checkPaths(paths, { namespace: 'default', wait: true, onFetched, ...options });
  return { ...review, summary, unread: review.unread.map(({ message }) => message) };
}

/** Publishes so many ConfigMaps as `flux push artifact` would, and returns the digest. */
function pushArtifact(tag: string, count: number): string {
  const cwd = repository({
    'remote/all.yaml': Array.from({ length: count }, (_, index) => configMap(`artifact-${index}`)),
  });
  const layer = execFileSync('tar', ['-czf', '-', 'remote'], { cwd });
  const manifest = JSON.stringify({ schemaVersion: 2, layers: [{ digest: digestOf(layer) }] });
  files.set(`/v2/artifacts/blobs/${digestOf(layer)}`, layer);
  for (const reference of [tag, digestOf(manifest)]) files.set(`/v2/artifacts/manifests/${reference}`, manifest);
  files.set('/v2/artifacts/tags/list', JSON.stringify({ tags: ['latest', tag] }));
  return digestOf(manifest);
}

const chartAt = (targetRevision: string, repoURL = `http://${host}/charts`, name = 'http') =>
  application(name, { repoURL, chart: 'echo', targetRevision });

test('what is fetched is pinned, and later runs get the same after every source has moved', async () => {
  const far = checkout({ 'base/x.yaml': configMap('first') });
  const commit = git(far, 'rev-parse', 'HEAD');
  const artifact = pushArtifact('1.0.0', 1);
  files.set('/raw.yaml', JSON.stringify(configMap('raw')));
  const index = JSON.parse(files.get('/charts/index.yaml') as string);
  files.set('/charts/index.yaml', JSON.stringify({ ...index, entries: { echo: index.entries.echo.slice(0, 1) } }));
  const folder = checkout({
    'all.yaml': [
      chartAt('1.x', `http://me:hunter2@${host}/charts`),
      chartAt('1.0.0', `${host}/oci`, 'oci'),
      application('git', { repoURL: served(far), path: 'base', targetRevision: 'main' }),
      application('overlay', { path: 'overlay' }),
      object(
        'source.toolkit.fluxcd.io/v1',
        'OCIRepository',
        { name: 'source', namespace: 'flux-system' },
        {
          spec: { url: `oci://${host}/artifacts`, ref: { semver: '1.x' } },
        },
      ),
      fluxKustomization('artifact', './remote', { sourceRef: { kind: 'OCIRepository', name: 'source' } }),
    ],
    'overlay/kustomization.yaml': { resources: [`http://${host}/raw.yaml?token=hunter2`] },
  });
  expect((await check(folder, { fetch: false })).unread).toHaveLength(5);
  expect([requests, existsSync(join(folder, 'tideway.lock'))]).toEqual([[], false]);

  expect(await check(folder)).toMatchObject({ unread: [], objects: 11, summary: { downloaded: 5, added: 5 } });
  const digest = (path: string) => digestOf(files.get(path)!);
  const chart = { kind: 'chart', name: 'echo', version: '1.0.0' };
  const pins = lockIn(folder);
  expect(pins).toEqual([
    { kind: 'artifact', url: `${host}/artifacts`, ref: '1.x', digest: artifact },
    { ...chart, url: `${host}/charts`, ref: '1.x', digest: digest('/charts/echo-1.0.0.tgz') },
    { ...chart, url: `${host}/oci`, ref: '1.0.0', digest: digest('/v2/oci/echo/manifests/1.0.0') },
    { kind: 'file', url: expect.stringContaining('/raw.yaml?'), digest: digest('/raw.yaml') },
    { kind: 'git', url: `${host}/git/${basename(far).toLowerCase()}/`, ref: 'main', commit },
  ]);
  expect(JSON.stringify(pins)).not.toContain('hunter2');

  requests.length = 0;
  for (const fetch of [true, false]) expect(await check(folder, { fetch })).toMatchObject({ unread: [], objects: 11 });
  expect(requests).toEqual([]);

  git(write(far, { 'base/x.yaml': [configMap('first'), configMap('second')] }), 'commit', '--all', '--message=Second');
  pushArtifact('1.1.0', 2);
  files.set('/charts/index.yaml', JSON.stringify(index));
  files.set('/v2/oci/echo/manifests/1.0.0', files.get('/v2/oci/echo/manifests/1.1.0')!);
  emptyCache();
  expect(await check(folder)).toMatchObject({ unread: [], objects: 11, summary: { downloaded: 5, added: 0 } });
  expect(lockIn(folder)).toEqual(pins);

  emptyCache();
  expect(await tideway(['fetch'], { cwd: folder })).toMatchObject({ code: 0 });
  expect(await check(folder, { fetch: false })).toMatchObject({ unread: [], objects: 11 });

  write(folder, { 'tideway.lock': { version: 1, sources: [] } });
  expect(await check(folder)).toMatchObject({ objects: 13 });
  expect(lockIn(folder).flatMap(({ version }) => version ?? [])).toEqual(['1.1.0', '1.1.0']);
});

test('a chart that is published again under its version is refused, and is not cached', async () => {
  const folder = checkout({ 'all.yaml': chartAt('1.0.0') });
  await check(folder);
  const pins = lockIn(folder);
  const cwd = repository({ 'echo/Chart.yaml': { apiVersion: 'v2', name: 'echo', version: '1.0.0' } });
  files.set('/charts/echo-1.0.0.tgz', execFileSync('tar', ['-czf', '-', 'echo'], { cwd }));
  emptyCache();
  await expect(check(folder)).rejects.toThrow(
    /chart echo 1.0.0 .* has changed: its digest is sha256:\w+, and sha256:\w+ is pinned/,
  );
  expect([lockIn(folder), (await check(folder, { fetch: false })).unread.length]).toEqual([pins, 1]);
});

test('an artifact that does not have its pinned digest is refused', async () => {
  const folder = checkout({
    'all.yaml': application('oci', { repoURL: `oci://${host}/artifacts`, path: 'remote', targetRevision: 'v1' }),
  });
  const pinned = pushArtifact('v1', 1);
  await check(folder);
  files.set(`/v2/artifacts/manifests/${pinned}`, files.get(`/v2/artifacts/manifests/${pushArtifact('v1', 2)}`)!);
  emptyCache();
  await expect(check(folder)).rejects.toThrow('has changed: its digest is');
});

test('a pin is dropped only by a run that has read everything', async () => {
  const folder = checkout({ 'all.yaml': chartAt('1.0.0') });
  await check(folder);
  write(folder, { 'all.yaml': [chartAt('1.1.0'), chartAt('9.0.0', undefined, 'absent')] });
  const { summary, unread, fails } = await check(folder);
  expect([summary.failures.length, unread, fails]).toEqual([
    1,
    [expect.stringContaining('could not be fetched')],
    false,
  ]);
  write(folder, { 'all.yaml': chartAt('1.1.0') });
  await check(folder, { paths: ['all.yaml'] });
  expect(lockIn(folder).map(({ ref }) => ref)).toEqual(['1.0.0', '1.1.0']);
  await check(folder);
  expect(lockIn(folder).map(({ ref }) => ref)).toEqual(['1.1.0']);
});

test('an earlier revision is fetched at its own pins, so a pin that moves is reviewed', async () => {
  const job = object(
    'batch/v1',
    'Job',
    { name: 'migrate', annotations: { 'argocd.argoproj.io/hook': 'PreSync' } },
    {
      spec: { template: { spec: { containers: [{ name: 'main', envFrom: [{ configMapRef: { name: 'late' } }] }] } } },
    },
  );
  const far = checkout({ 'base/x.yaml': configMap('late') });
  const source = { repoURL: served(far), path: 'base', targetRevision: 'main' };
  const folder = checkout({ 'all.yaml': application('git', source, { syncPolicy: { automated: {} } }) });
  await check(folder);
  git(folder, 'add', '.');
  git(folder, 'commit', '--message=Pin');
  git(write(far, { 'base/x.yaml': [configMap('late'), job] }), 'commit', '--all', '--message=Second');
  write(folder, { 'tideway.lock': '' });
  emptyCache();
  const { findings } = await check(folder, { against: 'HEAD' });
  expect(findings.map(({ code, change }) => [code, change])).toEqual([['wait-cycle', 'new']]);
  expect(lockIn(folder).map(({ commit }) => commit)).toEqual([git(far, 'rev-parse', 'HEAD')]);
});

test.each([
  ['version: 1\nsources:\n- {kind: git, url: a, ref: b, commit: --upload-pack=x}', 3, 'expected a full commit'],
  ['version: 2\nsources: []', 1, 'reads only version 1'],
  ['version: 1\n<<<<<<< HEAD\nsources: []', expect.any(Number), ''],
])('a bad lock file is reported, and left alone: %j', async (text, line, message) => {
  const folder = repository({ 'all.yaml': chartAt('1.0.0'), 'tideway.lock': text });
  await expect(check(folder)).rejects.toMatchObject({
    problems: [{ file: 'tideway.lock', line, message: expect.stringContaining(message) }],
  });
  expect(readFileSync(join(folder, 'tideway.lock'), 'utf8')).toBe(text);
});
