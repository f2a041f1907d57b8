import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { checkPaths } from '../../src/app/check.ts';
import { checkTree } from '../../src/check/check.ts';
import { shippedRules } from '../../src/load/config/shipped-rules.ts';
import { tideway } from '../cli.ts';
import { configMap, definition, deployment, job, object, service } from '../engine/objects.ts';
import { git } from '../git.ts';
import { checkout, loadWhole, write } from '../load/repository.ts';
import { chartsOf } from './helmfiles.ts';
import { happeningsIn } from './model.ts';

const WEBHOOK = {
  name: 'widgets.example.com',
  clientConfig: { service: { name: 'operator', namespace: 'sys' } },
  rules: [{ apiGroups: ['example.com'], apiVersions: ['v1'], resources: ['widgets'], operations: ['CREATE'] }],
};
const CHARTS = chartsOf({
  crds: [definition('example.com', 'Widget')],
  operator: [
    deployment('operator'),
    { ...service('operator'), spec: { selector: { app: 'operator' }, ports: [{ port: 443 }] } },
    object(
      'admissionregistration.k8s.io/v1',
      'ValidatingWebhookConfiguration',
      'operator',
      {},
      { webhooks: [WEBHOOK] },
    ),
  ],
  app: [object('example.com/v1', 'Widget', 'one')],
  settings: [configMap('settings')],
  migrated: [configMap('schema'), job('migrate', { 'helm.sh/hook': 'post-install' })],
});
const release = (name: string, more = {}) => ({ name, namespace: 'sys', chart: `./${name}`, ...more });
const [crds, operator, app] = [release('crds'), release('operator'), release('app')];

async function findingsIn(folder: string, more = {}): Promise<string[]> {
  const { findings } = await checkPaths([folder], { namespace: 'default', wait: true, phase: 'install', ...more });
  return findings.map(({ kind, code, help }) => `${kind} ${code}: ${help?.replace(/\. .*/, '')}`);
}

test.each<[string, Record<string, unknown>, string[]]>([
  [
    'a missing need',
    { 'helmfile.yaml': { releases: [crds, app] } },
    ['race unknown-kind: add sys/crds to the needs of Release app'],
  ],
  [
    'a need of another release, which puts it in a later group',
    { 'helmfile.yaml': { releases: [crds, release('settings'), { ...app, needs: ['settings'] }] } },
    [],
  ],
  [
    'a missing wait',
    { 'helmfile.yaml': { releases: [crds, operator, { ...app, needs: ['operator'] }] } },
    ['race webhook-unavailable: set wait: true on Release operator'],
  ],
  [
    'wait in helmDefaults',
    { 'helmfile.yaml': { helmDefaults: { wait: true }, releases: [crds, operator, { ...app, needs: ['operator'] }] } },
    [],
  ],
  [
    'nested files in turn',
    { 'helmfile.yaml': { helmfiles: ['a.yaml'], releases: [app] }, 'a.yaml': { releases: [crds] } },
    [],
  ],
  [
    'the files of a folder at once',
    {
      'helmfile.d/1.yaml': { releases: [{ ...crds, chart: '../crds' }] },
      'helmfile.d/2.yaml': { releases: [{ ...app, chart: '../app' }] },
    },
    [expect.stringMatching(/^race unknown-kind/)],
  ],
  [
    'two releases of one object',
    { 'helmfile.yaml': { releases: [crds, release('again', { chart: './crds', needs: ['crds'] })] } },
    [expect.stringMatching(/^deadlock ownership-conflict/)],
  ],
  [
    'a missing need among releases with no namespace',
    { 'helmfile.yaml': { releases: [crds, app].map((one) => ({ ...one, namespace: undefined })) } },
    ['race unknown-kind: add crds to the needs of Release app'],
  ],
])('%s', async (_, files, expected) => {
  const folder = checkout({ ...CHARTS, ...files });
  expect(await findingsIn(join(folder, 'helmfile.yaml' in files ? 'helmfile.yaml' : 'helmfile.d'))).toEqual(expected);
});

