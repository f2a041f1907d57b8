import { expect, test } from 'vitest';
import { ownedBy, running, Scene, widget } from './setup.ts';
import { account, definition, deployment, mayUpdate, object, podSpec, service, webhook } from './stuck-states.ts';

const finalizers = ['example.com/clean-up'];
const stuck = widget('w', { finalizers });
const operator = running(deployment('widgets', podSpec({ serviceAccountName: 'widgets' })));
const rights = account('default', 'widgets', mayUpdate('example.com', 'widgets'));

async function terminating(...objects) {
  const scene = await Scene.of(...objects);
  await scene.add(stuck, 'widgets');
  await scene.delete(stuck);
  return scene;
}

test('a running operator is named, and its log comes first', async () => {
  const { texts, repairs } = await (await terminating(operator, ...rights)).why('widget/w');
  expect(texts).toEqual([expect.stringContaining('though its operator, Deployment default/widgets, is running')]);
  expect(repairs[0]!.kubectl!.slice(0, 2)).toEqual(['logs', 'deployment.apps/widgets']);
});

test('of workloads that share rights, the one that added the finalizer is the operator', async () => {
  const sibling = running(deployment('dashboard', podSpec({ serviceAccountName: 'widgets' })));
  const scene = await terminating(
    deployment('widgets', podSpec({ serviceAccountName: 'widgets' }), 0),
    sibling,
    ...rights,
  );
  expect((await scene.why('widget/w')).texts.at(-1)).toBe('Deployment widgets is scaled to zero');
});

test.each([
  ['binding', rights.slice(0, 2)],
  ['account', rights.slice(1)],
])('an operator that has lost its %s', async (_, rest) => {
  const { texts } = await (await terminating(operator, ...rest)).why('widget/w');
  expect(texts).toEqual([expect.stringContaining('has lost its service account or its rights over Widget')]);
});

test('an operator with rights over everything has not lost them', async () => {
  const scene = await terminating(operator, ...account('default', 'widgets', mayUpdate('*', '*')));
  expect((await scene.why('widget/w')).texts[0]).toContain('is running');
});

test("on a built-in kind, a finalizer's domain leads to its operator", async () => {
  const [ours, theirs] = ['widgets.example.com/keep', 'example.org/keep'].map((finalizer, index) =>
    object('v1', 'ConfigMap', `c${index}`, {}, { finalizers: [finalizer] }),
  );
  const scene = await Scene.of(operator, ...rights, ours, theirs);
  for (const each of [ours, theirs]) await scene.delete(each);
  expect((await scene.why('cm/c0')).texts[0]).toContain('its operator, Deployment default/widgets, is running');
  expect((await scene.why('cm/c1')).texts[0]).toContain('no operator that would remove it is found');
});

test('a dead webhook on updates is reported before the finalizer whose removal it blocks', async () => {
  const rule = { apiGroups: ['example.com'], operations: ['UPDATE'], resources: ['widgets'] };
  const around = [operator, ...rights, service('guard'), deployment('guard', podSpec(), 0)];
  expect((await (await terminating(...around, webhook('default', rule))).why('widget/w')).texts).toEqual([
    'Widget w cannot lose its finalizers until Service guard has a ready pod',
    'Service guard has no ready endpoint until Deployment guard has a ready pod',
    'Deployment guard is scaled to zero',
  ]);
  const harmless = [
    webhook('default', rule, { failurePolicy: 'Ignore' }),
    webhook('default', { ...rule, operations: ['CREATE'] }),
    webhook('default', rule, { namespaceSelector: { matchLabels: { other: 'one' } } }),
  ];
  for (const each of harmless)
    expect((await (await terminating(...around, each)).why('widget/w')).text).not.toContain('guard');
});

test('a webhook configuration and a Service can be asked about themselves', async () => {
  const scene = await Scene.of(service('guard'), webhook('default', { operations: ['CREATE'], resources: ['pods'] }));
  for (const target of ['validatingwebhookconfiguration/default', 'svc/guard'])
    expect((await scene.why(target)).texts.at(-1)).toContain('Service guard has no backend');
  await scene.add(running(deployment('guard')));
  expect(await scene.why('validatingwebhookconfiguration/default')).toMatchObject({ stuck: false });
});

test("a user's rule is followed, and pointed at", async () => {
  const scene = (await terminating(operator, ...rights)).withRules(`rules:
  - name: widget-logs-out
    match: {kind: Widget}
    to: delete
    needs: {group: '', kind: Secret, name: login, state: exists}
    because: It logs out with that Secret.`);
  const { texts, text } = await scene.why('widget/w');
  expect(texts).toEqual([
    'Widget w does not go away until Secret login exists',
    'Secret login does not exist in namespace default',
  ]);
  expect(text).toContain('(rule widget-logs-out, tideway.yaml:2)');
});

test('two objects that each wait for the other to go are a loop', async () => {
  const pair = [
    ['a', 'b'],
    ['b', 'a'],
  ].map(([name, other]) =>
    widget(name, { finalizers, annotations: { 'tideway.dev/delete-needs': `Widget/${other} gone` } }),
  );
  const scene = await Scene.of(operator, ...rights, ...pair);
  for (const each of pair) await scene.delete(each);
  expect(await scene.why('widget/a')).toMatchObject({
    loopsTo: 0,
    texts: ['Widget a does not go away until Widget b is gone', 'Widget b does not go away until Widget a is gone'],
  });
});

test('a deletion in the foreground leads to the dependent that blocks it', async () => {
  const scene = await Scene.of();
  const owner = await scene.add(object('v1', 'ConfigMap', 'owner'));
  await scene.add(widget('w', { finalizers, ...ownedBy(owner, { blockOwnerDeletion: true }) }));
  await scene.delete(owner, { propagation: 'Foreground' });
  expect((await scene.why('cm/owner')).texts).toEqual([
    'ConfigMap owner does not go away until Widget w is gone',
    expect.stringContaining('no operator'),
  ]);
});

test('a Namespace with no conditions, and a CRD, lead to what is left in them', async () => {
  const namespace = object('v1', 'Namespace', 'team');
  const scene = await Scene.of(
    namespace,
    ...['a', 'b', 'c'].map((name) => widget(name, { finalizers, namespace: 'team' })),
  );
  await scene.delete(namespace);
  await scene.delete(definition('example.com', 'Widget'));
  for (const target of ['ns/team', 'crd/widgets.example.com']) {
    const { chain, others } = await scene.why(target);
    expect(chain).toMatchObject([
      { because: expect.stringContaining('2 more of that kind') },
      { text: expect.stringContaining('Widget a is held by the finalizer') },
    ]);
    expect(others).toEqual([]);
  }
});
