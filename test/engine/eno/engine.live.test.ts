// One file, so that all of these share the control plane at once.
import { describe, expect, test } from 'vitest';
import { eventually, freshName } from '../../control-plane/live.ts';
import { seeded } from '../../seeded.ts';
import { configMap, definition, deployment, group, job, object, service } from '../objects.ts';
import { EnoStack } from './eno-stack.ts';
import { DELETE, eno, HELD, patch, RELEASED, set } from './objects.ts';

const OPEN = eno({ readiness: 'has(self.data.open)' });
const waitsFor = (stack, name) =>
  eventually(() =>
    expect(stack.events).toContainEqual(
      expect.objectContaining({ type: 'waiting', object: expect.objectContaining({ name }) }),
    ),
  );

describe.concurrent("Eno's annotations on a real server", () => {
  describe('groups and readiness', () => {
    test('E1: readiness groups are created, and later updated, in ascending order', async () => {
      const stack = await EnoStack.create();
      const revision = (key) => [4, 0, -2, 2].map((n) => configMap(`group${n}`, group(n), { key }));
      const inOrder = [-2, 0, 2, 4].map((n) => `apply configmaps/group${n}`);
      expect(await stack.writesOf(() => stack.reach(revision('one')))).toEqual(inOrder);
      expect(await stack.writesOf(() => stack.reach(revision('two')))).toEqual(inOrder);
      expect(Object.keys((await stack.get('ConfigMap', 'group4')).metadata.annotations)).toEqual(['tideway.dev/stack']);
    });

    test('a group waits for every check of the one below', async () => {
      const stack = await EnoStack.create();
      const checks = { ...OPEN, ...eno({ 'readiness-second': 'has(self.data.second)' }), ...group(1) };
      const run = stack.reach([configMap('first', checks), configMap('next', group(2))]);
      await stack.awaitObject('ConfigMap', 'first');
      await stack.patch('ConfigMap', 'first', { data: { open: 'yes' } });
      await eventually(() => expect(stack.events.at(-1).message).toContain('self.data.second'));
      expect(await stack.get('ConfigMap', 'next')).toBeUndefined();
      await stack.patch('ConfigMap', 'first', { data: { second: 'yes' } });
      await run;
    });

    test('E2: an unannotated Secret comes before the Deployment that mounts it', async () => {
      const stack = await EnoStack.create();
      const volumes = [{ name: 'login', secret: { secretName: 'login' } }];
      const objects = [deployment('web', eno({ readiness: 'true' }), { volumes }), object('v1', 'Secret', 'login')];
      expect(await stack.writesOf(() => stack.reach(objects))).toEqual([
        'apply secrets/login',
        'apply deployments/web',
      ]);
    });

    test('E3, E13: a CRD changes before its resource, and goes after it whatever the deletion groups', async () => {
      const stack = await EnoStack.create();
      const apiGroup = `${freshName()}.example.com`;
      const revision = (field) => {
        const crd = definition(apiGroup, 'Widget', eno({ 'deletion-group': 2 }));
        const spec = { type: 'object', properties: { [field]: { type: 'string' } } };
        crd.spec.versions[0].schema = { openAPIV3Schema: { type: 'object', properties: { spec } } };
        return [
          object(`${apiGroup}/v1`, 'Widget', 'one', eno({ 'deletion-group': 1 }), { spec: { [field]: 'x' } }),
          crd,
        ];
      };
      await stack.reach(revision('old'));
      await stack.reach(revision('new'));
      expect((await stack.get(`Widget.${apiGroup}`, 'one')).spec).toEqual({ new: 'x' });
      expect((await stack.tearDown()).result).toBe('deleted');
      expect(await stack.get('CustomResourceDefinition', `widgets.${apiGroup}`)).toBeUndefined();
    });

    test("E4: confirmed deletion is a tombstone's readiness", async () => {
      const stack = await EnoStack.create();
      await stack.reach([service('legacy', eno({ readiness: 'has(self.spec.clusterIP)' }))]);
      const { states } = await stack.reach([]);
      expect(states).toEqual([{ reconciled: true, deleted: true, ready: expect.any(String) }]);
    });
  });

  describe('deletion', () => {
    test('E12: a held object stops the higher deletion groups, and no others', async ({ expect }) => {
      const stack = await EnoStack.create();
      const inGroup = (n) => eno({ 'deletion-group': n, 'deletion-strategy': 'FOREGROUND' });
      const ungrouped = object('coordination.k8s.io/v1', 'Lease', 'ungrouped');
      await stack.reach([
        configMap('low', inGroup(-1)),
        configMap('held', inGroup(0)),
        configMap('high', inGroup(1)),
        ungrouped,
      ]);
      await stack.patch('ConfigMap', 'held', HELD);
      const teardown = stack.tearDown();
      await stack.awaitObject('ConfigMap', 'held', (live) => live.metadata.deletionTimestamp);
      await expect.poll(() => stack.get('Lease', 'ungrouped')).toBeUndefined();
      expect(await stack.names('ConfigMap')).toEqual(['held', 'high']);
      await stack.patch('ConfigMap', 'held', RELEASED);
      expect((await teardown).result).toBe('deleted');
      expect(await stack.names('ConfigMap')).toEqual([]);
    });

    test('a lost slice of the ledger stops the run, so that nothing is forgotten', async () => {
      const stack = await EnoStack.create();
      const { between, times } = seeded(1);
      const noise = Buffer.from(times(60_000, 60_000, () => between(0, 255))).toString('base64');
      await stack.reach([configMap('large', {}, { noise })]);
      const slice = (await stack.names('Secret')).find((name) => !name.startsWith('tideway.head.'))!;
      const { type, data, metadata } = await stack.get('Secret', slice);
      await stack.remove('Secret', slice);
      await expect(stack.converge([])).rejects.toThrow(/is missing/);
      await stack.create({
        apiVersion: 'v1',
        kind: 'Secret',
        type,
        data,
        metadata: { name: slice, labels: metadata.labels },
      });
      await stack.reach([]);
      expect(await stack.names('ConfigMap')).toEqual([]);
    });

    test('E14: an orphan is deleted when it is dropped, and outlives a teardown', async () => {
      const stack = await EnoStack.create();
      const [dropped, staying] = ['dropped', 'staying'].map((name) =>
        configMap(name, eno({ 'deletion-strategy': 'Orphan' })),
      );
      await stack.reach([dropped, staying]);
      await stack.reach([staying]);
      await stack.tearDown();
      expect(await stack.names('ConfigMap')).toEqual(['staying']);
    });

    test('E15: a teardown ends with a disabled object, and with a kind that is not served', async () => {
      const stack = await EnoStack.create();
      const disabled = eno({ 'disable-reconciliation': 'true' });
      await stack.reach([configMap('once-ours'), configMap('dropped')]);
      await stack.create(configMap('theirs'));
      const kept = [
        configMap('once-ours', disabled, { key: 'new' }),
        configMap('theirs', disabled),
        configMap('absent', disabled),
      ];
      const writes = await stack.writesOf(async () => {
        await stack.reach([...kept, configMap('dropped', disabled)]);
        await stack.reach(kept);
        const stop = new AbortController();
        const stuck = await stack.converge([...kept, object('nowhere.example.com/v1', 'Widget', 'one')], {
          signal: stop.signal,
          onEvent: ({ type, message }) => type === 'waiting' && /does not serve Widget/.test(message) && stop.abort(),
        });
        expect(stuck.result).toBe('interrupted');
        expect((await stack.tearDown()).result).toBe('deleted');
      });
      expect(writes).toEqual([]);
      expect(await stack.names('ConfigMap')).toEqual(['dropped', 'once-ours', 'theirs']);
    });

    test("a disabled object's readiness check waits for whoever makes it", async () => {
      const stack = await EnoStack.create();
      const run = stack.reach([configMap('theirs', { ...OPEN, ...eno({ 'disable-reconciliation': 'true' }) })]);
      await waitsFor(stack, 'theirs');
      await stack.create(configMap('theirs'));
      await eventually(() => expect(stack.events.at(-1).message).toContain('is not true'));
      await stack.patch('ConfigMap', 'theirs', { data: { open: 'yes' } });
      await run;
    });
  });

  describe('updates', () => {
    test('E16: a dropped field is removed though the record of its owner was lost', async () => {
      const stack = await EnoStack.create();
      await stack.reach([configMap('app', { note: 'old' }, { stays: 'a', goes: 'b' })]);
      await stack.patch('ConfigMap', 'app', { data: { theirs: 'c' } });
      await stack.patch('ConfigMap', 'app', { metadata: { managedFields: [{}] } });
      const next = [configMap('app', {}, { stays: 'a' })];
      await stack.reach(next);
      const { data, metadata } = await stack.get('ConfigMap', 'app');
      expect([data, metadata.annotations.note]).toEqual([{ stays: 'a', theirs: 'c' }, undefined]);
      expect(await stack.writesOf(() => stack.reach(next))).toEqual([]);
    });

    test('a dropped field that another manager took is removed under a Composition, and only there', async () => {
      for (const [composition, data] of [
        [{}, { stays: 'a' }],
        [undefined, { stays: 'a', taken: 'theirs' }],
      ]) {
        const stack = await EnoStack.create();
        await stack.reach([configMap('app', {}, { stays: 'a', taken: 'b' })], { composition });
        await stack.patch('ConfigMap', 'app', { data: { taken: 'theirs' } });
        await stack.reach([configMap('app', {}, { stays: 'a' })], { composition });
        expect(await stack.data('app')).toEqual(data);
      }
    });

    test('the named fields of the named managers are migrated, and no others', async () => {
      const stack = await EnoStack.create();
      await stack.reach([configMap('app')]);
      const theirs = { data: { key: 'edited', stale: 'x' }, metadata: { labels: { stays: 'x' } } };
      await stack.patch('ConfigMap', 'app', theirs, { manager: 'legacy' });
      await stack.patch('ConfigMap', 'app', { data: { other: 'x' } });
      const flags = ['--migrating-field-managers', 'old, legacy', '--migrating-fields', 'data,spec'];
      expect(await stack.apply([configMap('app')], ...flags)).toMatchObject({ code: 0 });
      const { data, metadata } = await stack.get('ConfigMap', 'app');
      expect([data, metadata.labels.stays]).toEqual([{ key: 'value', other: 'x' }, 'x']);
    });

    test('disable-updates creates and deletes, and never updates', async () => {
      const stack = await EnoStack.create();
      const frozen = (key) =>
        ['ours', 'adopted'].map((name) => configMap(name, eno({ 'disable-updates': 'true' }), { key }));
      await stack.create(configMap('adopted', {}, { key: 'theirs' }));
      await stack.reach(frozen('one'), { adopt: true });
      expect(await stack.writesOf(() => stack.reach(frozen('two')))).toEqual([]);
      expect([await stack.data('ours'), await stack.data('adopted')]).toEqual([{ key: 'one' }, { key: 'theirs' }]);
      await stack.remove('ConfigMap', 'ours');
      await stack.reach(frozen('two'));
      expect(await stack.data('ours')).toEqual({ key: 'two' });
      await stack.tearDown();
      expect(await stack.names('ConfigMap')).toEqual([]);
    });

    test('replace removes the fields of others, and then writes no more', async () => {
      const stack = await EnoStack.create();
      const replace = eno({ replace: 'true' });
      const revision = (key) => [configMap('app', replace, { key }), service('web', { ...replace, key })];
      await stack.reach(revision('one'));
      const { clusterIP } = (await stack.get('Service', 'web')).spec;
      await stack.patch('ConfigMap', 'app', { data: { key: 'edited', theirs: 'x' } });
      await stack.reach(revision('one'));
      expect(await stack.data('app')).toEqual({ key: 'one' });
      await stack.reach(revision('two'));
      expect(await stack.get('Service', 'web')).toMatchObject({
        metadata: { annotations: { key: 'two' } },
        spec: { clusterIP },
      });
      expect(await stack.writesOf(() => stack.reach(revision('two')))).toEqual([]);
      await stack.reach([configMap('app', {}, { key: 'applied again' })]);
      expect(await stack.data('app')).toEqual({ key: 'applied again' });
    });

    test("a Composition's annotations are defaults, which the ledger keeps and an object overrules", async () => {
      const stack = await EnoStack.create();
      const composition = { annotations: eno({ 'disable-updates': 'true', 'deletion-strategy': 'orphan' }) };
      const own = eno({ 'disable-updates': 'false', 'deletion-strategy': 'background', 'reconcile-interval': '1m30s' });
      const revision = (key) => [configMap('inherits', {}, { key }), configMap('own', own, { key })];
      await stack.reach(revision('one'), { composition });
      await stack.reach(revision('two'), { composition });
      const { prepared } = await stack.reach(revision('two'), {
        composition: { ...composition, labels: { unread: 'x' } },
      });
      expect(prepared.revision.number).toBe(2);
      expect([await stack.data('inherits'), await stack.data('own')]).toEqual([{ key: 'one' }, { key: 'two' }]);
      await stack.tearDown();
      expect(await stack.names('ConfigMap')).toEqual(['inherits']);
    });
  });

  describe('fail-open', () => {
    const failOpen = eno({ 'fail-open': 'true' });

    test('a refused write and an unserved kind stop nothing, and are reported', async () => {
      const stack = await EnoStack.create();
      const refused = configMap('refused', { ...failOpen, ...group(1) }, { 'not a key': 'x' });
      const unserved = object('nowhere.example.com/v1', 'Widget', 'one', failOpen);
      await stack.reach([refused, unserved, configMap('later', group(2))]);
      expect(await stack.names('ConfigMap')).toEqual(['later']);
      const notes = stack.events.filter(({ type }) => type === 'note').map(({ message }) => message);
      expect(notes.sort()).toEqual([
        expect.stringMatching(/fails open.*not a key/),
        expect.stringContaining('does not serve'),
      ]);
      // E18
      await stack.reach([]);
      expect((await stack.tearDown()).result).toBe('deleted');
    });

    test('readiness checks still apply', async () => {
      const stack = await EnoStack.create();
      const outcome = await stack.timeOut([configMap('refused', { ...failOpen, ...OPEN }, { 'not a key': 'x' })]);
      expect(outcome).toMatchObject({ result: 'timeout', message: expect.stringContaining('does not exist') });
    });

    test('a delete that fails leaks nothing', async () => {
      const stack = await EnoStack.create();
      await stack.reach([configMap('guarded', failOpen)]);
      stack.refusesDeletes = true;
      const { states } = await stack.reach([configMap('second')]);
      expect(states[1]).toEqual({ kept: expect.stringContaining('fails open') });
      await stack.reach([configMap('second'), configMap('third')]);
      expect((await stack.tearDown()).result).toBe('failed');
      stack.refusesDeletes = false;
      expect((await stack.tearDown()).result).toBe('deleted');
      expect(await stack.names('ConfigMap')).toEqual([]);
    });
  });

  describe('Patch', () => {
    test('edits an object of someone else, repairs it, and neither its removal nor a teardown touches it', async () => {
      const stack = await EnoStack.create();
      await stack.create(configMap('theirs', {}, { key: 'old', goes: 'x' }));
      await stack.create(service('theirs'));
      const patches = [
        patch('theirs', [{ op: 'replace', path: '/data/key', value: 'new' }]),
        patch(
          'theirs',
          [
            { op: 'add', path: '/spec/ports/0/name', value: 'web' },
            { op: 'add', path: '/spec/ports/-', value: { name: 'more', port: 81 } },
          ],
          {},
          'Service',
        ),
        patch('missing', [set('key', 'x')]),
        patch('unserved', DELETE, {}, 'Widget', 'nowhere.example.com/v1'),
      ];
      await stack.reach(patches);
      expect(await stack.writesOf(() => stack.reach(patches))).toEqual([]);
      await stack.patch('ConfigMap', 'theirs', { data: { key: 'drifted' } });
      await stack.reach(patches);
      const removal = [patch('theirs', [{ op: 'remove', path: '/data/goes' }], eno({ 'deletion-strategy': 'orphan' }))];
      const { prepared } = await stack.reach(removal);
      expect(prepared.revision.entries).toHaveLength(1);
      await stack.reach(removal);
      await stack.reach([patch('theirs', [])]);
      await stack.tearDown();
      const { data, metadata } = await stack.get('ConfigMap', 'theirs');
      expect([data, metadata.annotations]).toEqual([{ key: 'new' }, undefined]);
      expect((await stack.get('Service', 'theirs')).spec.ports).toHaveLength(2);
      expect(await stack.names('ConfigMap')).toEqual(['theirs']);
    });

    test('an operation that fails is named, and no value of a Secret is', async () => {
      const stack = await EnoStack.create();
      await stack.create(object('v1', 'Secret', 'login', {}, { data: { key: 'aHVudGVyMg==' } }));
      const ops = [set('other', 'c2Vjb25k'), { op: 'test', path: '/data/key', value: 'd3Jvbmc=' }];
      const { result, message } = await stack.converge([patch('login', ops, {}, 'Secret')]);
      expect([result, message]).toEqual(['failed', 'Patch login: operation 2 (test /data/key) fails on Secret login']);
      expect(Object.keys((await stack.get('Secret', 'login')).data)).toEqual(['key']);
    });

    test('a deleting Patch needs --yes, and leaves what has a keep annotation', async () => {
      const stack = await EnoStack.create();
      await stack.create(configMap('doomed'));
      await stack.create(configMap('kept', { 'tideway.dev/keep': 'true' }));
      const patches = [patch('doomed', DELETE), patch('kept', DELETE)];
      expect(await stack.apply(patches)).toMatchObject({
        code: 2,
        stderr: expect.stringMatching(/1 object: ConfigMap .*doomed.*--yes/),
      });
      expect(await stack.apply(patches, '--yes')).toMatchObject({ code: 0 });
      expect(await stack.names('ConfigMap')).toEqual(['kept']);
      expect(await stack.status()).toMatchObject({ status: 'Ready' });
    });

    test.for([
      [group(1), group(2)],
      [{}, {}],
    ])('E17: an object is deleted, made again, and then left alone (%j)', async ([first, second]) => {
      const stack = await EnoStack.create();
      await stack.create(configMap('app', {}, { key: 'old' }));
      const objects = [configMap('app', second, { key: 'new' }), patch('app', DELETE, first)];
      expect(await stack.writesOf(() => stack.reach(objects))).toEqual([
        'delete configmaps/app',
        'apply configmaps/app',
      ]);
      expect(await stack.writesOf(() => stack.reach(objects))).toEqual([]);
    });

    test('a Job that a Patch deletes runs again in each revision', async () => {
      const stack = await EnoStack.create();
      await stack.runPods();
      const revision = (key) => [
        patch('task', DELETE, {}, 'Job', 'batch/v1'),
        job('task'),
        configMap('app', {}, { key }),
      ];
      await stack.reach(revision('one'));
      const { uid } = (await stack.get('Job', 'task')).metadata;
      await stack.reach(revision('two'));
      expect((await stack.get('Job', 'task')).metadata.uid).not.toBe(uid);
    });

    test.for([
      [{}, {}, 'patched'],
      [{}, eno({ replace: 'true', overrides: [{ path: 'self.metadata.labels.a', value: 'b' }] }), 'patched'],
      [group(1), group(2), 'declared'],
    ])('a Patch and a manifest do not take turns (%j)', async ([ofPatch, ofManifest, key]) => {
      const stack = await EnoStack.create();
      const revision = (other) => [
        patch('app', [set('key', 'patched')], ofPatch),
        configMap('app', ofManifest, { key: 'declared', other }),
      ];
      for (const other of ['one', 'two']) {
        await stack.reach(revision(other));
        expect(await stack.writesOf(() => stack.reach(revision(other)))).toEqual([]);
        expect(await stack.data('app')).toEqual({ key, other });
      }
    });

    test('a Patch that names a dropped object keeps it from being pruned', async () => {
      const stack = await EnoStack.create();
      await stack.reach([configMap('app')]);
      await stack.reach([patch('app', [set('handed', 'over')])]);
      await stack.reach([]);
      expect(await stack.data('app')).toEqual({ key: 'value', handed: 'over' });
    });

    test('its readiness check reads the target', async () => {
      const stack = await EnoStack.create();
      await stack.create(configMap('theirs'));
      const run = stack.reach([patch('theirs', [set('asked', 'yes')], OPEN)]);
      await waitsFor(stack, 'theirs');
      await stack.patch('ConfigMap', 'theirs', { data: { open: 'yes' } });
      await run;
    });
  });

  describe('overrides', () => {
    test('see the live object and the Composition, and converge in one run', async () => {
      const stack = await EnoStack.create();
      const overrides = [
        { path: 'self.data.key', value: 'overridden', condition: '!has(self.data) || !has(self.data.off)' },
        { path: 'self.data.uid', valueExpression: 'self.metadata.uid' },
        { path: 'self.metadata.labels["example.com/tier"]', valueExpression: 'composition.metadata.labels.tier' },
      ];
      const objects = [configMap('app', eno({ overrides }))];
      const composition = { labels: { tier: 'gold' } };
      await stack.reach(objects, { composition });
      const { data, metadata } = await stack.get('ConfigMap', 'app');
      expect([data, metadata.labels['example.com/tier']]).toEqual([{ key: 'overridden', uid: metadata.uid }, 'gold']);
      expect(await stack.writesOf(() => stack.reach(objects, { composition }))).toEqual([]);
      await stack.patch('ConfigMap', 'app', { data: { off: 'yes' } });
      await stack.reach(objects, { composition: { labels: { tier: 'tin' } } });
      expect(await stack.get('ConfigMap', 'app')).toMatchObject({
        data: { key: 'value' },
        metadata: { labels: { 'example.com/tier': 'tin' } },
      });
    });

    test('pathManagedByEno lets a user take a field over', async () => {
      const stack = await EnoStack.create();
      const overrides = [{ path: 'self.data.key', condition: 'has(self.data.key) && !pathManagedByEno', value: null }];
      const revision = (key) => [configMap('app', eno({ overrides }), { key, other: key })];
      await stack.reach(revision('one'));
      await stack.reach(revision('two'));
      expect(await stack.data('app')).toEqual({ key: 'two', other: 'two' });
      await stack.patch('ConfigMap', 'app', { data: { key: 'theirs' } });
      await stack.reach(revision('three'));
      expect(await stack.data('app')).toEqual({ key: 'theirs', other: 'three' });
    });

    test('change the Eno annotations, in a teardown too', async () => {
      const stack = await EnoStack.create();
      const mark = (name, value, condition) => ({
        path: `self.metadata.annotations["eno.azure.io/${name}"]`,
        value,
        condition,
      });
      const deleting = 'composition.metadata.deletionTimestamp != null';
      const revision = (key) => [
        configMap('frozen', eno({ overrides: [mark('disable-updates', 'true', 'has(self.data.freeze)')] }), { key }),
        configMap('spared', eno({ overrides: [mark('deletion-strategy', 'orphan', deleting)] })),
        configMap(
          'unspared',
          eno({ 'deletion-strategy': 'orphan', overrides: [mark('deletion-strategy', null, deleting)] }),
        ),
      ];
      await stack.reach(revision('one'));
      await stack.patch('ConfigMap', 'frozen', { data: { freeze: 'yes' } });
      await stack.reach(revision('two'));
      expect((await stack.data('frozen')).key).toBe('one');
      await stack.tearDown();
      expect(await stack.names('ConfigMap')).toEqual(['spared']);
    });
  });

  test('a bad value is refused before any write', async () => {
    const stack = await EnoStack.create();
    const writes = await stack.writesOf(async () => {
      const refusal = stack.converge([configMap('fine'), configMap('bad', eno({ overrides: '[{' }))]);
      await expect(refusal).rejects.toMatchObject({ problems: [{ file: 'test.yaml', line: 19 }] });
      const composition = { annotations: eno({ replace: 'yes' }) };
      await expect(stack.converge([configMap('fine')], { composition })).rejects.toThrow(/Composition.*replace/);
    });
    expect([writes, await stack.names('Secret')]).toEqual([[], []]);
  });
});
