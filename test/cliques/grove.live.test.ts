import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { folderWith, tideway } from '../cli.ts';
import { addressOf, auditedWrites, cluster, plane } from '../control-plane/live.ts';
import { CANNOT_PULL, cliqueHarness, conditionOf, isGated, isReady, until, type TestNamespace } from './harness.ts';
import { GANGS, GROVE, leaveAsGrove } from './left-by-grove.ts';
import { clique, EXPLICIT, set } from './sets.ts';

const { stage, start, user, name: shardName } = await cliqueHarness('grove.io');
let controller: ReturnType<typeof start>;
beforeAll(async () => {
  controller = start('--no-leader-elect');
  await controller.logged("Serving Grove's API");
});
afterAll(() => controller.stop());

const SET = 'PodCliqueSet';
const GROUP = 'PodCliqueScalingGroup';
const groveSet = (cliques: object[], template?: object) => ({ ...set(cliques, template), apiVersion: GROVE });
const image = (name: string, more = {}) => ({ containers: [{ name: 'main', image: name, ...more }] });

/** A frontend, and a worker of three nodes, as Dynamo's operator renders them. */
function graph(workerImage = 'vllm:1') {
  const role = (name: string, replicas: number, spec: object, podSpec = {}) => ({
    ...clique(name, replicas, spec, { restartPolicy: 'Always', terminationGracePeriodSeconds: 60, ...podSpec }),
    labels: { 'nvidia.com/dynamo-component': name },
  });
  const cliques = [
    role('frontend', 1, { minAvailable: 1 }),
    role('decode-ldr', 1, { minAvailable: 1 }, image(workerImage, { resources: {} })),
    role('decode-wkr', 2, { minAvailable: 2, startsAfter: ['decode-ldr'] }, image(workerImage, { resources: {} })),
  ];
  const podCliqueScalingGroups = [
    { name: 'decode', cliqueNames: ['decode-ldr', 'decode-wkr'], replicas: 1, minAvailable: 1 },
  ];
  const headlessServiceConfig = { publishNotReadyAddresses: true };
  const body = groveSet(cliques, {
    ...EXPLICIT,
    podCliqueScalingGroups,
    headlessServiceConfig,
    terminationDelay: '15m0s',
  });
  return { ...body, metadata: { name: 'p', labels: { 'nvidia.com/dynamo-graph-deployment-name': 'p' } } };
}

/** Waits until Dynamo would call both components ready, and on the set's accepted revision. Returns that revision. */
function isServing(s: TestNamespace, frontends: number, workers: number): Promise<string> {
  return until(async () => {
    const { metadata, status } = await s.get(SET);
    expect(status).toMatchObject({
      observedGeneration: metadata.generation,
      currentGenerationHash: expect.any(String),
    });
    for (const [kind, name, field, count] of [
      ['PodClique', 'p-0-frontend', 'readyReplicas', frontends],
      [GROUP, 'p-0-decode', 'availableReplicas', workers],
    ] as const) {
      const child = await s.get(kind, name);
      expect(child.status).toMatchObject({
        ...{ replicas: count, updatedReplicas: count, scheduledReplicas: count, [field]: count },
        observedGeneration: child.metadata.generation,
        currentPodCliqueSetGenerationHash: status.currentGenerationHash,
      });
      if (child.status.updateProgress) expect(child.status.updateProgress).toHaveProperty('updateEndedAt');
    }
    return status.currentGenerationHash;
  });
}

