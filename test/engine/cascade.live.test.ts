import { describe, expect, test } from 'vitest';
import { eventually, freshName } from '../control-plane/live.ts';
import { failing, LiveStack } from './live-stack.ts';
import {
  claim,
  configMap,
  definition,
  deployment,
  GATED,
  job,
  KEEP,
  object,
  READY,
  service,
  statefulSet,
  wave,
} from './objects.ts';

const CLAIM = 'PersistentVolumeClaim';
const ALLOW = ['--allow-delete', 'pvc'];
const RECREATE = { 'tideway.dev/recreate': 'true' };
const retention = (policy: object) => ({ persistentVolumeClaimRetentionPolicy: policy });
const DELETING = retention({ whenDeleted: 'Delete' });
const ownedBy = (body: any, { apiVersion, kind, metadata: { name, uid } }: any) => ({
  ...body,
  metadata: { ...body.metadata, ownerReferences: [{ apiVersion, kind, name, uid }] },
});
const inNamespace = (namespace: string, body: any) => ({ ...body, metadata: { ...body.metadata, namespace } });
const cascadeOf = (plan: any, name: string) =>
  plan.changes.find(({ object }) => object.name === name).cascade.map(({ kind, name }) => `${kind} ${name}`);

/** Applies the objects, and gives the UID of the claim that the StatefulSet `db` makes. */
async function withClaim(objects: unknown[], name = 'data-db-0', stack?: LiveStack): Promise<[LiveStack, string]> {
  stack ??= await LiveStack.create();
  expect(await stack.apply(objects)).toMatchObject({ code: 0 });
  return [stack, (await stack.awaitObject(CLAIM, name)).metadata.uid];
}

