// Eno's scenarios, through the controller.
import { it } from 'vitest';
import { auditedWrites } from '../../control-plane/live.ts';
import {
  API,
  configMap,
  deployment,
  eno,
  gate,
  HOLD,
  resourceList,
  stays,
  versionOf,
  type Shard,
} from './test-namespace.ts';

function definition(group: string, fields: string[], enoAnnotations = {}) {
  const properties = Object.fromEntries(fields.map((field) => [field, { type: 'string' }]));
  const openAPIV3Schema = { type: 'object', properties: { spec: { type: 'object', properties } } };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `widgets.${group}`, annotations: eno(enoAnnotations) },
    spec: {
      ...{ group, scope: 'Namespaced', names: { kind: 'Widget', plural: 'widgets' } },
      versions: [{ name: 'v1', served: true, storage: true, schema: { openAPIV3Schema } }],
    },
  };
}

function widget(group: string, spec: object, enoAnnotations = {}) {
  return { apiVersion: `${group}/v1`, kind: 'Widget', metadata: { name: 'w', annotations: eno(enoAnnotations) }, spec };
}

export function patchOf(name: string, ops: object[], enoAnnotations = {}) {
  const patch = { apiVersion: 'v1', kind: 'ConfigMap', ops };
  return { apiVersion: 'eno.azure.io/v1', kind: 'Patch', metadata: { name, annotations: eno(enoAnnotations) }, patch };
}

export function ref(key: string, more = {}) {
  return { key, resource: { version: 'v1', kind: 'ConfigMap', name: key }, ...more };
}

export const EMPTY = `echo '${resourceList([])}'`;

