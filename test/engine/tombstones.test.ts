import { describe, expect, test } from 'vitest';
import { nextRevisionOf } from '../../src/revision/next-revision.ts';
import { stackStateOf, tally } from '../../src/revision/state.ts';
import { configMap, deployment, GATED, group, object, service, wave } from './objects.ts';
import { desiredOf, Rig } from './rig.ts';

const CHECK = { 'eno.azure.io/readiness': 'self.spec.ports.size() > 0' };
const HELD = { metadata: { finalizers: ['example.com/hold'] } };
const RELEASED = { metadata: { finalizers: null } };
const TIME = '2026-01-01T00:00:00Z';

describe('the next revision', () => {
  const first = {
    ...desiredOf([service('legacy', CHECK), configMap('stays')]),
    states: [{ ready: TIME }, { ready: TIME }],
  };
  const next = desiredOf([configMap('stays')]);
  const outline = ({ entries }) => entries.map(({ object, tombstone }) => `${object.name}${tombstone ? ' †' : ''}`);

  test('has a tombstone for a removed object, which starts unready', () => {
    const second = nextRevisionOf(first, next);
    expect(outline(second)).toEqual(['stays', 'legacy †']);
    expect(second.states).toEqual([{ ready: TIME }, {}]);
  });

  test('carries a tombstone until its deletion is confirmed, and not merely asked for', () => {
    const second = nextRevisionOf(first, next);
    expect(outline(nextRevisionOf({ ...second, states: [{}, { reconciled: true }] }, next))).toEqual([
      'stays',
      'legacy †',
    ]);
    expect(outline(nextRevisionOf({ ...second, states: [{}, { reconciled: true, deleted: true }] }, next))).toEqual([
      'stays',
    ]);
  });

  test('drops the tombstone of an object that returns', () => {
    expect(outline(nextRevisionOf(nextRevisionOf(first, next), first))).toEqual(['legacy', 'stays']);
  });
});

describe('the status of a stack', () => {
  const statusWith = (state) => stackStateOf(tally([{ reconciled: true, ready: TIME }, state]), false);

  test.each([
    ['Reconciling', {}],
    ['NotReady', { reconciled: true }],
    ['Ready', { reconciled: true, deleted: true, ready: TIME }],
    ['Ready', { kept: 'it is marked' }],
    ['Failed', { error: 'forbidden' }],
  ])('is %s with a tombstone in state %j', (status, state) => expect(statusWith(state)).toBe(status));

  test('counts a tombstone that is in the last of several slices', async () => {
    const rig = new Rig();
    const filler = Array.from({ length: 2100 }, (_, index) => configMap(`filler-${index}`));
    await rig.apply([service('legacy', CHECK), ...filler]);
    await rig.patch('Service', 'legacy', HELD);
    expect((await rig.apply(filler)).result).toBe('timeout');
    expect(rig.names('Secret').filter((name) => /-s\d\./.test(name))).toHaveLength(2);
    const held = (await rig.ledger())!;
    expect(held.states.at(-1)).toEqual({ reconciled: true });
    expect(stackStateOf(held.head.tally, false)).toBe('NotReady');

    await rig.patch('Service', 'legacy', RELEASED);
    expect((await rig.apply(filler)).result).toBe('ready');
    const { states, head } = (await rig.ledger())!;
    expect(states.at(-1)).toEqual({ reconciled: true, deleted: true, ready: expect.any(String) });
    expect(head.tally).toEqual(tally(states));
    expect(stackStateOf(head.tally, false)).toBe('Ready');
  });
});

describe('the position of a tombstone in the order', () => {
  test('with a readiness group, it follows lower groups, and higher ones wait until it is gone', async () => {
    const rig = new Rig();
    await rig.apply([service('legacy', { ...CHECK, ...group(1) })]);
    await rig.patch('Service', 'legacy', HELD);
    rig.log();
    rig.later(5000, () => rig.patch('ConfigMap', 'lower', { data: { open: 'yes' } }));
    rig.later(9000, () => rig.patch('Service', 'legacy', RELEASED));
    await rig.apply([configMap('higher', group(2)), configMap('lower', { ...GATED, ...group(0) })]);
    expect(rig.log('applied', 'ready', 'deleting', 'gone')).toEqual([
      ...['applied lower', 'ready lower', 'deleting legacy', 'gone legacy', 'applied higher'],
    ]);
  });

  test('without one, it goes once the rest is ready, highest wave first', async () => {
    const rig = new Rig();
    await rig.apply([configMap('early', wave(1)), configMap('late', wave(2))]);
    rig.log();
    rig.later(5000, () => rig.patch('ConfigMap', 'new', { data: { open: 'yes' } }));
    await rig.apply([configMap('new', { ...GATED, ...wave(3) })]);
    expect(rig.log('applied', 'ready', 'gone')).toEqual(['applied new', 'ready new', 'gone late', 'gone early']);
  });

  test('nothing is pruned while the rollout has not succeeded', async () => {
    const rig = new Rig();
    await rig.apply([configMap('old')]);
    expect((await rig.apply([configMap('new', GATED)])).result).toBe('timeout');
    expect(rig.names('ConfigMap')).toContain('old');
  });

  test('the rules that went with an object still say how it must go', async () => {
    const rig = new Rig();
    const rules = 'rules: [{name: r, match: {name: a}, to: delete, needs: {name: b, state: exists}}]';
    await rig.apply(desiredOf([configMap('b', wave(2)), configMap('a', wave(1)), configMap('c')], rules));
    const { prepared } = await rig.apply([configMap('c')]);
    expect(rig.log('gone')).toEqual(['gone a', 'gone b']);
    expect(prepared.warnings[0].message).toMatch(/gives way to a need/);
  });
});

