import { chmodSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { applyPatch } from 'diff';
import { describe, expect, it } from 'vitest';
import { checkPaths } from '../../src/app/check.ts';
import { applyFixes } from '../../src/app/fix/apply-fixes.ts';
import { editableFolders } from '../../src/app/fix/draft.ts';
import { editFields, type FieldEdit } from '../../src/load/yaml/edit-fields.ts';
import { fixLines } from '../../src/report/findings-fixed.ts';
import { coloursFor } from '../../src/report/text-format.ts';
import { folderWith, tideway } from '../cli.ts';
import * as s from './sketches.ts';

describe('an edit of YAML', () => {
  const set: FieldEdit = { path: ['m', 'a', 'w'], value: '-1' };
  const unset: FieldEdit = { path: ['m', 'a', 'w'] };
  const second: FieldEdit = { path: ['d', 1] };

  it.each([
    [set, "m:\n  a:\n    w: '1' # why\n", "m:\n  a:\n    w: '-1' # why\n"],
    [set, 'm:\n    n: x # name\n\n# spec\ns: 1', 'm:\n    n: x # name\n    a:\n        w: "-1"\n\n# spec\ns: 1'],
    [set, 'm:\n  a: # none\n  n: x\n', 'm:\n  a: # none\n    w: "-1"\n  n: x\n'],
    [set, 'm:\n  a: {}\n', 'm:\n  a: {w: "-1"}\n'],
    [set, 'm:\n  a: null\n', 'm:\n  a: {w: "-1"}\n'],
    [set, 'm:\n  a:\n    t: |\n      text\n\ns: 1\n', 'm:\n  a:\n    t: |\n      text\n    w: "-1"\n\ns: 1\n'],
    [set, 'm:\n  l:\n  - x\n  - [y,\n    z]\n', 'm:\n  l:\n  - x\n  - [y,\n    z]\n  a:\n    w: "-1"\n'],
    [set, 'm: { n: "x" }', 'm: { n: "x", a: {w: "-1"} }'],
    [set, '{"m": {\n  "n": "x"\n}}', '{"m": {\n  "a": {"w": "-1"},\n  "n": "x"\n}}'],
    [unset, 'm:\n  a:\n    # why\n    w: "1"\n  n: x\n', 'm:\n    # why\n  n: x\n'],
    [unset, 'm: {a: {v: x, w: "1"}}', 'm: {a: {v: x}}'],
    [second, 'd:\n  - n: a\n  - n: b\n    s: c\n  - n: d', 'd:\n  - n: a\n  - n: d'],
    [second, 'd: [{n: a}, {n: b}, {n: c}]', 'd: [{n: a}, {n: c}]'],
    [set, 'm:\n  a: &shared {w: "1"}\nt: *shared\n', undefined],
    [set, 't: &shared {w: "1"}\nm:\n  a: *shared\n', undefined],
  ])('makes %j in %j', (edit, before, after) => {
    expect(editFields(before, [edit], '\n')).toBe(after);
    expect(editFields(before.replaceAll('\n', '\r\n'), [edit], '\r\n')).toBe(after?.replaceAll('\n', '\r\n'));
  });
});

const JOB = `# Runs first.
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
  annotations:
    argocd.argoproj.io/hook: PreSync  # before the rollout
spec:
  template:
    spec:
      containers: [{name: main}]
      ${s.mountsClaim('data')}
`;
const CLAIM = 'apiVersion: v1\nkind: PersistentVolumeClaim\nmetadata:\n  name: data\n';
const BROKEN = `${JOB}---\n${CLAIM}`;
const FIXED =
  BROKEN.replace(
    'PreSync  # before the rollout',
    'Sync  # before the rollout\n    argocd.argoproj.io/sync-wave: "-1"',
  ) + '  annotations:\n    argocd.argoproj.io/sync-wave: "-2"\n';

const check = (folder: string) => checkPaths([folder], { namespace: 'app', wait: true, as: { name: 'argocd' } });

async function fixIn(files: Record<string, string>, folder = folderWith(files)) {
  const outcome = await applyFixes(() => check(folder), editableFolders([folder], undefined));
  const after = Object.fromEntries(Object.keys(files).map((name) => [name, readFileSync(join(folder, name), 'utf8')]));
  const said = fixLines(outcome, { colours: coloursFor({}, {}), width: 999 }).join('\n');
  return { after, said, verdict: outcome.review.verdict };
}

describe('--fix', () => {
  it('prints a diff that gives the same file', async () => {
    const { patch } = (await check(folderWith({ 'all.yaml': BROKEN }))).findings[0]!;
    expect(applyPatch(BROKEN, `${patch!.diff.join('\n')}\n`)).toBe(FIXED);
  });

  it('keeps comments, CRLF, a byte-order mark and the mode', async () => {
    const saved = (text: string) => `\uFEFF${text.replaceAll('\n', '\r\n')}`;
    const files = { 'all.yaml': saved(BROKEN) };
    const folder = folderWith(files);
    chmodSync(join(folder, 'all.yaml'), 0o664);
    expect(await fixIn(files, folder)).toMatchObject({ after: { 'all.yaml': saved(FIXED) }, verdict: 'ok' });
    expect([readdirSync(folder), statSync(join(folder, 'all.yaml')).mode & 0o777]).toEqual([['all.yaml'], 0o664]);
  });

  it('edits the items of a List, and several faults of one file', async () => {
    const pair = (name: string) => [s.deployment(name, '', s.mountsConfig(name)), `ConfigMap ${name} ${s.wave(1)}`];
    const items = s.filesOf([pair('a'), pair('b')])['all.yaml']!.replaceAll('---\n', '- ');
    const list = `apiVersion: v1\nkind: List\nitems:\n- ${items}`;
    expect(await fixIn({ 'all.yaml': list })).toMatchObject({
      after: { 'all.yaml': list.replaceAll('"1"', '"0"') },
      verdict: 'ok',
    });
  });

  it('edits the base of an overlay that renames it', async () => {
    const { after, verdict } = await fixIn({
      'all.yaml': BROKEN,
      'kustomization.yaml': 'resources: [all.yaml]\nnamePrefix: x-\n',
    });
    expect([after['all.yaml'], verdict]).toEqual([FIXED, 'ok']);
  });

  const overriding = (wave: string) =>
    `resources: [all.yaml]\npatches:\n- patch: |\n    ${CLAIM.replaceAll('\n', '\n    ')}  annotations: {${s.WAVE}: "${wave}"}\n`;

  it.each([
    [
      'PersistentVolumeClaim data comes from a template',
      {
        'Chart.yaml': 'apiVersion: v2\nname: shop\nversion: 1.0.0\n',
        'templates/job.yaml': JOB,
        'templates/claim.yaml': CLAIM.replace('name: data', 'name: {{ "data" }}'),
      },
    ],
    ['gets that field from a patch', { 'all.yaml': BROKEN, 'kustomization.yaml': overriding('0') }],
    ['is encrypted with SOPS', { 'all.yaml': `${BROKEN}sops: {mac: x}\n` }],
    ['taken back', { 'all.yaml': `${BROKEN}  annotations: {${s.WAVE}: "0"}\n`, 'kustomization.yaml': overriding('0') }],
  ])('leaves every file alone, and says: %s', async (why, files) => {
    expect(await fixIn(files)).toEqual({ after: files, said: expect.stringContaining(why), verdict: 'deadlock' });
  });

  it('does not make a Helm hook of a claim, which the next upgrade would delete', async () => {
    const files = {
      'all.yaml': BROKEN.replace(
        'argocd.argoproj.io/hook: PreSync',
        'helm.sh/hook: pre-install\n    helm.sh/hook-delete-policy: hook-succeeded',
      ),
    };
    const folder = folderWith(files);
    const underHelm = () => checkPaths([folder], { namespace: 'app', wait: true, as: { name: 'helm' } });
    const { review, fixed } = await applyFixes(underHelm, editableFolders([folder], undefined));
    expect([fixed, readFileSync(join(folder, 'all.yaml'), 'utf8')]).toEqual([[], files['all.yaml']]);
    expect(review.findings[0]!.patch!.obstacles).toEqual([expect.stringContaining('protected on the cluster first')]);
  });

  it('shows no value of a Secret that shares the edited line', async () => {
    const files = s.filesOf([
      s.deployment('web', '', s.mountsSecret('login')),
      `Secret login ${s.wave(1)} stringData: {a: hunter2}`,
    ]);
    const { said, verdict } = await fixIn(files);
    expect([verdict, said.includes('sync-wave: "0"'), said.includes('hunter2')]).toEqual(['ok', true, false]);
  });

  it('keeps standard output for JSON, and refuses standard input', async () => {
    const cwd = folderWith({ 'all.yaml': BROKEN });
    const [fixed, piped] = await Promise.all([
      tideway(['check', '--fix', '--format=json'], { cwd }),
      tideway(['check', '-', '--fix'], { cwd, input: BROKEN }),
    ]);
    expect([fixed.code, JSON.parse(fixed.stdout).verdict, piped.code]).toEqual([0, 'ok', 2]);
    expect(fixed.stderr).toMatch(/^edited:\n/);
  });
});
