import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { SourceLookups } from '../../src/app/request/source-lookups.ts';
import { Requests } from '../../src/engine/clients/requests.ts';
import { loadInput } from '../../src/load/input.ts';
import { systemClock } from '../../src/model/clock.ts';
import { addressOf, auditedWrites, cluster, freshNamespace, plane } from '../control-plane/live.ts';
import { echoChart, loadWhole, object, repository, valuesIn } from './repository.ts';
import { startServer } from './servers.ts';

const { host } = await startServer(['1.0.0', '1.1.0']);
const sourceCluster = () => new SourceLookups(new Requests({ cluster, clock: systemClock, rules: [] }));
const install = { get: (path, accept) => sourceCluster().get(path, accept), upgrade: false, revision: 1 };

const CHART = {
  ...echoChart('web'),
  'web/templates/secret.yaml': `{{- $old := lookup "v1" "Secret" .Release.Namespace "password" }}
apiVersion: v1
kind: Secret
metadata:
  name: password
data:
  password: {{ dig "data" "password" (randAlpha 20 | b64enc) $old }}
`,
  'web/templates/facts.yaml': `apiVersion: example.com/v1
kind: NotServedYet
metadata:
  name: facts
spec:
  version: {{ .Capabilities.KubeVersion.Minor | quote }}
  hasKind: {{ .Capabilities.APIVersions.Has "apps/v1/Deployment" }}
  hasAlpha: {{ .Capabilities.APIVersions.Has "internal.apiserver.k8s.io/v1alpha1" }}
  upgrade: {{ .Release.IsUpgrade }}
  revision: {{ .Release.Revision }}
`,
  'web/templates/hook.yaml': object('v1', 'ConfigMap', {
    name: 'hook',
    annotations: { 'helm.sh/hook': 'pre-upgrade' },
  }),
  'web/crds/crd.yaml': object('apiextensions.k8s.io/v1', 'CustomResourceDefinition', 'unwritten.example.com'),
  'web/charts/sub/Chart.yaml': { apiVersion: 'v2', name: 'sub', version: '1.0.0' },
  'web/charts/sub/templates/x.yaml':
    '{apiVersion: v1, kind: ConfigMap, metadata: {name: "sub-{{ .Release.Revision }}"}}',
  'web/templates/NOTES.txt': 'Revision {{ .Release.Revision }}',
};

test('a chart sees the cluster, keeps the password that it looks up, and writes nothing', async () => {
  const [folder, namespace] = [repository(CHART), await freshNamespace()];
  const render = (live) => loadWhole(folder, { paths: ['web'], namespace, live });
  const [first, second] = [await render(install), await render(install)];
  const served = execFileSync('kubectl', ['--kubeconfig', plane.kubeconfig, 'get', '--raw', '/version']);
  expect(first.find('facts').body.spec).toEqual({
    version: JSON.parse(String(served)).minor,
    hasKind: true,
    hasAlpha: false,
    upgrade: false,
    revision: 1,
  });
  expect(first.find('facts').origin.file).toBe(`${folder}/web/templates/facts.yaml`);
  expect(second.find('password').body).not.toEqual(first.find('password').body);

  await cluster.create(await addressOf('v1', 'Secret', namespace, 'password'), first.find('password').body, {
    manager: 'test',
  });
  const upgrade = await render({ ...install, upgrade: true, revision: 7 });
  expect(upgrade.find('password').body).toEqual(first.find('password').body);
  expect([upgrade.find('facts').body.spec, upgrade.notes]).toMatchObject([
    { upgrade: true, revision: 7 },
    'Revision 7',
  ]);
  expect(upgrade.tree.split(' ').sort()).toEqual([
    'echo',
    'facts',
    'hook',
    'password',
    'sub-7',
    'unwritten.example.com',
  ]);
  // Other tests run Helm on this server meanwhile, in namespaces of their own.
  const written = auditedWrites().filter(
    (write) => write.user === 'admin' && (write.namespace === namespace || write.name === 'unwritten.example.com'),
  );
  expect(written.filter(({ resource }) => resource !== 'namespaces').map(({ name }) => name)).toEqual(['password']);
});

test.each([
  [{ paths: [`oci://${host}/oci/echo`], version: '1.0.0' }, '1.0.0'],
  [{ paths: [`oci://${host}/oci/echo`] }, '1.1.0'],
  [{ paths: ['echo'], repo: `http://${host}/charts`, version: '1.0.x' }, '1.0.0'],
])('a remote chart is downloaded and rendered (%#)', async (options, version) => {
  const {
    root,
    notes,
    messages: remarks,
  } = await loadInput({
    ...options,
    namespace: 'default',
    follow: false,
    release: 'r',
    live: install,
  });
  expect([remarks.problems, root.objects.map(valuesIn), notes]).toEqual([[], [{ version }], `Echo ${version}`]);
});

test('a cluster that does not answer is an error, and no reason to render offline', async () => {
  const paths = [repository(echoChart('.'))];
  const live = { ...install, get: () => Promise.reject(new Error('No answer')) };
  await expect(loadInput({ paths, namespace: 'default', follow: false, live })).rejects.toThrow('No answer');
});

test("a destination's version and APIs are those that a chart sees", async () => {
  const { kubeVersion, apiVersions } = await sourceCluster().capabilities(undefined);
  expect(kubeVersion).toMatch(/^v1\.\d+/);
  expect(apiVersions).toEqual(expect.arrayContaining(['v1', 'v1/Secret', 'apps/v1', 'apps/v1/Deployment']));
  expect(await sourceCluster().capabilities('unmapped')).toBeUndefined();
});
