import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, describe, expect, it } from 'vitest';
import { tideway } from '../cli.ts';
import { plane } from '../control-plane/live.ts';
import {
  CANNOT_PULL,
  cliqueHarness,
  conditionOf,
  idOf,
  isGated,
  isOpen,
  isReady,
  SCHEDULED,
  UNREADY,
  until,
} from './harness.ts';
import { clique, EXPLICIT, IN_ORDER, set, workload } from './sets.ts';

const { stage, start } = await cliqueHarness();
const controller = start();
afterAll(() =>
  expect(
    controller.logs().filter(({ level, error }) => level === 'error' && !error.includes('exceeded quota')),
  ).toEqual([]),
);

const X0_C = ['x-0-c-0', 'x-0-c-1', 'x-0-c-2'];
const X1_C = ['x-1-c-0', 'x-1-c-1', 'x-1-c-2'];
const BOTH_B = ['x-0-b-0', 'x-1-b-0'];

describe.concurrent('start-up order', () => {
  it('SO-1: in order, with full quorums', async () => {
    const s = await stage(workload(3));
    await s.hasPods(10);
    await s.ready('a-0');
    await s.opens();
    await s.ready('a-1');
    await s.opens(...BOTH_B);
    await s.ready('x-0-b-0');
    await s.opens(...BOTH_B);
    await s.ready('x-1-b-0');
    await s.opens(...BOTH_B, ...X0_C, ...X1_C);
  });

  it.for([
    ['SO-2: in order', 4],
    ['SO-4: explicit', 6],
  ] as const)('%s, with quorums of one', async ([, number]) => {
    const s = await stage(workload(number));
    await s.hasPods(10);
    await s.opens();
    await s.ready('a-1');
    await s.opens(...BOTH_B);
    await s.ready('x-1-b-0');
    await s.opens(...BOTH_B, ...X1_C);
    expect(s.ids(isReady)).toEqual(['a-1', 'x-1-b-0']);
    await s.ready('x-0-b-0');
    await s.opens(...BOTH_B, ...X0_C, ...X1_C);
    expect(s.ids(isReady)).not.toContain('a-0');
  });

  it('SO-3: explicit, against the order of the list', async () => {
    const s = await stage(workload(5));
    await s.hasPods(10);
    await s.ready('a-1');
    await s.opens();
    await s.ready('a-0');
    await s.opens(...X0_C, ...X1_C);
    await s.ready(...X0_C, 'x-1-c-0', 'x-1-c-2');
    await s.opens(...X0_C, ...X1_C);
    await s.ready('x-1-c-1');
    await s.opens(...X0_C, ...X1_C, ...BOTH_B);
  });

  it('opens at minAvailable of each parent, while their other pods are unready', async () => {
    const child = clique('child', 1, { startsAfter: ['one', 'two'] });
    const s = await stage(
      set([clique('one', 5, { minAvailable: 3 }), clique('two', 2, { minAvailable: 1 }), child], EXPLICIT),
    );
    await s.ready('one-0', 'one-4', 'two-0', 'two-1');
    await s.opens();
    await s.set(UNREADY, 'two-0', 'two-1');
    await s.ready('one-2');
    await s.opens();
    await s.ready('two-1');
    await s.opens('child-0');
  });

  it('counts no terminating pod, and no pod of a clique with a similar name', async () => {
    const cliques = [
      clique('db', 2),
      clique('db-proxy', 2),
      clique('web-db', 1, { startsAfter: ['db'] }, { priority: 0 }),
    ];
    const s = await stage(set(cliques, EXPLICIT));
    await s.ready('db-0', 'db-proxy-0', 'db-proxy-1');
    const release = await s.hold('db-0');
    await s.kill('db-0');
    await s.ready('db-1');
    await s.opens();
    await s.ready('db-0');
    await s.opens('web-db-0');
    await release();
  });

  it('makes a replacement wait again, and leaves the others open', async () => {
    const s = await stage(set([clique('leader', 1), clique('worker', 2)], IN_ORDER));
    await s.ready('leader-0');
    await s.opens('worker-0', 'worker-1');
    await s.set(UNREADY, 'leader-0');
    await s.kill('worker-1');
    await s.hasPods(3);
    await s.opens('worker-0');
    await s.ready('leader-0');
    await s.opens('worker-0', 'worker-1');
  });

  it('opens the gates of a set that comes back into its shard', async () => {
    const s = await stage(set([clique('leader', 1), clique('worker', 1)], IN_ORDER));
    await s.hasPods(2);
    await s.patch('PodCliqueSet', 'p', { metadata: { labels: { shard: 'another' } } });
    // One watch brings both changes, in order. So the controller has seen the first once it has acted on the second.
    await s.apply({ ...set([clique('a', 1)], {}, { replicas: 0 }), metadata: { name: 'marker' } });
    await s.reports({ status: 'True' }, 'marker');
    await s.ready('leader-0');
    await sleep(500);
    expect(s.ids(isOpen)).toEqual([]);
    await s.patch('PodCliqueSet', 'p', { metadata: { labels: { shard: s.shard } } });
    await s.opens('worker-0');
  });

  it('keeps the replicas of a set apart', async () => {
    const s = await stage(set([clique('leader', 1), clique('worker', 1)], IN_ORDER, { replicas: 2 }));
    await s.hasPods(4);
    await s.ready('p-1-leader-0');
    await s.opens('p-1-worker-0');
  });

  it('says what it waits for, in its status and to `tideway why`', async () => {
    const s = await stage(set([clique('leader', 2), clique('worker', 2), clique('last', 1)], IN_ORDER));
    await s.ready('leader-0');
    await s.set(CANNOT_PULL, 'leader-1');
    const message = 'worker waits for leader: 1 of 2 ready; leader-1 is in ImagePullBackOff';
    await s.reports({ status: 'False', message });
    const { stdout } = await tideway(['why', 'PodCliqueSet/p', '-n', s.namespace, '--kubeconfig', plane.kubeconfig]);
    expect(stdout).toContain(message);
  });
});

