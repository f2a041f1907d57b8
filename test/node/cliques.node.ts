import { setTimeout as sleep } from 'node:timers/promises';
import { beforeAll, expect, it } from 'vitest';
import { clique, IN_ORDER, set } from '../cliques/sets.ts';
import { eventually, freshNamespace } from '../control-plane/live.ts';
import { admin, deployController } from './deployed.ts';
import { BUSYBOX } from './images.ts';
import { NODE } from './node.ts';

beforeAll(() => deployController());

/** It logs who it is, and is Ready while /tmp/ready exists. */
function podSpec({ startsReady = true, revision = '1' } = {}) {
  const script = `echo "$(hostname) $GROVE_PCLQ_POD_INDEX"; ${startsReady ? 'touch /tmp/ready;' : ''} trap exit TERM; sleep 3600 & wait`;
  const container = {
    name: 'main',
    image: BUSYBOX,
    command: ['sh', '-c', script, revision],
    readinessProbe: { exec: { command: ['test', '-e', '/tmp/ready'] }, periodSeconds: 1 },
    volumeMounts: [{ name: 'tmp', mountPath: '/tmp' }],
    securityContext: {
      runAsNonRoot: true,
      runAsUser: 1000,
      allowPrivilegeEscalation: false,
      capabilities: { drop: ['ALL'] },
      seccompProfile: { type: 'RuntimeDefault' },
    },
  };
  const volumes = [{ name: 'tmp', emptyDir: {} }];
  return { containers: [container], volumes, automountServiceAccountToken: false, terminationGracePeriodSeconds: 60 };
}

async function running(body: object) {
  const namespace = await freshNamespace('cliques');
  const kubectl = (...args: string[]) => admin(['-n', namespace, ...args]);
  const apply = (next: object) => admin(['-n', namespace, 'apply', '-f', '-'], JSON.stringify(next));
  await admin(['label', 'namespace', namespace, 'pod-security.kubernetes.io/enforce=restricted']);
  await apply(body);
  const pods = async (name = '') => {
    const { items } = JSON.parse(await kubectl('get', 'pods', '-o', 'json'));
    const own = items.filter((pod) => pod.spec.hostname.startsWith(`p-0-${name}`) && !pod.metadata.deletionTimestamp);
    return own.sort((a, b) => a.spec.hostname.localeCompare(b.spec.hostname));
  };
  return { kubectl, apply, pods, isReady: () => kubectl('wait', '--for=condition=Ready', 'pcs/p', '--timeout=120s') };
}

const mainOf = (pod) => pod.status.containerStatuses?.[0];
const isWaiting = (pod): boolean => pod.status.initContainerStatuses?.[0].state.running !== undefined;

it('starts real containers in order, and runs no main container of a pod that waits', async () => {
  const leader = clique('leader', 3, { minAvailable: 2 }, podSpec({ startsReady: false }));
  const { kubectl, pods, isReady } = await running(
    set([leader, clique('worker', 2, {}, podSpec()), clique('launcher', 1, {}, podSpec())], IN_ORDER),
  );
  const waiters = async () => [...(await pods('worker')), ...(await pods('launcher'))];
  await expect.poll(async () => (await waiters()).filter(isWaiting)).toHaveLength(3);
  await expect.poll(async () => (await pods('leader')).filter((pod) => mainOf(pod)?.started)).toHaveLength(3);
  const leaders = await pods('leader');
  const makeReady = (pod) => kubectl('exec', pod.metadata.name, '--', 'touch', '/tmp/ready');

  await makeReady(leaders[0]);
  await expect.poll(() => kubectl('get', 'pcs/p', '-o', 'wide')).toContain('worker waits for leader: 1 of 2 ready');
  await sleep(4000);
  for (const pod of await waiters()) {
    expect(isWaiting(pod)).toBe(true);
    expect(mainOf(pod)).toMatchObject({ restartCount: 0, state: { waiting: { reason: 'PodInitializing' } } });
    await expect(kubectl('logs', pod.metadata.name, '-c', 'main')).rejects.toThrow('waiting to start');
  }

  // The init container stops on SIGTERM, long before the grace period is over, and its replacement waits too.
  await kubectl('delete', 'pod', (await pods('worker'))[0].metadata.name, '--timeout=20s');
  await expect.poll(async () => (await waiters()).filter(isWaiting)).toHaveLength(3);

  await makeReady(leaders[2]);
  await isReady();
  const readyAt = (pod) =>
    pod.status.conditions.find(({ type, status }) => type === 'Ready' && status === 'True')?.lastTransitionTime;
  const [ready, workers, [launcher]] = [
    (await pods('leader')).map(readyAt),
    await pods('worker'),
    await pods('launcher'),
  ];
  expect(ready[1]).toBeUndefined();
  for (const worker of workers) {
    expect(mainOf(worker).state.running.startedAt >= ready[2]).toBe(true);
    expect(mainOf(launcher).state.running.startedAt >= readyAt(worker)).toBe(true);
  }
  expect(await kubectl('logs', workers[1].metadata.name, '-c', 'main')).toBe('p-0-worker-1 1\n');

  await kubectl('delete', 'pcs/p', '--timeout=60s');
  expect(await kubectl('get', 'pods,pclq,services', '-o', 'name')).toBe('');
});

it('on a cordoned node, holds an update at one pod, and ends a gang that has lost one', async () => {
  const body = (revision: string) =>
    set([clique('a', 2, {}, podSpec({ revision })), clique('b', 1, {}, podSpec())], {
      ...IN_ORDER,
      terminationDelay: '5s',
    });
  const { kubectl, apply, pods, isReady } = await running(body('1'));
  const placed = async () => (await pods()).map((pod) => Boolean(pod.spec.nodeName)).sort();
  await isReady();

  await admin(['cordon', NODE]);
  await apply(body('2'));
  await expect.poll(placed).toEqual([false, true, true]);
  await sleep(7000);
  expect(await placed()).toEqual([false, true, true]);
  await admin(['uncordon', NODE]);
  await isReady();
  expect((await pods('a')).map((pod) => pod.spec.containers[0].command.at(-1))).toEqual(['2', '2']);

  await admin(['cordon', NODE]);
  await kubectl('delete', 'pod', (await pods('a'))[0].metadata.name);
  await eventually(async () => expect(await placed()).toEqual([false, false, false]));
  await admin(['uncordon', NODE]);
  await isReady();
});
