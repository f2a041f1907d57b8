import { describe, expect, it } from 'vitest';
import { addressOf, auditedWrites, cluster, plane } from '../control-plane/live.ts';
import { kubectl } from '../controller-runtime/install-controller.ts';
import { cliqueHarness, isGated, until } from './harness.ts';
import { clique, EXPLICIT, IN_ORDER, set, workload } from './sets.ts';

const { stage, start, user, name: shardName } = await cliqueHarness();
start('--wait-image=registry.example.com/shell:1');

const byName = (objects: any[], field: string) =>
  Object.fromEntries(objects.map((one) => [one.metadata.name, one[field]]));

describe.concurrent('what a set makes', () => {
  it("has Grove's names, hostnames and variables, and its labels under our prefix", async () => {
    const body = workload(4);
    const template = body.spec.template.cliques[2];
    Object.assign(template, { labels: { team: 'ml' }, annotations: { note: 'hello' } });
    template.spec.podSpec.initContainers = [{ name: 'fetch', image: 'app:1' }];
    template.spec.podSpec.containers[0].env = [
      { name: 'GROVE_PCS_NAME', value: 'mine' },
      { name: 'RANK', value: '$(GROVE_PCLQ_POD_INDEX)' },
    ];
    const s = await stage(body);
    const { metadata, spec } = await s.pod('x-1-c-2');
    expect(await s.names('PodClique')).toEqual(['p-0-a', 'p-0-x-0-b', 'p-0-x-0-c', 'p-0-x-1-b', 'p-0-x-1-c']);
    expect(metadata.name).toMatch(/^p-0-x-1-c-\w+$/);
    expect(metadata.annotations).toEqual({ note: 'hello', 'tideway.dev/start': 'waiting' });
    expect(metadata.labels).toEqual({
      team: 'ml',
      'tideway.dev/written-by-shard': shardName,
      'app.kubernetes.io/managed-by': 'tideway',
      'app.kubernetes.io/part-of': 'p',
      'app.kubernetes.io/name': 'p-0-x-1-c',
      'app.kubernetes.io/component': 'pcsg-podclique',
      'tideway.dev/podcliqueset-replica-index': '0',
      'tideway.dev/podgang': 'p-0-x-0',
      'tideway.dev/base-podgang': 'p-0',
      'tideway.dev/pod-template-hash': expect.any(String),
      'tideway.dev/podclique': 'p-0-x-1-c',
      'tideway.dev/podclique-pod-index': '2',
      'tideway.dev/podcliquescalinggroup': 'p-0-x',
      'tideway.dev/podcliquescalinggroup-replica-index': '1',
    });
    expect(spec).toMatchObject({ hostname: 'p-0-x-1-c-2', subdomain: 'p-0' });
    const variables = Object.entries({
      GROVE_PCS_NAME: 'p',
      GROVE_PCS_INDEX: '0',
      GROVE_PCLQ_NAME: 'p-0-x-1-c',
      GROVE_PCLQ_POD_INDEX: '2',
      GROVE_HEADLESS_SERVICE: `p-0.${s.namespace}.svc.cluster.local`,
      GROVE_PCSG_NAME: 'p-0-x',
      GROVE_PCSG_INDEX: '1',
      GROVE_PCSG_TEMPLATE_NUM_PODS: '4',
    }).map(([name, value]) => ({ name, value }));
    expect(spec.containers[0].env).toEqual([...variables, { name: 'RANK', value: '$(GROVE_PCLQ_POD_INDEX)' }]);
    expect(spec.initContainers).toMatchObject([
      { name: 'fetch', env: variables },
      { name: 'tideway-start', image: 'registry.example.com/shell:1' },
    ]);
    expect((await s.pod('a-0')).spec.initContainers).toBeUndefined();

    const service = await s.get('Service', 'p-0');
    expect(service.spec).toMatchObject({ clusterIP: 'None', publishNotReadyAddresses: true });
    expect(metadata.labels).toMatchObject(service.spec.selector);
  });

  it('reports its state, works with kubectl, and writes nothing once it has settled', async () => {
    const s = await stage(workload(2));
    await s.up(10);
    const run = (...args: string[]) => kubectl(plane.kubeconfig, ['-n', s.namespace, ...args]);
    await run('wait', '--for=condition=Ready', 'pcs/p');
    expect(await run('get', 'pcs,pclq,pcsg')).toMatch(
      /\/p +1 +1 +1 +True[^]*p-0-x-1-c +1 +3 +3 +3 +3[^]*p-0-x +1 +2 +2 +2 +2/,
    );
    for (const [path, count] of [
      ['podcliquesets/p', 10],
      ['podcliques/p-0-a', 2],
      ['podcliquescalinggroups/p-0-x', 8],
    ] as const) {
      const scale = JSON.parse(
        await run('get', '--raw', `/apis/tideway.dev/v1alpha1/namespaces/${s.namespace}/${path}/scale`),
      );
      expect((await run('get', 'pods', '-o', 'name', '-l', scale.status.selector)).trim().split('\n')).toHaveLength(
        count,
      );
    }
    const writes = () =>
      auditedWrites().filter((write) => write.user === user && write.namespace === s.namespace).length;
    const before = writes();
    expect(before).toBeGreaterThan(10);
    await s.patch('Pod', (await s.pod('a-0')).metadata.name, { metadata: { annotations: { poke: 'yes' } } });
    await s.settled();
    expect(writes()).toBe(before);
  });

  it('keeps autoscalers and its Service as declared', async () => {
    const metrics = [
      { type: 'Resource', resource: { name: 'memory', target: { type: 'Utilization', averageUtilization: 70 } } },
    ];
    const groups = (scaleConfig?: object) => ({
      podCliqueScalingGroups: [{ name: 'g', cliqueNames: ['b'], scaleConfig }],
    });
    const cliques = [clique('a', 2, { autoScalingConfig: { maxReplicas: 5, metrics } }), clique('b', 1)];
    const s = await stage(set(cliques, groups({ minReplicas: 1, maxReplicas: 3 })));
    await until(async () =>
      expect(byName(await s.list('HorizontalPodAutoscaler'), 'spec')).toMatchObject({
        'p-0-a': { scaleTargetRef: { kind: 'PodClique', name: 'p-0-a' }, minReplicas: 2, maxReplicas: 5, metrics },
        'p-0-g': { scaleTargetRef: { kind: 'PodCliqueScalingGroup', name: 'p-0-g' }, minReplicas: 1, maxReplicas: 3 },
      }),
    );
    await s.delete('Service', 'p-0');
    await s.patch('HorizontalPodAutoscaler', 'p-0-a', { spec: { maxReplicas: 50 } });
    await until(async () => expect((await s.get('HorizontalPodAutoscaler', 'p-0-a')).spec.maxReplicas).toBe(5));
    await s.apply(set(cliques, { ...groups(), headlessServiceConfig: { publishNotReadyAddresses: false } }));
    await until(async () => {
      expect(await s.names('HorizontalPodAutoscaler')).toEqual(['p-0-a']);
      expect((await s.get('Service', 'p-0')).spec).not.toHaveProperty('publishNotReadyAddresses');
    });
  });

  it('passes the restricted Pod Security level, and keeps the QoS class', async () => {
    const s = await stage();
    await cluster.patch(await addressOf('v1', 'Namespace', '', s.namespace), {
      metadata: { labels: { 'pod-security.kubernetes.io/enforce': 'restricted' } },
    });
    const securityContext = {
      runAsNonRoot: true,
      allowPrivilegeEscalation: false,
      capabilities: { drop: ['ALL'] },
      seccompProfile: { type: 'RuntimeDefault' },
    };
    const containers = [
      { name: 'main', image: 'app:1', securityContext, resources: { limits: { cpu: '1', memory: '1Gi' } } },
    ];
    await s.apply(
      set([clique('a', 1, {}, { containers }), clique('b', 1, {}, { containers }), clique('loose', 1)], IN_ORDER),
    );
    expect((await s.pod('b-0')).status.qosClass).toBe('Guaranteed');

    const refused = await s.reports({
      reason: 'PodCreationFailed',
      message: expect.stringContaining('violates PodSecurity'),
    });
    expect(refused.status.lastErrors).toMatchObject([{ code: 'PodCreationFailed' }]);
    await s.settled();
    expect(s.ids(isGated)).toEqual(['a-0', 'b-0']);
  });

  it("does not take over someone else's Service", async () => {
    const s = await stage();
    await s.apply({ apiVersion: 'v1', kind: 'Service', metadata: { name: 'p-0' }, spec: { ports: [{ port: 80 }] } });
    await s.apply(set([clique('a', 1)]));
    await s.reports({ message: 'Service p-0 exists already, and does not belong to this set' });
    expect((await s.get('Service', 'p-0')).metadata.ownerReferences).toBeUndefined();
  });

  it('replaces a pod that is taken out of the clique by its labels', async () => {
    const s = await stage(set([clique('a', 1)]));
    const { metadata } = await s.pod('a-0');
    await s.patch('Pod', metadata.name, { metadata: { labels: null } });
    await until(async () => expect(await s.names('Pod')).toHaveLength(2));
  });
});

