// A revision's chart, values and notes, against real Helm and a real API server.
import { join, resolve } from 'node:path';
import { describe, expect, test } from 'vitest';
import { folderWith, tideway } from '../cli.ts';
import { cluster, plane } from '../control-plane/live.ts';
import { Site } from '../day-two/stack.ts';
import earlier from './ledger-6605b3c.json' with { type: 'json' };

const chart = (templates: string, more = {}) =>
  folderWith({
    'Chart.yaml': 'apiVersion: v2\nname: small\nversion: 1.2.3\nappVersion: "4.5"',
    'templates/all.yaml': templates,
    ...more,
  });

const get = (site: Site, part: string, ...flags: string[]) =>
  tideway(['get', part, site.name, '-n', site.namespace, ...flags], { env: { KUBECONFIG: plane.kubeconfig } });
const valuesOf = async (site: Site, ...flags: string[]) =>
  JSON.parse((await get(site, 'values', '--format=json', '--show-secrets', ...flags)).stdout);

describe.concurrent('values', () => {
  test("a takeover reuses the release's, and no later run drops one in silence", async () => {
    const site = await Site.open();
    const path = chart(
      `{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: {{ .Values.password }} }}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: conf}, data: {size: "{{ .Values.size }}"}}`,
      { 'values.yaml': 'password: changeme\nsize: 1', 'templates/NOTES.txt': 'Log in with {{ .Values.password }}' },
    );
    const live = async () => [await site.secret('db', 'password'), (await site.get('ConfigMap', 'conf')).data.size];
    await site.tool('helm', 'install', 'app', path, '--set', 'password=production-pw,size=2000000');

    for (let run = 0; run < 2; run++) {
      expect((await site.deploy(path, '--adopt')).stderr).toContain(
        `get values app -n ${site.namespace} --show-secrets`,
      );
      expect(await live()).toEqual(['production-pw', '2000000']);
    }
    const [plan, masked, manifest, notes, status] = await Promise.all([
      site.plan(path),
      ...['values', 'manifest', 'notes'].map((part) => get(site, part, '--revision=1')),
      site.run('status'),
    ]);
    expect(plan.stderr).toMatch(/^warning: The last revision gave app values .*: password and size\.$/m);
    expect(masked.stdout).toBe("password: '*** (masked)'\nsize: 2000000\n");
    expect(manifest.stdout).toContain("password: '***'");
    expect(notes.stdout).toBe('Log in with ***\n');
    expect(status.stdout).toContain('Chart: small-1.2.3, app version 4.5');

    await site.deploy(path, '--reuse-values', '--set', 'size=3');
    expect(await live()).toEqual(['production-pw', '3']);
    expect(await site.run('rollback', '--yes')).toMatchObject({ code: 0 });
    expect(await valuesOf(site)).toEqual({ password: 'production-pw', size: 2000000 });
    expect((await site.history()).map(({ charts }) => charts[0].version)).toEqual(Array(4).fill('1.2.3'));
  });

  test('are recorded as Helm merges them, and give the same objects when they are reused or saved', async () => {
    const [site, helm] = await Promise.all([Site.open(), Site.open()]);
    const path = chart(`apiVersion: v1
kind: ConfigMap
metadata: {name: conf}
data: {all: {{ toJson .Values | b64enc }}, types: "{{ kindOf .Values.n }} {{ kindOf .Values.a.float }}"}`);
    const files = folderWith({
      'one.yaml': '\uFEFFa: {float: 5, gone: 1, octal: 010, flag: yes}\r\nlist: [x, y]\r\n---\r\nb: {c: 1}\r\n',
      'two.yaml':
        'a: {gone: null}\nb: [1]\ntexts: ["yes", "n", "010", "1e3", "1_000", "2024-01-01", "~", "\\u2028\\x7f", "0x1f"]',
      text: 'two\nlines\n',
    });
    const flags = [
      ...['one.yaml', 'two.yaml'].map((file) => `--values=${join(files, file)}`),
      ...['--set=n=7,list[3].k=v,dotted\\.key={1,b},zero=007', '--set-string=s=true', '--set-literal=l=a,b=\\c'],
      ...['--set-json=j={"x":[1,"a,]"]},n=2,e=', `--set-file=a.file=${join(files, 'text')}`],
    ];
    await Promise.all([site.deploy(path, ...flags), helm.tool('helm', 'install', 'app', path, ...flags)]);
    expect(await valuesOf(site)).toEqual(JSON.parse(await helm.tool('helm', 'get', 'values', 'app', '-o', 'json')));

    const writes = await site.writes();
    await site.deploy(path, '--reuse-values');
    expect(await site.writes()).toEqual(writes);
    const saved = folderWith({ 'values.yaml': (await get(site, 'values', '--show-secrets')).stdout });
    const again = await site.plan(path, '--values', join(saved, 'values.yaml'), '--set=n=7', '--exit-code');
    expect(again).toMatchObject({ code: 0, stderr: '' });
  });

  test("a child stack's are recorded too, and what came from a Secret stays masked once that is gone", async () => {
    const site = await Site.open();
    const stringData = { 'values.yaml': 'pin: 123\ngreeting: k9Zq-from-a-Secret' };
    await site.create({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'given' }, stringData });
    const root = folderWith({
      'root.yaml': `{apiVersion: source.toolkit.fluxcd.io/v1, kind: GitRepository, metadata: {name: repo}, spec: {url: "https://example.com/r"}}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: web}
spec:
  chart: {spec: {chart: ./web, sourceRef: {kind: GitRepository, name: repo}}}
  valuesFrom: [{kind: Secret, name: given}]
  values: {colour: blue}`,
      'web/Chart.yaml': 'apiVersion: v2\nname: web\nversion: 2.0.0',
      'web/templates/NOTES.txt': 'Say {{ .Values.greeting }}',
      'web/templates/all.yaml':
        '{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {g: {{ .Values.greeting }} }}',
    });
    await site.deploy(join(root, 'root.yaml'), '--follow', '--root', root);
    await site.remove('Secret', 'given');
    const shown = await Promise.all(['values', 'manifest', 'notes'].map((part) => get(site, part, '--release=web')));
    expect(shown.map(({ stdout }) => stdout)).toEqual([
      "pin: '*** (masked)'\ngreeting: '*** (masked)'\ncolour: blue\n",
      "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: c\ndata:\n  g: '***'\n",
      'Say ***\n',
    ]);
  });
});