describe('objects whose apply-needs match each other', () => {
  const needing = (name: string, targets: string) => configMap(name, { 'tideway.dev/apply-needs': targets });
  const base = configMap('base');

  describe.each(['ConfigMap/*', '1 of ConfigMap/*'])('as tombstones of two revisions, by %s', (targets) => {
    async function withBothLeft() {
      const rig = new Rig();
      await rig.apply([base, needing('first', targets)]);
      expect((await rig.apply([base, needing('second', targets), service('stuck', GATED)])).result).toBe('timeout');
      expect(rig.names('ConfigMap')).toEqual(['base', 'first', 'second']);
      return rig;
    }

    test('are pruned', async () => {
      const rig = await withBothLeft();
      expect((await rig.apply([base])).result).toBe('ready');
      expect(rig.names('ConfigMap')).toEqual(['base']);
    });

    test('are torn down, before what both needed', async () => {
      const rig = await withBothLeft();
      expect((await rig.apply([base, service('stuck', GATED)])).result).toBe('timeout');
      await rig.delete();
      expect(rig.names('ConfigMap')).toEqual([]);
      expect(rig.log('gone').findLast((line) => line !== 'gone stuck')).toBe('gone base');
    });
  });

  test('in one revision, are torn down before the object that met their quorums', async () => {
    const rig = new Rig();
    const pair = ['a', 'b'].map((name) => needing(name, '1 of ConfigMap/*'));
    expect((await rig.apply([...pair, configMap('c', wave(-1)), configMap('d')])).result).toBe('ready');
    await rig.delete();
    expect(rig.names('ConfigMap')).toEqual([]);
    expect(rig.log('gone').at(-1)).toBe('gone c');
  });
});

describe('the quorum that an object was applied on', () => {
  const onAny = configMap('subject', { 'tideway.dev/apply-needs': '1 of Deployment/* exists' });
  const running = { 'tideway.dev/ready-when': 'true' };

  async function orderOfGoing(objects) {
    const rig = new Rig();
    expect((await rig.apply(objects)).result).toBe('ready');
    await rig.delete();
    return rig.log('gone');
  }

  test('outlives it, though its pods mount the object', async () => {
    const mounting = deployment('a', running, { volumes: [{ name: 'v', configMap: { name: 'subject' } }] });
    const onTwo = configMap('subject', { 'tideway.dev/apply-needs': '2 of Deployment/* ready' });
    const order = await orderOfGoing([mounting, deployment('b', running), deployment('c', running), onTwo]);
    expect(order.slice(order.indexOf('gone subject'))).toEqual(expect.arrayContaining(['gone a', 'gone b']));
  });

  test('is kept by one that does not need the object in turn', async () => {
    const needing = deployment('a', { ...running, 'tideway.dev/delete-needs': 'ConfigMap/subject exists' });
    const order = await orderOfGoing([needing, deployment('b', running), onAny]);
    expect(order).toEqual(['gone a', 'gone subject', 'gone b']);
  });
});

