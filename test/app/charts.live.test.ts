import { createPrivateKey, X509Certificate } from 'node:crypto';
import { join } from 'node:path';
import { compareSync } from 'bcryptjs';
import { describe, expect, test } from 'vitest';
import { apply } from '../../src/library/index.ts';
import { folderWith } from '../cli.ts';
import { plane } from '../control-plane/live.ts';
import { Site } from '../day-two/stack.ts';

const chart = (templates: Record<string, string>, more = {}) =>
  folderWith({
    'Chart.yaml': 'apiVersion: v2\nname: small\nversion: 1.0.0',
    ...Object.fromEntries(Object.entries(templates).map(([name, text]) => [`templates/${name}`, text])),
    ...more,
  });

const deployment = (annotations: string, image = 'web:1') => `apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}, annotations: {${annotations}}}
    spec: {containers: [{name: web, image: "${image}"}]}`;

/** Applies through the library, and gives the report with the notes that came as events. */
async function deploy({ namespace }: Site, path: string, set: string[] = [], options = {}) {
  const said: string[] = [];
  const onEvent = ({ type, message }: any) => type === 'note' && said.push(message);
  const report = await apply(
    'app',
    { paths: [path], namespace, set },
    { kubeconfig: plane.kubeconfig, onEvent, ...options },
  );
  return { ...report, said } as any;
}

describe.concurrent('generated values', () => {
  test('a changed host and a changed password are applied, also in a packed sub-chart', async () => {
    const site = await Site.open();
    const inner = chart({
      'login.yaml': `apiVersion: v1
kind: Secret
metadata: {name: login}
stringData:
  users: |
    {{ htpasswd "ann" "never-changes" }}
    bob:{{ printf "%s!" .Values.password | bcrypt }}
  app.conf: "host = {{ .Values.host }}; key = {{ randAlphaNum 16 }}; end"`,
    });
    const outer = chart({});
    await site.tool('helm', 'package', inner, '-d', join(outer, 'charts'));
    const state = async () => [
      ...(await site.secret('login', 'users')).split('\n', 2),
      await site.secret('login', 'app.conf'),
    ];

    await deploy(site, outer, ['small.host=old,small.password=first']);
    const before = await state();
    const again = await deploy(site, outer, ['small.host=old,small.password=first']);
    expect(again).toMatchObject({ revision: 1, said: [] });
    expect(again.unapplied.map(({ path, reason }) => `${path[1]} ${reason}`).sort()).toEqual([
      'app.conf generated',
      'users generated',
    ]);

    await deploy(site, outer, ['small.host=newer,small.password=second']);
    const [ann, bob, conf] = await state();
    expect([ann, compareSync('second!', bob.slice('bob:'.length)), conf]).toEqual([
      before[0],
      true,
      before[2].replace('old', 'newer'),
    ]);
  });

  test('certificates are kept or renewed with their keys, their CA and its bundles', async () => {
    const site = await Site.open();
    const files = chart({
      'tls.yaml': `{{- $ca := genCAWithKey "ca" 365 (genPrivateKey "ecdsa") }}
{{- $leaf := genSignedCertWithKey "web" nil (list .Values.host) (int .Values.days) $ca (genPrivateKey "ecdsa") }}
apiVersion: v1
kind: Secret
metadata: {name: tls}
data: {crt: {{ b64enc $leaf.Cert }}, key: {{ b64enc $leaf.Key }}, signing: {{ genPrivateKey "ecdsa" | b64enc }}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: trust}
data:
  caBundle: {{ b64enc $ca.Cert }}
  client.json: {{ dict "ca" $ca.Cert "colour" .Values.colour | toJson | quote }}`,
    });
    const run = async (set: string) => {
      const { said } = await deploy(site, files, [set]);
      const [crt, key, signing] = await Promise.all(['crt', 'key', 'signing'].map((name) => site.secret('tls', name)));
      const { data } = await site.get('ConfigMap', 'trust');
      const [leaf, { ca, colour }] = [new X509Certificate(crt), JSON.parse(data['client.json'])];
      expect(Buffer.from(data.caBundle, 'base64').toString()).toBe(ca);
      expect([leaf.verify(new X509Certificate(ca).publicKey), leaf.checkPrivateKey(createPrivateKey(key))]).toEqual([
        true,
        true,
      ]);
      return {
        crt,
        signing,
        colour,
        names: leaf.subjectAltName,
        isValid: Date.parse(leaf.validTo) > Date.now(),
        said: said.join(),
      };
    };
    const { signing } = await run('host=a,days=0');
    const renewed = await run('host=a,days=90');
    expect(renewed).toMatchObject({ signing, isValid: true, said: expect.stringContaining('has expired') });
    expect(await run('host=a,days=90,colour=red')).toEqual({ ...renewed, colour: 'red', said: '' });
    expect(await run('host=b,days=90')).toMatchObject({
      signing,
      names: 'DNS:b',
      said: expect.stringContaining('other names'),
    });
  });

  test.for(['$old', '.Release.IsUpgrade'])('a second apply restarts nothing (if %s)', async (condition) => {
    const site = await Site.open();
    const files = chart({
      'secret.yaml': `{{- $old := lookup "v1" "Secret" .Release.Namespace "db" }}
apiVersion: v1
kind: Secret
metadata: {name: db}
data: {password: {{ if ${condition} }}{{ $old.data.password }}{{ else }}{{ randAlphaNum 16 | b64enc }}{{ end }}}`,
      'web.yaml': deployment(
        'checksum/secret: {{ include (print $.Template.BasePath "/secret.yaml") . | sha256sum | quote }}',
      ),
    });
    await deploy(site, files);
    expect(await deploy(site, files)).toMatchObject({ result: 'ready', revision: 1 });
    expect((await site.get('Deployment', 'web')).metadata.generation).toBe(1);
  });
});

