// What counts as drift when other managers write to the same objects.
import { it } from 'vitest';
import { addressOf, auditedWrites, cluster } from '../../control-plane/live.ts';
import { definition } from '../../engine/objects.ts';
import { configMap, deployment, gate, stays, type Shard } from './test-namespace.ts';

export function drift({ stage }: Shard): void {
  it('repairs drift that a rival writes while the object is still awaited', async ({ expect }) => {
    const s = await stage();
    await s.compose('c', { resources: [{ ...gate('g'), data: { image: 'declared' } }] });
    await s.exists('ConfigMap', 'g');
    // One write both makes it ready and changes a declared value, so the last version that the run sees is the rival's.
    await s.patch('ConfigMap', 'g', { data: { go: 'yes', image: 'rival' } });
    await expect.poll(async () => (await s.get('ConfigMap', 'g')).data).toEqual({ go: 'yes', image: 'declared' });
    await s.reaches('c', 'Ready');
  });

  it('names an object whose status it cannot read, also after a repair', async ({ expect }) => {
    const s = await stage();
    const group = `${s.namespace}.example.com`;
    const widget = { apiVersion: `${group}/v1`, kind: 'Widget', metadata: { name: 'w' } };
    const crd = definition(group, 'Widget');
    // The schema's default stands in for an operator.
    const status = { type: 'object', properties: { phase: { type: 'string' } }, default: { phase: 'Sunny' } };
    crd.spec.versions[0].schema.openAPIV3Schema.properties = { status };
    await s.compose('c', { resources: [crd, widget, configMap('a', { v: 'declared' })] });
    const unverified = [{ group, kind: 'Widget', namespace: s.namespace, name: 'w', reason: 'status.phase is Sunny' }];
    expect((await s.reaches('c', 'Ready')).unverified).toEqual(unverified);
    await expect.poll(() => s.events('Unverified')).toEqual([expect.stringContaining('tideway.dev/ready-when')]);
    await s.patch('ConfigMap', 'a', { data: { v: 'rival' } });
    await expect.poll(async () => (await s.get('ConfigMap', 'a')).data.v).toBe('declared');
    await stays(async () => expect((await s.reaches('c', 'Ready')).unverified).toEqual(unverified));
  });

  it('reports drift that comes back after each repair, and keeps repairing it', async ({ expect }) => {
    const s = await stage();
    await s.compose('c', { resources: [configMap('a', { v: 'declared' })] });
    const value = async () => (await s.get('ConfigMap', 'a')).data.v;
    await s.reaches('c', 'Ready');
    for (let round = 1; round <= 10; round++) {
      if (round === 3) expect(await s.events('RepeatedDrift')).toEqual([]);
      await s.patch('ConfigMap', 'a', { data: { v: 'rival' } });
      await expect.poll(value).toBe('declared');
    }
    await expect.poll(() => s.events('RepeatedDrift')).toEqual([expect.stringContaining('/a was changed again')]);
  });

  it('repairs drift by a rival that uses its name, or that resets managedFields', async ({ expect }) => {
    const s = await stage();
    await s.compose('c', { resources: [configMap('a', { v: 'declared' })] });
    await s.reaches('c', 'Ready');
    const address = await addressOf('v1', 'ConfigMap', s.namespace, 'a');
    const data = { v: 'rival' };
    for (const write of [
      () => cluster.patch(address, { data }, { manager: 'tideway' }),
      () => cluster.apply(address, configMap('a', data), { manager: 'tideway' }),
      () => cluster.patch(address, { data, metadata: { managedFields: [{}] } }, { manager: 'rival' }),
    ]) {
      expect((await write()).data).toEqual(data);
      await expect.poll(async () => (await cluster.get(address)).data).toEqual({ v: 'declared' });
    }
  });

  it('sees no drift in keys that others add to an empty map, and sees it in an empty map that is replaced', async ({
    expect,
  }) => {
    const s = await stage();
    const web = deployment('web', { volumes: [{ name: 'v', emptyDir: {} }] });
    Object.assign(web.spec.template.metadata, { annotations: {} });
    Object.assign(web.spec.template.spec.containers[0], { resources: { limits: {} } });
    await s.compose('c', { resources: [configMap('empty', {}), configMap('null', null), web] });
    await s.reaches('c', 'Ready');
    const editPods = (template: object) => s.patch('Deployment', 'web', { spec: { template } });
    await Promise.all(['empty', 'null'].map((name) => s.patch('ConfigMap', name, { data: { theirs: 'x' } })));
    await s.patch('ConfigMap', 'empty', { data: null });
    await editPods({ metadata: { annotations: { restartedAt: 'now' } } });
    await editPods({ spec: { containers: [{ name: 'main', image: 'none', resources: { limits: { cpu: '1' } } }] } });
    await stays(async () => expect(await s.events('Drift')).toEqual([]));

    await editPods({ spec: { volumes: [{ name: 'v', secret: { secretName: 'theirs' } }] } });
    await expect.poll(() => s.events('Drift')).toEqual([`Deployment ${s.namespace}/web was changed`]);
    await s.reaches('c', 'Reconciling', /more than 1 volume type/);
    const writes = auditedWrites().filter(
      ({ namespace, resource, user }) =>
        namespace === s.namespace && resource === 'configmaps' && /^system:/.test(user),
    );
    expect(writes.map(({ name }) => name).sort()).toEqual(['empty', 'null']);
  });
}
