// One cluster with three faults that no manifest shows, and one snapshot of it.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, it } from 'vitest';
import { checkPaths } from '../../src/app/check.ts';
import { takeSnapshot } from '../../src/engine/clients/take-snapshot.ts';
import { Snapshot } from '../../src/kube/snapshot/snapshot.ts';
import { systemClock } from '../../src/model/clock.ts';
import { briefOf, deployment, filesOf, mountsSecret, operator, type Sketches } from '../check/sketches.ts';
import { folderWith, tideway } from '../cli.ts';
import { auditedWrites, cluster, eventually, freshNamespace, plane } from '../control-plane/live.ts';
import { manifestsOf } from '../manifests.ts';

const [ours, theirs] = await Promise.all([freshNamespace(), freshNamespace()]);
const group = `${ours}.test`;
const VALUE = `correct-horse-${theirs.slice(-4)}-staple`;
const yamlOf = (sketches: Sketches) =>
  filesOf(sketches)['all.yaml']!.replaceAll('namespace: app', `namespace: ${ours}`);

async function apply(...sketches: string[]) {
  for (const { body, namespace, name, ...kind } of manifestsOf(yamlOf(sketches)))
    await eventually(async () => cluster.apply({ type: (await cluster.resolve(kind))!, namespace, name }, body));
}

const SCHEMA = 'schema: {openAPIV3Schema: {type: object}}';
const widgets = (...versions: string[]) =>
  `CustomResourceDefinition.apiextensions.k8s.io /widgets.${group} spec: {group: ${group}, scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [${versions.map((name) => `{name: ${name}, served: true, storage: ${name === versions.at(-1)}, ${SCHEMA}}`)}]}`;
const ingress = (name: string, host = group) =>
  `Ingress.networking.k8s.io ${name} spec: {ingressClassName: nginx-${ours}, rules: [{host: ${host}, http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}}]}`;
const made = (metadata: string) => `Widget.${group}/v2 ${theirs}/made metadata: {${metadata}};`;

await apply(
  widgets('v1'),
  widgets('v1', 'v2'),
  made(`finalizers: [${group}/cleanup]`),
  `IngressClass.networking.k8s.io /nginx-${ours} spec: {controller: k8s.io/ingress-nginx}`,
  ingress(`${theirs}/blog`),
  `Secret login metadata: {annotations: {kubectl.kubernetes.io/last-applied-configuration: '{"data":{"password":"${btoa(VALUE)}"}}', note: ${VALUE}}}; stringData: {password: ${VALUE}}`,
  `Role.rbac.authorization.k8s.io reader rules: [{apiGroups: [""], resources: [secrets], verbs: [list]}]`,
  `RoleBinding.rbac.authorization.k8s.io reader roleRef: {kind: Role, name: reader}, subjects: [{kind: User, name: ${ours}}]`,
);
afterAll(() => apply(made('')));

const env = { KUBECONFIG: plane.kubeconfig };
const file = join(folderWith({}), 'cluster.yaml');
// The log may not have the last of the writes above yet, so a count would not do.
const started = new Date().toISOString();
const taken = await tideway(['snapshot', '-o', file], { env });

async function faultsIn(sketches: Sketches, snapshot?: string) {
  const folder = folderWith({ 'all.yaml': yamlOf(sketches) });
  const review = await checkPaths([folder], {
    namespace: ours,
    wait: true,
    as: { name: 'helm' },
    strict: true,
    snapshot,
  });
  return review.findings.filter(({ fails }) => fails).map(briefOf);
}

it("only reads, and holds a Secret's key but not its value", () => {
  expect(taken).toMatchObject({ code: 0, stdout: '' });
  expect(auditedWrites().filter(({ user, received }) => user === 'admin' && received > started)).toEqual([]);
  const text = readFileSync(file, 'utf8');
  expect(text).toContain(`{namespace: ${ours}, name: login, keys: [password], type: Opaque}`);
  for (const form of [VALUE, btoa(VALUE).slice(0, 16)]) expect(text + taken.stderr).not.toContain(form);
});

it.each<[string, Sketches, string]>([
  [
    'a stored version that is dropped',
    [widgets('v2')],
    `update deadlock stored-version-removed: CustomResourceDefinition/widgets.${group}`,
  ],
  ["a host that someone else's Ingress has", [ingress('shop')], 'install deadlock already-taken: Ingress/shop'],
  [
    'an operator that goes before what was made at run time',
    [operator('widgets', group)],
    'teardown race finalizer-stranded: Widget/made',
  ],
])('shows %s, which the manifests do not', async (_, input, fault) => {
  expect(await faultsIn(input)).toEqual([]);
  expect(await faultsIn(input, file)).toEqual([fault]);
});

it('passes their look-alikes', async () => {
  const input = [widgets('v1', 'v2'), ingress('shop', `shop.${group}`), deployment('web', '', mountsSecret('login'))];
  expect(await faultsIn(input, file)).toEqual([]);
});

it('differs from the next only in its time', async () => {
  const take = async () => ({
    ...(await takeSnapshot(cluster, { clock: systemClock, scopeOf: () => ({ namespaces: [ours, theirs] }) })),
    takenAt: '',
  });
  // Namespaces of earlier tests may still be going.
  await eventually(async () => expect(JSON.stringify(await take())).toBe(JSON.stringify(await take())));
});

it('says what an account may not see, and knows nothing of that', async () => {
  const data = await takeSnapshot(cluster.as!(ours), { clock: systemClock, fallbackNamespaces: [ours] });
  expect(data.unseen).toContainEqual({ kind: 'Secret', why: 'forbidden', except: [ours] });
  expect(Object.keys(data.objects)).toEqual(['Secret']);
  const snapshot = new Snapshot(data, '');
  const has = (type: string, home: string) => snapshot.has({ type, name: 'absent', home });
  expect([has('Secret', ours), has('Secret', theirs), has('ConfigMap', ours)]).toEqual([false, undefined, undefined]);
});

it('gives plan the same facts', async () => {
  const web = `Deployment.apps web spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: i}], ${mountsSecret('logon')}}}}`;
  const input = yamlOf([ingress('shop'), web]);
  const { code, stderr } = await tideway(['plan', 'shop', '-n', ours, '-f', '-'], { env, input });
  const words = stderr.replace(/[\s│]+/g, ' ');
  expect(code).toBe(0);
  expect(words).toContain(`Secret ${ours}/logon is neither in the input nor on the cluster; did you mean login?`);
  expect(words).toContain(`Ingress blog has ${group}/`);
});
