import { execFileSync } from 'node:child_process';
import { chmodSync, existsSync, readdirSync, rmSync, symlinkSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { programPath } from '../../src/load/programs/run-program.ts';
import { originOf } from '../../src/model/object.ts';
import { git } from '../git.ts';
import { checkout, configMap, echoChart, load, loadWhole, object, repository, valuesIn, write } from './repository.ts';

afterEach(() => vi.unstubAllEnvs());

/** Puts a script ahead of a program, which notes each run in a file, unless it only asks for the version. */
function spyOn(name: string): () => number {
  const bin = repository({});
  write(bin, { [name]: `#!/bin/sh\n[ "$1" = version ] || : > "${bin}/run-$$"\nexec "${programPath(name)}" "$@"\n` });
  chmodSync(join(bin, name), 0o755);
  vi.stubEnv('PATH', bin + delimiter + process.env.PATH);
  return () => readdirSync(bin).length - 1;
}

describe('a chart', () => {
  test('takes --values in order, then --set, and gives its notes', async () => {
    const folder = repository({
      ...echoChart('web', { a: 0, b: 0, c: 0, d: 0 }),
      'web/templates/NOTES.txt': 'Visit {{ .Release.Name }}:\n  "{{ .Values.d }}"\n',
      'one.yaml': { b: 1, c: 1, d: 1 },
      'two.yaml': { c: 2, d: 2 },
    });
    const values = ['one.yaml', 'two.yaml'].map((name) => join(folder, name));
    const { find, root, notes, tree } = await loadWhole(folder, {
      paths: ['web'],
      values,
      set: ['d=3'],
      release: 'r',
      namespace: 'shop',
    });
    expect([tree, root.deployer, notes]).toEqual(['r', 'helm', 'Visit r:\n  "3"']);
    expect(valuesIn(find('r'))).toEqual({ a: 0, b: 1, c: 2, d: 3 });
    expect(find('r').body.data.namespace).toBe('shop');
  });

  test('gets its file:// sub-charts, points at their templates, and leaves the tree as it was', async () => {
    const folder = checkout({
      'web/Chart.yaml': {
        apiVersion: 'v2',
        name: 'web',
        version: '1.0.0',
        dependencies: [{ name: 'db', alias: 'store', version: '1.0.0', repository: 'file://../db' }],
      },
      'web/crds/crd.yaml': object('apiextensions.k8s.io/v1', 'CustomResourceDefinition', 'things.example.com'),
      'db/Chart.yaml': { apiVersion: 'v2', name: 'db', version: '1.0.0' },
      'db/templates/all.yaml': `{{/* Two of them. */}}
{{- range $name := list "a" "b" }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}
  annotations:
    {{- if eq $name "a" }}
    wave: "1"
    {{- else }}
    wave: "2"
    {{- end }}
{{- end }}
`,
    });
    const { find, tree } = await loadWhole(folder, { paths: ['web'] });
    const file = join(folder, 'db/templates/all.yaml');
    const waveOf = (name: string) => originOf({ object: find(name), path: ['metadata', 'annotations', 'wave'] });
    expect(tree).toBe('things.example.com a b');
    expect([{ ...find('b').origin }, waveOf('a'), waveOf('b')]).toEqual([4, 10, 12].map((line) => ({ file, line })));
    expect(git(folder, 'status', '--porcelain', '--ignored')).toBe('');
  });

  test('may be packed', async () => {
    const folder = repository(echoChart('echo', { a: 1 }));
    execFileSync('helm', ['package', 'echo'], { cwd: folder });
    const { find } = await loadWhole(folder, { paths: ['echo-1.0.0.tgz'], release: 'r' });
    expect([valuesIn(find('r')), find('r').origin.file]).toEqual([{ a: 1 }, join(folder, 'echo-1.0.0.tgz')]);
    write(folder, { 'bad.tgz': 'not gzip' });
    expect((await load(folder, { paths: ['bad.tgz'] })).problems).toEqual([
      expect.stringContaining('cannot be unpacked'),
    ]);
  });

  test('is rendered again only when its content changes', async () => {
    const runs = spyOn('helm');
    const [first, copy] = [repository(echoChart('web', { a: 1 })), repository(echoChart('web', { a: 1 }))];
    await loadWhole(first, { paths: ['web'] });
    expect((await loadWhole(copy, { paths: ['web'] })).find('echo').origin.file).toContain(copy);
    expect(runs()).toBe(1);
    write(first, { 'web/values.yaml': { a: 2 } });
    expect(valuesIn((await loadWhole(first, { paths: ['web'] })).find('echo'))).toEqual({ a: 2 });
  });

  test("fails with Helm's own words", async () => {
    const folder = repository({
      ...echoChart('web'),
      'web/templates/x.yaml': '{{ required "give a host" .Values.host }}',
    });
    expect((await load(folder, { paths: ['web'], lenient: true })).problems).toEqual([
      expect.stringMatching(/templates\/x.yaml:1.*give a host/),
    ]);
    expect((await load(folder, { lenient: true })).unread).toMatchObject([{ code: 'render-failed' }]);
  });

  test('whose dependencies form a cycle ends with a message', async () => {
    const dependencies = [{ name: 'echo', version: '1.0.0', repository: 'file://.' }];
    expect((await load(repository(echoChart('web', {}, { dependencies })))).problems).toEqual([
      expect.stringContaining('form a cycle'),
    ]);
  });

  test('is the only thing that takes values', async () => {
    const { problems } = await load(repository({ 'a.yaml': configMap('a') }), { set: ['a=b'] });
    expect(problems).toEqual([expect.stringContaining('are for a chart')]);
  });
});

describe('an overlay', () => {
  const files = {
    'base/kustomization.yaml': { resources: ['all.yaml'] },
    'base/all.yaml': [configMap('a'), configMap('ab')],
    'prod/kustomization.yaml': {
      resources: ['../base'],
      namePrefix: 'prod-',
      namespace: 'shop',
      configMapGenerator: [{ name: 'env', envs: ['env'], options: { disableNameSuffixHash: true } }],
    },
    'prod/env': 'A=1\n',
  };
  const places = (folder: string, objects) =>
    objects.map(({ name, origin }) => `${name} ${origin.file.slice(folder.length + 1)}:${origin.line}`);

  test.each(['as installed', 'kubectl alone'])('points at its base, with %s', async (programs) => {
    const folder = repository(files);
    if (programs === 'kubectl alone') {
      const bin = repository({});
      symlinkSync(programPath('kubectl'), join(bin, 'kubectl'));
      vi.stubEnv('PATH', bin);
    }
    const { objects } = await loadWhole(folder, { paths: ['prod'] });
    expect(places(folder, objects)).toEqual([
      'prod-a base/all.yaml:1',
      'prod-ab base/all.yaml:3',
      'prod-env prod/kustomization.yaml:1',
    ]);
    expect(objects[0].body.metadata).toEqual({ name: 'prod-a', namespace: 'shop' });
  });

  test('renders its helmCharts', async () => {
    const helmCharts = [{ name: 'echo', releaseName: 'r', valuesInline: { a: 2 } }];
    const folder = repository({
      ...echoChart('charts/echo', { a: 1 }),
      'kustomization.yaml': { helmCharts, nameSuffix: '-x' },
    });
    const { objects } = await loadWhole(folder);
    expect([places(folder, objects), valuesIn(objects[0])]).toEqual([
      ['r-x charts/echo/templates/echo.yaml:1'],
      { a: 2 },
    ]);
  });

  test('never runs a plugin', async () => {
    const annotations = { 'config.kubernetes.io/function': 'exec: {path: ./plugin.sh}' };
    const folder = repository({
      'kustomization.yaml': { generators: ['g.yaml'] },
      'g.yaml': object('example.com/v1', 'Maker', { name: 'g', annotations }),
    });
    chmodSync(join(write(folder, { 'plugin.sh': `#!/bin/sh\n: > ${folder}/ran\n` }), 'plugin.sh'), 0o755);
    expect((await load(folder, { lenient: true })).unread).toMatchObject([{ code: 'unknown-plugin' }]);
    expect(existsSync(join(folder, 'ran'))).toBe(false);
  });

  test('reads a file from elsewhere in its checkout', async () => {
    const folder = checkout({
      'prod/kustomization.yaml': {
        resources: ['../shared/x.yaml'],
        configMapGenerator: [{ name: 'a', files: ['../shared/key'] }],
      },
      'shared/x.yaml': configMap('x'),
      'shared/key': 'text',
    });
    const { objects, find } = await loadWhole(folder, { paths: ['prod'] });
    expect([objects[0].body.data, find('x').origin.file]).toEqual([{ key: 'text' }, join(folder, 'shared/x.yaml')]);
  });

  test.each([
    (path) => ({ ConfigMapGenerator: [{ name: 'a', FILES: [path] }] }),
    (path) => ({ configMapGenerator: [{ name: 'a', envs: [`{/${'../'.repeat(20)}${path}`] }] }),
    (path) => ({ patchesStrategicMerge: [`{/${'../'.repeat(20)}${path}`] }),
  ])('is not led outside by another spelling (%#)', async (kustomization) => {
    const folder = checkout({ 'kustomization.yaml': kustomization(join(repository({ key: 'A=1' }), 'key')) });
    expect((await load(folder)).problems).toEqual([expect.stringMatching(/leads out|is not in or below/)]);
  });

  test('reads no file outside its repository, whether or not that is a checkout', async () => {
    const outside = join(repository({ key: 'x' }), 'key');
    const folder = checkout({ 'kustomization.yaml': { configMapGenerator: [{ name: 'a', files: [outside] }] } });
    expect((await load(folder)).problems).toEqual([expect.stringContaining('leads out of its repository')]);
    rmSync(join(folder, '.git'), { recursive: true });
    expect((await load(folder)).problems).toEqual([expect.stringContaining('is not in or below')]);
  });
});

test.each([
  ['helm', echoChart('.')],
  ['kustomize or kubectl', { 'kustomization.yaml': { resources: [] } }],
])('a missing %s is named', async (name, files) => {
  vi.stubEnv('PATH', repository({}));
  expect((await load(repository(files))).problems).toEqual([
    expect.stringContaining(`it needs ${name}, which is not on PATH`),
  ]);
});
