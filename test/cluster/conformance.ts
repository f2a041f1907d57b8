// What Tideway relies on in a cluster. It runs against the embedded cluster and against a real API server.
import { randomBytes } from 'node:crypto';
import { beforeEach, describe, expect, test } from 'vitest';
import { splitApiVersion } from '../../src/model/object.ts';

const HOLD = 'example.com/hold';
const HELD = { metadata: { finalizers: [HOLD] } };
const RELEASE = { metadata: { finalizers: null } };
const CLAIM = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };
const ABSENT_UID = '11111111-2222-3333-4444-555555555555';

const fresh = () => `conform-${randomBytes(4).toString('hex')}`;
const refusal = (call) =>
  call.then(
    () => expect.unreachable('the request was accepted'),
    (error) => error,
  );
const refused = async (call, status, reason) => expect(await refusal(call)).toMatchObject({ status, reason });
const namesIn = ({ items }) => items.map(({ metadata }) => metadata.name);
const fieldsOf = (object, manager) =>
  object.metadata.managedFields.find((entry) => entry.manager === manager)?.fieldsV1;

function ownedBy(...owners) {
  const ownerReferences = owners.map(({ apiVersion, kind, metadata: { name, uid } }) => ({
    apiVersion,
    kind,
    name,
    uid,
    blockOwnerDeletion: true,
  }));
  return { ownerReferences };
}

function workload({ app = 'web', containers = [{ name: 'app', image: 'app:1' }], ...spec } = {}) {
  return {
    spec: {
      selector: { matchLabels: { app } },
      template: { metadata: { labels: { app } }, spec: { containers } },
      ...spec,
    },
  };
}