describe.concurrent("a StatefulSet's claims", () => {
  test('go in a recreation only with --allow-delete, never if they are kept, and plan names them', async () => {
    const [stack, uid] = await withClaim([statefulSet('db', RECREATE, DELETING)]);
    const larger = [statefulSet('db', RECREATE, DELETING, '2Gi')];
    const plan = await stack.planJson(larger);
    expect(plan.result).toBe('refused');
    expect(cascadeOf(plan, 'db')).toContain(`${CLAIM} data-db-0`);
    const refusal = failing(1, 'stdout', /data-db-0\. Pass --allow-delete PersistentVolumeClaim/);
    expect(await stack.apply(larger, '--yes', '--skip-dry-run')).toMatchObject(refusal);
    await stack.annotate(CLAIM, 'data-db-0', KEEP);
    expect(await stack.apply(larger, ...ALLOW)).toMatchObject(failing(1, 'stdout', /data-db-0, which is marked/));
    expect(await stack.uidOf(CLAIM, 'data-db-0')).toBe(uid);

    await stack.annotate(CLAIM, 'data-db-0', { 'tideway.dev/keep': null });
    await stack.awaitObject(CLAIM, 'data-db-0', ({ metadata }) => metadata.ownerReferences);
    expect(await stack.apply(larger, ...ALLOW)).toMatchObject({ code: 0 });
    expect(await stack.uidOf(CLAIM, 'data-db-0')).not.toBe(uid);
  });

  test('go in a rename only with --allow-delete, and one that is kept keeps its StatefulSet in a teardown too', async () => {
    const [stack, uid] = await withClaim([statefulSet('db', {}, DELETING)]);
    const renamed = [statefulSet('store', {}, DELETING)];
    expect(await stack.apply(renamed, '--yes')).toMatchObject(failing(2, 'stderr', /also deletes \S+ data-db-0/));
    expect(await stack.apply(renamed, ...ALLOW)).toMatchObject(failing(2, 'stderr', /with them \S+ data-db-0.*--yes/));
    await stack.annotate(CLAIM, 'data-db-0', KEEP);
    expect(await stack.apply(renamed, '--yes', ...ALLOW)).toMatchObject(
      failing(0, 'stderr', /kept +StatefulSet \S+db/),
    );
    expect((await stack.status()).status).toBe('Ready');
    expect(await stack.run('delete', '--yes', '--force')).toMatchObject(failing(0, 'stdout', /1 deleted, 1 kept/));
    expect(await stack.uidOf(CLAIM, 'data-db-0')).toBe(uid);
  });

  test('go in a scale-down or its rollback only with --allow-delete', async () => {
    const scaled = (replicas: number) => [statefulSet('db', {}, { replicas, ...retention({ whenScaled: 'Delete' }) })];
    const [stack] = await withClaim(scaled(1));
    const [, uid] = await withClaim(scaled(2), 'data-db-1', stack);
    expect(cascadeOf(await stack.planJson(scaled(1)), 'db')).toEqual([`${CLAIM} data-db-1`]);
    const refusal = failing(1, 'stdout', /scaling it down also deletes \S+ data-db-1\. Pass --allow-delete/);
    expect(await stack.run('rollback', '--yes')).toMatchObject(refusal);
    expect(await stack.apply(scaled(1), '--skip-dry-run')).toMatchObject(refusal);
    expect(await stack.uidOf(CLAIM, 'data-db-1')).toBe(uid);
    expect(await stack.apply(scaled(1), ...ALLOW)).toMatchObject({ code: 0 });
    expect((await stack.get('StatefulSet', 'db')).spec.replicas).toBe(1);
  });

  test('stay in a rollback that nobody confirms', async () => {
    const stack = await LiveStack.create();
    await stack.apply([configMap('settings')]);
    const doomed = configMap('late', {
      ...wave(1),
      'tideway.dev/failed-when': 'has(self.data.open)',
      ...{ 'tideway.dev/ready-when': 'false' },
    });
    const run = stack.startApply(
      [configMap('settings'), statefulSet('db', {}, DELETING), doomed],
      '--rollback-on-failure',
    );
    const { uid } = (await stack.awaitObject(CLAIM, 'data-db-0')).metadata;
    await stack.awaitObject('ConfigMap', 'late');
    await stack.patch('ConfigMap', 'late', { data: { open: 'yes' } });
    expect(await run.finished).toMatchObject(failing(1, 'stdout', /Rolled back to revision 1/));
    expect(await stack.uidOf(CLAIM, 'data-db-0')).toBe(uid);
    expect(await stack.names('ConfigMap')).toEqual(['settings']);
  });

  test('that get a keep annotation during the run stay', async () => {
    const [stack, uid] = await withClaim([statefulSet('db', {}, DELETING)]);
    const run = stack.startApply([configMap('gate', GATED)], '--yes', ...ALLOW);
    await stack.awaitObject('ConfigMap', 'gate');
    await stack.annotate(CLAIM, 'data-db-0', KEEP);
    await stack.patch('ConfigMap', 'gate', { data: { open: 'yes' } });
    expect(await run.finished).toMatchObject(failing(0, 'stderr', /kept +StatefulSet/));
    expect(await stack.uidOf(CLAIM, 'data-db-0')).toBe(uid);
  });

  test('that may not be listed keep their StatefulSet from being deleted, and nothing else', async () => {
    const [stack, uid] = await withClaim([statefulSet('db', {}, DELETING), configMap('plain')]);
    const blind = await stack.through((headers) =>
      headers[':path']!.includes('persistentvolumeclaims') ? 403 : 'pass',
    );
    const { code, stdout, stderr } = await stack.run('delete', '--yes', '--force', ...blind);
    expect([code, stdout]).toEqual([1, expect.stringMatching(/unknown, since you may not list PersistentVolumeClaim/)]);
    expect(stderr).toMatch(/warning: What is deleted may own more than is listed/);
    expect([await stack.uidOf(CLAIM, 'data-db-0'), await stack.names('ConfigMap')]).toEqual([uid, []]);
  });
});

