import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, describe, expect, it } from 'vitest';
import { auditedWrites } from '../control-plane/live.ts';
import { cliqueHarness, conditionOf, idOf, isGated, isReady, UNREADY, until, type TestNamespace } from './harness.ts';
import { clique, EXPLICIT, IN_ORDER, set, workload } from './sets.ts';

const { stage, start } = await cliqueHarness();
const controller = start();
afterAll(() => expect(controller.logs().filter(({ level }) => level === 'error')).toEqual([]));

const SOON = { terminationDelay: '1s' };
/** Longer than that delay, with its rounding. */
const PAST_THE_DELAY = 2500;
const noRoom = () => false;
const imageOf = (pod): string => pod.spec.containers[0].image;
const isNew = (pod): boolean => imageOf(pod) === 'app:2';

function withImage(body, image: string, ...names: string[]) {
  const changed = structuredClone(body);
  for (const { name, spec } of changed.spec.template.cliques)
    if (names.includes(name)) spec.podSpec.containers[0].image = image;
  return changed;
}

function replaced(s: TestNamespace, before: string[], count: number) {
  return until(() => {
    expect(s.uids()).toHaveLength(before.length);
    expect(s.uids().filter((uid) => !before.includes(uid))).toHaveLength(count);
  });
}

describe.concurrent('gang termination', () => {
  it('GT-1: a pod that cannot be replaced ends the whole replica, after the delay', async () => {
    const s = await stage(workload(1, { terminationDelay: '2s' }));
    await s.up(10);
    const before = s.uids();
    s.run(noRoom);
    const lost = Date.now();
    await s.kill('a-0');
    await until(async () => {
      const breach = conditionOf(await s.get('PodClique', 'p-0-a'), 'MinAvailableBreached');
      expect(breach).toMatchObject({ status: 'True', reason: 'ScheduledReplicasBelowMinAvailable' });
    });
    await until(() => expect(s.deletions().length).toBeGreaterThan(1));
    expect(Date.now() - lost).toBeGreaterThanOrEqual(2000);
    await replaced(s, before, 10);
    await until(async () => expect((await s.list('Event')).map(({ reason }) => reason)).toContain('GangTerminated'));
    await s.up(10);
  });

  it('GT-3: losing a pod above minAvailable is tolerated, and losing another is not', async () => {
    const s = await stage(workload(2, SOON));
    await s.up(10);
    const before = s.uids();
    s.run(noRoom);
    await s.kill('a-0');
    await sleep(PAST_THE_DELAY);
    await replaced(s, before, 1);
    await s.kill('a-1');
    await replaced(s, before, 10);
  });

  it('GT-5: only the failed replica of a group is recreated while enough others are healthy', async () => {
    const s = await stage(workload(2, SOON));
    await s.up(10);
    const [before, others] = [s.uids(), s.uids(/^(a|x-1)-/)];
    s.run(noRoom);
    await s.kill('x-0-c-0', 'x-0-c-1', 'x-0-c-2');
    await replaced(s, before, 4);
    await sleep(PAST_THE_DELAY);
    expect(s.uids(/^(a|x-1)-/)).toEqual(others);
  });

  it('ends the whole replica when a group falls below its own minAvailable, and only once', async () => {
    const s = await stage(workload(1, SOON));
    await s.up(10);
    const before = s.uids();
    s.run(noRoom);
    await s.set(UNREADY, 'x-1-b-0');
    await replaced(s, before, 10);
    const after = s.uids();
    await sleep(PAST_THE_DELAY);
    expect(s.uids()).toEqual(after);
  });

  it('spares a replica whose clique is scaled to nothing, also while that comes back', async () => {
    const s = await stage(set([clique('a', 1), clique('b', 1)], SOON));
    await s.up(2);
    s.run(noRoom);
    for (const replicas of [0, 1]) {
      await s.scale('PodClique', 'p-0-b', replicas);
      await s.hasPods(1 + replicas);
      await until(async () =>
        expect(conditionOf(await s.get('PodClique', 'p-0-b'), 'Established').status).toBe('False'),
      );
      await sleep(PAST_THE_DELAY);
    }
    expect(s.deletions()).toEqual(['b-0']);
  });

  it('spares a gang that recovers in time, and one that was never scheduled', async () => {
    const [recovers, unplaced] = await Promise.all([
      stage(workload(1, { terminationDelay: '10s' })),
      stage(workload(1, SOON)),
    ]);
    await recovers.up(10);
    await recovers.set(UNREADY, 'a-0');
    await until(async () =>
      expect(conditionOf(await recovers.get('PodClique', 'p-0-a'), 'MinAvailableBreached').reason).toBe(
        'InsufficientReadyPods',
      ),
    );
    await Promise.all([recovers.ready('a-0'), sleep(11_200)]);
    expect([...recovers.deletions(), ...unplaced.deletions()]).toEqual([]);
  });
});