export function describeConformance(cluster, { isKubernetes130 = false } = {}) {
  let namespace;

  /** The calls of the port, bound to one object. */
  async function handle(apiVersion, kind, name, home = namespace) {
    const type = await cluster.resolve({ ...splitApiVersion(apiVersion), kind });
    const address = { type, namespace: home, name };
    const whole = (body = {}) => ({ apiVersion, kind, ...body, metadata: { name, ...body.metadata } });
    return {
      type,
      get: () => cluster.get(address),
      apply: (body, options) => cluster.apply(address, whole(body), options),
      create: (body, options) => cluster.create(address, whole(body), options),
      patch: (patch, options) => cluster.patch(address, patch, options),
      delete: (options) => cluster.delete(address, options),
      gone: () => expect.poll(() => cluster.get(address)).toBeUndefined(),
      terminating: () => expect.poll(async () => (await cluster.get(address)).metadata.deletionTimestamp).toBeDefined(),
    };
  }
  const configMap = (name = 'settings', home = namespace) => handle('v1', 'ConfigMap', name, home);
  // No controller writes to a ConfigMap, but one does to a Deployment, so its versions cannot be compared.
  const deployment = () => handle('apps/v1', 'Deployment', 'web');

  async function defineWidgets() {
    const group = `${fresh()}.example.com`;
    const version = (name, storage) => ({
      name,
      storage,
      served: true,
      schema: { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } },
      subresources: storage
        ? { status: {}, scale: { specReplicasPath: '.spec.size', statusReplicasPath: '.status.size' } }
        : undefined,
    });
    const crd = await handle('apiextensions.k8s.io/v1', 'CustomResourceDefinition', `widgets.${group}`);
    expect(await cluster.resolve({ group, kind: 'Widget' })).toBeUndefined();
    const versions = [version('v1beta1', false), version('v1', true)];
    const made = await crd.apply({
      spec: { group, scope: 'Namespaced', names: { kind: 'Widget', plural: 'widgets' }, versions },
    });
    for (const version of ['v1', 'v1beta1'])
      await expect.poll(() => cluster.resolve({ group, version, kind: 'Widget' })).toBeDefined();
    return { group, crd, made, widget: (name, version = 'v1') => handle(`${group}/${version}`, 'Widget', name) };
  }

  beforeEach(async () => {
    namespace = fresh();
    await (await handle('v1', 'Namespace', namespace)).create();
  });

  describe('discovery', () => {
    test('knows built-in kinds and no others', async () => {
      const expected = { group: 'apps', version: 'v1', kind: 'Deployment', plural: 'deployments', namespaced: true };
      expect(await cluster.resolve({ group: 'apps', kind: 'Deployment' })).toMatchObject(expected);
      expect(await cluster.resolve({ group: 'apps', kind: 'Deployment', version: 'v9' })).toBeUndefined();
      expect(await cluster.resolve({ group: '', kind: 'Nothing' })).toBeUndefined();
      expect((await cluster.discover()).types).toContainEqual(expect.objectContaining(expected));
    });
  });

  describe('create and patch', () => {
    test('an object is created once, and is another object when created again', async () => {
      const map = await configMap();
      expect(await map.get()).toBeUndefined();
      const first = await map.create({ data: { a: '1' } });
      expect(first.metadata).toMatchObject({ namespace, creationTimestamp: expect.stringMatching(/:\d\dZ$/) });
      expect(first.metadata.generation).toBeUndefined();
      expect(fieldsOf(first, 'tideway')).toEqual({ 'f:data': { '.': {}, 'f:a': {} } });
      expect(await map.get()).toEqual(first);
      await refused(map.create(), 409, 'AlreadyExists');
      await map.delete();
      expect((await map.create()).metadata.uid).not.toBe(first.metadata.uid);
    });

    test('a patch merges, removes nulls and takes the fields that it changes', async () => {
      const map = await configMap();
      await refused(map.patch({}), 404, 'NotFound');
      await map.apply({ data: { a: '1', b: '1', c: '1' } });
      const patched = await map.patch({ data: { a: null, b: '2', c: '1' } }, { manager: 'editor' });
      expect(patched.data).toEqual({ b: '2', c: '1' });
      expect(fieldsOf(patched, 'editor')).toEqual({ 'f:data': { 'f:b': {} } });
      expect(fieldsOf(patched, 'tideway')).toEqual({ 'f:data': { 'f:c': {} } });
      expect(await map.patch({ data: { b: '2' } }, { manager: 'idler' })).toEqual(patched);
      expect((await map.patch({ metadata: { managedFields: [{}] } })).metadata.managedFields).toBeUndefined();
    });

    test('a patch may demand a version and a uid', async () => {
      const map = await configMap();
      const { resourceVersion } = (await map.create()).metadata;
      await map.patch({ metadata: { resourceVersion }, data: { a: '1' } });
      await refused(map.patch({ metadata: { resourceVersion }, data: { a: '2' } }), 409, 'Conflict');
      await refused(map.patch({ metadata: { uid: ABSENT_UID } }), 422, 'Invalid');
    });

    test('a body must agree with its address', async () => {
      const map = await configMap();
      await refused(map.apply({ metadata: { name: 'other' } }), 400, 'BadRequest');
      await refused(map.apply({ metadata: { namespace: 'default' } }), 400, 'BadRequest');
      await refused(map.apply({ kind: 'Secret' }), 400, 'BadRequest');
    });
  });

  describe('validation', () => {
    const selecting = (app) => workload({ replicas: 0, selector: { matchLabels: { app } } });

    test.each([
      ['ConfigMap', 'v1', 'data[not a key]', { data: { key: 'a' } }, { data: { 'not a key': 'a' } }],
      ['Deployment', 'apps/v1', 'spec.template.metadata.labels', selecting('web'), selecting('other')],
      ['StatefulSet', 'apps/v1', 'spec.template.metadata.labels', selecting('web'), selecting('other')],
    ])('a dry run of creating a %s comes before its name is looked up', async (kind, apiVersion, field, good, bad) => {
      const object = await handle(apiVersion, kind, 'tried');
      await object.create(good, { dryRun: true });
      expect(await object.get()).toBeUndefined();
      await object.create(good);
      await refused(object.create(good, { dryRun: true }), 409, 'AlreadyExists');
      expect(await refusal(object.create(bad, { dryRun: true }))).toMatchObject({ status: 422, causes: [{ field }] });
    });
  });

  describe('server-side apply', () => {
    test('records its fields, and changes nothing the second time', async () => {
      const map = await configMap();
      const body = {
        metadata: { labels: { tier: 'web' }, finalizers: [HOLD], creationTimestamp: null },
        data: { a: '1' },
      };
      const first = await map.apply(body);
      const fieldsV1 = {
        'f:data': { 'f:a': {} },
        'f:metadata': { 'f:labels': { 'f:tier': {} }, 'f:finalizers': { [`v:"${HOLD}"`]: {} } },
      };
      expect(first.metadata.managedFields).toEqual([
        {
          manager: 'tideway',
          operation: 'Apply',
          apiVersion: 'v1',
          time: expect.any(String),
          fieldsType: 'FieldsV1',
          fieldsV1,
        },
      ]);
      expect(await map.apply(body)).toEqual(first);
    });

    test('removes a dropped field unless someone else owns it too', async () => {
      const map = await configMap();
      await map.apply({ metadata: { labels: { tier: 'web' }, finalizers: [HOLD] }, data: { a: '1', b: '1', c: '1' } });
      await map.apply(
        { metadata: { finalizers: ['example.com/other'] }, data: { b: '1', d: '1' } },
        { manager: 'other' },
      );
      const { data, metadata } = await map.apply({ data: { c: '1' } });
      expect(data).toEqual({ b: '1', c: '1', d: '1' });
      expect(metadata.labels).toBeUndefined();
      expect(metadata.finalizers).toEqual(['example.com/other']);
    });

    test('names conflicts, and wins them by force', async () => {
      const map = await configMap();
      await map.apply({ data: { a: '1' } }, { manager: 'applier' });
      await map.patch({ data: { b: '1' } }, { manager: 'editor' });
      expect((await refusal(map.apply({ data: { a: '2' } }))).message).toBe(
        'Apply failed with 1 conflict: conflict with "applier": .data.a',
      );
      const error = await refusal(map.apply({ data: { a: '2', b: '2' } }));
      expect(error).toMatchObject({ status: 409, reason: 'Conflict', message: expect.stringContaining('2 conflicts') });
      expect(error.causes.toSorted((a, b) => a.field.localeCompare(b.field))).toEqual([
        { reason: 'FieldManagerConflict', message: 'conflict with "applier"', field: '.data.a' },
        { reason: 'FieldManagerConflict', message: 'conflict with "editor" using v1', field: '.data.b' },
      ]);
      const forced = await map.apply({ data: { a: '2', b: '2' } }, { force: true });
      expect(forced.data).toEqual({ a: '2', b: '2' });
      expect(forced.metadata.managedFields.map(({ manager }) => manager)).toEqual(['tideway']);
    });

    test('conflicts with a patch by the same manager', async () => {
      const map = await configMap();
      await map.create({ data: { a: '1' } });
      await refused(map.apply({ data: { a: '2' } }), 409, 'Conflict');
    });

    test('merges lists by name', async () => {
      const web = await deployment();
      const container = (name, image = 'app:1') => ({ name, image });
      const sidecar = (image) => ({ spec: { template: { spec: { containers: [container('proxy', image)] } } } });
      const first = await web.apply(workload({ containers: [container('app'), container('old')] }));
      expect(fieldsOf(first, 'tideway')['f:spec']).toMatchObject({
        'f:template': {
          'f:spec': { 'f:containers': { 'k:{"name":"app"}': { '.': {}, 'f:name': {}, 'f:image': {} } } },
        },
      });
      expect(fieldsOf(first, 'tideway')['f:spec']['f:selector']).toEqual({});
      await web.apply(sidecar('proxy:1'), { manager: 'mesh' });
      const { spec } = await web.apply(workload());
      expect(spec.template.spec.containers.map(({ name }) => name)).toEqual(['app', 'proxy']);
      const { causes } = await refusal(web.apply(sidecar('proxy:2'), { manager: 'rival' }));
      expect(causes).toMatchObject([{ field: '.spec.template.spec.containers[name="proxy"].image' }]);
    });

    test('stores nothing in a dry run', async () => {
      const map = await configMap();
      const imagined = await map.apply({ data: { a: '1' } }, { dryRun: true });
      expect([imagined.data, imagined.metadata.resourceVersion]).toEqual([{ a: '1' }, undefined]);
      expect(await map.get()).toBeUndefined();
      const stored = await map.apply({ data: { a: '1' } });
      expect(await map.apply({ data: { a: '2' } }, { dryRun: true })).toMatchObject({
        data: { a: '2' },
        metadata: { resourceVersion: stored.metadata.resourceVersion },
      });
      expect(await map.get()).toEqual(stored);
    });

    const subjects = [
      ['built-in kind', () => configMap()],
      ['custom kind', async () => (await defineWidgets()).widget('one')],
    ];

    test.each(subjects)(
      'to a %s with a uid, it neither creates an object nor touches its successor',
      async (_, subject) => {
        const object = await subject();
        const { uid, resourceVersion } = (await object.apply()).metadata;
        expect((await object.apply({ metadata: { uid }, data: { a: '1' } })).data).toEqual({ a: '1' });
        await object.delete();
        const absent = await refusal(object.apply({ metadata: { uid } }));
        expect(absent).toMatchObject({
          status: 409,
          reason: 'Conflict',
          causes: [],
          message: expect.stringContaining('uid mismatch'),
        });
        await object.apply();
        expect(await refusal(object.apply({ metadata: { uid } }))).toMatchObject({
          status: 422,
          causes: expect.arrayContaining([expect.objectContaining({ field: 'metadata.uid' })]),
        });
        await refused(object.apply({ metadata: { uid, resourceVersion } }), 409, 'Conflict');
      },
    );

    test.each(subjects)(
      'to a %s with a stale version, it is refused, but only if the object exists',
      async (_, subject) => {
        const object = await subject();
        const { resourceVersion } = (await object.apply()).metadata;
        const body = { metadata: { resourceVersion }, data: { a: '1' } };
        await object.apply(body);
        expect(await refusal(object.apply(body, { force: true }))).toMatchObject({
          status: 409,
          reason: 'Conflict',
          causes: [],
        });
        await object.delete();
        expect((await object.apply(body)).data).toEqual({ a: '1' });
      },
    );

    test('to status, it checks the version, but the uid only of a built-in kind', async () => {
      const one = await (await defineWidgets()).widget('one');
      const { resourceVersion } = (await one.apply()).metadata;
      await one.apply({ spec: { size: 1 } });
      const report = (metadata) => one.apply({ metadata, status: { up: true } }, { subresource: 'status' });
      await refused(report({ resourceVersion }), 409, 'Conflict');
      expect((await report({ uid: ABSENT_UID })).status).toEqual({ up: true });
      const web = await deployment();
      await web.apply(workload({ replicas: 0 }));
      await refused(web.apply({ metadata: { uid: ABSENT_UID } }, { subresource: 'status' }), 422, 'Invalid');
    });

    test('field conflicts are reported before a stale version', async () => {
      const map = await configMap();
      const { resourceVersion } = (await map.apply()).metadata;
      await map.patch({ data: { a: '1' } }, { manager: 'editor' });
      expect((await refusal(map.apply({ metadata: { resourceVersion }, data: { a: '2' } }))).causes).toHaveLength(1);
    });

    test("folds a Secret's stringData into its data, where a dropped key stays", async () => {
      const secret = await handle('v1', 'Secret', 'login');
      const first = await secret.apply({ stringData: { user: 'é', old: 'x' } });
      expect(first).toMatchObject({ type: 'Opaque', data: { user: 'w6k=', old: 'eA==' } });
      expect(first.stringData).toBeUndefined();
      expect(fieldsOf(first, 'tideway')).toEqual({ 'f:stringData': { 'f:user': {}, 'f:old': {} } });
      expect(await secret.apply({ stringData: { user: 'é', old: 'x' } })).toEqual(first);
      expect((await secret.apply({ stringData: { user: 'x' } })).data).toEqual({ user: 'eA==', old: 'eA==' });
    });
  });

  describe('generation and subresources', () => {
    test('status is written only through its subresource, and is no new generation', async () => {
      const one = await (await defineWidgets()).widget('one');
      await refused(one.apply({ status: { up: true } }, { subresource: 'status' }), 404, 'NotFound');
      expect((await one.apply({ spec: { size: 1 }, status: { up: true } })).status).toBeUndefined();
      const reported = await one.apply(
        { spec: { size: 5 }, status: { up: true } },
        { subresource: 'status', manager: 'operator' },
      );
      expect(reported).toMatchObject({ metadata: { generation: 1 }, spec: { size: 1 }, status: { up: true } });
      expect(reported.metadata.managedFields).toContainEqual(
        expect.objectContaining({ manager: 'operator', subresource: 'status' }),
      );
      expect((await one.patch({ metadata: { labels: { a: 'b' } } })).metadata.generation).toBe(1);
      expect(await one.apply({ spec: { size: 2 } })).toMatchObject({
        metadata: { generation: 2 },
        status: { up: true },
      });
      expect(await one.patch({ spec: { size: 3 } }, { subresource: 'scale' })).toMatchObject({
        kind: 'Scale',
        spec: { replicas: 2 },
      });
      await one.patch({ spec: { replicas: 4 } }, { subresource: 'scale' });
      expect(await one.get()).toMatchObject({ metadata: { generation: 3 }, spec: { size: 4 } });
      await refused((await configMap()).patch({}, { subresource: 'status' }), 404, 'NotFound');
    });

    test('scaling takes replicas away from their applier', async () => {
      const web = await deployment();
      await web.apply(workload({ replicas: 0 }));
      const scale = await web.patch({ spec: { replicas: 2 } }, { subresource: 'scale', manager: 'autoscaler' });
      expect(scale).toMatchObject({ apiVersion: 'autoscaling/v1', kind: 'Scale', spec: { replicas: 2 } });
      expect((await refusal(web.apply(workload({ replicas: 0 })))).causes).toMatchObject([
        { field: '.spec.replicas', message: 'conflict with "autoscaler" with subresource "scale" using apps/v1' },
      ]);
      expect((await web.apply(workload())).spec.replicas).toBe(2);
    });

    test('replicas that nobody owns fall back to one', async () => {
      const web = await deployment();
      await web.apply(workload({ replicas: 0 }));
      expect((await web.apply(workload())).spec.replicas).toBe(1);
    });

    test("a Deployment's annotations make a new generation", async () => {
      const web = await deployment();
      await web.apply(workload({ replicas: 0 }));
      expect((await web.patch({ metadata: { annotations: { a: 'b' } } })).metadata.generation).toBe(2);
    });
  });

  describe('immutable fields', () => {
    const job = (image) => ({
      spec: { suspend: true, template: { spec: { restartPolicy: 'Never', containers: [{ name: 'job', image }] } } },
    });
    const binding = (name) => ({ roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'Role', name } });
    const claim = (storageClassName) => ({ spec: { ...CLAIM, storageClassName } });
    const frozen = (value) => ({ immutable: true, data: { a: btoa(value) } });

    test.each([
      ['Job', 'batch/v1', 'spec.template', job],
      ['Deployment', 'apps/v1', 'spec.selector', (app) => workload({ app, replicas: 0 })],
      ['StatefulSet', 'apps/v1', 'spec', (app) => workload({ app, replicas: 0 })],
      ['PersistentVolumeClaim', 'v1', 'spec', claim],
      ['ConfigMap', 'v1', 'data', frozen],
      ['Secret', 'v1', 'data', frozen],
      ['RoleBinding', 'rbac.authorization.k8s.io/v1', 'roleRef', binding],
    ])('of a %s', async (kind, apiVersion, field, body) => {
      const object = await handle(apiVersion, kind, 'fixed');
      await object.apply(body('one'));
      await object.apply({ ...body('one'), metadata: { labels: { may: 'change' } } });
      for (const dryRun of [true, false]) {
        const error = await refusal(object.apply(body('two'), { dryRun }));
        expect(error).toMatchObject({ status: 422, reason: 'Invalid', causes: [{ field }] });
        expect(error.message).toMatch(/(field|spec) is immutable|cannot change roleRef|updates to statefulset spec/);
      }
    });
  });

  describe('deletion', () => {
    test('checks its preconditions', async () => {
      const map = await configMap();
      const stale = (await map.create()).metadata.resourceVersion;
      const { uid, resourceVersion } = (await map.patch({ data: { a: '1' } })).metadata;
      await refused(map.delete({ uid: ABSENT_UID }), 409, 'Conflict');
      await refused(map.delete({ resourceVersion: stale }), 409, 'Conflict');
      expect(await map.delete({ uid, resourceVersion })).toBeUndefined();
      expect(await map.get()).toBeUndefined();
      expect(await map.delete({ uid })).toBeUndefined();
    });

    test('waits for finalizers, and admits no new ones', async () => {
      const map = await configMap();
      await map.apply(HELD);
      const lingering = await map.delete();
      expect(lingering.metadata.deletionTimestamp).toBeDefined();
      expect(await map.delete()).toEqual(lingering);
      await refused(map.create(), 409, 'AlreadyExists');
      await refused(map.patch({ metadata: { finalizers: [HOLD, 'example.com/late'] } }), 422, 'Invalid');
      expect((await map.apply({ ...HELD, data: { a: '1' } })).metadata.deletionTimestamp).toBeDefined();
      await map.patch(RELEASE);
      expect(await map.get()).toBeUndefined();
    });

    test('in the background, takes dependents that have no other owner', async () => {
      const [a, b, child, grandchild, shared, late] = await Promise.all(
        ['a', 'b', 'child', 'grandchild', 'shared', 'late'].map((name) => configMap(name)),
      );
      const owners = [await a.create(), await b.create()];
      await grandchild.create({ metadata: ownedBy(await child.create({ metadata: ownedBy(owners[0]) })) });
      const applied = await shared.apply({ metadata: ownedBy(...owners) });
      expect(
        fieldsOf(applied, 'tideway')['f:metadata']['f:ownerReferences'][`k:{"uid":"${owners[0].metadata.uid}"}`],
      ).toEqual({});
      expect(await a.delete()).toBeUndefined();
      await grandchild.gone();
      await expect.poll(async () => (await shared.get()).metadata.ownerReferences).toMatchObject([{ name: 'b' }]);
      await late.create({ metadata: ownedBy(owners[0]) });
      await late.gone();
    });

    test('in the foreground, keeps the owner until its dependents are gone', async () => {
      const [owner, child, grandchild] = await Promise.all(
        ['owner', 'child', 'grandchild'].map((name) => configMap(name)),
      );
      const middle = await child.create({ metadata: ownedBy(await owner.create()) });
      await grandchild.create({ metadata: { ...ownedBy(middle), finalizers: [HOLD] } });
      expect((await owner.delete({ propagation: 'Foreground' })).metadata.finalizers).toEqual(['foregroundDeletion']);
      await grandchild.terminating();
      await child.terminating();
      await owner.terminating();
      await grandchild.patch(RELEASE);
      await owner.gone();
      expect(await child.get()).toBeUndefined();
    });

    test('may orphan dependents', async () => {
      const [owner, child] = [await configMap('owner'), await configMap('child')];
      await child.create({ metadata: ownedBy(await owner.create()) });
      await owner.delete({ propagation: 'Orphan' });
      await owner.gone();
      expect((await child.get()).metadata.ownerReferences).toBeUndefined();
    });
  });

  describe("a StatefulSet's claims", () => {
    const claims = async () => namesIn(await cluster.list({ type: (await claimOf(0)).type, namespace })).sort();
    const claimOf = (ordinal) => handle('v1', 'PersistentVolumeClaim', `data-db-${ordinal}`);
    const ownerKindsOf = async (ordinal) =>
      ((await (await claimOf(ordinal)).get()).metadata.ownerReferences ?? []).map(({ kind }) => kind);

    async function rollOut(replicas, whenDeleted, whenScaled, start = 0) {
      const set = await handle('apps/v1', 'StatefulSet', 'db');
      const { metadata } = await set.apply(
        workload({
          replicas,
          ordinals: { start },
          podManagementPolicy: 'Parallel',
          persistentVolumeClaimRetentionPolicy: { whenDeleted, whenScaled },
          volumeClaimTemplates: [{ metadata: { name: 'data' }, spec: CLAIM }],
        }),
      );
      const status = { observedGeneration: metadata.generation, replicas };
      await expect.poll(() => set.get()).toMatchObject({ status });
      return set;
    }

    test('go with a scale-down only under whenScaled: Delete', async () => {
      await rollOut(3, 'Retain', 'Retain');
      await rollOut(2, 'Retain', 'Retain');
      // The new policy counts for the pod that goes with this very change, and not for the one that went before.
      await rollOut(1, 'Retain', 'Delete');
      await expect.poll(claims).toEqual(['data-db-0', 'data-db-2']);
      expect([await ownerKindsOf(0), await ownerKindsOf(2)]).toEqual([[], []]);
    });

    test('go with a higher first ordinal as with a scale-down', async () => {
      await rollOut(2, 'Retain', 'Delete');
      await rollOut(2, 'Retain', 'Delete', 1);
      await expect.poll(claims).toEqual(['data-db-1', 'data-db-2']);
    });

    test('go with the set only if they had a pod under whenDeleted: Delete', async () => {
      await rollOut(3, 'Retain', 'Retain');
      await rollOut(2, 'Retain', 'Retain');
      await rollOut(2, 'Delete', 'Retain');
      await expect.poll(() => ownerKindsOf(1)).toEqual(['StatefulSet']);
      const set = await rollOut(1, 'Delete', 'Retain');
      await set.delete();
      await expect.poll(claims).toEqual(['data-db-2']);
    });
  });

  describe('namespaces', () => {
    test.each(['default', 'kube-system'])('%s is there', async (name) => {
      expect((await (await handle('v1', 'Namespace', name)).get()).status.phase).toBe('Active');
    });

    test('nothing can be made in a missing one', async () => {
      const map = await configMap('lost', fresh());
      await refused(map.create(), 404, 'NotFound');
      await refused(map.apply(), 404, 'NotFound');
      await refused(map.apply({}, { dryRun: true }), 404, 'NotFound');
    });

    test('one that is deleted is emptied, takes nothing new and waits for its contents', async () => {
      const home = await handle('v1', 'Namespace', namespace);
      const [held, loose] = [await configMap('held'), await configMap('loose')];
      await held.create(HELD);
      await loose.create();
      expect((await home.delete()).status.phase).toBe('Terminating');
      await loose.gone();
      await held.terminating();
      expect(await refusal(loose.apply())).toMatchObject({ status: 403, causes: [{ reason: 'NamespaceTerminating' }] });
      await refused(loose.create(), 403, 'Forbidden');
      expect((await home.delete()).status.phase).toBe('Terminating');
      await held.patch(RELEASE);
      await home.gone();
    });
  });

  describe('custom resource definitions', () => {
    test('become established, and serve each version', async () => {
      const { group, crd, made, widget } = await defineWidgets();
      expect(made.status?.conditions ?? []).toEqual([]);
      expect((await crd.get()).status.conditions).toContainEqual(
        expect.objectContaining({ type: 'Established', status: 'True' }),
      );
      expect(await cluster.resolve({ group, kind: 'Widget' })).toMatchObject({
        version: 'v1',
        plural: 'widgets',
        namespaced: true,
      });
      await (await widget('one')).apply({ spec: { size: 1 } });
      const old = await widget('one', 'v1beta1');
      expect(await old.get()).toMatchObject({ apiVersion: `${group}/v1beta1`, spec: { size: 1 } });
      // This version has no status subresource, so status is a field like any other.
      expect(await old.patch({ status: { up: true } })).toMatchObject({
        metadata: { generation: 2 },
        status: { up: true },
      });
    });

    test('keep their objects within reach when a version is no longer served', async () => {
      const { group, crd, made, widget } = await defineWidgets();
      const [old, listed] = [await widget('one', 'v1beta1'), await widget('one')];
      await old.create();
      const serveOnly = (name) =>
        crd.patch({ spec: { versions: made.spec.versions.map((each) => ({ ...each, served: each.name === name })) } });
      const statusOfList = ({ type }) => cluster.list({ type }).catch((error) => error.status);

      await serveOnly(undefined);
      await expect.poll(() => statusOfList(old)).toBe(404);
      await refused(old.get(), 503, 'ServiceUnavailable');
      await refused(old.delete(), 503, 'ServiceUnavailable');
      await serveOnly('v1');
      await expect.poll(() => statusOfList(listed)).toMatchObject({ items: [{}] });
      expect((await old.get()).apiVersion).toBe(`${group}/v1`);
      await old.delete();
      await listed.gone();
    });

    test('cannot drop a version that was ever stored', async () => {
      const { crd, made } = await defineWidgets();
      const versions = made.spec.versions.map((each) => ({ ...each, storage: !each.storage }));
      await crd.patch({ spec: { versions } });
      expect((await crd.get()).status.storedVersions).toEqual(['v1', 'v1beta1']);
      const error = await refusal(crd.patch({ spec: { versions: versions.slice(0, 1) } }));
      expect(error).toMatchObject({ status: 422, causes: [{ field: 'status.storedVersions[0]' }] });
    });

    test('take their objects with them, and wait', async () => {
      const { crd, widget } = await defineWidgets();
      const [held, loose] = [await widget('held'), await widget('loose')];
      await held.create(HELD);
      await loose.create();
      expect((await crd.delete()).metadata.finalizers).toEqual(['customresourcecleanup.apiextensions.k8s.io']);
      await loose.gone();
      await held.terminating();
      expect((await held.get()).metadata.generation).toBe(2);
      if (isKubernetes130) {
        // It refuses with another status, and lets an apply through.
        await refused(loose.create(), 405, 'MethodNotAllowed');
        await loose.apply();
        await loose.delete();
      } else {
        await refused(loose.create(), 403, 'Forbidden');
        await refused(loose.apply(), 403, 'Forbidden');
      }
      await crd.terminating();
      await held.patch(RELEASE);
      await crd.gone();
      await expect.poll(() => cluster.list({ type: held.type }).catch((error) => error.status)).toBe(404);
      expect(await held.get()).toBeUndefined();
      expect(await held.delete()).toBeUndefined();
    });
  });

  describe('lists and watches', () => {
    test('lists select by namespace, label and field', async () => {
      const labels = { suite: namespace };
      for (const name of ['b', 'a']) await (await configMap(name)).create({ metadata: { labels }, data: { a: '1' } });
      await (await configMap('unlabelled')).create();
      const elsewhere = await configMap(namespace, 'default');
      await elsewhere.create({ metadata: { labels } });
      const { type } = elsewhere;
      expect(namesIn(await cluster.list({ type, namespace, labels }))).toEqual(['a', 'b']);
      expect(namesIn(await cluster.list({ type, labels }))).toEqual(['a', 'b', namespace]);
      expect(namesIn(await cluster.list({ type, labels, fields: { 'metadata.namespace': 'default' } }))).toEqual([
        namespace,
      ]);
      const { items } = await cluster.list({ type, namespace, fields: { 'metadata.name': 'b' }, metadataOnly: true });
      expect(items).toEqual([
        { apiVersion: 'v1', kind: 'ConfigMap', metadata: expect.objectContaining({ name: 'b' }) },
      ]);
    });

    async function watching(collection, version, during, count) {
      const stop = new AbortController();
      const seen = [];
      const watch = (async () => {
        for await (const { type, object } of cluster.watch(collection, version, stop.signal)) {
          if (type !== 'BOOKMARK') seen.push(`${type} ${object.metadata.name} ${object.data.n}`);
        }
      })();
      await during();
      await expect.poll(() => seen.length).toBeGreaterThanOrEqual(count);
      stop.abort();
      await watch;
      return seen;
    }

    test('a watch replays from its version, and sees objects enter and leave its selection', async () => {
      const [a, b] = [await configMap('a'), await configMap('b')];
      const labels = { watched: 'yes' };
      const collection = { type: a.type, namespace, labels };
      await a.apply({ metadata: { labels }, data: { n: '1' } });
      const { resourceVersion } = await cluster.list(collection);
      await a.patch({ data: { n: '2' } });
      const changes = async () => {
        await (await configMap(namespace, 'default')).apply({ metadata: { labels }, data: { n: '0' } });
        await b.apply({ data: { n: '3' } });
        await b.patch({ metadata: { labels } });
        await b.patch({ metadata: { labels } });
        await a.patch({ metadata: { labels: null }, data: { n: '4' } });
        await b.delete();
      };
      expect(await watching(collection, resourceVersion, changes, 4)).toEqual([
        'MODIFIED a 2',
        'ADDED b 3',
        'DELETED a 2',
        'DELETED b 3',
      ]);
    });

    test('a watch of one name follows it through its finalizer', async () => {
      const map = await configMap();
      const collection = { type: map.type, namespace, fields: { 'metadata.name': 'settings' } };
      const changes = async () => {
        await (await configMap('other')).create({ data: { n: '0' } });
        await map.create({ ...HELD, data: { n: '1' } });
        await map.delete();
        await map.patch({ ...RELEASE, data: { n: '2' } });
      };
      const { resourceVersion } = await cluster.list(collection);
      expect(await watching(collection, resourceVersion, changes, 3)).toEqual([
        'ADDED settings 1',
        'MODIFIED settings 1',
        'DELETED settings 1',
      ]);
    });
  });
}
