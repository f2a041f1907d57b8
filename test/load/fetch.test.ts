import { createHash } from 'node:crypto';
import { basename, join } from 'node:path';
import { expect, test } from 'vitest';
import { tideway } from '../cli.ts';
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
  scratch,
  valuesIn,
  write,
} from './repository.ts';
import { startServer } from './servers.ts';

const { host, files, requests } = await startServer(['1.0.0', '1.1.0'], scratch);
const fetchIn = (cwd: string, ...args: string[]) => tideway(['fetch', '.', ...args], { cwd });
const served = (folder: string): string => `http://${host}/git/${basename(folder)}/.git`;

test('charts, dependencies, repositories and files are fetched to any depth, and then read offline', async () => {
  const far = checkout({
    'apps/inner.yaml': application('inner', { repoURL: `${host}/oci`, chart: 'echo', targetRevision: '1.0.0' }),
    'base/kustomization.yaml': { resources: ['x.yaml'] },
    'base/x.yaml': configMap('tagged'),
  });
  git(far, 'tag', 'v1.0.0');
  const commit = git(far, 'rev-parse', '--short', 'HEAD');
  git(write(far, { 'base/x.yaml': configMap('newest') }), 'commit', '--all', '--message=Second');
  files.set('/raw.yaml', JSON.stringify(configMap('raw')));
  const inFlux = (name: string) => ({ name, namespace: 'flux-system' });
  const folder = checkout({
    'all.yaml': [
      application('http', { repoURL: `http://${host}/charts`, chart: 'echo', targetRevision: '1.0.0' }),
      application('git', { repoURL: served(far), path: 'apps', targetRevision: commit }),
      application('range', { repoURL: served(far), path: 'base', targetRevision: '1.*' }),
      application('umbrella', { path: 'umbrella' }),
      application('overlay', { path: 'overlay' }),
      object('source.toolkit.fluxcd.io/v1', 'OCIRepository', inFlux('source'), {
        spec: { url: `oci://${host}/oci/echo`, ref: { semver: '1.x' } },
      }),
      object('helm.toolkit.fluxcd.io/v2', 'HelmRelease', inFlux('flux'), {
        spec: { releaseName: 'newer', chartRef: { kind: 'OCIRepository', name: 'source' } },
      }),
    ],
    'umbrella/Chart.yaml': {
      apiVersion: 'v2',
      name: 'umbrella',
      version: '1.0.0',
      dependencies: [{ name: 'echo', version: '1.1.0', repository: `http://${host}/charts` }],
    },
    'overlay/kustomization.yaml': { resources: [`${served(far)}//base?ref=main`, `http://${host}/raw.yaml`] },
  });
  expect((await load(folder)).unread.map(({ code }) => code)).toEqual(Array(6).fill('not-fetched'));
  expect(requests).toEqual([]);

  const first = await fetchIn(folder);
  expect([first.code, first.stderr, first.stdout.match(/^fetched /gm)?.length]).toEqual([0, '', 8]);
  requests.length = 0;
  const { tree, find } = await loadWhole(folder);
  expect(tree).toBe(
    'http(http) git(inner(inner)) range(tagged) umbrella(umbrella) overlay(newest raw) source flux(newer)',
  );
  expect(valuesIn(find('newer')).version).toBe('1.1.0');
  expect([requests, git(folder, 'status', '--porcelain', '--ignored')]).toEqual([[], '']);

  // Only what can have moved is fetched again.
  const { sources } = JSON.parse((await fetchIn(folder, '--format', 'json')).stdout);
  expect(sources.filter(({ status }) => status === 'cached').map(({ source }) => source)).toEqual([
    `chart echo 1.0.0 of ${host}/oci`,
    `chart echo 1.0.0 of http://${host}/charts`,
    `chart echo 1.1.0 of http://${host}/charts`,
    `${served(far)} at ${commit}`,
  ]);
});

test('a digest wins over a version range, and is fetched once', async () => {
  const digest = `sha256:${createHash('sha256').update(files.get('/v2/oci/echo/manifests/1.0.0')!).digest('hex')}`;
  const folder = repository({
    'all.yaml': [
      object('source.toolkit.fluxcd.io/v1', 'OCIRepository', 'source', {
        spec: { url: `oci://${host}/oci/echo`, ref: { semver: '1.x', digest } },
      }),
      object('helm.toolkit.fluxcd.io/v2', 'HelmRelease', 'flux', {
        spec: { chartRef: { kind: 'OCIRepository', name: 'source' } },
      }),
      application('argo', { repoURL: `oci://${host}/oci/echo`, targetRevision: digest, helm: { releaseName: 'argo' } }),
    ],
  });
  expect((await fetchIn(folder)).stdout).toMatch(`fetched chart echo ${digest}`);
  const echoes = (await loadWhole(folder)).objects.filter(({ kind }) => kind === 'ConfigMap');
  expect(echoes.map((echo) => valuesIn(echo).version)).toEqual(['1.0.0', '1.0.0']);
  expect((await fetchIn(folder)).stdout).toMatch(/^cached /);
});

test('a failure hides no other source, shows no password, and leaves nothing half-fetched', async () => {
  const local = checkout({ 'x/x.yaml': configMap('x') });
  const folder = checkout({
    'all.yaml': [
      application('a', { repoURL: `http://me:hunter2@${host}/charts`, chart: 'echo', targetRevision: '9.0.0' }),
      application('b', { repoURL: `http://me:hunter2@${host}/git/absent`, path: 'x' }),
      application('c', { repoURL: local, path: 'x' }),
      application('d', { repoURL: `http://${host}/charts`, chart: 'echo', targetRevision: '~1.0' }),
    ],
  });
  const { code, stdout, stderr } = await fetchIn(folder);
  expect([code, stdout.match(/^\w+/gm)!.sort()]).toEqual([1, ['failed', 'failed', 'failed', 'fetched']]);
  expect(stdout + stderr).not.toContain('hunter2');
  expect((await load(folder)).tree).toBe('a b c d(d)');
});

test('a chart named on the command line is fetched too', async () => {
  const name = `oci://${host}/oci/echo:1.1.0`;
  expect((await tideway(['fetch', name])).code).toBe(0);
  const { code, stdout } = await tideway(['check', name, '--format', 'json']);
  expect([code, JSON.parse(stdout)]).toMatchObject([0, { complete: true, objects: 1, deployer: 'helm' }]);
});

test('with nothing remote it says so, and bad input is an error', async () => {
  const folder = repository(echoChart('chart'));
  expect(await fetchIn(folder)).toMatchObject({ code: 0, stdout: 'There is nothing to fetch.\n' });
  expect(await tideway(['fetch', join(folder, 'absent')])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('no such file'),
  });
});
