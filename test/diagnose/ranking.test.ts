import { expect, test } from 'vitest';
import { diagnoseRun } from '../../src/engine/diagnose-run.ts';
import { diagnosisJson } from '../../src/report/diagnosis.ts';
import { explanationLines } from '../../src/report/holdups.ts';
import { coloursFor } from '../../src/report/text-format.ts';
import { Rig } from '../engine/rig.ts';
import { conditions, held, ownedBy, podIn, Scene, widget } from './setup.ts';
import { definition, deployment, object, podSpec } from './stuck-states.ts';

const needing = (needs: string) =>
  widget('shop', { annotations: { 'tideway.dev/ready-needs': needs } }, { status: conditions('Ready', 'False') });
const STARTED = { state: { running: {} } };

test('the one broken object among 200 unready ones is the root cause', async () => {
  const scene = await Scene.of(needing('Deployment/app-*'));
  for (let index = 1; index <= 200; index++) {
    const name = `app-${String(index).padStart(3, '0')}`;
    const spec = podSpec({}, { envFrom: [{ secretRef: { name } }] });
    const owner = await scene.add(deployment(name, spec));
    const metadata = { labels: { app: name }, ...ownedBy(owner) };
    const [state, phase] = index === 150 ? [held('CreateContainerConfigError'), 'Pending'] : [STARTED, 'Running'];
    await scene.add(podIn(name, state, { spec, phase, metadata }));
  }
  const found = await scene.why('widget/shop');
  expect(found.texts.at(-1)).toBe('Secret app-150 does not exist in namespace default');
  expect([found, ...found.others].map(({ severity }) => severity)).toEqual(['broken', ...Array(4).fill('waiting')]);
  expect(found.repairs[0]!.text).toContain('Create Secret default/app-150');
  expect(found).toMatchObject({ unexamined: 0, unseen: [{ message: expect.stringContaining('195 more causes') }] });
});

test('it counts the objects that it leaves unexamined', async () => {
  const pods = Array.from({ length: 8 }, (_, index) => podIn(`p${index}`, held('ImagePullBackOff')));
  const found = await (await Scene.of(needing('Pod/p*'), ...pods)).why('widget/shop');
  expect(found.text).toContain('3 unready objects were not examined.');
  expect(diagnosisJson(found)).toMatchObject({ severity: 'broken', unexamined: 3 });
});

/** `count` pods that no node has taken yet, of which the 50th also lacks a Secret. */
function podsWithOneBroken(count: number) {
  return Array.from({ length: count }, (_, index) => {
    const spec = podSpec({}, index === 49 ? { envFrom: [{ secretRef: { name: 'login' } }] } : {});
    return object('v1', 'Pod', `p${index + 1}`, { spec });
  });
}

test('a run that times out names the broken object first', async () => {
  const { explanation, message } = await new Rig().apply(podsWithOneBroken(200));
  const [first, ...others] = explanation!.holdups;
  expect(message).toContain('Pod p50');
  expect(first!.diagnosis!.chain.at(-1)!.text).toBe('Secret login does not exist in namespace default');
  expect(others.map(({ severity }) => severity)).toEqual(Array(199).fill('waiting'));
  expect(explanation!.unexamined).toBe(0);
});

test('a run counts the objects that its diagnosis could not read', async () => {
  const rig = new Rig();
  const outcome = await rig.apply(podsWithOneBroken(5));
  rig.cluster.list = rig.cluster.get = () => new Promise(() => {});
  const explanation = await rig.clock.run(diagnoseRun(rig.site, outcome));
  expect(explanation.unexamined).toBe(5);
  expect(explanationLines(explanation, coloursFor({}, {}))).toContain('5 unready objects were not examined.');
});

test.for([
  [5, /Lease default\/1a2b\.example\.com is being renewed/],
  [60, /Bring back the operator/],
] as const)('an operator is known by its Lease, last renewed %i s ago', async ([age, expected]) => {
  const held = widget('w', { finalizers: ['example.com/clean-up'] });
  const scene = await Scene.of(held);
  const renewTime = new Date(scene.clock.now() - age * 1000).toISOString();
  const spec = { holderIdentity: 'laptop', leaseDurationSeconds: 15, renewTime };
  await scene.add(object('coordination.k8s.io/v1', 'Lease', '1a2b.example.com', { spec }));
  await scene.delete(held);
  const { text } = await scene.why('widget/w');
  expect(text).toMatch(expected);
  expect(text.includes('Bring back')).toBe(age > 15);
});

test('a PodCliqueSet whose cliques are stopping does not lack its operator', async () => {
  const set = object('tideway.dev/v1', 'PodCliqueSet', 'p', {}, { finalizers: ['tideway.dev/ordered-stop'] });
  const metadata = { labels: { 'app.kubernetes.io/part-of': 'p' }, finalizers: ['orphan.kubernetes.io/hold'] };
  const pod = podIn('p-0-worker', STARTED, { metadata });
  const scene = await Scene.of(definition('tideway.dev', 'PodCliqueSet'), set, pod);
  await scene.delete(set);
  expect(await scene.why('podcliqueset/p')).toMatchObject({
    texts: ['PodCliqueSet p is stopping its cliques'],
    others: [],
  });
  await scene.delete(pod);
  const { texts, text } = await scene.why('podcliqueset/p');
  expect(texts[0]).toContain('until Pod p-0-worker is gone');
  expect(text).not.toContain('handles tideway.dev/ordered-stop');
});

const items = [{ key: 'pasword', path: 'p' }];
const mounted = (volume) =>
  podSpec({ volumes: [{ name: 'v', ...volume }] }, { volumeMounts: [{ name: 'v', mountPath: '/v' }] });
const variable = (valueFrom) => ({ env: [{ name: 'P', valueFrom }] });
const fromSecret = variable({ secretKeyRef: { name: 'db', key: 'pasword' } });

test.for([
  ['a variable', podSpec({}, fromSecret), 'Secret'],
  [
    'a variable from a ConfigMap',
    podSpec({}, variable({ configMapKeyRef: { name: 'db', key: 'pasword' } })),
    'ConfigMap',
  ],
  ['an item of a volume', mounted({ secret: { secretName: 'db', items } }), 'Secret'],
  [
    'an item of a projected volume',
    mounted({ projected: { sources: [{ configMap: { name: 'db', items } }] } }),
    'ConfigMap',
  ],
  ['an optional item', mounted({ secret: { secretName: 'db', items, optional: true } }), undefined],
  [
    'a volume that nothing mounts',
    podSpec({ volumes: [{ name: 'v', secret: { secretName: 'db', items } }] }),
    undefined,
  ],
  [
    'a variable that an init container may write',
    podSpec({ initContainers: [{ name: 'i', image: 'i' }] }, fromSecret),
    undefined,
  ],
] as const)('a missing key: %s', async ([, spec, kind]) => {
  const scene = await Scene.of(
    object('v1', 'Secret', 'db', { stringData: { password: 'hunter2' } }),
    object('v1', 'ConfigMap', 'db', { data: { password: 'none' } }),
    podIn('p', held('ContainerCreating'), { spec }),
  );
  expect((await scene.why('pod/p')).texts).toEqual([
    kind
      ? `Pod p cannot start: ${kind} db has no key pasword; did you mean password?`
      : 'Pod p has not started on node n1',
  ]);
});