describe.concurrent('owned objects', () => {
  test('count at any depth: a claim needs its flag, and a kept or declared object keeps its owner', async () => {
    const stack = await LiveStack.create();
    const owners = ['of-claim', 'of-kept', 'of-declared'].map((name) => configMap(name));
    await stack.apply([...owners, configMap('declared')]);
    const [ofClaim, ofKept, ofDeclared] = await Promise.all(
      owners.map(({ metadata }) => stack.get('ConfigMap', metadata.name)),
    );
    const between = await stack.create(ownedBy(configMap('between'), ofClaim));
    await stack.create(ownedBy(claim('data'), between));
    await stack.create(ownedBy(configMap('kept', KEEP), ofKept));
    await stack.patch('ConfigMap', 'declared', ownedBy({ metadata: {} }, ofDeclared));

    const next = [configMap('declared')];
    expect(await stack.apply(next, '--yes')).toMatchObject(failing(2, 'stderr', /of-claim .*also deletes \S+ data\./));
    const plan = await stack.planJson(next, ...ALLOW);
    expect(cascadeOf(plan, 'of-claim')).toEqual(['ConfigMap between', `${CLAIM} data`]);
    expect(plan.kept.map(({ object }) => object.name).sort()).toEqual(['of-declared', 'of-kept']);
    expect(await stack.apply(next, '--yes', ...ALLOW)).toMatchObject({ code: 0 });
    await eventually(async () =>
      expect(await stack.names('ConfigMap')).toEqual(['declared', 'kept', 'of-declared', 'of-kept']),
    );
  });

  test('are refused where the owner that their manifest names is not there', async () => {
    const stack = await LiveStack.create();
    const owner = await stack.create(configMap('owner'));
    const elsewhere = { ...owner, metadata: { name: 'owner', uid: '00000000-0000-0000-0000-000000000000' } };
    expect(await stack.apply([ownedBy(claim('data'), elsewhere)])).toMatchObject(failing(2, 'stderr', /no owner of/));
    expect(await stack.apply([ownedBy(claim('data'), owner)])).toMatchObject({ code: 0 });
  });

  test("include an account's token Secrets", async () => {
    const stack = await LiveStack.create();
    const token = object(
      'v1',
      'Secret',
      'token',
      { 'kubernetes.io/service-account.name': 'bot' },
      { type: 'kubernetes.io/service-account-token' },
    );
    await stack.apply([object('v1', 'ServiceAccount', 'bot', wave(-1)), token]);
    expect(await stack.apply([token], '--yes')).toMatchObject(
      failing(0, 'stderr', /kept +ServiceAccount .*Secret token/),
    );
  });

  test('with a second owner that stays do not count', async () => {
    const stack = await LiveStack.create();
    await stack.apply([configMap('first'), configMap('second')]);
    const owners = await Promise.all(['first', 'second'].map((name) => stack.get('ConfigMap', name)));
    const ownerReferences = owners.flatMap((owner) => ownedBy({}, owner).metadata.ownerReferences);
    await stack.create({ ...claim('shared'), metadata: { name: 'shared', ownerReferences } });
    expect(await stack.apply([configMap('other')], '--yes')).toMatchObject(
      failing(2, 'stderr', /also deletes \S+ shared/),
    );
    expect(await stack.apply([configMap('second')], '--yes')).toMatchObject({ code: 0 });
    expect(await stack.uidOf(CLAIM, 'shared')).toBeDefined();
  });

  test('do not keep a Deployment by an annotation that an old ReplicaSet copied from it', async () => {
    const stack = await LiveStack.create();
    await stack.runPods();
    await stack.apply([deployment('web', KEEP)]);
    await stack.apply([deployment('web', {}, { containers: [{ name: 'web', image: 'app:2' }] })]);
    expect(await stack.run('delete', '--yes')).toMatchObject(failing(0, 'stdout', /: 1 deleted, in/));
  });

  test('of a group whose discovery fails are unknown, so nothing is deleted until it answers', async () => {
    const [stack, group] = [await LiveStack.create(), `${freshName()}.example.com`];
    await stack.apply([definition(group, 'Widget'), configMap('owner')]);
    await eventually(async () =>
      stack.create(ownedBy(object(`${group}/v1`, 'Widget', 'kept', KEEP), await stack.get('ConfigMap', 'owner'))),
    );
    let isDown = true;
    const flags = await stack.through((headers) =>
      isDown && headers[':path']!.startsWith(`/apis/${group}`) ? 503 : 'pass',
    );
    const run = stack.startApply([definition(group, 'Widget')], '--yes', ...flags);
    await eventually(() => expect(run.sofar.stderr).toMatch(/waiting +ConfigMap \S+owner: .*cannot list/));
    isDown = false;
    expect(await run.finished).toMatchObject(failing(0, 'stderr', /kept +ConfigMap \S+owner/));
  });

  test("include a claim's volume, unless that is retained", async () => {
    const stack = await LiveStack.create();
    const bound = claim('data');
    Object.assign(bound.spec, { volumeName: stack.namespace, storageClassName: '' });
    await stack.apply([bound]);
    const { accessModes } = bound.spec;
    const claimRef = { namespace: stack.namespace, name: 'data', uid: await stack.uidOf(CLAIM, 'data') };
    const spec = { accessModes, claimRef, capacity: { storage: '1Gi' }, csi: { driver: 'disk', volumeHandle: '1' } };
    await stack.create(
      object('v1', 'PersistentVolume', stack.namespace, KEEP, {
        spec: { ...spec, persistentVolumeReclaimPolicy: 'Delete' },
      }),
    );
    const keptBy = async () => (await stack.planJson([configMap('other')], ...ALLOW)).kept.map(({ reason }) => reason);
    expect(await keptBy()).toEqual([expect.stringMatching(/also delete PersistentVolume/)]);
    await stack.patch('PersistentVolume', stack.namespace, { spec: { persistentVolumeReclaimPolicy: 'Retain' } });
    expect(await keptBy()).toEqual([]);
  });
});