test('a chart sees the CRDs of the groups before its own', async () => {
  const guarded = `{{ if .Capabilities.APIVersions.Has "example.com/v1/Widget" }}${JSON.stringify(configMap('seen'))}{{ end }}`;
  const releases = [crds, release('early', { chart: './app' }), release('late', { chart: './app', needs: ['crds'] })];
  const folder = checkout({ ...CHARTS, 'app/templates/all.yaml': guarded, 'helmfile.yaml': { releases } });
  expect((await loadWhole(folder, { paths: ['helmfile.yaml'] })).tree).toMatch(/early\(\) late\(seen\)$/);
});

test('an update uninstalls a release with installed: false first, and leaves one that is only taken off the list', async () => {
  const [old, renamed] = [release('settings'), release('renamed', { chart: './settings' })];
  const folder = checkout({ ...CHARTS, 'helmfile.yaml': { releases: [old] } });
  const update = (...releases: object[]) =>
    findingsIn(join(write(folder, { 'helmfile.yaml': { releases } }), 'helmfile.yaml'), {
      phase: 'update',
      against: 'HEAD',
    });
  expect(await update({ ...old, installed: false }, renamed)).toEqual([]);
  expect(await update(renamed)).toEqual([
    'deadlock ownership-conflict: leave ConfigMap settings to one release, or set takeOwnership: true on Release renamed.',
  ]);
  expect(await update({ ...renamed, takeOwnership: true })).toEqual([]);
});

test('an update follows needs too', async () => {
  const folder = checkout({
    ...CHARTS,
    ...chartsOf({ crds: [configMap('a')], app: [configMap('b')] }),
    'helmfile.yaml': { releases: [crds, { ...app, needs: ['crds'] }] },
  });
  write(folder, CHARTS);
  expect(await findingsIn(join(folder, 'helmfile.yaml'), { phase: 'update', against: 'HEAD' })).toEqual([]);
  write(folder, { 'helmfile.yaml': { releases: [crds, app] } });
  expect(await findingsIn(join(folder, 'helmfile.yaml'), { phase: 'update', against: 'HEAD' })).toEqual([
    expect.stringMatching(/^race unknown-kind/),
  ]);
});

test('under Tideway a release waits for the hooks of what it needs, and for nothing else', async () => {
  const releases = [release('migrated'), crds, release('settings', { needs: ['migrated'] })];
  const folder = checkout({ ...CHARTS, 'helmfile.yaml': { releases } });
  const { root, settings } = await loadWhole(folder, { paths: ['helmfile.yaml'], as: 'tideway' });
  const { graphs } = checkTree(root, { rules: shippedRules(), settings });
  const before = (phase, name: string) =>
    happeningsIn(graphs.get(phase)!)
      .find((one) => one.name === name && one.kind === 'ConfigMap')!
      .after.filter(({ kind }) => kind !== 'Release')
      .map(({ step, name: other }) => `${step} ${other}`);
  expect(before('install', 'settings')).toEqual(['applied schema', 'ready schema', 'applied migrate', 'ready migrate']);
  expect(before('teardown', 'schema')).toContain('gone settings');
});

test('--fix writes needs and wait, and init lists each environment', async () => {
  const text = `environments:
  default:
  prod:
---
releases:
  - {name: crds, namespace: sys, chart: ./crds}
  - name: operator # ours
    namespace: sys
    chart: ./operator
    needs:
      - crds
  - name: app
    namespace: sys
    chart: ./app
`;
  const cwd = checkout({ ...CHARTS, 'helmfile.yaml': text });
  const fixed = await tideway(['check', '--fix'], { cwd });
  expect(fixed.code, fixed.stdout + fixed.stderr).toBe(0);
  expect(git(cwd, 'diff', '--unified=0').match(/^[-+] .*/gm)).toEqual([
    '+    wait: true',
    '+    needs: [sys/crds, sys/operator]',
  ]);
  await tideway(['init'], { cwd });
  expect(readFileSync(join(cwd, 'tideway.yaml'), 'utf8').match(/environment: \w+/g)).toEqual([
    'environment: default',
    'environment: prod',
  ]);
  const { stdout } = await tideway(['check'], { cwd });
  expect(stdout).toContain('read 8 of 8 releases');
});
