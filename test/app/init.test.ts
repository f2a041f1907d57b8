import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { load } from 'js-yaml';
import { afterEach, expect, test, vi } from 'vitest';
import { checkPaths } from '../../src/app/check.ts';
import { withTargets } from '../../src/app/init/add-targets.ts';
import { init } from '../../src/app/init/init.ts';
import { WORKFLOW } from '../../src/report/ci-workflow.ts';
import { git } from '../git.ts';
import { application, checkout, configMap, echoChart, fluxKustomization, write } from '../load/repository.ts';

afterEach(() => vi.restoreAllMocks());
const cd = (folder: string): string => (vi.spyOn(process, 'cwd').mockReturnValue(folder), folder);
const check = (more = {}) => checkPaths([], { namespace: 'default', wait: true, ...more });
const release = { release: 'echo', namespace: 'default' };

test('environments and clusters become targets, and what they deploy does not', async () => {
  const folder = cd(
    checkout({
      'apps/Chart.yaml': { apiVersion: 'v2', name: 'echo', version: '1.0.0' },
      'apps/templates/web.yaml': `kind: Application\n${Object.entries(
        application('web', { path: 'web', helm: { valueFiles: ['values-{{ .Values.env }}.yaml'] } }),
      )
        .flatMap(([key, value]) => (key === 'kind' ? [] : `${key}: ${JSON.stringify(value)}\n`))
        .join('')}`,
      'apps/values-prod.yaml': { env: 'prod' },
      'apps/values-other-tool.yaml': { unknown: 1 },
      ...echoChart('web', { size: 1 }),
      'web/values-prod.yaml': { size: 3 },
      'clusters/east/sync.yaml': fluxKustomization('flux-system', './clusters/east'),
      'clusters/east/a.yaml': configMap('a'),
    }),
  );
  expect((await init('default')).added).toEqual([
    { name: 'apps/prod', path: 'apps', values: ['apps/values-prod.yaml'], ...release, deployer: 'argocd' },
    { path: 'clusters/east', deployer: 'flux' },
  ]);
  const { checked, unread, objects } = await check();
  expect([checked.length, unread, objects]).toEqual([2, [], 4]);
  expect(await init('default')).toMatchObject({ added: [], kept: 2 });

  git(folder, 'add', '.');
  git(folder, 'commit', '--message=Targets');
  write(folder, echoChart('added'));
  expect((await check({ against: 'HEAD' })).unread).toMatchObject([{ code: 'no-target' }]);
  expect((await init('default')).added).toEqual([{ path: 'added', ...release, deployer: 'helm' }]);
});

test('values beside a chart are layered on the shared ones, and those that do not render are left out', async () => {
  cd(
    checkout({
      ...echoChart('chart', { size: 1 }),
      'chart/templates/limit.yaml': '{{ if gt (int .Values.size) 5 }}{{ fail "too large" }}{{ end }}',
      'envs/common.yaml': { size: 2 },
      'envs/prod/values.yaml': { size: 3 },
      'envs/huge/values.yaml': { size: 9 },
    }),
  );
  const { added, rejected } = await init('default');
  expect(added.map(({ values }) => values)).toEqual([undefined, ['envs/common.yaml', 'envs/prod/values.yaml']]);
  expect(rejected).toEqual([{ target: expect.stringContaining('huge'), why: expect.stringContaining('too large') }]);
});

test('a helmfile is the target, and its chart is none', async () => {
  const releases = [{ name: 'web', namespace: 'shop', chart: './chart', values: ['live.yaml'] }];
  cd(checkout({ ...echoChart('chart'), 'live.yaml': { size: 1 }, 'helmfile.yaml': { releases } }));
  expect((await init('default')).added).toEqual([{ path: 'helmfile.yaml', deployer: 'helmfile' }]);
});

test('a tideway.yaml with a mistake is left alone', async () => {
  const folder = cd(checkout({ 'a.yaml': configMap('a'), 'tideway.yaml': 'rulez: []' }));
  await expect(init('default')).rejects.toThrow('unknown key rulez');
  expect(readFileSync(join(folder, 'tideway.yaml'), 'utf8')).toBe('rulez: []');
});

test.each([
  [
    'targets:\n- path: a # mine\n\n# Why.\nignore: [x]\n',
    'targets:\n- path: a # mine\n- path: b\n\n# Why.\nignore: [x]\n',
  ],
  ['\uFEFFtargets:\r\n    - path: a', '\uFEFFtargets:\r\n    - path: a\r\n    - path: b\r\n'],
  ['targets:\nignore: [x]\n', 'targets:\n  - path: b\nignore: [x]\n'],
  ['targets: [{path: a}]\n', 'targets: [{path: a}]\n---\ntargets:\n  - path: b\n'],
  ['{"ignore": ["x"]}', '{"ignore": ["x"]}\n---\ntargets:\n  - path: b\n'],
  ['# Mine.\nignore: [x]', expect.stringMatching(/^# Mine.\nignore: \[x\]\n\n#.*\ntargets:\n {2}- path: b\n$/)],
])('a target is added to %j, and nothing is lost', (text, expected) => {
  expect(withTargets(text, [{ path: 'b' }])).toEqual(expected);
});

test('the workflow that it prints uses inputs that the action has', () => {
  const { inputs } = load(readFileSync('action.yml', 'utf8')) as any;
  const step = (load(WORKFLOW) as any).jobs.tideway.steps.at(-1);
  expect(Object.keys(inputs)).toEqual(expect.arrayContaining(Object.keys(step.with)));
  expect(readFileSync('docs/ci.md', 'utf8')).toContain(WORKFLOW);
});
