import { execFile } from 'node:child_process';
import { existsSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { dump } from 'js-yaml';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { releaseSpecOf } from '../../src/kube/helmfile-release.ts';
import { parseDocuments } from '../../src/load/yaml/documents.ts';
import { entriesOfStack, isUnread } from '../../src/revision/entries-of-stack.ts';
import { tideway } from '../cli.ts';
import { findProgram } from '../control-plane/programs.ts';
import { checkout, configMap, echoChart, entryPoints, load, loadWhole, repository, valuesIn } from './repository.ts';

afterEach(() => vi.unstubAllEnvs());

const PLAIN = { paths: ['helmfile.yaml'], follow: false };
const TEMPLATED = { paths: ['helmfile.yaml.gotmpl'], follow: false };
const release = (name: string, more = {}) => ({ name, chart: './echo', ...more });
const withEcho = (files: Record<string, unknown>) => checkout({ ...echoChart('echo'), ...files });
const placed = ({ messages }, list = 'problems'): string[] =>
  messages[list].map(({ message, origin, ...own }) => {
    const { file, line } = origin ?? own;
    return `${file.replace(/.*\/repo-\w+\//, '')}:${line}: ${message.replace(/\/\S*\/repo-\w+\//g, '')}`;
  });

/** Each release's namespace and values. */
const echoesIn = (objects) =>
  Object.fromEntries(
    objects
      .filter(({ kind }) => kind === 'ConfigMap')
      .map((echo) => [echo.body.metadata.name, { in: echo.body.data.namespace, ...valuesIn(echo) }]),
  );

async function echoesOfHelmfile(folder: string, ...flags: string[]) {
  const env = { PATH: process.env.PATH, HOME: folder, REGION: 'north', HELMFILE_UPGRADE_NOTICE_DISABLED: 'true' };
  const args = [...flags, 'template', '--skip-deps'];
  const { stdout } = await promisify(execFile)(findProgram('helmfile'), args, { cwd: folder, env });
  return echoesIn(parseDocuments(stdout, '').map(({ value }: any) => ({ kind: value.kind, body: value })));
}

describe('against the helmfile program', () => {
  test('plain files, which need no program: bases, inheritance, values, conditions and nested selectors', async () => {
    const folder = withEcho({
      'bases/base.yaml': `
environments:
  prod:
    values: [{on: {enabled: true}, off: {enabled: true}, size: small}, env/prod.yaml]
templates:
  common: {chart: ./echo, namespace: first, values: [{from: template, both: template}], labels: {tier: front}}
  more: {installed: true, inherit: [{template: common, except: [values]}], set: [{name: more, value: 1.10}]}
`,
      'helmfile.yaml': `
bases: [bases/base.yaml]
environments:
  prod:
    values: [env/*.yaml]
---
missingFileHandler: Warn
helmfiles:
  - {path: nested/*.yaml, values: [{x: {enabled: true}}], selectors: [tier=back]}
releases:
  - name: inherits
    namespace: second
    inherit: [{template: common}]
    values: [{both: release, word: yes, n: 010, list: [1, null]}, 'values/{{ .Values.size }}.yaml', absent.yaml]
  - name: sets
    inherit: [{template: more}]
    condition: on.enabled
    installed: false
    set:
      - {name: a.b, value: 'x,{y}'}
      - {name: flag, value: true}
      - {name: empty, value: ''}
      - {name: list, values: [1, 'a,b']}
      - {name: file, file: values/large.yaml}
    setString: [{name: text, value: 007}]
  - {name: off, chart: ./echo, condition: off.enabled}
  - {name: gone, chart: ./echo, installed: false}
`,
      'env/prod.yaml': 'off: {enabled: false}\nsize: large\n',
      'values/large.yaml': 'replicas: 9\nold: yes\n',
      'nested/a.yaml': dump({
        commonLabels: { tier: 'back' },
        namespace: 'whole',
        releases: [release('nested', { chart: '../echo', namespace: 'own', condition: 'x.enabled' })],
      }),
      'nested/b.yaml': dump({ releases: [release('unselected', { chart: '../echo' })] }),
    });
    const expected = await echoesOfHelmfile(folder, '--environment=prod');
    expect(Object.keys(expected).sort()).toEqual(['inherits', 'nested', 'sets']);
    const helmAlone = repository({});
    symlinkSync(findProgram('helm'), join(helmAlone, 'helm'));
    vi.stubEnv('PATH', helmAlone);
    const { objects } = await loadWhole(folder, { ...PLAIN, environment: 'prod', lenient: true });
    expect(echoesIn(objects)).toEqual(expected);
  });

  test('templates: parts, helpers, files, variables and the fields of releases', async () => {
    const folder = withEcho({
      '_names.tpl': '{{ define "name" }}app-{{ . }}{{ end }}',
      'helmfile.yaml.gotmpl': `
values: [{zones: [a, b], big: 10000000}]
environments:
  default:
    values: [env.yaml.gotmpl]
---
releases:
{{- range .Values.zones }}
  - name: {{ include "name" . }}
    chart: ./echo
    namespace: '{{\`{{ .Release.Name | upper | lower }}\`}}'
    labels: {zone: {{ . }}}
    installedTemplate: '{{\`{{ ne .Release.Labels.zone "c" }}\`}}'
    valuesTemplate: [{own: '{{\`{{ .Release.Namespace }}\`}}'}]
    setTemplate: [{name: region, value: '{{\`{{ .Environment.Values.region }}\`}}'}]
    values:
      - values/all.yaml.gotmpl
      - {{ readFile "values/plain.yaml" | fromYaml | toJson }}
{{- end }}
`,
      'env.yaml.gotmpl': 'region: {{ requiredEnv "REGION" }}-{{ .Environment.Name }}\n',
      'values/plain.yaml': 'quoted: "a \\" b"\n',
      'values/all.yaml.gotmpl':
        'big: {{ .Values.big }}\nother: {{ get "x.y" "none" .Values }}\n{{ tpl (readFile "part.txt") . }}\n',
      'values/part.txt': 'zone: {{ .Release.Labels.zone }}',
    });
    vi.stubEnv('REGION', 'north');
    const [expected, { objects, root }] = await Promise.all([echoesOfHelmfile(folder), loadWhole(folder, TEMPLATED)]);
    expect(expected['app-b']).toMatchObject({ in: 'app-b', region: 'north-default', zone: 'b', big: 10_000_000 });
    expect(echoesIn(objects)).toEqual(expected);
    expect(root.objects[0].origin.line).toBe(9);
  });
});

describe('needs', () => {
  test('in every spelling, and through a release that is left out', async () => {
    const releases = [
      release('a', { namespace: 'one' }),
      release('b', { namespace: 'one', needs: ['a'], installed: false }),
      release('c', { namespace: 'two', needs: ['one/b'] }),
      release('d', { needs: ['arn:x/y/two/c'] }),
    ];
    const folder = withEcho({ 'helmfile.yaml': { helmDefaults: { kubeContext: 'arn:x/y' }, releases } });
    const { root } = await loadWhole(folder, { ...PLAIN, lenient: true });
    expect(root.objects.map(releaseSpecOf)).toMatchObject([
      { id: 'one/a', needs: [], group: 0 },
      { id: 'two/c', needs: ['one/a'], group: 2 },
      { id: '/d', needs: ['two/c'], group: 3 },
    ]);
  });

  test('nested files go in turn, those of a folder at once, and a file before its own releases', async () => {
    const one = (name: string, chart = './echo') => ({ releases: [release(name, { chart })] });
    const folder = withEcho({
      'helmfile.yaml': { helmfiles: ['first.yaml', 'empty.yaml', 'helmfile.d'], ...one('own') },
      'first.yaml': one('first'),
      'empty.yaml': '# Nothing yet.\n',
      'helmfile.d/a.yaml': one('a', '../echo'),
      'helmfile.d/b.yaml': one('b', '../echo'),
    });
    const { root } = await loadWhole(folder, PLAIN);
    expect(root.objects.map(releaseSpecOf).map(({ file, after }) => `${file}: ${after}`)).toEqual([
      'first.yaml: ',
      'helmfile.d/a.yaml: first.yaml',
      'helmfile.d/b.yaml: first.yaml',
      'helmfile.yaml: helmfile.d/a.yaml,helmfile.d/b.yaml',
    ]);
  });
});

test('a deploy keeps the releases that are not selected, creates namespaces, and stores no values', async () => {
  const releases = [
    release('web', { namespace: 'shop', labels: { tier: 'front' }, values: [{ password: 'hunter2' }] }),
    release('db', { namespace: 'data' }),
  ];
  const { root } = await load(withEcho({ 'helmfile.yaml': { releases } }), { ...PLAIN, selector: ['tier=front'] });
  const entries = entriesOfStack(root, false);
  expect(entries.filter(isUnread).map(({ object }) => object.name)).toEqual(['db']);
  expect(entries.filter(({ ensured }) => ensured).map(({ object }) => object.name)).toEqual(['shop']);
  expect(JSON.stringify(root.objects)).not.toContain('hunter2');
});

test('a locked version is found for a range with a comma', async () => {
  const folder = withEcho({
    'helmfile.yaml': {
      repositories: [{ name: 'web', url: 'https://charts.example.com' }],
      releases: [{ name: 'a', chart: 'web/a', version: '>=1.2, <2' }],
    },
    'helmfile.lock': 'dependencies: [{name: a, version: 2.0.0}, {name: a, version: 1.2.7}]',
  });
  const { unread } = await load(folder, { ...PLAIN, lenient: true });
  expect(unread.map(({ message }) => message)).toEqual([expect.stringContaining('chart a 1.2.7 of')]);
});

test('remote charts are named by repository, registry and lock file', async () => {
  const folder = withEcho({
    'helmfile.yaml': `
repositories:
  - {name: web, url: 'https://charts.example.com'}
  - {name: reg, url: registry.example.com/charts, oci: true}
releases:
  - {name: a, chart: web/a, version: ~1.2}
  - {name: b, chart: reg/team/b, version: 1.10}
  - {name: c, chart: 'oci://registry.example.com/c:2.0.0'}
  - {name: d, chart: 'git::https://user:hunter2@example.com/d.git@chart?ref=main'}
`,
    'helmfile.lock': 'dependencies: [{name: a, version: 1.2.7}, {name: team/b, version: 1.10.3}]',
  });
  const { unread, root } = await load(folder, { ...PLAIN, lenient: true });
  expect(unread.map(({ message }) => message.replace(/ has not been fetched.*/, ''))).toEqual([
    'Release a was not read: chart a 1.2.7 of https://charts.example.com',
    'Release b was not read: chart b 1.10.3 of oci://registry.example.com/charts/team',
    'Release c was not read: chart c 2.0.0 of oci://registry.example.com',
    'Release d was not read: its chart is in neither a folder, an HTTP repository nor an OCI registry.',
  ]);
  expect(JSON.stringify(root.objects)).not.toContain('hunter2');
});

test.each([
  [
    'releases:\n- name: a\n  chart: ./echo\n  needs:\n  - x/b\n- {name: b, namespace: y, chart: ./echo}',
    ':5: a needs x/b, which is no release of this file; did you mean y/b?',
  ],
  [
    'releases:\n- {name: a, chart: ./echo, needs: [b]}\n- {name: b, chart: ./echo, needs: [a]}',
    ':3: releases need each other in a cycle: a needs b needs a',
  ],
  [
    'releases:\n- {name: a, chart: ./echo}\n- {name: a, chart: ./echo}',
    ':3: the release a is already declared at helmfile.yaml:2',
  ],
  ['releases:\n- name: a\n  wait: maybe', ':3: releases[0].wait: expected true or false'],
  ['releases:\n- name: a', ':2: this release has no chart'],
  ['releases: {a: b}', ':1: releases: expected a list'],
  [
    'releases:\n- name: a\n  chart: ./echo\n  need: [b]',
    ':4: Release a sets need, which Tideway does not know; did you mean needs?',
  ],
  ['releases:\n- name: a\n  inherit: [{template: b}]', ':3: there is no template b'],
  [
    'releases:\n- name: a\n  chart: ./echo\n  condition: a.enabled',
    ':4: the condition of a reads a, which is not a map',
  ],
  [
    'releases:\n- name: a\n  chart: ./echo\n  values:\n  - ../../x.yaml',
    ':5: the path ../../x.yaml leads out of its repository',
  ],
  ['helmfiles: [helmfile.yaml]', ':1: helmfiles include each other in a cycle'],
  ['bases:\n- git::https://user:hunter2@example.com/a@b.yaml', ':2: git::https://example.com/a@b.yaml is remote'],
])('bad input gets its line: %j', async (text, message) => {
  expect(placed(await load(withEcho({ 'helmfile.yaml': text }), PLAIN))).toEqual([expect.stringContaining(message)]);
});

test('an unknown environment, a selector that matches nothing and a stray manifest are refused', async () => {
  const folder = withEcho({
    'helmfile.yaml': { environments: { prod: null }, releases: [release('a')] },
    'x.yaml': configMap('x'),
  });
  const problems = async (more) => (await load(folder, { ...PLAIN, ...more })).problems.join();
  expect(await problems({ environment: 'prd' })).toBe('it has no environment prd; did you mean prod?');
  expect(await problems({ selector: ['name=b'] })).toBe('no release matches name=b');
  expect(await problems({ selector: ['name'] })).toContain('cannot read the selector "name"');
  expect(await problems({ paths: ['x.yaml'], environment: 'prod' })).toContain('are for a helmfile');
  expect(await problems({ paths: ['helmfile.yaml', 'x.yaml'] })).toContain('a helmfile is deployed alone');
});

test('a deployed folder is its manifests, and its helmfile is named as passed over', async () => {
  const folder = checkout({ 'helmfile.yaml': { releases: [release('a')] }, 'x.yaml': configMap('x') });
  const { code, stdout, stderr } = await tideway(['rehearse', '.'], { cwd: folder });
  expect([code, stdout]).toEqual([0, expect.stringContaining('ConfigMap x')]);
  expect(stderr).toContain('helmfile.yaml is not deployed with its folder');
});

test('what is not supported is unread in a check, and refused in a deploy', async () => {
  const folder = withEcho({
    'helmfile.yaml': `releases:
  - name: a
    chart: ./echo
    historyMax: 3
    hooks: [{events: [prepare], command: touch, args: [ran]}]
    values: [{key: 'ref+vault://a/b'}]
`,
  });
  const checked = await load(folder, { ...PLAIN, lenient: true });
  expect(checked.tree).toBe('a(a)');
  expect(placed(checked, 'unread')).toEqual([
    'helmfile.yaml:5: Release a sets hooks, which Tideway does not support.',
    'helmfile.yaml:6: Release a was read in part: its values hold a ref+vault reference, which Tideway does not look up.',
  ]);
  expect((await load(folder, PLAIN)).problems).toHaveLength(2);
  expect(existsSync(join(folder, 'ran'))).toBe(false);
});

test('a check runs no command and asks no secret store, and its errors quote no value', async () => {
  const calls = {
    exec: '{{ exec "touch" (list "ran") }}',
    // Only helmfile can tell whether a call in a branch is reached, so it is the one to refuse it.
    envExec: '{{ if true }}{{ envExec (dict) "touch" (list "ran") }}{{ end }}',
    fetchSecretValue: '{{ tpl `{{ fetchSecretValue "ref+echo://a" }}` . }}',
    'tpl on a computed text': '{{ tpl (print "{{ 1" "}}") . }}',
    readFile: '{{ readFile "../outside.txt" }}',
    get: '{{ get "a.b" .Values }}',
  };
  const names = Object.keys(calls);
  const folder = withEcho({
    'helmfile.yaml': {
      values: [{ password: 'hunter2' }],
      releases: [
        ...names.map((_, index) => release(`r${index}`, { values: [`${index}.gotmpl`] })),
        release('fine', { values: ['fine.gotmpl'] }),
      ],
    },
    'fine.gotmpl': 'a: {{ add 1 2 }}{{ if false }}{{ exec "touch" (list "ran") }}{{ end }} # fetchSecretValue',
    ...Object.fromEntries(Object.values(calls).map((call, index) => [`${index}.gotmpl`, `# A comment\na: ${call}`])),
  });
  const { unread, tree } = await load(folder, { ...PLAIN, lenient: true });
  expect(tree).toBe('r0 r1 r2 r3 r4 r5 fine(fine)');
  expect(unread.map(({ message }) => message)).toEqual(
    names.map((name, index) => expect.stringMatching(`${index}.gotmpl:2: its template (calls|fails in) ${name}[,;]`)),
  );
  expect(JSON.stringify(unread)).not.toContain('hunter2');
  expect(existsSync(join(folder, 'ran'))).toBe(false);
});

test('a check finds helmfiles by itself, with their charts and nested files, and reads those of version 0', async () => {
  const folder = checkout({
    ...echoChart('one/echo'),
    ...echoChart('one/idle'),
    'one/helmfile.yaml': {
      helmfiles: ['sub/helmfile.yaml'],
      releases: [release('b', { chart: './idle', installed: false })],
    },
    'one/sub/helmfile.yaml': 'releases:\n{{ if true }}\n- {name: a, chart: ../echo}\n{{ end }}\n',
    'two/helmfile.d/10.yaml': { releases: [release('c', { chart: '../../one/echo' })] },
    'clusters/east.yaml': 'helmDefaults: {wait: true}\nreleases: [{name: d, chart: ../one/echo}]\n',
    'changelog.yaml': 'releases: [{name: first}]\n',
  });
  expect(await entryPoints(folder)).toEqual({
    'clusters/east.yaml': 'd(d)',
    'one/helmfile.yaml': 'a(a)',
    'two/helmfile.d': 'c(c)',
  });
});

test('CRLF, a byte-order mark, comments and empty documents change nothing', async () => {
  const text =
    '\uFEFF# Ours\n---\n---\nrepositories:\n---\nreleases:\n  - name: a\n    chart: ./echo\n    needs:\n---\n';
  const { tree, root } = await loadWhole(withEcho({ 'helmfile.yaml': text.replaceAll('\n', '\r\n') }), PLAIN);
  expect([tree, root.objects[0].origin.line]).toEqual(['a(a)', 7]);
});
