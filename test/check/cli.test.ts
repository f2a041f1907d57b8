import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { load } from 'js-yaml';
import { describe, expect, it } from 'vitest';
import { CODES } from '../../src/model/finding-codes.ts';
import { folderWith, PROGRAM, tideway } from '../cli.ts';
import { git as gitIn } from '../git.ts';
import * as s from './sketches.ts';

const late = (number = 1, name = 'login') => [
  s.deployment('web', '', s.mountsSecret(name)),
  `Secret ${name} ${s.wave(number)} stringData: {password: hunter2}`,
];
const racing = [
  s.operator('widgets', 'example.com'),
  `Widget.example.com one ${s.wave(0, 'finalizers: [example.com/x]')}`,
];
const within = (sketches: s.Sketches) => {
  const cwd = folderWith(s.filesOf(sketches));
  return Object.assign((...args: string[]) => tideway(['check', ...args], { cwd }), { cwd });
};

describe.concurrent('check', () => {
  it('draws a deadlock, and fails', async () => {
    expect(await within(late())()).toEqual({
      code: 1,
      stderr: '',
      stdout: `deadlock[wait-cycle]: install cannot finish under Argo CD

  ┌─▶ Deployment web is not ready until Secret login exists  all.yaml:1
  │     Its pods mount it. (Kubernetes)
  ├── Secret login is applied in wave 1                      all.yaml:3
  └── wave 1 waits until Deployment web is ready, in wave 0  all.yaml:1
        Argo CD starts a wave when the one before is Healthy, and runs PreSync, Sync and PostSync in turn.

  help: set argocd.argoproj.io/sync-wave: "0" on Secret login. Checked in both phases. It gives up an order: Secret
        login no longer waits for Deployment web.

  --- all.yaml
  +++ all.yaml
  @@ line 3 @@ Secret login, in metadata.annotations
  -  argocd.argoproj.io/sync-wave: "1"
  +  argocd.argoproj.io/sync-wave: "0"

assumed:
  - Not in the input, and taken to be there: Namespace app.

For more on a finding, run \`tideway explain wait-cycle\`. To make the edits, add --fix.
deadlock: 1 deadlock in 2 objects under Argo CD
`,
    });
  });

  it('gives the same as JSON, with no value of a Secret', async () => {
    const { stdout } = await within(late())('--format=json');
    const web = { group: 'apps', kind: 'Deployment', namespace: 'app', name: 'web' };
    const link = {
      object: web,
      event: 'ready',
      because: 'Its pods mount it.',
      imposedBy: 'Kubernetes',
      file: 'all.yaml',
      line: 1,
    };
    expect(JSON.parse(stdout)).toMatchObject({
      verdict: 'deadlock',
      complete: true,
      deployer: 'argocd',
      objects: 2,
      findings: [
        {
          phase: 'install',
          kind: 'deadlock',
          code: 'wait-cycle',
          objects: [web, { name: 'login' }],
          chain: [link, {}, {}],
        },
      ],
      unread: [],
    });
    expect(stdout).not.toContain('hunter2');
  });

  it('fails on a teardown race only when asked to', async () => {
    const check = within(racing);
    const runs = await Promise.all([
      check(),
      check('--strict'),
      check('--phase=teardown'),
      check('--phase=install', '--strict'),
    ]);
    expect(runs.map(({ code }) => code)).toEqual([0, 1, 1, 0]);
  });

  it('never calls a run with an unread source ok', async () => {
    const check = within([s.application('far', 0, { source: 'chart: far, targetRevision: 1.0.0' })]);
    const [lax, strict] = await Promise.all([check(), check('--strict', '--format=json')]);
    expect(lax).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/\nincomplete: .* 1 source unread\nread 0 of 1 release.*\n$/),
    });
    expect([strict.code, JSON.parse(strict.stdout).complete]).toEqual([1, false]);
  });

  it("takes the deployer's version and flags", async () => {
    const need = s.annotated({ 'tideway.dev/ready-needs': 'Secret/late exists' });
    const check = within([`Widget.example.com one ${need}`, `Secret late ${s.helmHook('post-install')}`]);
    const jobs = within([s.job('one', '', s.mountsSecret('late')), `Secret late ${s.helmHook('post-install')}`]);
    const runs = await Promise.all([
      check(),
      check('--as=helm@3'),
      check('--no-wait'),
      jobs(),
      jobs('--wait-for-jobs'),
    ]);
    expect(runs.map(({ code }) => code)).toEqual([1, 0, 0, 0, 1]);
  });

  it('lets an accepted finding pass, and reports what in tideway.yaml has no effect', async () => {
    const config = `accept:
  - {code: wait-cycle, object: Deployment/w*, reason: The Secret is there already.}
  - {code: wait-cycle, object: Job/gone, reason: Old.}
rules:
  - {name: idle, match: {kind: Nothing}, finalizer: false}`;
    const { code, stdout } = await within({ 'all.yaml': late(), 'tideway.yaml': config })('--format=json');
    expect(code).toBe(0);
    expect(JSON.parse(stdout)).toMatchObject({
      verdict: 'ok',
      findings: [],
      accepted: [{ code: 'wait-cycle', reason: 'The Secret is there already.' }],
      warnings: [
        { code: 'unused-rule', line: 5 },
        { code: 'unused-acceptance', line: 3 },
      ],
    });
  });

  it.each(['rollout-blocked', 'no-domain-fits'])(
    'does not call an acceptance of %s unused in a check that cannot find it',
    async (code) => {
      const config = `accept: [{code: ${code}, object: '*/web', reason: There is room.}]`;
      const { stdout } = await within({ 'all.yaml': late(0), 'tideway.yaml': config })('--format=json');
      expect(JSON.parse(stdout).warnings).toEqual([]);
    },
  );

  it('fails only on what a baseline lacks', async () => {
    const check = within({ 'k8s/all.yaml': late() });
    expect((await check('k8s', '--baseline=known.json', '--update-baseline')).code).toBe(0);
    expect((await check('k8s', '--baseline=known.json')).code).toBe(0);
    writeFileSync(join(check.cwd, 'k8s/all.yaml'), s.filesOf(late(1, 'other'))['all.yaml']!);
    expect((await check('k8s', '--baseline=known.json')).code).toBe(1);
  });

  it('compares with a git ref, and fails only on what is new', async () => {
    const check = within({ 'old.yaml': late(), 'new.yaml': [`ConfigMap one`] });
    const git = (...args: string[]) => gitIn(check.cwd, ...args);
    for (const args of [
      ['init', '-q'],
      ['add', '.'],
      ['commit', '-qm', 'First'],
    ])
      git(...args);
    expect(await check('--against=HEAD')).toMatchObject({ code: 0, stdout: expect.stringContaining('(1 unchanged)') });
    writeFileSync(join(check.cwd, 'new.yaml'), s.filesOf(racing)['all.yaml']!);
    const { code, stdout } = await check('--against=HEAD', '--format=markdown');
    expect(code).toBe(1);
    expect(stdout).toMatch(/^### Tideway: deadlock\n[^]*```text\nrace\[finalizer-stranded\].*\(new\)/);
    expect(stdout).not.toContain('wait-cycle');
  });

  it.each([
    [['--as=argo'], 'did you mean argocd?'],
    [['--as=flux@2'], 'A version goes with helm or argocd alone'],
    [['--phase=update'], 'needs --against'],
    [['--baseline=all.yaml', '--update-baseline'], 'all.yaml: it is not a baseline'],
    [['--rules=empty/typo.txt'], 'unknown code "wait-cycel"; did you mean wait-cycle?'],
    [['empty'], 'no manifest'],
  ])('refuses %j', async (args, message) => {
    const check = within({
      'all.yaml': late(),
      'empty/typo.txt': 'accept: [{code: wait-cycel, object: a/b, reason: c}]',
    });
    expect(await check(...args)).toMatchObject({ code: 2, stdout: '', stderr: expect.stringContaining(message) });
  });
});

