import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { checkPaths } from '../../src/app/check.ts';
import { git } from '../git.ts';
import { checkout, configMap, echoChart, repository, treeOf, write } from './repository.ts';
import { loadInputs } from '../../src/load/input.ts';

afterEach(() => vi.restoreAllMocks());
const cd = (folder: string) => vi.spyOn(process, 'cwd').mockReturnValue(folder);

function check(folder: string, options: object = {}, paths: string[] = []) {
  cd(folder);
  return checkPaths(paths, { namespace: 'default', wait: true, ...options });
}

const labelsOf = ({ checked }) => checked.map(({ label }) => label);
const faultsOf = ({ findings, checked }) =>
  findings.map(({ input = checked[0].label, change, accepted }) =>
    [input, change, accepted && 'accepted'].filter(Boolean).join(' '),
  );

/** With `migrate`, a hook needs a Secret that comes after it. Its names are built as `helm create` builds them. */
const shop = (at: string, values: object = { migrate: false }) => ({
  [`${at}/Chart.yaml`]: { apiVersion: 'v2', name: 'shop', version: '1.0.0' },
  [`${at}/values.yaml`]: values,
  [`${at}/templates/all.yaml`]: `{{- $name := ternary .Release.Name (print .Release.Name "-shop") (contains "shop" .Release.Name) }}
apiVersion: v1
kind: Secret
metadata: {name: {{ $name }}-db}
{{- if required "say whether to migrate" .Values.migrate }}
---
apiVersion: batch/v1
kind: Job
metadata: {name: {{ $name }}-migrate, annotations: {helm.sh/hook: pre-install}}
spec: {template: {spec: {containers: [{name: c, image: shop, envFrom: [{secretRef: {name: {{ $name }}-db}}]}]}}}
{{- end }}
`,
});

describe('targets', () => {
  const files = {
    ...echoChart('chart'),
    'envs/prod.yaml': { size: 3 },
    'plain/a.yaml': configMap('a'),
    'other/b.yaml': configMap('b'),
    'tideway.yaml': {
      targets: [
        { path: 'chart', values: ['envs/prod.yaml'], release: 'web', namespace: 'prod', deployer: 'argocd' },
        { name: 'files', path: 'plain' },
      ],
    },
  };

  test('are loaded with their values, release name, namespace and deployer', async () => {
    cd(checkout(files));
    const inputs = await loadInputs({ paths: ['.'], useTargets: true, namespace: 'default', follow: true });
    expect(inputs.map(({ label, root }) => [label, treeOf(root), root.deployer])).toEqual([
      ['chart with envs/prod.yaml', 'web', 'argocd'],
      ['files', 'a', 'tideway'],
    ]);
    expect(inputs[0].root.objects[0].body.data).toEqual({ namespace: 'prod', values: '{"size":3}' });
  });

  test('give way to a path, and in a subfolder only those that lie there are checked', async () => {
    const folder = checkout(files);
    expect(labelsOf(await check(folder, {}, ['other']))).toEqual(['other']);
    expect(labelsOf(await check(join(folder, 'plain')))).toEqual(['files']);
    expect(labelsOf(await check(join(folder, 'other')))).toEqual(['.']);
  });

  test.each([
    [[{ path: 'absent' }], 'this target names absent, which is not there'],
    [[{ path: 'chart', values: 'absent.yaml' }], 'this target names absent.yaml, which is not there'],
    [[{ path: 'chart', values: '.git/config' }], 'leads out of its repository'],
    [[{ path: 'chart', values: 'link.yaml' }], 'leads out of its repository'],
    [[{ path: '..' }], 'leads out of its repository'],
    [[{ path: 'plain', values: 'envs/prod.yaml' }], 'are for a chart'],
    [[{ path: 'plain' }, { path: './plain/' }], 'two targets are called plain'],
    [[{ path: 'chart', release: '--debug' }], 'not a valid release name'],
  ])('%j is refused, with its line', async (targets, message) => {
    const folder = write(checkout(files), { 'tideway.yaml': { targets } });
    symlinkSync(join(repository({ 'x.yaml': { size: 1 } }), 'x.yaml'), join(folder, 'link.yaml'));
    await expect(check(folder)).rejects.toMatchObject({
      problems: [{ file: 'tideway.yaml', line: 1, message: expect.stringContaining(message) }],
    });
  });
});