describe.concurrent('the library', () => {
  const settings = (more: string) =>
    folderWith({ 'a.yaml': `{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, ${more}}` });

  test('fails early on a pod that cannot start', async () => {
    const files = folderWith({ 'web.yaml': deployment('', 'web:missing') });
    expect(await deploy(await Site.open(), files, [], { timeout: 50_000 })).toMatchObject({ result: 'failed' });
  });

  test("reports what the server's dry run rejects", async () => {
    const site = await Site.open();
    await deploy(site, settings('immutable: true, data: {a: one}'));
    await expect(deploy(site, settings('immutable: true, data: {a: two}'))).rejects.toThrow(
      'The server would refuse this change',
    );
  });

  test('lets a Patch delete only with `yes`', async () => {
    const site = await Site.open();
    await site.tool('kubectl', 'create', 'configmap', 'theirs');
    const patch = {
      apiVersion: 'v1',
      kind: 'ConfigMap',
      ops: [{ op: 'add', path: '/metadata/deletionTimestamp', value: 'now' }],
    };
    const files = folderWith({
      'p.json': JSON.stringify({ apiVersion: 'eno.azure.io/v1', kind: 'Patch', metadata: { name: 'theirs' }, patch }),
    });
    await expect(deploy(site, files)).rejects.toThrow('Pass `yes`');
    expect(await site.names('ConfigMap')).toEqual(['theirs']);
    await deploy(site, files, [], { yes: true });
    expect(await site.names('ConfigMap')).toEqual([]);
  });

  test('refuses to write ciphertext', async () => {
    const files = settings('data: {a: "ENC[AES256_GCM,data:YQ==,iv:Yg==,tag:Yw==,type:str]"}');
    await expect(deploy(await Site.open(), files)).rejects.toThrow('encrypted with SOPS at data.a');
  });

  test('masks what a failing template has looked up', async () => {
    const site = await Site.open();
    await site.tool('kubectl', 'create', 'secret', 'generic', 'theirs', '--from-literal=a=very-secret-value');
    const files = chart({
      'a.yaml': '{{ fail (printf "got %s" ((lookup "v1" "Secret" .Release.Namespace "theirs").data.a | b64dec)) }}',
    });
    await expect(deploy(site, files)).rejects.toThrow('got ***');
  });

  test('ends a render that outlasts the timeout', async () => {
    const files = chart({ 'a.yaml': '{{ range until 100000 }}{{ range until 100000 }}{{ end }}{{ end }}' });
    expect(await deploy(await Site.open(), files, [], { timeout: 1000 })).toMatchObject({
      result: 'timeout',
      resources: [],
    });
  });
});
