// A git Composition gets what `tideway apply` has, with its tenant's rights.
import { readFileSync } from 'node:fs';
import { load } from 'js-yaml';
import { afterAll, describe, expect, test } from 'vitest';
import { freshNamespace, plane } from '../control-plane/live.ts';
import { repository } from '../controllers/compositions/sources.ts';
import { installShard } from '../controllers/compositions/test-namespace.ts';
import { Site } from '../day-two/stack.ts';

const shard = await installShard(['--allow-local-git']);
const controller = shard.start();
await controller.logged('Leading');
afterAll(() => controller.stop());

const may = (resource: string, verbs = ['*']) => ({ apiGroups: [''], resources: [resource], verbs });
const CHART = {
  'Chart.yaml': 'apiVersion: v2\nname: db\nversion: 1.0.0',
  'values.yaml': 'colour: blue',
  'templates/all.yaml': `{{- $old := lookup "v1" "Secret" .Release.Namespace "db" }}
apiVersion: v1
kind: Secret
metadata: {name: db}
data:
  lookedUp: {{ dig "data" "lookedUp" (randAlphaNum 16 | b64enc) $old }}
  generated: {{ randAlphaNum 16 | b64enc }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: facts}
data:
  release: "{{ .Release.IsUpgrade }} {{ .Release.Revision }} {{ .Values.colour }}"
  version: {{ .Capabilities.KubeVersion.Version }}
  served: "{{ .Capabilities.APIVersions.Has "tideway.dev/v1alpha1" }}"
  {{- with .Values.elsewhere }}
  found: {{ (lookup "v1" "Namespace" "" .).metadata.name }}
  {{- end }}`,
};

describe.concurrent('a chart in a Composition', () => {
  test('sees the cluster, and keeps its passwords from commit to commit', async () => {
    const s = await shard.stage({ rules: [may('secrets'), may('configmaps')] });
    const { commit, source } = repository();
    const synced = async (files) => {
      const id = commit(files);
      await s.compose('db', { git: source() });
      await s.until('it is synced', async () => (await s.status('db'))?.currentSynthesis?.commit === id);
      const { currentSynthesis } = await s.reaches('db', 'Ready');
      return {
        ...currentSynthesis,
        passwords: (await s.get('Secret', 'db')).data,
        facts: (await s.get('ConfigMap', 'facts')).data,
      };
    };
    const { passwords, facts } = await synced(CHART);
    const { gitVersion } = JSON.parse(await new Site(s.namespace).tool('kubectl', 'get', '--raw', '/version'));
    expect(facts).toEqual({ release: 'false 1 blue', version: gitVersion, served: 'true' });
    expect(await synced({ 'values.yaml': 'colour: red' })).toMatchObject({
      passwords,
      facts: { release: 'true 2 red' },
    });
    expect(await synced({ OTHER: 'text' })).toMatchObject({
      ...{ passwords, revision: 2 },
      results: [{ severity: 'info', message: expect.stringMatching(/^data.generated of Secret/) }],
    });
  });

  test("looks up with its tenant's rights, or with those of its kubeconfig", async () => {
    const s = await shard.stage({ rules: [may('secrets'), may('configmaps')] });
    const { commit, source } = repository();
    commit(CHART);
    const git = source({ helm: { values: { elsewhere: 'default' } } });
    await s.compose('db', { git });
    await s.reaches('db', 'SynthesisBackoff', new RegExp(`${s.namespace}:default" cannot get resource "namespaces"`));

    const config: any = load(readFileSync(plane.kubeconfig, 'utf8'));
    await s.put({
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { name: 'remote' },
      stringData: { value: JSON.stringify(config) },
    });
    await s.compose('remote', { git, kubeConfig: { secretRef: { name: 'remote' } } });
    await s.reaches('remote', 'Ready');
    expect((await s.get('ConfigMap', 'facts')).data.found).toBe('default');
  });

  test('takes over a Helm release of another name and namespace', async () => {
    const [s, target] = [await shard.stage(), new Site(await freshNamespace())];
    const { commit, source, folder } = repository();
    commit({ ...CHART, 'templates/old.yaml': '{apiVersion: v1, kind: ConfigMap, metadata: {name: dropped}}' });
    await target.tool('helm', 'install', 'shop', folder);
    const { data } = await target.get('Secret', 'db');
    commit({ 'templates/old.yaml': null });
    await s.compose('db', {
      git: source({ helm: { releaseName: 'shop' } }),
      targetNamespace: target.namespace,
      adopt: true,
    });
    await s.reaches('db', 'Ready');
    expect([await target.names('Secret'), await target.names('ConfigMap')]).toEqual([['db'], ['facts']]);
    expect([(await target.get('Secret', 'db')).data, (await target.get('ConfigMap', 'facts')).data.release]).toEqual([
      data,
      'true 2 blue',
    ]);
  });

  test("retires Helm's record only once the tenant may delete it", async () => {
    const reading = [may('secrets', ['get', 'list', 'watch', 'create', 'patch']), may('configmaps')];
    const s = await shard.stage({ rules: reading });
    const { commit, source, folder } = repository();
    commit(CHART);
    await new Site(s.namespace).tool('helm', 'install', 'db', folder);
    await s.compose('db', { git: source(), adopt: true });
    await s.reaches('db', 'SynthesisBackoff', /cannot delete resource "secrets"/);
    await s.exists('Secret', 'sh.helm.release.v1.db.v1');
    await s.grant([may('secrets'), may('configmaps')]);
    await s.reaches('db', 'Ready');
    expect(await s.get('Secret', 'sh.helm.release.v1.db.v1')).toBeUndefined();
  });
});