describe.concurrent('formats for CI', () => {
  const because = JSON.stringify('100%\n::error::x ``` @all [a](b) \u001b[31m');
  const odd = {
    'a b,c.yaml': [`Widget.example.com one`, `Secret late ${s.helmHook('post-install')}`],
    'tideway.yaml': `rules: [{name: r, match: {kind: Widget}, to: ready, needs: {kind: Secret, state: exists}, because: ${because}}]`,
  };

  it('write SARIF that points at the manifest', async () => {
    const { version, runs } = JSON.parse((await within(odd)('--format=sarif')).stdout);
    const [{ ruleId, ruleIndex, level, locations, codeFlows, message }] = runs[0].results;
    expect([version, level, ruleId, runs[0].tool.driver.rules[ruleIndex].id]).toEqual([
      '2.1.0',
      'error',
      'wait-cycle',
      'wait-cycle',
    ]);
    expect(locations).toEqual([
      { physicalLocation: { artifactLocation: { uri: 'a%20b%2Cc.yaml' }, region: { startLine: 1 } } },
    ]);
    expect(codeFlows[0].threadFlows[0].locations).toHaveLength(3);
    expect(message.text).not.toContain('](');
  });

  it("keep a user's text as text", async () => {
    const [github, markdown, text] = await Promise.all(
      ['github', 'markdown', 'text'].map((format) => within(odd)(`--format=${format}`)),
    );
    expect(github!.stdout).toMatch(
      /^::error file=a b%2Cc.yaml,line=1,title=deadlock\[wait-cycle\]%3A [^\n]*100%25[^\n]*\ndeadlock: [^\n]*\n$/,
    );
    expect(markdown!.stdout).toContain('\n````text\n');
    expect(github!.stdout + markdown!.stdout + text!.stdout).not.toContain('\u001b');
  });

  it("run from the action's script, which keeps accepted findings out of code scanning", () => {
    const folder = 'my app $(touch run)';
    const { cwd } = within({ [`${folder}/all.yaml`]: racing });
    const { steps } = (
      load(readFileSync('action.yml', 'utf8')) as { runs: { steps: { name: string; run?: string }[] } }
    ).runs;
    expect(steps.filter(({ run }) => run?.includes('${{'))).toEqual([]);
    const script = steps.find(({ name }) => name === 'Check')!.run!;
    const inputs = { CHECK_PATH: `${folder}\n`, CHECK_AS: 'argocd', CHECK_STRICT: 'true', CHECK_SARIF: 'out.sarif' };
    const runner = { TIDEWAY: PROGRAM, GITHUB_STEP_SUMMARY: 'summary.md', RUNNER_TEMP: cwd };
    const env = { ...process.env, ...inputs, ...runner, CHECK_FETCH: 'true' };
    const run = () => spawnSync('bash', ['-eo', 'pipefail', '-c', script], { cwd, env, encoding: 'utf8' });
    const results = () => JSON.parse(readFileSync(join(cwd, 'out.sarif'), 'utf8')).runs[0].results;

    expect(run()).toMatchObject({ status: 1, stdout: expect.stringContaining(`::error file=${folder}/all.yaml`) });
    expect(readFileSync(join(cwd, 'summary.md'), 'utf8')).toContain('### Tideway: race');
    expect(results()).toHaveLength(1);
    writeFileSync(join(cwd, 'tideway.yaml'), `accept: [{code: ${results()[0].ruleId}, object: '*/*', reason: known}]`);
    expect([run().status, results(), existsSync(join(cwd, 'run'))]).toEqual([0, [], false]);
  });
});