describe('under --against', () => {
  const before = { ...shop('chart'), 'prod.yaml': { migrate: true }, 'test.yaml': { migrate: false } };
  const targets = (...list: object[]) => ({ 'tideway.yaml': { targets: list } });
  const prod = { name: 'prod', path: 'chart', values: 'prod.yaml' };
  const review = async (folder: string) => faultsOf(await check(folder, { against: 'HEAD' }));

  test('a base with no targets is read with the current ones', async () => {
    const folder = write(checkout(before), {
      ...targets(
        prod,
        { name: 'test', path: 'chart', values: 'test.yaml' },
        { ...prod, name: 'new', values: 'new.yaml' },
      ),
      'test.yaml': { migrate: true },
      'new.yaml': { migrate: true },
    });
    expect(await review(folder)).toEqual(['prod unchanged', 'test new', 'new new']);
  });

  test('a target that has moved is compared with what it was, and one that is gone is not checked', async () => {
    const folder = checkout({ ...before, ...targets(prod, { ...prod, name: 'gone' }) });
    git(folder, 'mv', 'chart', 'moved');
    expect(await review(write(folder, targets({ ...prod, path: 'moved' })))).toEqual(['prod unchanged']);
  });

  test('a target that takes other values is compared with its former ones', async () => {
    const folder = checkout({ ...before, ...targets({ ...prod, values: 'test.yaml' }) });
    expect(await review(write(folder, targets(prod)))).toEqual(['prod new']);
  });

  test('a target with no name is known by its path', async () => {
    const folder = checkout({ ...before, ...targets({ path: 'chart', values: 'prod.yaml' }) });
    git(folder, 'mv', 'prod.yaml', 'live.yaml');
    write(folder, targets({ path: 'chart', values: 'live.yaml' }));
    expect(await review(folder)).toEqual(['chart with live.yaml unchanged']);
  });
});

describe('ci/*-values.yaml', () => {
  const ci = {
    'chart/ci/default-values.yaml': '# Nothing is set.\n',
    'chart/ci/migrate-values.yaml': { migrate: true },
    'chart/ci/notes.yaml': { migrate: true },
  };

  test('are checked beside the defaults, unless values are given', async () => {
    const folder = repository({ ...shop('chart'), ...ci, 'off.yaml': { migrate: false } });
    const review = await check(folder, {}, ['chart']);
    expect(labelsOf(review)).toEqual(['chart', 'chart with ci/migrate-values.yaml']);
    expect([faultsOf(review), review.fails]).toEqual([['chart with ci/migrate-values.yaml'], true]);
    expect(labelsOf(await check(folder, { values: ['off.yaml'] }, ['chart']))).toEqual(['chart']);
  });

  test('stand in for defaults that do not render', async () => {
    const review = await check(repository({ ...shop('chart', {}), ...ci }), {}, ['chart']);
    expect([labelsOf(review), review.unread]).toEqual([['chart with ci/migrate-values.yaml'], []]);
  });
});

describe('a release is named after its chart', () => {
  const baseline = (name: string) => ({
    version: 1,
    deadlock: [`install: Job.batch/default/${name}-migrate needs Secret/default/${name}-db`],
    race: [],
  });

  test.each([
    ['shop', true],
    ['workspace-shop', true],
    ['workspace-other', false],
  ])('and a baseline that has the name %s matches: %s', async (name, matches) => {
    const folder = repository({ ...shop('workspace', { migrate: true }), 'baseline.json': baseline(name) });
    const { findings, fails } = await check(folder, { baseline: join(folder, 'baseline.json') }, ['workspace']);
    expect([findings[0].objects[0].name, fails]).toEqual(['shop-migrate', !matches]);
  });

  test("and an `accept` entry that has the folder's name still matches", async () => {
    const accept = [{ code: 'wait-cycle', object: 'Job/workspace-shop-*', reason: 'known' }];
    const folder = repository({ ...shop('workspace', { migrate: true }), 'tideway.yaml': { accept } });
    const review = await check(folder, {}, ['workspace']);
    expect([faultsOf(review), review.warnings]).toEqual([['workspace accepted'], []]);
  });
});
