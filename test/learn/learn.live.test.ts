// A real API server writes the managedFields here. The test plays an operator, under that program's field manager.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { folderWith, kubeconfigLike, tideway } from '../cli.ts';
import { addressOf, auditedWrites, cluster, eventually, freshNamespace, plane } from '../control-plane/live.ts';
import { account, definition, deployment, object, podSpec } from '../diagnose/stuck-states.ts';
import { configOf } from '../manifests.ts';

const SECRET_VALUE = 'correct-horse-battery';
const namespace = await freshNamespace('learn');
const group = `${namespace}.example.com`;
const program = `${namespace}-operator`;
const kubeconfigs = { reader: '', tenant: '' };

const operator = deployment('databases', podSpec({ serviceAccountName: 'operator' }, { command: [`/bin/${program}`] }));
const database = (name, secretName = `${name}-x`) => object(`${group}/v1`, 'Database', name, { spec: { secretName } });

async function create(manifest, manager = 'argocd-controller') {
  const address = await eventually(() =>
    addressOf(manifest.apiVersion, manifest.kind, namespace, manifest.metadata.name),
  );
  return { address, live: await eventually(() => cluster.create(address, manifest, { manager })) };
}

async function kubeconfigOf(name) {
  return kubeconfigLike(plane.kubeconfig, { as: `system:serviceaccount:${namespace}:${name}` });
}

const learn = (user, cwd = folderWith({})) =>
  tideway(['learn', '-n', namespace], { env: { KUBECONFIG: kubeconfigs[user] }, cwd });

/** Other tests leave objects on this control plane. */
const ours = (text) => configOf(text).rules.flatMap(({ origin, ...rule }) => (rule.match.group === group ? rule : []));

beforeAll(async () => {
  const rbac = 'rbac.authorization.k8s.io';
  const manifests = [
    definition(group, 'Database'),
    // With rights on everything, RBAC alone does not show that this is the operator.
    ...account(namespace, 'operator', [{ apiGroups: ['*'], resources: ['*'], verbs: ['update'] }]),
    ...account(namespace, 'reader', [{ apiGroups: ['*'], resources: ['*'], verbs: ['list'] }]),
    object(`${rbac}/v1`, 'Role', 'tenant', { rules: [{ apiGroups: [group], resources: ['*'], verbs: ['list'] }] }),
    object(`${rbac}/v1`, 'RoleBinding', 'tenant', {
      roleRef: { apiGroup: rbac, kind: 'Role', name: 'tenant' },
      subjects: [{ kind: 'ServiceAccount', namespace, name: 'tenant' }],
    }),
    operator,
  ];
  for (const manifest of manifests) await create(manifest);
  for (const [name, secretName] of Object.entries({ orders: 'first-login', stock: 'second-login' })) {
    const { address, live } = await create(database(name, secretName));
    const status = { conditions: [{ type: 'Ready', status: 'True' }] };
    await cluster.patch(address, { metadata: { finalizers: [`${group}/drop`] }, status }, { manager: program });
    const ownerReferences = [{ apiVersion: live.apiVersion, kind: live.kind, name, uid: live.metadata.uid }];
    const annotations = { 'kubectl.kubernetes.io/last-applied-configuration': SECRET_VALUE, copy: SECRET_VALUE };
    const stringData = { password: SECRET_VALUE };
    await create(object('v1', 'Secret', secretName, { stringData }, { ownerReferences, annotations }), program);
    const adopted = await create(object('v1', 'ConfigMap', `${name}-settings`, { data: { a: 'b' } }));
    await cluster.patch(adopted.address, { metadata: { ownerReferences } }, { manager: program });
  }
  for (const user of ['reader', 'tenant']) kubeconfigs[user] = await kubeconfigOf(user);
});

test('learns, by reading alone, rules with which check finds what it could not see before', async () => {
  const folder = folderWith({});
  const started = new Date().toISOString();
  const first = await learn('reader');
  expect(first.code, first.stderr).toBe(0);
  expect(first.stdout + first.stderr).not.toMatch(new RegExp(`${SECRET_VALUE}|${btoa(SECRET_VALUE)}`));
  expect(ours(first.stdout).map(({ match, learned, because, ...rest }) => rest)).toEqual(
    [
      { name: 'database-finalizer', finalizer: `${group}/drop` },
      { name: 'database-makes-secret', provides: { kind: 'Secret', nameFrom: 'self.spec.secretName', owned: true } },
      { name: 'database-operator', operator: 'databases' },
    ].map((rule) => ({ ...rule, name: expect.stringContaining(rule.name) })),
  );
  // The log names the user who impersonates.
  expect(auditedWrites().filter(({ user, received }) => user === 'admin' && received > started)).toEqual([]);

  const inWave = (wave, manifest) => ({
    ...manifest,
    metadata: { ...manifest.metadata, annotations: { 'argocd.argoproj.io/sync-wave': wave } },
  });
  const web = deployment('web', podSpec({}, { envFrom: [{ secretRef: { name: 'shop-login' } }] }));
  const manifests = [inWave('0', web), inWave('1', operator), inWave('1', database('shop', 'shop-login'))];
  writeFileSync(join(folder, 'app.json'), JSON.stringify({ apiVersion: 'v1', kind: 'List', items: manifests }));
  writeFileSync(join(folder, 'learned.yaml'), first.stdout);
  const check = (...flags) => tideway(['check', 'app.json', '--format', 'json', ...flags], { cwd: folder });
  const [without, learned, second] = await Promise.all([
    check(),
    check('--rules', 'learned.yaml'),
    learn('reader', folderWith({ 'tideway.yaml': first.stdout })),
  ]);
  expect(JSON.parse(without.stdout).verdict).toBe('ok');
  const { findings, warnings } = JSON.parse(learned.stdout);
  expect(warnings).toEqual([]);
  const sources = (phase, kind) =>
    findings
      .filter((one) => one.phase === phase && one.kind === kind)
      .flatMap(({ chain }) => chain.map((link) => link.imposedBy));
  expect(sources('install', 'deadlock')).toContainEqual(expect.stringMatching(/^learned rule database-makes-secret/));
  expect(sources('teardown', 'race')).toContainEqual(expect.stringMatching(/^learned rule database-finalizer/));
  expect(ours(second.stdout)).toEqual([]);
});

test('says what an account may not see, and takes nothing for certain', async () => {
  const { code, stdout, stderr } = await learn('tenant');
  expect(code, stderr).toBe(0);
  expect(ours(stdout)).toMatchObject([
    { finalizer: `${group}/drop`, guess: expect.stringContaining('not all could be read') },
  ]);
  const comments = stdout.replace(/\n# {5}/g, ' ');
  expect(comments).toContain(`may not list outside namespace ${namespace}: Database.${group}.`);
  expect(comments).toMatch(/may not list: .*Deployment\.apps.* Secret,/);
  expect(stderr).toContain('could not be read in full');
});