describe.concurrent('scaling', () => {
  it('removes unready pods first, and fills the lowest gap', async () => {
    const s = await stage(set([clique('a', 4, { minAvailable: 1 })]));
    await s.up(4);
    await s.set(UNREADY, 'a-1');
    await s.settled();
    await s.scale('PodClique', 'p-0-a', 3);
    await until(() => expect(s.ids()).toEqual(['a-0', 'a-2', 'a-3']));
    await s.scale('PodClique', 'p-0-a', 5);
    await until(() => expect(s.ids()).toEqual(['a-0', 'a-1', 'a-2', 'a-3', 'a-4']));
  });

  it('does not count a terminating pod as one too many', async () => {
    const s = await stage(set([clique('a', 3, { minAvailable: 1 })]));
    await s.up(3);
    const release = await s.hold('a-0', 'a-1', 'a-2');
    await s.scale('PodClique', 'p-0-a', 2);
    await s.hasPods(2);
    await s.scale('PodClique', 'p-0-a', 1);
    await s.hasPods(1);
    await s.settled();
    expect(s.deletions()).toHaveLength(2);
    expect(s.ids(isReady)).toHaveLength(1);
    await release();
  });

  it('scales sets and groups in from the highest index, and keeps a scale through an edit', async () => {
    const body = workload(2, {}, { replicas: 2 });
    const s = await stage(body);
    await s.up(20);
    await s.scale('PodCliqueScalingGroup', 'p-0-x', 1);
    await s.scale('PodClique', 'p-0-a', 3);
    await s.apply(withImage(workload(2), 'app:2', 'a'));
    await until(() => expect(s.ids(isNew)).toEqual(['a-0', 'a-1', 'a-2']));
    await until(async () => {
      expect(await s.names('PodClique')).toEqual(['p-0-a', 'p-0-x-0-b', 'p-0-x-0-c']);
      expect(await s.names('Service')).toEqual(['p-0']);
      expect(await s.names('PodCliqueScalingGroup')).toEqual(['p-0-x']);
    });
  });

  it('replaces an evicted pod, but not one that was meant to end', async () => {
    const s = await stage(set([clique('a', 1), clique('job', 1, {}, { restartPolicy: 'OnFailure' })]));
    await s.up(2);
    const before = s.uids();
    await s.set({ phase: 'Succeeded', conditions: [] }, 'job-0');
    await s.set({ phase: 'Failed', reason: 'Evicted', conditions: [] }, 'a-0');
    await replaced(s, before, 1);
    await s.settled();
    expect(s.deletions()).toEqual(['a-0']);
  });
});