/** Waits until the PodGangs list exactly the pods that there are, and returns `minReplicas` by gang and clique. */
function gangsOf(s: TestNamespace) {
  return until(async () => {
    const gangs = await s.list('PodGang', GANGS);
    const listed = gangs.flatMap(({ metadata, spec }) =>
      spec.podgroups.flatMap(({ name, podReferences }) =>
        podReferences.map((pod) => [metadata.name, name, pod.namespace, pod.name].join()),
      ),
    );
    const labelled = s
      .pods()
      .map(({ metadata: { labels, namespace, name } }) =>
        [labels['grove.io/podgang'], labels['grove.io/podclique'], namespace, name].join(),
      );
    expect(listed.sort()).toEqual(labelled.sort());
    for (const gang of gangs) {
      expect(gang.status).toMatchObject({ phase: 'Pending', conditions: [{ type: 'Initialized', status: 'True' }] });
    }
    const quorums = ({ podgroups }) => podgroups.map(({ name, minReplicas }) => `${name}:${minReplicas}`);
    return Object.fromEntries(gangs.map(({ metadata, spec }) => [metadata.name, quorums(spec)]));
  });
}

async function isDeletedWhole(s: TestNamespace): Promise<void> {
  await s.delete(SET);
  await until(async () => expect(await s.get(SET)).toBeUndefined());
  const kinds = ['Pod', 'PodClique', GROUP, 'Service', 'HorizontalPodAutoscaler'];
  expect([await Promise.all(kinds.map((kind) => s.names(kind))), await s.list('PodGang', GANGS)].flat(2)).toEqual([]);
}

