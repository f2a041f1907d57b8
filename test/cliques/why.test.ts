import { expect, it } from 'vitest';
import { conditions, held, ownedBy, podIn, Scene } from '../diagnose/setup.ts';
import { definition, object } from '../diagnose/stuck-states.ts';
import { clique, IN_ORDER, set } from './sets.ts';

it("explains Grove's set by the order that its PodCliques state", async () => {
  const kinds = ['PodCliqueSet', 'PodClique', 'PodCliqueScalingGroup'];
  const scene = await Scene.of(...kinds.map((kind) => definition('grove.io', kind, {}, 'v1alpha1')));
  const body = set([clique('leader', 2), clique('worker', 1)], IN_ORDER);
  const owner = await scene.add({ ...body, apiVersion: 'grove.io/v1alpha1', status: { observedGeneration: 1 } });
  const labels = { 'app.kubernetes.io/part-of': 'p', 'grove.io/podcliqueset-replica-index': '0' };
  const add = async (name: string, spec: object, ...states: object[]) => {
    const metadata = { labels, ...ownedBy(owner, { controller: true }) };
    const made = await scene.add(object('grove.io/v1alpha1', 'PodClique', `p-0-${name}`, { spec }, metadata));
    for (const [index, state] of states.entries()) {
      const own = { ...labels, 'grove.io/podclique': `p-0-${name}`, 'grove.io/podclique-pod-index': String(index) };
      const pod = podIn(`p-0-${name}-x${index}`, state, {
        metadata: { labels: own, ...ownedBy(made, { controller: true }) },
      });
      await scene.add(
        'ready' in state ? { ...pod, status: { phase: 'Running', ...conditions('Ready', 'True') } } : pod,
      );
    }
  };
  await add('leader', { replicas: 2, minAvailable: 2 }, { ready: true }, held('ImagePullBackOff'));
  await add('worker', { replicas: 1, minAvailable: 1, startsAfter: ['p-0-leader'] }, held('PodInitializing'));

  expect((await scene.why('PodCliqueSet/p')).texts).toEqual([
    'worker waits for leader: 1 of 2 ready; leader-1 is in ImagePullBackOff',
    expect.stringContaining('Pod p-0-leader-x1'),
  ]);
});