export function scenarios({ stage }: Shard): void {
  it('E1: creates and updates in the order of readiness groups', async ({ expect }) => {
    const s = await stage();
    for (const value of ['1', '2']) {
      await s.emit(
        'c',
        [4, -2, 2, 0].map((group) => configMap(`g${group}`, { value }, { 'readiness-group': group })),
      );
      await s.reaches('c', 'Ready');
      const written = await Promise.all([-2, 0, 2, 4].map((group) => s.get('ConfigMap', `g${group}`)));
      expect(written.map(({ data }) => data.value)).toEqual([value, value, value, value]);
      expect(written.map(versionOf)).toEqual(written.map(versionOf).sort((a, b) => a - b));
    }
  });

  it('E2: applies a Secret before the Deployment that mounts it', async ({ expect }) => {
    const s = await stage();
    const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 's' } };
    await s.emit('c', [deployment('d', { volumes: [{ name: 's', secret: { secretName: 's' } }] }), secret]);
    await s.reaches('c', 'Ready');
    const [first, second] = auditedWrites().filter(
      (write) => write.namespace === s.namespace && /^[sd]$/.test(write.name),
    );
    expect([first.name, second.name, first.answered < second.received]).toEqual(['s', 'd', true]);
    expect((await s.get('Deployment', 'd')).metadata.generation).toBe(1);
  });

  it('E3, E13: changes a CRD before its resource, and deletes both whatever their deletion groups', async ({
    expect,
  }) => {
    const s = await stage();
    const group = `${s.namespace}.example.com`;
    for (const spec of [{ a: '1' }, { a: '1', b: '2' }]) {
      await s.emit('c', [
        widget(group, spec, { 'deletion-group': 1 }),
        definition(group, Object.keys(spec), { 'deletion-group': 2 }),
      ]);
      await s.reaches('c', 'Ready');
      expect((await s.get('Widget', 'w', `${group}/v1`)).spec).toEqual(spec);
    }
    await s.remove('Composition', 'c');
    await s.gone('Composition', 'c');
    expect(await s.get('CustomResourceDefinition', `widgets.${group}`)).toBeUndefined();
  });

  it('E4, E5: is Ready again once an object with a readiness expression is dropped, and with no output', async ({
    expect,
  }) => {
    const s = await stage();
    await s.emit('c', [configMap('a'), configMap('b', { go: 'yes' }, { readiness: 'has(self.data.go)' })]);
    const { currentSynthesis: first } = await s.reaches('c', 'Ready');
    await s.emit('c', [configMap('a')]);
    const status = await s.reaches('c', 'Ready');
    expect(await s.names()).toEqual(['a']);
    expect(status.previousSynthesis.uuid).toBe(first.uuid);
    expect(status.resources).toEqual({ total: 2, reconciled: 2, ready: 2, failed: 0 });
    await s.emit('c', []);
    await s.reaches('c', 'Ready');
    expect(await s.names()).toEqual([]);
  });

  it('E6: does not promote an error result, and retries', async ({ expect }) => {
    const s = await stage();
    await s.emit('c', resourceList([configMap('a')], [{ severity: 'error', message: 'no quota' }]));
    await s.reaches('c', 'SynthesisBackoff', /^no quota$/);
    await s.until('it is retried', async () => (await s.status('c')).inFlightSynthesis.attempts > 1);
    expect((await s.status('c')).currentSynthesis).toBeUndefined();
    expect(await s.names()).toEqual([]);
    await expect.poll(() => s.events('SynthesisBackoff')).toEqual(['no quota']);
  });

  it('E7: keeps the previous synthesis, repairs it, and says which annotation is invalid', async ({ expect }) => {
    const s = await stage();
    await s.emit('c', [configMap('a')]);
    const { currentSynthesis } = await s.reaches('c', 'Ready');
    await s.emit('c', [configMap('b'), configMap('c', {}, { 'readiness-group': 'first' })]);
    const status = await s.reaches('c', 'SynthesisBackoff', /items:2: eno.azure.io\/readiness-group: "first"/);
    expect(status.currentSynthesis).toEqual(currentSynthesis);
    await s.remove('ConfigMap', 'a');
    await s.exists('ConfigMap', 'a');
    expect(await s.names()).toEqual(['a']);
  });

  it('E8: says that inputs are out of lockstep, and waits until they agree', async ({ expect }) => {
    const s = await stage();
    await Promise.all([s.put(configMap('x', {}, { revision: 1 })), s.put(configMap('y', {}, { revision: 2 }))]);
    await s.synthesizer(EMPTY, { refs: [ref('x'), ref('y')] });
    await s.compose('c', { synthesizer: { name: s.namespace } });
    const status = await s.reaches('c', 'MismatchedInputs', /x is at 1, y is at 2/);
    expect([status.inFlightSynthesis, status.currentSynthesis]).toEqual([undefined, undefined]);
    await s.put(configMap('x', {}, { revision: 2 }));
    await s.reaches('c', 'Ready');
    await s.put(configMap('x', {}, { revision: 3 }));
    await s.reaches('c', 'MismatchedInputs');
  });

  it('E9: goes on without an optional input, and notices inputs that come and go', async ({ expect }) => {
    const s = await stage();
    await s.synthesizer(EMPTY, { refs: [ref('needed'), ref('spare', { optional: true })] });
    await s.compose('c', { synthesizer: { name: s.namespace } });
    await s.reaches('c', 'MissingInputs', /input needed: ConfigMap .*\/needed was not found/);
    const used = async () => (await s.status('c')).currentSynthesis?.inputRevisions.map(({ key }) => key);
    await s.put(configMap('needed'));
    await expect.poll(used).toEqual(['needed']);
    await s.put(configMap('spare'));
    await expect.poll(used).toEqual(['needed', 'spare']);
    await s.remove('ConfigMap', 'spare');
    await expect.poll(used).toEqual(['needed']);
    await s.remove('ConfigMap', 'needed');
    expect((await s.reaches('c', 'MissingInputs')).inputRevisions).toBeUndefined();
  });

  it('E10: synthesizes again when the ledger is deleted', async ({ expect }) => {
    const s = await stage();
    await s.emit('c', [configMap('a')]);
    const { resourceSlices } = (await s.reaches('c', 'Ready')).currentSynthesis;
    const { uid } = (await s.get('ConfigMap', 'a')).metadata;
    await s.remove('Secret', resourceSlices[0].name);
    await expect.poll(async () => (await s.status('c')).currentSynthesis.trigger).toBe('LedgerLost');
    await s.reaches('c', 'Ready');
    expect((await s.get('ConfigMap', 'a')).metadata.uid).toBe(uid);
    expect(await s.get('Secret', resourceSlices[0].name)).toBeDefined();
  });

  it('E11: completes a deletion in mid-synthesis', async ({ expect }) => {
    const s = await stage();
    await s.synthesizer(`sleep $PAUSE; echo '${resourceList([configMap('a')])}'`);
    const pausing = (value: string) =>
      s.compose('c', { synthesizer: { name: s.namespace }, synthesisEnv: [{ name: 'PAUSE', value }] });
    await pausing('0');
    await s.reaches('c', 'Ready');
    await pausing('600');
    await s.reaches('c', 'Synthesizing');
    await s.remove('Composition', 'c');
    await s.gone('Composition', 'c');
    expect([await s.names(), await s.list('Secret')]).toEqual([[], []]);
  });

  it('E12: holds higher deletion groups for a foreground object, and says Deleting meanwhile', async ({ expect }) => {
    const s = await stage();
    await s.emit('c', [
      configMap('low', {}, { 'deletion-group': 1 }),
      configMap('held', {}, { 'deletion-group': 2, 'deletion-strategy': 'foreground' }, { finalizers: [HOLD] }),
      configMap('high', {}, { 'deletion-group': 3 }),
      deployment('ungrouped'),
    ]);
    await s.reaches('c', 'Ready');
    await s.remove('Composition', 'c');
    await Promise.all([s.gone('ConfigMap', 'low'), s.gone('Deployment', 'ungrouped'), s.reaches('c', 'Deleting')]);
    await expect
      .poll(async () => (await s.status('c')).waitingFor)
      .toMatchObject([{ name: 'held', reason: expect.stringContaining(HOLD) }]);
    expect(await s.names()).toEqual(['held', 'high']);
    await s.release('held');
    await s.gone('Composition', 'c');
    expect(await s.names()).toEqual([]);
  });

  it('E14: prunes an orphan that is dropped, and leaves one when the Composition goes', async ({ expect }) => {
    const s = await stage();
    const orphans = (...names: string[]) => names.map((name) => configMap(name, {}, { 'deletion-strategy': 'orphan' }));
    await s.emit('c', orphans('a', 'b'));
    await s.reaches('c', 'Ready');
    await s.emit('c', orphans('a'));
    await s.reaches('c', 'Ready');
    await s.remove('Composition', 'c');
    await s.gone('Composition', 'c');
    expect(await s.names()).toEqual(['a']);
  });

  it('E15: completes a deletion with a disabled object and an unregistered kind', async ({ expect }) => {
    const s = await stage();
    await s.put(configMap('theirs', { a: '1' }));
    await s.emit('c', [
      configMap('theirs', { a: '2' }, { 'disable-reconciliation': true }),
      widget('nowhere.example.com', {}),
    ]);
    await expect.poll(async () => (await s.status('c'))?.waitingFor?.[0].reason).toContain('does not serve Widget');
    await s.remove('Composition', 'c');
    await s.gone('Composition', 'c');
    expect((await s.get('ConfigMap', 'theirs')).data).toEqual({ a: '1' });
  });

  it('E16: removes a dropped field whose ownership was lost', async ({ expect }) => {
    const s = await stage();
    await s.emit('c', [configMap('a', { kept: '1', dropped: '1' })]);
    await s.reaches('c', 'Ready');
    await s.emit('c', [configMap('a', { kept: '1', dropped: '1' })], { suspend: true });
    await s.reaches('c', 'Suspended');
    await s.patch('ConfigMap', 'a', { metadata: { managedFields: [{}] } });
    await s.patch('Composition', 'c', {
      spec: {
        suspend: false,
        synthesisEnv: [{ name: 'OUTPUT', value: resourceList([configMap('a', { kept: '1' })]) }],
      },
    });
    await s.reaches('c', 'Ready');
    expect((await s.get('ConfigMap', 'a')).data).toEqual({ kept: '1' });
  });

  it('E17: deletes by a Patch and makes the object again, once', async ({ expect }) => {
    const s = await stage();
    const { metadata: old } = await s.put(configMap('a', { old: '1' }));
    const deletion = [{ op: 'add', path: '/metadata/deletionTimestamp', value: 'now' }];
    await s.emit('c', [
      patchOf('a', deletion, { 'readiness-group': 1 }),
      configMap('a', { fresh: '1' }, { 'readiness-group': 2 }),
    ]);
    await s.reaches('c', 'Ready');
    const made = await s.get('ConfigMap', 'a');
    expect([made.data, made.metadata.uid === old.uid]).toEqual([{ fresh: '1' }, false]);
    await s.patch('ConfigMap', 'a', { data: { fresh: '2' } });
    await expect.poll(async () => (await s.get('ConfigMap', 'a'))?.data).toEqual({ fresh: '1' });
    await stays(async () => expect((await s.get('ConfigMap', 'a')).metadata.uid).toBe(made.metadata.uid));
  });

  it('E18: continues past a fail-open object that is gone or refused', async ({ expect }) => {
    const s = await stage();
    await s.emit('c', [
      configMap('a', {}, { 'fail-open': true }),
      configMap('b', { 'bad key': '' }, { 'fail-open': true }),
    ]);
    await s.reaches('c', 'Ready');
    await s.patch('Composition', 'c', { spec: { suspend: true } });
    await s.reaches('c', 'Suspended');
    await s.remove('ConfigMap', 'a');
    await s.remove('Composition', 'c');
    await s.gone('Composition', 'c');
    expect(await s.names()).toEqual([]);
  });

  it('E19: makes a dependency ready first, and keeps it until its dependent is gone', async ({ expect }) => {
    const s = await stage();
    await s.emit('b', [configMap('of-b', {}, {}, { finalizers: [HOLD] })], { dependsOn: [{ name: 'a' }] });
    const blockedBy = async (name: string) => (await s.status(name))?.dependencyStatus?.blockedBy;
    await s.reaches('b', 'WaitingOnDependencies');
    expect(await blockedBy('b')).toEqual([{ namespace: s.namespace, name: 'a', reason: 'DependencyNotFound' }]);
    await s.emit('a', [gate('of-a')]);
    await s.reaches('a', 'NotReady');
    await expect.poll(() => blockedBy('b')).toMatchObject([{ reason: 'DependencyNotReady' }]);
    expect(await s.names()).toEqual(['of-a']);
    await s.open('of-a');
    await s.reaches('b', 'Ready');

    await s.remove('Composition', 'a');
    await s.remove('Composition', 'b');
    await Promise.all([s.reaches('a', 'WaitingOnDependents'), s.reaches('b', 'Deleting')]);
    expect(await blockedBy('a')).toMatchObject([{ name: 'b', reason: 'DependentNotDeleted' }]);
    expect((await s.get('ConfigMap', 'of-a')).metadata.deletionTimestamp).toBeUndefined();
    await s.release('of-b');
    await s.gone('Composition', 'a');
    expect(await s.names()).toEqual([]);
  });

  it.for(['Background', 'Foreground'])(
    'E20: leaves the objects of a Symphony that is deleted in the %s',
    async (propagation, { expect }) => {
      const s = await stage();
      const variations = ['one', 'two'].map((name) => ({ synthesizer: { name: `${s.namespace}-${name}` } }));
      for (const [index, { synthesizer }] of variations.entries()) {
        await s.synthesizer(`echo '${resourceList([configMap(`of-${index}`)])}'`, {}, synthesizer.name);
      }
      await s.put({
        apiVersion: API,
        kind: 'Symphony',
        metadata: { name: 's', labels: s.labels },
        spec: { variations },
      });
      await s.until('it is ready', async () => (await s.get('Symphony', 's')).status?.ready);
      await s.remove('Symphony', 's', { propagation });
      await s.gone('Symphony', 's');
      expect([await s.list('Composition'), await s.list('Secret'), await s.names()]).toEqual([
        [],
        [],
        ['of-0', 'of-1'],
      ]);
    },
  );
}
