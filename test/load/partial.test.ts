// A check reads a source without the parts that are not available. A deploy never does.
import { describe, expect, test } from 'vitest';
import { checkPaths } from '../../src/app/check.ts';
import { application, configMap, echoChart, fluxKustomization, load, object, repository } from './repository.ts';

const REMOTE = 'https://files.example.com';
const check = (files, paths = ['.']) => load(repository(files), { lenient: true, paths });
const codes = ({ unread }) => unread.map(({ code }) => code);

describe('an overlay', () => {
  const files = {
    'kustomization.yaml': {
      resources: ['local.yaml', `${REMOTE}/install.yaml`, 'https://git.example.com/a/b//base?ref=v1'],
      helmCharts: [{ name: 'cache', repo: REMOTE, version: '1.0.0' }],
      configMapGenerator: [
        { name: 'dashboard', files: [`${REMOTE}/board.json`], options: { disableNameSuffixHash: true } },
        { name: 'remote-settings', behavior: 'merge', literals: ['a=b'] },
      ],
      replicas: [{ name: 'remote-server', count: 2 }],
      patches: [{ path: 'patch.yaml' }],
    },
    'local.yaml': configMap('local.one', { a: 'old' }),
    'patch.yaml': [configMap('local.one', { a: 'new' }), configMap('remote', { a: 'new' })],
  };

  test('is built without its remote parts and their edits, and names each part', async () => {
    const loaded = await check(files);
    expect(loaded.tree).toBe('dashboard local.one');
    expect(loaded.find('local.one').body.data).toEqual({ a: 'new' });
    expect(loaded.find('dashboard').body.data).toEqual({ 'board.json': '' });
    expect(codes(loaded)).toEqual(Array(4).fill('not-fetched'));
    expect(loaded.releases).toEqual({ releases: 1, read: 0, partlyRead: 1 });
  });

  test('is refused for a deploy', async () => {
    const { tree, problems } = await load(repository(files));
    expect([tree, problems]).toEqual(['', [expect.stringContaining('has not been fetched')]]);
  });

  test.each([
    ['a remote patch may change any object', { patches: [{ path: `${REMOTE}/patch.yaml` }] }],
    ['so may a remote component', { components: ['https://git.example.com/a/b//part?ref=v1'] }],
    ['nothing else is in it', { resources: [`${REMOTE}/install.yaml`] }],
    [
      'its build needs the remote part',
      {
        resources: ['local.yaml', `${REMOTE}/install.yaml`],
        replacements: [{ source: { name: 'remote' }, targets: [{ select: { name: 'local' } }] }],
      },
    ],
  ])('stays unread when %s', async (_, more) => {
    const loaded = await check({
      'kustomization.yaml': { resources: ['local.yaml'], ...more },
      'local.yaml': configMap('local'),
    });
    expect([loaded.tree, codes(loaded)]).toEqual(['', ['not-fetched']]);
    expect(loaded.releases).toEqual({ releases: 1, read: 0, partlyRead: 0 });
  });

  test('does not prune what has moved to a remote part', async () => {
    const pod = object('v1', 'Pod', 'web', {
      spec: { containers: [], volumes: [{ name: 'v', configMap: { name: 'settings' } }] },
    });
    const revision = (...resources: string[]) =>
      repository({ 'kustomization.yaml': { resources }, 'pod.yaml': pod, 'settings.yaml': configMap('settings') });
    const options = { namespace: 'default', wait: true, against: revision('pod.yaml', 'settings.yaml') };
    const found = async (folder: string) => (await checkPaths([folder], options)).findings.map(({ code }) => code);
    expect(await found(revision('pod.yaml'))).toContain('pruned-while-needed');
    expect(await found(revision('pod.yaml', `${REMOTE}/settings.yaml`))).toEqual([]);
  });
});