describe.concurrent("Grove's API", () => {
  it("is written, scaled and read as Dynamo's operator does", async () => {
    const s = await stage(graph());
    await until(async () => {
      const frontend = await s.get('PodClique', 'p-0-frontend');
      expect(conditionOf(frontend, 'PodCliqueScheduled')).toMatchObject({ reason: 'InsufficientScheduledPods' });
    });
    s.run();
    const first = await isServing(s, 1, 1);

    // Dynamo finds the set of a PodClique through its owners, and the leader through these variables.
    const ownerOf = async (kind: string, name: string) => (await s.get(kind, name)).metadata.ownerReferences;
    const owner = (kind: string, name: string) => [{ apiVersion: GROVE, kind, name, controller: true }];
    expect(await ownerOf('PodClique', 'p-0-frontend')).toMatchObject(owner(SET, 'p'));
    expect(await ownerOf('PodClique', 'p-0-decode-0-decode-wkr')).toMatchObject(owner(GROUP, 'p-0-decode'));
    expect(await ownerOf(GROUP, 'p-0-decode')).toMatchObject(owner(SET, 'p'));
    const [leader, worker] = [await s.pod('decode-0-decode-ldr-0'), await s.pod('decode-0-decode-wkr-1')];
    const env = Object.fromEntries(worker.spec.containers[0].env.map(({ name, value }) => [name, value]));
    expect(`${env.GROVE_PCSG_NAME}-${env.GROVE_PCSG_INDEX}-decode-ldr-0.${env.GROVE_HEADLESS_SERVICE}`).toBe(
      `${leader.spec.hostname}.${leader.spec.subdomain}.${s.namespace}.svc.cluster.local`,
    );
    expect(worker.metadata.labels).toEqual({
      'tideway.dev/written-by-shard': shardName,
      'app.kubernetes.io/managed-by': 'grove-operator',
      'app.kubernetes.io/part-of': 'p',
      'app.kubernetes.io/name': 'p-0-decode-0-decode-wkr',
      'app.kubernetes.io/component': 'pcsg-podclique',
      'grove.io/podcliqueset-replica-index': '0',
      'grove.io/podcliquescalinggroup': 'p-0-decode',
      'grove.io/podcliquescalinggroup-replica-index': '0',
      'grove.io/podgang': 'p-0',
      'grove.io/pod-template-hash': expect.any(String),
      'grove.io/podclique': 'p-0-decode-0-decode-wkr',
      'grove.io/podclique-pod-index': '1',
      'nvidia.com/dynamo-component': 'decode-wkr',
    });

    await s.scale('PodClique', 'p-0-frontend', 2);
    await s.scale(GROUP, 'p-0-decode', 2);
    expect(await isServing(s, 2, 2)).toBe(first);
    expect(await gangsOf(s)).toEqual({
      'p-0': ['p-0-frontend:1', 'p-0-decode-0-decode-ldr:1', 'p-0-decode-0-decode-wkr:2'],
      'p-0-decode-0': ['p-0-decode-1-decode-ldr:1', 'p-0-decode-1-decode-wkr:2'],
    });
    expect((await cluster.get(s.address('PodGang', 'p-0', GANGS)))!.metadata.labels).toEqual({
      ...(await s.get(SET)).metadata.labels,
      'app.kubernetes.io/managed-by': 'grove-operator',
      'app.kubernetes.io/part-of': 'p',
      'app.kubernetes.io/component': 'podgang',
      'tideway.dev/written-by-shard': shardName,
      'grove.io/scheduler-name': 'default-scheduler',
    });
    expect(s.history.filter(({ event, pod }) => event === 'ADDED' && !isGated(pod))).toEqual([]);

    const frontends = s.uids(/^frontend/);
    await s.apply(graph('vllm:2'));
    expect(await isServing(s, 2, 2)).not.toBe(first);
    expect(s.pods(/^decode/).map(({ spec }) => spec.containers[0].image)).toEqual(Array(6).fill('vllm:2'));
    expect(s.uids(/^frontend/)).toEqual(frontends);

    // Dynamo scales a component to nothing while it waits for a checkpoint.
    await s.scale(GROUP, 'p-0-decode', 0);
    await isServing(s, 2, 0);
    await s.hasPods(2);
    await s.scale(GROUP, 'p-0-decode', 1);
    await isServing(s, 2, 1);
    await until(async () => expect(Object.keys(await gangsOf(s))).toEqual(['p-0']));
    await isDeletedWhole(s);
  });

  it('takes over running, gated and waiting pods, and replaces only those whose template then changes', async () => {
    const s = await stage();
    const ported = image('app:1', { ports: [{ containerPort: 80 }] });
    const body = (podSpec: object, labels?: object) => {
      const a = { ...clique('a', 2, { autoScalingConfig: { minReplicas: 2, maxReplicas: 4 } }, podSpec), labels };
      const podCliqueScalingGroups = [{ name: 'x', cliqueNames: ['b'], replicas: 2, minAvailable: 1 }];
      return groveSet([a, clique('b', 1, { startsAfter: ['a'] }, ported)], { ...EXPLICIT, podCliqueScalingGroups });
    };
    // The controller does not see the set until it gets the shard's label.
    const original = body({ nodeSelector: { pool: 'old' } }, { tier: 'old' });
    await leaveAsGrove(cluster, s.namespace, original, { isReleased: (name) => name !== 'p-0-x-1-b' });
    await s.ready('a-0', 'a-1');
    const [before, { status }] = [s.uids(), await s.get(SET)];

    // This also drops the defaults that Grove's webhook had added.
    await s.apply(original);
    await s.up(4);
    expect([s.uids(), s.deletions()]).toEqual([before, []]);
    expect((await s.get(SET)).status).toMatchObject({ currentGenerationHash: status.currentGenerationHash });
    expect((await s.get(SET)).status).not.toHaveProperty('updateProgress');
    expect((await s.list('PodClique')).flatMap(({ metadata }) => metadata.finalizers ?? [])).toEqual([]);
    expect(Object.keys(await gangsOf(s))).toEqual(['p-0', 'p-0-x-0']);

    await s.apply(body({}));
    await s.up(4);
    await until(() => expect(s.deletions()).toEqual(['a-0', 'a-1']));
    await s.up(4);
    const kept = s.pods(/^a-/).flatMap(({ metadata, spec }) => [metadata.labels.tier, spec.nodeSelector]);
    expect([kept.filter(Boolean), s.uids(/^x-/)]).toEqual([[], before.slice(2)]);
    await isDeletedWhole(s);
    await until(() => expect(s.deletions().slice(2, 4).sort()).toEqual(['x-0-b-0', 'x-1-b-0']));
  });

  it('replaces the cliques of a group that was deleted by force while no operator ran', async () => {
    const s = await stage();
    const podCliqueScalingGroups = [{ name: 'x', cliqueNames: ['b'], replicas: 1, minAvailable: 1 }];
    const body = groveSet([clique('b', 1)], { podCliqueScalingGroups });
    await leaveAsGrove(cluster, s.namespace, body, { isReleased: () => true });
    await s.patch(GROUP, 'p-0-x', { metadata: { finalizers: null } });
    await s.delete(GROUP, 'p-0-x');
    const held = async () => (await s.get('PodClique', 'p-0-x-0-b')).metadata;
    await until(async () => expect(await held()).toHaveProperty('deletionTimestamp'));
    const { uid } = await held();

    await s.apply(body);
    await s.up(1);
    expect((await held()).uid).not.toBe(uid);
  });

  it('is applied and explained, and an edit that has no effect gets a warning and an Event', async () => {
    const s = await stage();
    const run = (...args: string[]) => tideway([...args, '-n', s.namespace, `--kubeconfig=${plane.kubeconfig}`]);
    const apply = (replicas: number) => {
      const body = { ...groveSet([clique('worker', replicas)]), metadata: { name: 'p', labels: { shard: s.shard } } };
      return run('apply', 'llm', '-f', folderWith({ 'set.yaml': JSON.stringify(body) }));
    };
    s.run();
    expect(await apply(1)).toMatchObject({ code: 0, stderr: expect.not.stringContaining('no effect') });
    const warning = 'replicas: 2 of clique worker has no effect on a PodClique that exists';
    const { code, stdout, stderr } = await apply(2);
    expect([code, stdout + stderr]).toEqual([0, expect.stringContaining(warning)]);
    await until(async () =>
      expect(await s.list('Event')).toContainEqual(
        expect.objectContaining({ reason: 'ReplicasIgnored', message: expect.stringContaining(warning) }),
      ),
    );
    expect(s.ids(isReady)).toEqual(['worker-0']);

    s.run(() => false);
    await s.set(CANNOT_PULL, 'worker-0');
    await s.reports({ status: 'False' });
    expect((await run('why', 'PodCliqueSet.grove.io/p')).stdout).toContain('worker-0 is in ImagePullBackOff');
  });
});