describe('what may be pruned', () => {
  const claim = object('v1', 'PersistentVolumeClaim', 'data', { 'tideway.dev/ready-when': 'true' });

  test('everything, only with --allow-empty', async () => {
    const rig = new Rig();
    await rig.apply([configMap('only')]);
    await expect(rig.apply([])).rejects.toThrow('--allow-empty');
    await rig.apply([], { allowEmpty: true });
    expect(rig.names('ConfigMap')).toEqual([]);
  });

  test('a claim, only with --allow-delete', async () => {
    const rig = new Rig();
    await rig.apply([claim, configMap('other')]);
    await expect(rig.apply([configMap('other')])).rejects.toThrow('--allow-delete PersistentVolumeClaim');
    expect((await rig.ledger())!.revision.number).toBe(1);
    await rig.apply([configMap('other')], { allowDelete: ['PersistentVolumeClaim'] });
    expect(rig.names('PersistentVolumeClaim')).toEqual([]);
  });

  test.each([
    [{ 'tideway.dev/keep': 'true' }, true, true],
    [{ 'helm.sh/resource-policy': 'keep' }, true, true],
    [{ 'kapp.k14s.io/delete-strategy': 'orphan' }, true, true],
    [{ 'argocd.argoproj.io/sync-options': 'Prune=false' }, true, false],
    [{ 'argocd.argoproj.io/sync-options': 'Delete=false' }, false, true],
    [{ 'eno.azure.io/deletion-strategy': 'orphan' }, false, true],
  ])('%j: survives pruning %s, survives teardown %s', async (mark, survivesPruning, survivesTeardown) => {
    const rig = new Rig();
    await rig.apply([configMap('pruned', mark), configMap('declared', mark)]);
    expect((await rig.apply([configMap('declared', mark)])).result).toBe('ready');
    expect(rig.names('ConfigMap').includes('pruned')).toBe(survivesPruning);
    await rig.delete();
    expect(rig.names('ConfigMap').includes('declared')).toBe(survivesTeardown);
    expect(rig.names('ConfigMap').includes('pruned')).toBe(survivesPruning && survivesTeardown);
  });

  test('a hook that is to be kept outlasts its delete policy', async () => {
    const rig = new Rig();
    const hook = { 'helm.sh/hook': 'pre-install', 'helm.sh/hook-delete-policy': 'hook-succeeded' };
    await rig.apply([configMap('kept', { ...hook, 'tideway.dev/keep': 'true' }), configMap('spent', hook)]);
    expect(rig.names('ConfigMap')).toEqual(['kept']);
  });

  test('the claims of a StatefulSet are reported as staying', async () => {
    const rig = new Rig();
    const spec = { volumeClaimTemplates: [{ metadata: { name: 'data' } }] };
    await rig.apply([object('apps/v1', 'StatefulSet', 'db', { 'tideway.dev/ready-when': 'true' }, { spec })]);
    expect((await rig.delete())!.prepared.warnings).toEqual([
      { message: 'The claims of StatefulSet db (data-db-*) stay.' },
    ]);
  });

  test('a Namespace that holds a kept object is kept', async () => {
    const rig = new Rig();
    const kept = configMap('kept', { 'tideway.dev/keep': 'true' });
    await rig.apply([
      object('v1', 'Namespace', 'other'),
      { ...kept, metadata: { ...kept.metadata, namespace: 'other' } },
    ]);
    expect((await rig.delete({ force: true }))!.result).toBe('deleted');
    expect(rig.names('Namespace')).toContain('other');
    expect(rig.names('ConfigMap')).toEqual(['kept']);
  });

  test('nothing under a source that was not read, and nothing that moves between child stacks', async () => {
    const rig = new Rig();
    const [one, two, moved, hidden] = desiredOf([
      ...['one', 'two'].map((name) => object('argoproj.io/v1alpha1', 'Application', name)),
      ...['moved', 'hidden'].map((name) => configMap(name)),
    ]).entries;
    const read = (entry) => ({ ...entry, virtual: true, opens: true });
    const revision = (...entries) => ({ entries, rules: [], order: 'declared' as const });
    await rig.apply(revision(read(one), read(two), { ...moved, parent: 0 }, { ...hidden, parent: 0 }));
    await rig.apply(revision({ ...one, virtual: true }, read(two), { ...moved, parent: 1 }));
    expect(rig.log('gone', 'kept')).toEqual(['kept hidden']);
    await rig.apply(revision(read(one), read(two), { ...moved, parent: 1 }));
    expect(rig.log('gone', 'kept')).toEqual(['gone hidden']);
  });
});

test('a delete hook whose field another manager holds gets advice that `delete` can follow', async () => {
  const rig = new Rig();
  const annotations = { 'helm.sh/hook': 'pre-install,pre-delete', 'helm.sh/hook-delete-policy': 'hook-failed' };
  await rig.apply([configMap('hook', annotations), configMap('app')]);
  await rig.patch('ConfigMap', 'hook', { data: { key: 'edited' } });
  const { failures } = (await rig.delete())!;
  expect(failures.map(({ message }) => message)).toEqual([
    expect.stringMatching(/\.data\.key is managed by test\. Undo that change, or delete the object[^-]*$/),
  ]);
  await rig.cluster.delete(rig.address('ConfigMap', 'hook'), {});
  expect((await rig.delete())!.result).toBe('deleted');
});

describe('a delete hook that has left the input', () => {
  const hook = (name) => configMap(name, { 'helm.sh/hook': 'pre-delete' });

  test('does not run in the teardown', async () => {
    const rig = new Rig();
    await rig.apply([hook('old'), configMap('app')]);
    await rig.apply([hook('new'), configMap('app')]);
    rig.log();
    expect((await rig.delete())!.result).toBe('deleted');
    expect(rig.log('applied')).toEqual(['applied new']);
    expect(rig.names('ConfigMap')).toEqual(['new']);
  });

  test('does not run when its child stack leaves, though the hooks that leave with it do', async () => {
    const rig = new Rig();
    const [child, app, old, current] = desiredOf([
      object('argoproj.io/v1alpha1', 'Application', 'child'),
      ...[configMap('app'), hook('old'), hook('current')],
    ]).entries;
    const withChild = (...members) => ({
      ...desiredOf([]),
      entries: [app, { ...child, virtual: true, opens: true }, ...members.map((entry) => ({ ...entry, parent: 1 }))],
    });
    await rig.apply(withChild(old, current));
    await rig.apply(withChild(current));
    rig.log();
    await rig.apply({ ...desiredOf([]), entries: [app] });
    expect(rig.log('applied')).toEqual(['applied current']);
  });
});