describe("a chart's dependency that is not fetched", () => {
  const dependency = (more = {}) => ({ name: 'cache', version: '^1.2.0', repository: REMOTE, ...more });
  const shop = (values, ...dependencies) => echoChart('shop', values, { name: 'shop', dependencies });
  const cache = (chart) => ({
    'cache/Chart.yaml': { apiVersion: 'v2', name: 'cache', ...chart },
    'cache/templates/cache.yaml': configMap('cache'),
  });

  test('is passed over if a condition or a tag switches it off', async () => {
    const queue = dependency({ name: 'queue', alias: 'jobs', tags: ['extras'] });
    const files = shop(
      { cache: { enabled: false }, tags: { extras: false } },
      dependency({ condition: 'cache.enabled' }),
      queue,
    );
    const loaded = await check(files, ['shop']);
    expect([loaded.tree, loaded.unread, loaded.releases.read]).toEqual(['shop', [], 1]);
    expect((await load(repository(files), { paths: ['shop'] })).problems).toHaveLength(1);
  });

  test('hides only itself if it is on', async () => {
    const loaded = await check(shop({ cache: { enabled: true } }, dependency({ condition: 'cache.enabled' })), [
      'shop',
    ]);
    expect(loaded.tree).toBe('shop');
    expect(loaded.unread.map(({ message }) => message)).toEqual([expect.stringMatching(/read in part: chart cache/)]);
  });

  test('is the cause if the chart needs its templates', async () => {
    const loaded = await check(
      { ...shop({}, dependency()), 'shop/templates/all.yaml': '{{ include "cache.all" . }}' },
      ['shop'],
    );
    expect([loaded.tree, codes(loaded), loaded.problems]).toEqual(['', ['not-fetched'], []]);
  });

  test('is taken from a sibling of that name and version, in a check alone', async () => {
    const files = { ...shop({}, dependency()), ...cache({ version: '1.3.0' }) };
    const loaded = await check(files, ['shop']);
    expect([loaded.tree, loaded.unread]).toEqual(['cache shop', []]);
    expect(loaded.messages.assumed.map(({ code }) => code)).toEqual(['sibling-chart']);
    expect((await load(repository(files), { paths: ['shop'] })).problems).toHaveLength(1);
  });

  test.each([{ version: '2.0.0' }, { version: '1.3.0', dependencies: [dependency()] }])(
    'is not taken from %j',
    async (chart) => {
      const loaded = await check({ ...shop({}, dependency()), ...cache(chart) }, ['shop']);
      expect([loaded.tree, codes(loaded)]).toEqual(['shop', ['not-fetched']]);
    },
  );
});

test.each([
  [
    'an Application',
    application('app', [{ path: 'local' }, { repoURL: REMOTE, chart: 'cache', targetRevision: '1.0.0' }]),
  ],
  ['a Kustomization', fluxKustomization('app', 'local')],
])('one unread source of %s hides only itself, in a check alone', async (kind, owner) => {
  const folder = repository({
    'app.yaml': owner,
    'local/settings.yaml': configMap('settings'),
    'local/remote/kustomization.yaml': { resources: [`${REMOTE}/install.yaml`] },
  });
  const checked = await load(folder, { lenient: true, paths: ['app.yaml'] });
  expect([checked.tree, codes(checked)]).toEqual(['app(settings)', ['not-fetched']]);
  expect((await load(folder, { paths: ['app.yaml'] })).tree).toBe('app');
});

test('a kustomization.yaml that holds a Flux Kustomization may start with a byte-order mark', async () => {
  const text = '\uFEFFapiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {name: apps}\n';
  expect((await load(repository({ 'kustomization.yaml': text }), { follow: false })).tree).toBe('apps');
});

test('an overlay that fails without the dependency of its chart is not said to be broken', async () => {
  const { unread } = await check({
    ...echoChart('charts/shop', {}, { dependencies: [{ name: 'cache', version: '1.0.0', repository: REMOTE }] }),
    'kustomization.yaml': {
      helmCharts: [{ name: 'shop' }],
      replacements: [{ source: { name: 'cache' }, targets: [{ select: { kind: 'ConfigMap' } }] }],
    },
  });
  expect(unread.map(({ code, defect }) => [code, defect])).toEqual([['not-fetched', undefined]]);
});