describe.concurrent('a takeover', () => {
  test('restarts no pod for the checksum of a first install, until its settings change', async () => {
    const site = await Site.open();
    const path = chart(
      `apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata:
      labels: {app: web}
      annotations:
        checksum/secret: {{ include (print $.Template.BasePath "/login.yaml") . | sha256sum | quote }}
        checksum/other: {{ .Values.other | toString | sha256sum | quote }}
    spec: {containers: [{name: web, image: "web:1"}]}`,
      {
        'templates/login.yaml': `{{- $old := lookup "v1" "Secret" .Release.Namespace "db" }}
apiVersion: v1
kind: Secret
metadata: {name: db}
data: {password: {{ dig "data" "password" (randAlphaNum 16 | b64enc) $old }} }
stringData:
  motd: |+
    {{ .Values.motd }}
`,
        'templates/more.yaml': '{apiVersion: v1, kind: ConfigMap, metadata: {name: more}}',
      },
    );
    const checksums = async () => (await site.get('Deployment', 'web')).spec.template.metadata.annotations;
    await site.tool('helm', 'install', 'app', path, '--set=motd=hello');
    const [installed, motd] = [await checksums(), await site.secret('db', 'motd')];

    await site.deploy(path, '--adopt');
    expect([await checksums(), await site.secret('db', 'motd')]).toEqual([installed, motd]);
    await site.deploy(path, '--set=motd=hello,other=1');
    expect(await checksums()).toMatchObject({
      'checksum/secret': installed['checksum/secret'],
      'checksum/other': expect.not.stringContaining(installed['checksum/other']),
    });
    await site.deploy(path, '--set=motd=bye,other=1');
    expect((await checksums())['checksum/secret']).not.toBe(installed['checksum/secret']);
  });

  test("gets the fields that Helm's SDK wrote, and leaves those of others", async () => {
    const site = await Site.open();
    const path = chart('{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {{ toJson .Values }} }');
    await site.tool('helm', 'install', 'app', path, '--set', 'kept=x,debug=on');
    const [entry] = (await site.get('ConfigMap', 'c')).metadata.managedFields;
    const managedFields = [{ ...entry, manager: 'installer_v1.2.0', operation: 'Update' }];
    await site.patch('ConfigMap', 'c', { metadata: { managedFields } });
    await site.patch('ConfigMap', 'c', { data: { later: 'x' } }, { manager: 'installer_v1.3.0' });
    await site.patch('ConfigMap', 'c', { data: { theirs: 'x' } });

    expect((await site.deploy(path, '--adopt', '--set', 'kept=x')).stderr).toContain('default applies: debug.');
    expect((await site.get('ConfigMap', 'c')).data).toEqual({ kept: 'x', theirs: 'x' });
  });
});

// The fixture is what commit 6605b3c left after `apply` of ./shop with size=medium, and then with size=large.
test.concurrent('a ledger without charts opens, upgrades and rolls back', async () => {
  const [site, path] = [new Site('earlier'), resolve(import.meta.dirname, 'shop')];
  await site.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: site.namespace } });
  for (const object of earlier) await cluster.apply((await site.address(object.kind, object.metadata.name))!, object);
  const objects = () =>
    Promise.all([site.get('ConfigMap', 'settings'), site.get('Secret', 'login'), site.get('ConfigMap', 'hook')]);
  const before = await objects();

  expect(await site.plan(path, '--reuse-values')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('no recorded'),
  });
  await site.deploy(path, '--set', 'size=large');
  expect(await objects()).toEqual(before);
  expect(await valuesOf(site, '--revision=2')).toEqual({ size: 'large' });

  await site.deploy(path, '--set', 'size=huge');
  expect(await site.run('rollback', '1', '--yes')).toMatchObject({ code: 0 });
  expect(await objects()).toMatchObject([{ data: { size: 'medium' } }, { data: before[1].data }, {}]);
  expect((await site.history()).map(({ operation, charts }) => [operation, charts?.[0].name])).toEqual([
    ['install', undefined],
    ['upgrade', 'shop'],
    ['upgrade', 'shop'],
    ['rollback', undefined],
  ]);
});