test('a Released volume is not handed over for deletion without --allow-delete', async () => {
  const stack = await LiveStack.create();
  const volume = (persistentVolumeReclaimPolicy: string) => {
    const claimRef = { namespace: stack.namespace, name: 'gone', uid: '00000000-0000-0000-0000-000000000000' };
    const spec = {
      claimRef,
      accessModes: ['ReadWriteOnce'],
      capacity: { storage: '1Gi' },
      csi: { driver: 'disk', volumeHandle: '1' },
    };
    return [
      object('v1', 'PersistentVolume', stack.namespace, {}, { spec: { ...spec, persistentVolumeReclaimPolicy } }),
    ];
  };
  await stack.apply(volume('Retain'));
  await stack.awaitObject('PersistentVolume', stack.namespace, ({ status }) => status.phase === 'Released');
  expect(await stack.apply(volume('Delete'), '--skip-dry-run')).toMatchObject(
    failing(1, 'stdout', /--allow-delete PersistentVolume\./),
  );
  expect((await stack.planJson(volume('Delete'), '--allow-delete', 'pv')).result).toBe('changes');
});

describe.concurrent('the contents of a Namespace or a CRD', () => {
  test('keep it if one of them is kept, whatever the flags, and a claim among them needs its own flag', async () => {
    const [stack, inner] = [await LiveStack.create(), new LiveStack()];
    await stack.apply([object('v1', 'Namespace', inner.namespace), inNamespace(inner.namespace, statefulSet('db'))]);
    const { uid } = (await inner.awaitObject(CLAIM, 'data-db-0')).metadata;
    const flags = ['--yes', '--force', '--allow-delete', 'ns'];
    expect(await stack.apply([configMap('other')], ...flags)).toMatchObject(
      failing(2, 'stderr', /data-db-0\. Pass --allow-delete Pers/),
    );
    await inner.annotate(CLAIM, 'data-db-0', KEEP);
    expect(await stack.run('delete', '--yes', '--force')).toMatchObject(
      failing(0, 'stderr', /kept +Namespace .*data-db-0/),
    );
    expect(await inner.uidOf(CLAIM, 'data-db-0')).toBe(uid);
  });

  test('that may not be listed are unknown, even with --force', async () => {
    const [stack, inner] = [await LiveStack.create(), freshName()];
    await stack.apply([object('v1', 'Namespace', inner)]);
    const blind = await stack.through((headers) => (headers[':path']!.includes(`${inner}/secrets`) ? 403 : 'pass'));
    expect(await stack.run('delete', '--yes', '--force', ...blind)).toMatchObject(
      failing(1, 'stdout', /may not list Secret/),
    );
    expect(await stack.uidOf('Namespace', inner)).toBeDefined();
  });

  test('count with what they own', async () => {
    const [stack, group] = [await LiveStack.create(), `${freshName()}.example.com`];
    await stack.apply([definition(group, 'Database')]);
    const database = await eventually(() => stack.create(object(`${group}/v1`, 'Database', 'theirs')));
    await stack.create(ownedBy(claim('data', KEEP), database));
    expect(await stack.run('delete', '--yes', '--force')).toMatchObject(
      failing(0, 'stderr', /kept +CustomResourceDefinition/),
    );
    expect(await stack.uidOf(`Database.${group}`, 'theirs')).toBeDefined();
  });
});

