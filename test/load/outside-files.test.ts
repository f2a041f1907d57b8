import { execFileSync } from 'node:child_process';
import { cpSync, mkdirSync, rmSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import type { LoadOptions } from '../../src/load/config/load-options.ts';
import { loadInputs, loadInputsAt, type Input } from '../../src/load/input.ts';
import { allStacks } from '../../src/model/stack.ts';
import { git } from '../git.ts';
import { application, configMap, echoChart, object, optionsFor, repository, URL, write } from './repository.ts';

const OTHER = 'https://git.example.com/other.git';
const OUTSIDE = {
  'outside/note.txt': 'marker-text',
  'outside/object.yaml': configMap('marker-object'),
  'outside/values.yaml': { x: 'marker-value' },
  'outside/rules.yaml': { 'marker-key': 1 },
  'outside/schema.json': { const: 'marker-schema' },
  'outside/base/kustomization.yaml': { configMapGenerator: [{ name: 'marker-base' }] },
  ...chart('outside/chart', 'marker-chart'),
};

function chart(at: string, name: string) {
  return {
    [`${at}/Chart.yaml`]: { apiVersion: 'v2', name: 'c', version: '1.0.0' },
    [`${at}/templates/a.yaml`]: `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${name}\n`,
  };
}

/** A checkout `pr`, with these files and links, in a folder that also holds `outside`. */
function pullRequest(files: Record<string, unknown>, links: Record<string, string> = {}, beside: object = {}) {
  const folder = write(join(repository({ ...OUTSIDE, ...beside }), 'pr'), { 'ok.yaml': configMap('ok'), ...files });
  for (const [path, target] of Object.entries(links)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    symlinkSync(target, join(folder, path));
  }
  git(folder, 'init', '--initial-branch=main');
  git(folder, 'remote', 'add', 'origin', URL);
  git(folder, 'add', '.');
  return folder;
}

/** All that a report can draw on: the names of the objects, and every remark. */
function said(inputs: readonly Input[]) {
  const names = allStacks(inputs.map(({ root }) => root)).flatMap(({ objects }) => objects.map(({ name }) => name));
  const remarks = inputs.flatMap(({ messages: remarks }) => [
    ...remarks.problems,
    ...remarks.unread,
    ...remarks.assumed,
  ]);
  return [...names, ...remarks.map(({ message }) => message)].join('\n');
}

async function check(folder: string, more: Partial<LoadOptions> = {}) {
  return said(await loadInputs(optionsFor(folder, { lenient: true, ...more })));
}

async function expectRefusal(text: Promise<string>, reason: RegExp) {
  expect(await text).not.toMatch(/marker/i);
  expect(await text).toMatch(reason);
}

describe('a link that leads out of the checkout', () => {
  const reads = chart('c', '{{ .Files.Get "data" | default .Values.x }}');

  test.for<[string, Record<string, unknown>, Record<string, string>]>([
    ['a manifest', {}, { 'l.yaml': '../outside/object.yaml' }],
    ['a link to a link', {}, { 'l.yaml': 'hop', hop: '../outside/object.yaml' }],
    ['a folder', {}, { apps: '../outside' }],
    ['a chart', {}, { c: '../outside/chart' }],
    ["a chart's file", reads, { 'c/data': '../../outside/note.txt' }],
    ["a chart's values", reads, { 'c/values.yaml': '../../outside/values.yaml' }],
    ['a sub-chart', chart('c', 'c'), { 'c/charts/sub': '../../../outside/chart' }],
    ['a kustomization', {}, { 'k/kustomization.yaml': '../../outside/base/kustomization.yaml' }],
    ['a base', { 'k/kustomization.yaml': { resources: ['base'] } }, { 'k/base': '../../outside/base' }],
    [
      "a generator's file",
      { 'k/kustomization.yaml': { configMapGenerator: [{ name: 'g', envs: ['env'] }] } },
      { 'k/env': '../../outside/note.txt' },
    ],
    ['tideway.yaml', {}, { 'tideway.yaml': '../outside/rules.yaml' }],
    [
      'a mapped folder',
      { 'tideway.yaml': { repositories: [{ url: OTHER, path: 'lib' }] } },
      { lib: '../outside/base' },
    ],
  ])('is not followed as %s', async ([, files, links]) => {
    await expectRefusal(check(pullRequest(files, links)), /leads out of its repository/);
  });

  test('does not give away the names of the files behind it to a glob', async () => {
    const app = application('a', { path: 'c', helm: { valueFiles: ['/env/*/*.txt'] } });
    const beside = { 'names/marker-name.txt': '' };
    const folder = pullRequest({ ...chart('c', 'c'), 'app.yaml': app }, { 'env/l': '../../names' }, beside);
    await expectRefusal(check(folder), /the path env\/l leads out/);
  });

  test('stops a deploy, which would otherwise prune what it stands for', async () => {
    const [{ messages: remarks }] = await loadInputs(
      optionsFor(pullRequest({}, { 'l.yaml': '../outside/object.yaml' })),
    );
    expect(remarks.problems).toMatchObject([{ file: expect.stringMatching(/l\.yaml$/) }]);
  });

  test('is not followed where a command line names it', async () => {
    const links = { apps: '../outside', 'v.yml': '../outside/values.yaml', 'r.yml': '../outside/rules.yaml' };
    const folder = pullRequest(chart('c', '{{ .Values.x }}'), links);
    for (const more of [
      { paths: ['apps'] },
      { paths: ['apps/object.yaml'] },
      { paths: ['c'], values: [join(folder, 'v.yml')] },
      { paths: ['ok.yaml'], rules: [join(folder, 'r.yml')] },
    ]) {
      await expectRefusal(check(folder, more), /leads out of its repository/);
    }
    await expect(check(folder, { root: join(folder, 'apps') })).rejects.toThrow('leads out of its repository');
  });

  test('is not followed in the revision of --against, as a commit or as a copy', async () => {
    const folder = pullRequest({});
    symlinkSync(join(folder, '../outside/object.yaml'), join(folder, 'l.yaml'));
    git(folder, 'add', '.');
    git(folder, 'commit', '--message=First');
    const copy = join(folder, '../copy');
    cpSync(folder, copy, { recursive: true, filter: (path) => !path.endsWith('.git') });
    rmSync(join(folder, 'l.yaml'));
    for (const ref of ['HEAD', copy]) {
      await expectRefusal(loadInputsAt(ref, optionsFor(folder, { lenient: true })).then(said), /leads out/);
    }
  });

  test('is followed if git ignores it, but not if it is tracked all the same', async () => {
    const folder = pullRequest({ '.gitignore': 'local.yaml' }, { 'local.yaml': '../outside/object.yaml' });
    expect(await check(folder)).toContain('marker-object');
    git(folder, 'add', '--force', 'local.yaml');
    await expectRefusal(check(folder), /leads out of its repository/);
  });
});

test("git's own folder is no part of the checkout", async () => {
  const helm = { fileParameters: [{ name: 'x', path: '/.git/token' }] };
  for (const folder of [
    pullRequest({ ...chart('c', '{{ fail .Values.x }}'), 'app.yaml': application('a', { path: 'c', helm }) }),
    pullRequest(chart('c', '{{ .Files.Get "data" }}'), { 'c/data': '../.git/token' }),
    pullRequest({ 'tideway.yaml': { repositories: [{ url: OTHER, path: '.git' }] } }),
  ]) {
    write(folder, { '.git/token': 'marker-token' });
    await expectRefusal(check(folder), /leads out of its repository/);
  }
});

test("a chart's schema cannot have Helm read another file, however it is spelt or packed", async () => {
  const folder = pullRequest({ ...chart('plain', 'plain'), ...chart('parent', 'parent') });
  const target = `file://${join(folder, '../outside/schema.json')}`;
  const sub = repository({ ...chart('c', 'sub'), 'c/values.schema.json': { $ref: target } });
  write(folder, { 'plain/values.schema.json': `{"\\u0024dynamicRef": "${target}"}`, 'parent/charts/.keep': '' });
  execFileSync('tar', ['czf', join(folder, 'parent/charts/c-1.0.0.tgz'), 'c'], { cwd: sub });
  const text = await check(folder, { paths: ['plain', 'parent', 'parent/charts/c-1.0.0.tgz'] });
  expect(new Set(text.split('\n'))).toEqual(new Set(['plain', 'parent', 'sub']));
});

describe('a mapping that leads out of the checkout', () => {
  const mapping = (path: string) => ({ 'tideway.yaml': { repositories: [{ url: OTHER, path }] } });
  const other = (source: object) => ({ 'app.yaml': application('a', { repoURL: OTHER, ...source }) });
  const withValues = (helm: object) => ({
    'app.yaml': application('a', [
      { path: 'c', helm },
      { repoURL: OTHER, ref: 'other' },
    ]),
  });

  test.for([
    ['.', 'marker-object'],
    ['chart', 'marker-chart'],
    ['base', 'marker-base'],
  ])('still gives the objects of %s', async ([path, name]) => {
    expect(await check(pullRequest({ ...mapping('../outside'), ...other({ path }) }))).toContain(name);
  });

  test('still gives its values to a chart of the checkout', async () => {
    const app = withValues({ valueFiles: ['$other/values.yaml'] });
    const folder = pullRequest({ ...mapping('../outside'), ...app, ...chart('c', '{{ .Values.x }}') });
    expect(await check(folder)).toContain('marker-value');
  });

  test.for<[string, Record<string, unknown>, object]>([
    [
      'Helm, of values',
      { ...withValues({ valueFiles: ['$other/values.yaml'] }), ...chart('c', '{{ fail (upper .Values.x) }}') },
      {},
    ],
    ['Helm, of a chart', other({ path: 'bad' }), chart('outside/bad', '{{ fail "marker" }}')],
    ['Kustomize', other({ path: 'bad' }), { 'outside/bad/kustomization.yaml': { markerField: 1 } }],
    ['the parser', other({ path: 'bad' }), { 'outside/bad/a.yaml': configMap({ name: 'a', labels: { marker: 1 } }) }],
    ['the parser, of a rendering', other({ path: 'bad' }), { ...chart('outside/bad', 'a\n  labels: {marker: 1}') }],
  ])('keeps out of messages the words of %s', async ([, files, beside]) => {
    await expectRefusal(check(pullRequest({ ...mapping('../outside'), ...files }, {}, beside)), /not shown|not valid/);
  });

  test('keeps out of messages the inline values of an Application from there', async () => {
    const child = application('child', { path: 'c', helm: { valuesObject: { x: 'marker' } } });
    const files = { ...mapping('../outside'), ...other({ path: 'apps' }), ...chart('c', '{{ fail .Values.x }}') };
    await expectRefusal(check(pullRequest(files, {}, { 'outside/apps/a.yaml': child })), /helm failed.*\*\*\*/);
  });

  test.for<[string, Record<string, unknown>]>([
    [
      'a file parameter',
      {
        ...mapping('..'),
        ...other({ path: 'pr/c', helm: { fileParameters: [{ name: 'x', path: '/outside/note.txt' }] } }),
      },
    ],
    [
      'a file parameter from a folder beside',
      { ...mapping('../outside'), ...withValues({ fileParameters: [{ name: 'x', path: '$other/note.txt' }] }) },
    ],
    ['a hidden file of settings', { ...mapping('../.tool'), ...withValues({ valueFiles: ['$other/config.json'] }) }],
    [
      'a base',
      { ...mapping('..'), ...other({ path: 'pr/k' }), 'k/kustomization.yaml': { resources: ['../../outside/base'] } },
    ],
  ])("does not let the checkout's templates make a name of %s", async ([, files]) => {
    const beside = { '.tool/config.json': { x: 'marker-login' } };
    const folder = pullRequest({ ...files, ...chart('c', '{{ .Values.x | default "none" }}') }, {}, beside);
    await expectRefusal(check(folder), /outside the checkout|leads out/);
  });

  test.for([
    ['../outside', 'values.yaml', /not shown/],
    ['../.tool', 'config.json', /outside the checkout and in no other repository/],
  ] as const)("keeps a generator's file in %s out of messages", async ([path, file, reason]) => {
    const generators = [{ git: { repoURL: OTHER, files: [{ path: file }] } }];
    const spec = { goTemplate: true, generators, template: { metadata: { name: '{{ fail .x }}' } } };
    const set = object('argoproj.io/v1alpha1', 'ApplicationSet', 'set', { spec });
    const beside = { '.tool/config.json': { x: 'marker-login' } };
    await expectRefusal(check(pullRequest({ ...mapping(path), 'set.yaml': set }, {}, beside)), reason);
  });

  test('gives any file of a git checkout to a template', async () => {
    const app = withValues({ fileParameters: [{ name: 'x', path: '$other/note.txt' }] });
    const folder = pullRequest({ ...mapping('../outside'), ...app, ...chart('c', '{{ .Values.x }}') });
    git(join(folder, '../outside'), 'init');
    expect(await check(folder)).toContain('marker-text');
  });

  test('is quoted freely if a --rules file outside the checkout has it, and not if one inside does', async () => {
    const rules = (path: string) => ({ repositories: [{ url: OTHER, path }] });
    const beside = { ...chart('outside/bad', '{{ fail "marker" }}'), 'ci.yaml': rules('outside') };
    const folder = pullRequest({ ...other({ path: 'bad' }), 'ci.yaml': rules('../outside') }, {}, beside);
    expect(await check(folder, { rules: [join(folder, '../ci.yaml')] })).toMatch(/helm failed.*marker/);
    await expectRefusal(check(folder, { rules: [join(folder, 'ci.yaml')] }), /not shown/);
  });

  test("leaves Helm's words about the checkout's own chart", async () => {
    const folder = pullRequest({ ...mapping('../outside'), ...chart('c', '{{ fail "set a host" }}') });
    expect(await check(folder)).toContain('set a host');
  });
});

describe('what is legitimate keeps working:', () => {
  test('links within the checkout, also beyond the folder that is named', async () => {
    const files = { 'common/a.yaml': configMap('a'), 'common/more/b.yaml': configMap('b'), ...echoChart('c') };
    const links = { 'env/a.yaml': '../common/a.yaml', 'env/more': '../common/more', 'env/c': '../c', prod: 'env' };
    expect((await check(pullRequest(files, links), { paths: ['prod'] })).split('\n').sort()).toEqual([
      'a',
      'b',
      'echo',
    ]);
  });

  test('paths outside the checkout that the user names, and a link that leads to the checkout', async () => {
    const folder = pullRequest(chart('c', '{{ .Values.x }}'));
    symlinkSync('pr', join(folder, '../current'));
    const more = {
      paths: ['../current/c', '../outside/object.yaml'],
      values: [join(folder, '../outside/values.yaml')],
    };
    expect((await check(folder, more)).split('\n').sort()).toEqual(['marker-object', 'marker-value']);
  });

  test('a link within a --root that is wider than the checkout', async () => {
    const folder = pullRequest({}, { 'l.yaml': '../outside/object.yaml' });
    expect(await check(folder, { root: dirname(folder) })).toContain('marker-object');
  });
});

describe("a renderer's error quotes no secret value", () => {
  const secret = (value: string) => ({
    'c/Chart.yaml': { apiVersion: 'v2', name: 'c', version: '1.0.0' },
    'c/templates/s.yaml': `apiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData:\n  p: ${value}\n`,
  });
  const schema = { 'c/values.schema.json': { properties: { p: { pattern: '^[0-9]+$' } } } };

  test.for<[string, Record<string, unknown>, string, RegExp]>([
    ['a schema', { ...secret('x'), ...schema }, 'p=marker', /'\/p': '\*\*\*' does not match pattern/],
    ['a comma', secret('x'), 'p=abc,marker', /write a comma/],
    ['an alias', secret('{{ .Values.p }}'), 'p=*marker', /unknown alias/],
    ["a value of a Secret's template", secret('{{ fail .Values.p }}'), 'p=marker', /: \*\*\*/],
    ['a credential', chart('c', '{{ fail (toJson .Values) | toString }}'), 'db.password=marker', /helm failed/],
    ['base64', chart('c', '{{ fail (b64enc (print "u:" .Values.token)) }}'), 'token=marker', /: dT\*\*\*$/m],
    [
      'the cut',
      chart('c', '{{ fail (print (repeat 345 "-") .Values.token) }}'),
      `token=${'marker'.repeat(9)}`,
      /-\*\*\*/,
    ],
  ])('of Helm: %s', async ([, files, set, reason]) => {
    await expectRefusal(check(repository(files), { paths: ['c'], set: [set] }), reason);
  });

  test('but Helm still names an ordinary setting', async () => {
    const folder = repository(chart('c', '{{ fail (print "no mode " .Values.mode) }}'));
    expect(await check(folder, { paths: ['c'], set: ['mode=ReadWriteOnce'] })).toContain('no mode ReadWriteOnce');
  });

  test.for([
    { 'kustomization.yaml': { secretGenerator: [{ name: 's', literals: ['a=marker-one', 'marker'] }] } },
    {
      'kustomization.yaml': { resources: ['s.yaml'], patches: [{ path: 'p.yaml', target: { kind: 'Secret' } }] },
      's.yaml': object('v1', 'Secret', 's', { stringData: { p: 'marker' } }),
      'p.yaml': '- {op: test, path: /stringData/marker, value: other}',
    },
  ])('of Kustomize: %#', async (files) => {
    await expectRefusal(check(repository(files)), /failed.*\*\*\*/);
  });
});