describe.concurrent('PodGroups', () => {
  function named(schedulerName: string, metadata: object) {
    const body = workload(2, { priorityClassName: 'high' });
    for (const { spec } of body.spec.template.cliques) spec.podSpec.schedulerName = schedulerName;
    return { ...body, metadata: { name: 'p', ...metadata } };
  }

  async function serve(group: string, name: string) {
    const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
    const names = { kind: 'PodGroup', plural: 'podgroups' };
    const definition = {
      apiVersion: 'apiextensions.k8s.io/v1',
      kind: 'CustomResourceDefinition',
      metadata: { name: `podgroups.${group}` },
      spec: { group, scope: 'Namespaced', names, versions: [{ name, served: true, storage: true, schema }] },
    };
    await cluster.apply(
      await addressOf(definition.apiVersion, definition.kind, '', definition.metadata.name),
      definition,
    );
  }

  it('for Volcano, once the cluster serves them', async () => {
    const s = await stage(named('volcano', { annotations: { 'tideway.dev/volcano-queue': 'gpu' } }));
    await s.reports({ reason: 'PodGroupFailed', message: expect.stringContaining('serves no PodGroup') });
    await serve('scheduling.volcano.sh', 'v1beta1');
    const policy = (name: string) => ({
      name,
      subGroupSize: 1,
      minSubGroups: 1,
      labelSelector: { matchLabels: { 'tideway.dev/podclique': name } },
      matchLabelKeys: ['tideway.dev/podclique'],
    });
    const spec = (...names: string[]) => ({
      minMember: names.length,
      queue: 'gpu',
      priorityClassName: 'high',
      subGroupPolicy: names.map(policy),
    });
    const groups = async () => byName(await s.list('PodGroup', 'scheduling.volcano.sh/v1beta1'), 'spec');
    await until(async () =>
      expect(await groups()).toEqual({
        'p-0': spec('p-0-a', 'p-0-x-0-b', 'p-0-x-0-c'),
        'p-0-x-0': spec('p-0-x-1-b', 'p-0-x-1-c'),
      }),
    );
    expect((await s.pod('x-1-b-0')).metadata.annotations).toMatchObject({ 'scheduling.k8s.io/group-name': 'p-0-x-0' });
    await s.scale('PodCliqueScalingGroup', 'p-0-x', 1);
    await until(async () => expect(Object.keys(await groups())).toEqual(['p-0']));
  });

  it('for KAI', async () => {
    await serve('scheduling.run.ai', 'v2alpha2');
    const s = await stage(named('kai-scheduler', { labels: { 'kai.scheduler/queue': 'test' } }));
    const subGroups = ['p-0-x-1-b', 'p-0-x-1-c'].map((name) => ({ name, minMember: 1 }));
    await until(async () =>
      expect(byName(await s.list('PodGroup', 'scheduling.run.ai/v2alpha2'), 'spec')).toMatchObject({
        'p-0': { minMember: 3 },
        'p-0-x-0': { minMember: 2, queue: 'test', priorityClassName: 'high', subGroups },
      }),
    );
    expect((await s.pod('a-0')).metadata).toMatchObject({
      labels: { 'kai.scheduler/subgroup-name': 'p-0-a' },
      annotations: { 'pod-group-name': 'p-0', 'kai.scheduler/skip-podgrouper': 'true' },
    });
  });
});