describe.concurrent('a successor', () => {
  const web = (selector: string, label: string) => {
    const body = deployment('web', { ...READY, ...RECREATE }, {}, { selector: { matchLabels: { app: selector } } });
    body.spec.template.metadata.labels.app = label;
    return [body];
  };

  test('that is invalid leaves its predecessor running', async () => {
    const stack = await LiveStack.create();
    await stack.apply(web('a', 'a'));
    const uid = await stack.uidOf('Deployment', 'web');
    expect((await stack.planJson(web('b', 'a'))).result).toBe('refused');
    expect(await stack.apply(web('b', 'a'), '--skip-dry-run')).toMatchObject(
      failing(1, 'stdout', /does not match template/),
    );
    expect(await stack.uidOf('Deployment', 'web')).toBe(uid);
  });

  test("is not refused for its predecessor's node port", async () => {
    const stack = await LiveStack.create();
    const exposed = (spec: object) => {
      const body = service('web', RECREATE);
      return [{ ...body, spec: { ...body.spec, type: 'NodePort', ...spec } }];
    };
    await stack.apply(exposed({}));
    const { ports } = (await stack.get('Service', 'web')).spec;
    // The server allocates no address from the start of its range by itself.
    expect(await stack.apply(exposed({ ports, clusterIP: '10.96.0.77' }))).toMatchObject({ code: 0 });
    expect((await stack.get('Service', 'web')).spec).toMatchObject({ ports, clusterIP: '10.96.0.77' });
  });
});

describe.concurrent('a hook', () => {
  const hook = (policy = 'before-hook-creation') => ({
    'helm.sh/hook': 'pre-install,pre-upgrade',
    'helm.sh/hook-delete-policy': policy,
  });
  const version = (number: number) => configMap('version', {}, { number: String(number) });

  test('that is a claim is replaced only with --allow-delete, and cleaned up freely if the run made it', async () => {
    const stack = await LiveStack.create();
    const claims = [claim('lasting', hook()), claim('scratch', hook('hook-succeeded'))];
    expect(await stack.apply([...claims, version(1)])).toMatchObject({ code: 0 });
    expect(await stack.names(CLAIM)).toEqual(['lasting']);
    const uid = await stack.uidOf(CLAIM, 'lasting');
    expect(await stack.apply([...claims, version(2)], '--yes')).toMatchObject(
      failing(1, 'stdout', /lasting.*--allow-delete/),
    );
    expect(await stack.uidOf(CLAIM, 'lasting')).toBe(uid);
    expect(await stack.apply([...claims, version(2)], ...ALLOW)).toMatchObject({ code: 0 });
    expect(await stack.uidOf(CLAIM, 'lasting')).not.toBe(uid);
  });

  test('is deleted by hook-failed when it has run and failed, but not when its successor was refused', async () => {
    const stack = await LiveStack.create();
    const policy = hook('before-hook-creation,hook-failed');
    await stack.apply([configMap('settings', policy), version(1)]);
    const uid = await stack.uidOf('ConfigMap', 'settings');
    const invalid = configMap('settings', policy, { 'not a key': 'value' });
    expect(await stack.apply([invalid, version(2)], '--skip-dry-run')).toMatchObject({ code: 1 });
    expect(await stack.uidOf('ConfigMap', 'settings')).toBe(uid);
    await stack.runPods(() => 'failed');
    const { code, stderr } = await stack.apply([configMap('settings', policy), job('migrate', policy), version(2)]);
    expect([code, stderr]).toEqual([1, expect.stringMatching(/applied +Job .*migrate/)]);
    expect(await stack.names('Job')).toEqual([]);
  });

  test('with a live keep annotation is updated in place, or refused if it is a Job', async () => {
    const stack = await LiveStack.create();
    await stack.runPods();
    const settings = configMap('settings', hook());
    await stack.apply([settings, job('migrate', hook()), version(1)]);
    const { uid } = (await stack.annotate('ConfigMap', 'settings', KEEP)).metadata;
    await stack.annotate('Job', 'migrate', KEEP);
    expect(await stack.apply([settings, job('migrate', hook()), version(2)])).toMatchObject(
      failing(1, 'stdout', /migrate.*marked/),
    );
    expect(await stack.apply([settings, version(2)])).toMatchObject({ code: 0 });
    expect(await stack.uidOf('ConfigMap', 'settings')).toBe(uid);
  });
});