describe.concurrent('updates', () => {
  it('RU-10: with no room it takes one pod and waits, without ending the gang', async () => {
    const body = workload(1, SOON);
    const s = await stage(body);
    await s.up(10);
    s.run(noRoom);
    await s.apply(withImage(body, 'app:2', 'a'));
    await until(() => expect(s.ids(isNew)).toHaveLength(1));
    await s.reports({ status: 'False' });
    await sleep(PAST_THE_DELAY);
    expect(s.deletions()).toHaveLength(1);
    const { status } = await s.get('PodClique', 'p-0-a');
    expect(conditionOf({ status }, 'MinAvailableBreached')).toMatchObject({
      status: 'Unknown',
      reason: 'UpdateInProgress',
    });
    expect(status.updateProgress.readyPodsSelectedToUpdate.current).toMatch(/^p-0-a-/);
    expect((await s.get('PodCliqueSet')).status.updateProgress.currentlyUpdating).toMatchObject([{ replicaIndex: 0 }]);

    s.run();
    const done = await s.reports({ status: 'True' });
    expect(done.status).toMatchObject({ updatedReplicas: 1, updateProgress: { updateEndedAt: expect.any(String) } });
    await until(() => expect(s.deletions().sort()).toEqual(['a-0', 'a-1']));
  });

  it('follows the start-up order, one replica at a time, and stays at minAvailable where there is slack', async () => {
    const body = workload(6, {}, { replicas: 2 });
    const s = await stage(body);
    await s.up(20);
    const from = s.history.length;
    await s.apply(withImage(body, 'app:2', 'a', 'c'));
    await s.reports({ status: 'True' });
    await until(() => expect(s.ids((pod) => isNew(pod) && isReady(pod))).toHaveLength(16));

    const cliques = s.deletions().map((id) => id.replace(/-\d$/, ''));
    const ofReplica = ['a', 'x-0-c', 'x-0-b', 'x-1-c', 'x-1-b'];
    expect([...new Set(cliques)]).toEqual([...ofReplica, ...ofReplica.map((name) => `p-1-${name}`)]);
    for (const { ready } of s.readyOverTime().slice(from)) {
      for (const prefix of ['', 'p-1-']) {
        const has = (name: string) => ready.some((id) => id.startsWith(prefix + name));
        expect([has('a-'), (has('x-0-b') && has('x-0-c')) || (has('x-1-b') && has('x-1-c'))]).toEqual([true, true]);
      }
    }
  });

  it('replaces no ready pod when only minAvailable are ready', async () => {
    const body = set([clique('a', 3, { minAvailable: 2 })]);
    const s = await stage(body);
    await s.up(3);
    s.run(noRoom);
    await s.set(UNREADY, 'a-2');
    await s.settled();
    await s.apply(withImage(body, 'app:2', 'a'));
    await until(() => expect(s.ids(isNew)).toEqual(['a-2']));
    await s.settled();
    expect(s.deletions()).toEqual(['a-2']);
    await s.up(3);
    await until(() => expect(s.ids(isNew)).toHaveLength(3));
  });

  it('updates a dependent that never ran, though its parent is not ready', async () => {
    const body = set([clique('a', 1), clique('b', 1)], IN_ORDER);
    const s = await stage(body);
    await s.hasPods(2);
    await s.apply(withImage(body, 'app:2', 'b'));
    await until(() => expect(s.ids(isNew)).toEqual(['b-0']));
  });

  it('keeps the stop order, and finishes, where a group is on both sides of a clique', async () => {
    const cliques = [clique('a', 1), clique('b', 1), clique('c', 1)];
    const body = set(cliques, { ...IN_ORDER, podCliqueScalingGroups: [{ name: 'g', cliqueNames: ['a', 'c'] }] });
    const s = await stage(body);
    await s.up(3);
    const release = await s.hold('g-0-c-0');
    await s.apply(withImage(body, 'app:2', 'a', 'b', 'c'));
    await until(() => expect(s.deletions()).toContain('g-0-c-0'));
    await sleep(500);
    expect(s.deletions()).toEqual(['g-0-c-0']);
    await release();
    await s.reports({ status: 'True' });
    await until(() => expect(s.deletions()).toEqual(['g-0-c-0', 'g-0-a-0', 'b-0']));
  });

  it('OD-3: OnDelete changes only replacements, and scales in the old pod', async () => {
    const body = workload(2, {}, { updateStrategy: { type: 'OnDelete' } });
    const s = await stage(body);
    await s.up(10);
    await s.apply(withImage(body, 'app:2', 'a', 'b'));
    const { status } = await s.reports({ status: 'True' });
    expect(status).toMatchObject({ updatedReplicas: 0, updateProgress: { updateEndedAt: expect.any(String) } });
    await until(async () =>
      expect(imageOf({ spec: (await s.get('PodClique', 'p-0-x-1-b')).spec.podSpec })).toBe('app:2'),
    );
    await s.settled();
    expect(s.deletions()).toEqual([]);

    await s.kill('a-1');
    await until(() => expect(s.ids((pod) => isNew(pod) && isReady(pod))).toEqual(['a-1']));
    await s.settled();
    await s.scale('PodClique', 'p-0-a', 1);
    await until(() => expect(s.pods(/^a-/).map((pod) => [idOf(pod), imageOf(pod)])).toEqual([['a-1', 'app:2']]));
  });

  it('refuses a pod spec that the server would, and keeps managing the old pods', async () => {
    const body = set([clique('a', 2)]);
    const s = await stage(body);
    await s.up(2);
    const bad = withImage(body, 'app:2', 'a');
    bad.spec.template.cliques[0].spec.podSpec.containers[0].comand = ['serve'];
    await s.apply(bad);
    await s.reports({ reason: 'Invalid', message: expect.stringMatching(/cliques\[0\]\.spec\.podSpec: .*comand/) });
    await s.kill('a-0');
    await until(() => expect(s.ids((pod) => isReady(pod) && !isNew(pod))).toHaveLength(2));
    expect(s.deletions()).toEqual(['a-0']);
    await s.apply(withImage(body, 'app:2', 'a'));
    await until(() => expect(s.ids(isNew)).toHaveLength(2));
  });
});