it("stands aside for as long as Grove's operator has a Deployment or holds its Lease", async () => {
  const s = await stage(groveSet([clique('a', 1)]));
  await s.up(1);
  const signs = () => controller.logs().flatMap(({ found }) => found ?? []);
  const labels = { app: 'grove' };
  const template = { metadata: { labels }, spec: image('grove:1') };
  const operator = { apiVersion: 'apps/v1', kind: 'Deployment', metadata: { name: 'grove-operator' } };
  await s.apply({ ...operator, spec: { selector: { matchLabels: labels }, template } });
  await until(() => expect(signs()).toEqual([`Deployment ${s.namespace}/grove-operator`]));
  const writes = () => auditedWrites().filter((write) => write.user === user && write.namespace === s.namespace).length;
  const before = writes();
  await s.scale('PodClique', 'p-0-a', 2);

  const lease = {
    apiVersion: 'coordination.k8s.io/v1',
    kind: 'Lease',
    metadata: { name: 'grove-operator-leader-election' },
  };
  const holdFor = (leaseDurationSeconds: number) => {
    const renewTime = new Date().toISOString().replace('Z', '000Z');
    return s.apply({ ...lease, spec: { holderIdentity: 'grove', leaseDurationSeconds, renewTime } });
  };
  await holdFor(600);
  await sleep(1000);
  await cluster.delete(await addressOf('apps/v1', 'Deployment', s.namespace, 'grove-operator'));
  await sleep(1000);
  expect([s.ids(), writes()]).toEqual([['a-0'], before]);
  expect(before).toBeGreaterThan(0);
  await holdFor(1);
  await s.up(2);
});