test('a rollback that nobody confirms leaves what was there before the upgrade', async () => {
  const stack = await LiveStack.create();
  await stack.apply([configMap('settings'), configMap('old', KEEP)]);
  await stack.apply([configMap('settings')], '--yes');
  const broken = configMap('broken', { ...wave(1), 'tideway.dev/failed-when': 'true' });
  const { stdout } = await stack.apply([configMap('settings'), configMap('old'), broken], '--rollback-on-failure');
  expect(stdout).toContain('Rolled back to revision 2');
  expect(await stack.names('ConfigMap')).toEqual(['old', 'settings']);
});

test('a rollback that nobody confirms obeys a keep annotation that the failed run never wrote', async () => {
  const stack = await LiveStack.create();
  await stack.runPods();
  const hook = { 'helm.sh/hook': 'pre-install,pre-upgrade,pre-rollback' };
  await stack.apply([job('migrate', hook), configMap('settings')]);
  const uid = await stack.uidOf('Job', 'migrate');
  const next = [job('migrate', { ...hook, ...KEEP }), configMap('settings')];
  expect(await stack.apply(next, '--skip-dry-run', '--rollback-on-failure')).toMatchObject({ code: 1 });
  expect(await stack.uidOf('Job', 'migrate')).toBe(uid);
});

test('plan lists a failed Job that the next run deletes and runs again', async () => {
  const stack = await LiveStack.create();
  await stack.runPods(() => 'failed');
  expect(await stack.apply([job('task')])).toMatchObject({ code: 1 });
  expect((await stack.planJson([job('task')])).changes).toMatchObject([
    { action: 'recreate', cascade: [{ kind: 'Pod' }] },
  ]);
});

test('deleting an operator warns of the finalizers that it strands in another stack', async () => {
  const [kinds, operator, user] = await Promise.all([1, 2, 3].map(() => LiveStack.create()));
  const [group, RBAC] = [`${freshName()}.example.com`, 'rbac.authorization.k8s.io'];
  const name = operator.namespace;
  const rules = [{ apiGroups: [group], resources: ['widgets', 'widgets/status'], verbs: ['update'] }];
  const subjects = [{ kind: 'ServiceAccount', name: 'default', namespace: name }];
  const rights = [
    object(`${RBAC}/v1`, 'ClusterRole', name, {}, { rules }),
    object(
      `${RBAC}/v1`,
      'ClusterRoleBinding',
      name,
      {},
      { subjects, roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name } },
    ),
  ];
  const bystander = deployment('docs', READY, { serviceAccountName: 'other' });
  await Promise.all([
    kinds.apply([definition(group, 'Widget')]),
    operator.apply([deployment('manager', READY), bystander, ...rights]),
  ]);
  const held = object(`${group}/v1`, 'Widget', 'held');
  held.metadata.finalizers = ['example.com/cleanup'];
  expect(await user.apply([held, object(`${group}/v1`, 'Widget', 'free')])).toMatchObject({ code: 0 });

  expect((await operator.planJson([deployment('manager', READY), ...rights])).warnings).toEqual([]);
  const { code, stderr } = await operator.run('delete', '--yes');
  expect(code).toBe(0);
  expect(stderr).toContain(
    `Without Deployment manager, nothing may be left to remove the finalizer example.com/cleanup from Widget ${user.namespace}/held.`,
  );
});