describe.concurrent('deletion', () => {
  it('keeps the stop order in the foreground, where the garbage collector would delete everything at once', async ({
    expect,
  }) => {
    const s = await stage(set([clique('a', 1), clique('b', 1, { startsAfter: ['a'] })], EXPLICIT));
    await s.up(2);
    const release = await s.hold('b-0');
    await s.delete('PodCliqueSet', 'p', { propagation: 'Foreground' });
    // The garbage collector learns of a new kind within 30 seconds.
    const isCascade = ({ verb, user, namespace, resource }) =>
      [verb, user, namespace, resource].join() === `delete,controller-manager,${s.namespace},podcliques`;
    await expect.poll(() => auditedWrites().some(isCascade), { interval: 500 }).toBe(true);
    await until(() => expect(s.deletions()).toContain('b-0'));
    await sleep(500);
    expect([s.deletions(), await s.names('Service')]).toEqual([['b-0'], ['p-0']]);
    await release();
    await until(async () => expect(await s.get('PodCliqueSet')).toBeUndefined());
    expect(await s.names('Service')).toEqual([]);
    await until(() => expect(s.deletions()).toEqual(['b-0', 'a-0']));
  });

  it('stops dependents before their parents, and a new set of that name inherits nothing', async () => {
    const body = set(
      [clique('c', 2, { startsAfter: ['b'] }), clique('a', 1), clique('b', 1, { startsAfter: ['a'] })],
      EXPLICIT,
    );
    const s = await stage(body);
    await s.up(4);
    await s.scale('PodClique', 'p-0-a', 2);
    await s.up(5);
    const before = s.uids();
    const [releaseC, releaseB] = [await s.hold('c-1'), await s.hold('b-0')];
    await s.delete('PodCliqueSet');
    await until(() => expect(s.deletions().sort()).toEqual(['c-0', 'c-1']));
    await sleep(500);
    expect(s.ids()).toEqual(['a-0', 'a-1', 'b-0']);
    await releaseC();
    await until(() => expect(s.ids()).toEqual(['a-0', 'a-1']));
    await sleep(500);
    expect([s.ids(), await s.names('Service')]).toEqual([['a-0', 'a-1'], ['p-0']]);
    await releaseB();
    await until(async () => expect(await s.get('PodCliqueSet')).toBeUndefined());
    expect([...(await s.names('Pod')), ...(await s.names('PodClique')), ...(await s.names('Service'))]).toEqual([]);

    s.run(noRoom);
    await s.apply(body);
    await until(() => expect(s.ids((pod) => !isGated(pod))).toEqual(['a-0', 'b-0', 'c-0', 'c-1']));
    await s.opens();
    expect(s.uids().filter((uid) => before.includes(uid))).toEqual([]);
    await s.up(4);
  });

  it('leaves everything when told to orphan it', async () => {
    const s = await stage(workload(4));
    await s.up(10);
    await s.delete('PodCliqueSet', 'p', { propagation: 'Orphan' });
    await until(async () =>
      expect((await s.get('PodCliqueSet'))?.metadata.finalizers ?? []).not.toContain('tideway.dev/ordered-stop'),
    );
    await sleep(1000);
    expect(s.deletions()).toEqual([]);
    expect(await s.names('PodClique')).toHaveLength(5);
  });
});