describe.concurrent('gangs', () => {
  it('GS-2: a new replica of a group is a gang of its own, held until the base gang is scheduled', async () => {
    const s = await stage(workload(1));
    await until(() => expect(s.ids((pod) => !isGated(pod))).toHaveLength(10));
    await s.set(SCHEDULED, ...s.ids().slice(1));
    await s.scale('PodCliqueScalingGroup', 'p-0-x', 3);
    await s.hasPods(14);
    await s.settled();
    const added = s.pods(/^x-2-/);
    expect(s.ids(isGated)).toEqual(added.map(idOf));
    for (const { metadata } of added)
      expect(metadata.labels).toMatchObject({ 'tideway.dev/podgang': 'p-0-x-0', 'tideway.dev/base-podgang': 'p-0' });
    expect((await s.get('PodClique', 'p-0-x-2-c')).status.scheduleGatedReplicas).toBe(3);

    await s.set(SCHEDULED, 'a-0');
    await until(() => expect(s.ids(isGated)).toEqual([]));
    await s.up(14);
  });

  it("lifts its own scheduling gate, and leaves another controller's", async () => {
    const body = workload(2);
    const [ours, theirs] = [{ name: 'tideway.dev/podgang-pending-creation' }, { name: 'example.com/queue' }];
    body.spec.template.cliques[1].spec.podSpec.schedulingGates = [theirs];
    const s = await stage(body);
    expect((await s.pod('x-1-b-0')).spec.schedulingGates).toEqual([theirs, ours]);
    await until(() => expect(s.pods(/^x-0-b/)[0].spec.schedulingGates).toEqual([theirs]));
    await s.patch('Pod', (await s.pod('x-0-b-0')).metadata.name, { spec: { schedulingGates: null } });
    await s.set(SCHEDULED, 'a-0', 'x-0-b-0', 'x-0-c-0');
    await until(() => expect(s.ids(isGated)).toEqual(['x-1-b-0']));
    await until(() => expect(s.pods(/^x-1-b/)[0].spec.schedulingGates).toEqual([theirs]));
  });

  it('holds a gang of which a quota admits only part, and spends the quota on the quorums first', async () => {
    const s = await stage();
    const quota = async (pods: string) => {
      await s.apply({ apiVersion: 'v1', kind: 'ResourceQuota', metadata: { name: 'q' }, spec: { hard: { pods } } });
      await until(async () => expect((await s.get('ResourceQuota', 'q')).status.hard).toEqual({ pods }));
    };
    await quota('3');
    await s.apply(set([clique('a', 5, { minAvailable: 2 }), clique('b', 2)]));
    await s.reports({ reason: 'PodCreationFailed', message: expect.stringContaining('exceeded quota') });
    await s.settled();
    expect(s.ids(isGated)).toHaveLength(3);
    await quota('4');
    await until(() => expect(s.ids((pod) => !isGated(pod))).toEqual(['a-0', 'a-1', 'b-0', 'b-1']));
  });

  it('does not count waiting for a parent as falling below minAvailable', async () => {
    const s = await stage(set([clique('leader', 1), clique('worker', 1)], IN_ORDER));
    await s.set(SCHEDULED, 'leader-0', 'worker-0');
    await until(async () => {
      const worker = await s.get('PodClique', 'p-0-worker');
      expect(conditionOf(worker, 'MinAvailableBreached')).toMatchObject({
        status: 'False',
        reason: 'SufficientReadyPods',
      });
      expect(conditionOf(worker, 'PodCliqueScheduled').status).toBe('True');
    });
  });
});