describe.concurrent('explain', () => {
  it('describes a code, and suggests one', async () => {
    const [known, unknown] = await Promise.all([
      tideway(['explain', 'race[wave-conflict]']),
      tideway(['explain', 'wave-conflcit']),
    ]);
    expect(known.stdout).toMatch(/^wave-conflict: [^]*What to do[^]*Delete=false/);
    expect(unknown).toMatchObject({ code: 2, stderr: expect.stringContaining('did you mean wave-conflict?') });
  });

  it('lists the codes that the manual does', async () => {
    const listed = JSON.parse((await tideway(['explain', '--format=json'])).stdout).map(
      ({ code }: { code: string }) => code,
    );
    expect(listed).toEqual(Object.keys(CODES));
    for (const code of listed) expect(readFileSync('docs/findings.md', 'utf8')).toContain(`| \`${code}\``);
  });
});

it('refuses many copies of one operator in little memory, and ends the list with advice', async () => {
  const rbac = 'apiVersion: rbac.authorization.k8s.io/v1';
  const rules = Array.from({ length: 50 }, (_, n) => `{apiGroups: [g${n}.test], resources: ['*'], verbs: ['*']}`);
  const copy = [
    `{${rbac}, kind: ClusterRole, metadata: {name: a}, rules: [${rules}]}`,
    `{${rbac}, kind: ClusterRoleBinding, metadata: {name: a}, roleRef: {kind: ClusterRole, name: a}, subjects: [{kind: ServiceAccount, name: default, namespace: default}]}`,
    '{apiVersion: apps/v1, kind: Deployment, metadata: {name: a}}',
  ].join('\n---\n');
  const cwd = folderWith(Object.fromEntries(Array.from({ length: 60 }, (_, n) => [`rendered/${n}.yaml`, copy])));
  const { code, stderr } = await tideway(['check'], { cwd, env: { NODE_OPTIONS: '--max-old-space-size=128' } });
  expect(code).toBe(2);
  expect(stderr).toMatch(/is already declared.*\nand 77 more\nerror: if nothing deploys those files.*\n$/);
});