describe('validation', async () => {
  const s = await stage();
  const [a, b] = [clique('a', 2), clique('b', 1)];
  const group = (more: object) => ({ podCliqueScalingGroups: [{ name: 'g', cliqueNames: ['a'], ...more }] });
  const idle = (name: string, body) => ({ ...body, metadata: { name }, spec: { ...body.spec, replicas: undefined } });

  it.for([
    ['should have at least 1 items', set([])],
    ['roleName of its own', set([a, clique('b', 1, { roleName: 'a' })])],
    ['minAvailable cannot exceed replicas', set([clique('a', 1, { minAvailable: 2 })])],
    ['minAvailable cannot exceed replicas', set([a], group({ minAvailable: 2 }))],
    [
      'minReplicas cannot be below minAvailable',
      set([clique('a', 2, { autoScalingConfig: { minReplicas: 1, maxReplicas: 3 } })]),
    ],
    ['maxReplicas must be at least', set([clique('a', 2, { autoScalingConfig: { maxReplicas: 1 } })])],
    ['startsAfter must name other cliques', set([clique('a', 1, { startsAfter: ['nobody'] })], EXPLICIT)],
    ['startsAfter must name other cliques', set([clique('a', 1, { startsAfter: ['a'] })], EXPLICIT)],
    ['cliqueNames must name cliques', set([b], group({}))],
    ['terminationDelay must be above zero', set([a], { terminationDelay: '0s' })],
    ['45 characters together', set([clique('a'.repeat(45), 1)])],
    ['placed by the scheduler', set([clique('a', 1, {}, { nodeName: 'one' })])],
    ['resourceSharing[0].scope: Required', set([{ ...a, resourceSharing: [{ name: 'gpu' }] }])],
    ['resourceClaimTemplates[0].templateSpec: Required', set([a], { resourceClaimTemplates: [{ name: 'gpu' }] })],
  ] as const)('the schema says: %s', async ([message, body]) => {
    await expect(s.apply(body)).rejects.toThrow(message);
  });

  it.for([
    ['cliques cannot be added', set([a, b, clique('c', 1)], IN_ORDER)],
    ['cannot be reordered', set([b, a], IN_ORDER)],
    ['cliqueStartupType cannot be changed', set([a, b])],
    ['scaling groups cannot be added', set([a, b], { ...IN_ORDER, ...group({}) })],
    ['minAvailable cannot be changed', set([clique('a', 2, { minAvailable: 1 }), b], IN_ORDER)],
    ['schedulerName cannot be changed', set([clique('a', 2, {}, { schedulerName: 'other' }), b], IN_ORDER)],
  ] as const)('on an edit, the schema says: %s', async ([message, body]) => {
    await s.apply(idle('edited', set([a, b], IN_ORDER)));
    await expect(s.apply(idle('edited', body))).rejects.toThrow(message);
  });

  it("fills in Grove's defaults", async () => {
    expect((await s.apply(idle('defaults', set([a], group({}))))).spec).toMatchObject({
      replicas: 0,
      updateStrategy: { type: 'RollingRecreate' },
      template: {
        cliqueStartupType: 'CliqueStartupTypeAnyOrder',
        terminationDelay: '4h',
        podCliqueScalingGroups: [{ replicas: 1, minAvailable: 1 }],
      },
    });
  });

  it('takes the largest set that the limits allow', async () => {
    const names = Array.from({ length: 64 }, (_, index) => `c${index}`);
    const cliques = names.map((name, index) =>
      clique(name, 1, { startsAfter: names.slice(Math.max(0, index - 8), index) }),
    );
    await s.apply(idle('large', set(cliques, EXPLICIT)));
    await s.reports({ status: 'True' }, 'large');
  });

  it('reports a cycle in a condition, and makes nothing', async () => {
    await s.apply(set([clique('a', 1, { startsAfter: ['b'] }), clique('b', 1, { startsAfter: ['a'] })], EXPLICIT));
    const message = 'spec.template.cliques[0].spec.startsAfter[0]: clique a starts after b, which starts after a';
    await s.reports({ status: 'False', reason: 'Invalid', message });
    expect(await s.names('PodClique')).toEqual([]);
    await s.delete('PodCliqueSet');
    await until(async () => expect(await s.get('PodCliqueSet')).toBeUndefined());
  });

  it('warns of a startsAfter that has no effect', async () => {
    await s.apply(idle('unordered', set([a, clique('b', 1, { startsAfter: ['a'] })])));
    await until(async () =>
      expect((await s.list('Event')).map(({ reason }) => reason)).toContain('StartsAfterIgnored'),
    );
  });

  it('warns of a clique with no set, unless it is in another shard', async () => {
    const stray = (name: string, labels = {}) =>
      s.apply({ apiVersion: 'tideway.dev/v1alpha1', kind: 'PodClique', metadata: { name, labels }, spec: a.spec });
    await stray('theirs', { shard: 'another' });
    await stray('ours');
    const warned = async () =>
      (await s.list('Event')).filter(({ reason }) => reason === 'NoOwner').map((event) => event.involvedObject.name);
    await until(async () => expect(await warned()).toEqual(['ours']));
  });
});
