// Shared claims under the real scheduler, which allocates them from ResourceSlices that this test publishes.
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { tideway } from '../cli.ts';
import { addressOf, cluster, freshName, freshNamespace, plane } from '../control-plane/live.ts';
import { startScheduler } from '../control-plane/scheduler.ts';
import { Workspace } from '../control-plane/workspace.ts';
import { definition } from '../diagnose/stuck-states.ts';
import { claimTemplate, deviceClass, inline, requesting, RESOURCE, shared, slice, WITH_GPU } from './devices.ts';
import { cliqueHarness, idOf, until, type TestNamespace } from './harness.ts';
import { clique, set } from './sets.ts';

const { stage, start } = await cliqueHarness();
const workspace = new Workspace();
const [node, gpu, rare] = [freshName('node'), freshName('gpu'), freshName('rare')];
const PLACED = { schedulerName: node, tolerations: [{ operator: 'Exists' }], terminationGracePeriodSeconds: 0 };
const NVIDIA = 'resource.nvidia.com/v1beta1';
const resources = { cpu: '64', memory: '64Gi', pods: '100' };
const CLUSTER_WIDE = [
  { apiVersion: 'v1', kind: 'Node', metadata: { name: node }, status: { capacity: resources, allocatable: resources } },
  ...[gpu, rare].map((name) => deviceClass(name, `${name}.example.com`)),
  slice(`${gpu}.example.com`, node, 32),
  slice(`${rare}.example.com`, node, 1),
];
const at = ({ apiVersion, kind, metadata }, namespace = '') => addressOf(apiVersion, kind, namespace, metadata.name);
const create = async (body, namespace?: string) => cluster.create(await at(body, namespace), body, { manager: 'test' });

let controller: ReturnType<typeof start>;
beforeAll(async () => {
  controller = start();
  startScheduler(workspace, plane, node);
  await Promise.all([controller.logged('Starting'), ...CLUSTER_WIDE.map((body) => create(body))]);
});
afterAll(async () => {
  await Promise.all([controller.stop(), workspace.remove()]);
  for (const body of CLUSTER_WIDE) await cluster.delete(await at(body));
});

const claimsIn = (s: TestNamespace) => s.list('ResourceClaim', RESOURCE);
const why = async (s: TestNamespace) =>
  (await tideway(['why', 'PodCliqueSet.tideway.dev/p', '-n', s.namespace, `--kubeconfig=${plane.kubeconfig}`])).stdout;

/** Waits until exactly these claims exist, each with a device of its own and reserved for these pods. */
function allocates(s: TestNamespace, expected: Record<string, string[]>) {
  return until(async () => {
    const claims = await claimsIn(s);
    const ids = new Map(s.pods().map((pod) => [pod.metadata.uid, idOf(pod)]));
    const usersOf = ({ status }) => (status.reservedFor ?? []).map(({ uid }) => ids.get(uid)).sort();
    expect(Object.fromEntries(claims.map((claim) => [claim.metadata.name, usersOf(claim)]))).toEqual(expected);
    expect(new Set(claims.map(({ status }) => status.allocation.devices.results[0].device)).size).toBe(claims.length);
    expect(s.ids((pod) => pod.spec.nodeName !== node)).toEqual([]);
  });
}

describe.concurrent('shared devices', () => {
  it('are allocated to the right pods, go after them, and leak nothing', async () => {
    const s = await stage();
    const body = set(
      [
        { ...clique('a', 2, { minAvailable: 1 }, PLACED), resourceSharing: [shared('own', 'PerReplica')] },
        { ...clique('b', 1, {}, PLACED), resourceSharing: [shared('own', 'AllReplicas')] },
      ],
      {
        resourceClaimTemplates: [inline('own', gpu), inline('pool', gpu)],
        resourceSharing: [
          shared('pool', 'AllReplicas', { filter: { childScalingGroupNames: ['g'] } }),
          shared('outside', 'PerReplica'),
        ],
        podCliqueScalingGroups: [
          { name: 'g', cliqueNames: ['b'], replicas: 2, resourceSharing: [shared('own', 'PerReplica')] },
        ],
      },
    );
    await s.apply(body);
    await s.reports({ message: `ResourceClaimTemplate ${s.namespace}/outside was not found` });
    expect(s.history).toEqual([]);
    await s.apply(claimTemplate('outside', { ...requesting(gpu), metadata: { labels: { team: 'x' } } }));
    await allocates(s, {
      'p-all-pool': ['g-0-b-0', 'g-1-b-0'],
      'p-0-outside': ['a-0', 'a-1', 'g-0-b-0', 'g-1-b-0'],
      'p-0-a-0-own': ['a-0'],
      'p-0-a-1-own': ['a-1'],
      'p-0-g-0-own': ['g-0-b-0'],
      'p-0-g-1-own': ['g-1-b-0'],
      'p-0-g-0-b-all-own': ['g-0-b-0'],
      'p-0-g-1-b-all-own': ['g-1-b-0'],
    });
    const claims = Object.fromEntries((await claimsIn(s)).map(({ metadata }) => [metadata.name, metadata]));
    expect(claims['p-0-outside'].labels).toMatchObject({ team: 'x', 'app.kubernetes.io/component': 'resource-claim' });
    const owners = ['p-0-outside', 'p-0-g-1-own', 'p-0-a-1-own'].map((name) => claims[name].ownerReferences[0].name);
    expect(owners).toEqual(['p', 'p-0-g', 'p-0-a']);
    expect((await s.pod('a-1')).spec.containers[0].resources.claims).toEqual([
      { name: 'p-0-outside' },
      { name: 'p-0-a-1-own' },
    ]);

    // The unready pod goes, which leaves a gap in the indices.
    await s.ready('a-1');
    await s.settled();
    const release = await s.hold('a-0', 'g-1-b-0');
    await Promise.all([s.scale('PodClique', 'p-0-a', 1), s.scale('PodCliqueScalingGroup', 'p-0-g', 1)]);
    await s.hasPods(2);
    await s.settled();
    expect((await claimsIn(s)).filter(({ metadata }) => !metadata.deletionTimestamp)).toHaveLength(8);
    await release();
    await allocates(s, {
      'p-all-pool': ['g-0-b-0'],
      'p-0-outside': ['a-1', 'g-0-b-0'],
      'p-0-a-1-own': ['a-1'],
      'p-0-g-0-own': ['g-0-b-0'],
      'p-0-g-0-b-all-own': ['g-0-b-0'],
    });

    const edit = (template: object) => s.patch('PodCliqueSet', 'p', { spec: { template } });
    await expect(edit({ resourceSharing: null })).rejects.toThrow('resourceSharing cannot be changed');
    await expect(edit({ resourceClaimTemplates: [inline('own', rare), inline('pool', gpu)] })).rejects.toThrow(
      'resourceClaimTemplates cannot be changed',
    );
    await s.scale('PodCliqueSet', 'p', 0);
    await until(async () => expect((await claimsIn(s)).map(({ metadata }) => metadata.name)).toEqual(['p-all-pool']));
    await s.delete('PodCliqueSet');
    await until(async () => expect(await claimsIn(s)).toEqual([]));
  });

  it("take a template's config from another namespace only with the right to read it", async () => {
    const [s, namespace] = await Promise.all([stage(), freshNamespace()]);
    const config = [{ opaque: { driver: 'example.com', parameters: { key: 'private' } } }];
    await create(claimTemplate('plain', requesting(gpu)), namespace);
    await create(claimTemplate('tuned', { spec: { devices: { ...requesting(gpu).spec.devices, config } } }), namespace);
    const resourceSharing = ['plain', 'tuned'].map((name) => shared(name, 'PerReplica', { namespace }));
    await s.apply(set([clique('a', 1, {}, PLACED)], { resourceSharing }));
    await s.reports({ message: expect.stringContaining(`ServiceAccount ${s.namespace}/default must be allowed`) });
    expect((await claimsIn(s)).map(({ metadata }) => metadata.name)).toEqual(['p-0-plain']);

    const rbac = { apiVersion: 'rbac.authorization.k8s.io/v1', metadata: { name: 'read' } };
    const rules = [{ apiGroups: ['resource.k8s.io'], resources: ['resourceclaimtemplates'], verbs: ['get'] }];
    const subjects = [{ kind: 'ServiceAccount', namespace: s.namespace, name: 'default' }];
    await create({ ...rbac, kind: 'Role', rules }, namespace);
    await create({ ...rbac, kind: 'RoleBinding', subjects, roleRef: { kind: 'Role', name: 'read' } }, namespace);
    await allocates(s, { 'p-0-plain': ['a-0'], 'p-0-tuned': ['a-0'] });
  });

  it('are named by why when there are too few', async () => {
    const body = set([{ ...clique('a', 2, {}, PLACED), resourceSharing: [shared('one', 'PerReplica')] }], {
      resourceClaimTemplates: [inline('one', rare)],
    });
    const s = await stage(body);
    await s.reports({ message: expect.stringContaining('Unschedulable') });
    await s.set(
      { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] },
      ...s.ids((pod) => pod.spec.nodeName),
    );
    expect((await why(s)).replace(/\s+/g, ' ')).toMatch(
      new RegExp(`ResourceClaim p-0-a-\\d-one needs 1 device of class ${rare}, and 0 of 1 are free`),
    );
  });

  it('make a set invalid if the server would refuse a claim', async () => {
    const s = await stage(set([clique('a', 1)], { resourceClaimTemplates: [inline('one', gpu, { cuont: 2 })] }));
    await s.reports({ reason: 'Invalid', message: expect.stringMatching(/Templates\[0\].templateSpec: .*cuont/) });
  });

  it('include an NVLink domain for each replica, which follows its annotation', async () => {
    const key = 'tideway.dev/mnnvl-group';
    const cliques = [
      clique('a', 1, {}, WITH_GPU),
      { ...clique('b', 1, {}, WITH_GPU), annotations: { [key]: 'none' } },
      clique('c', 1),
    ];
    const s = await stage({ ...set(cliques), metadata: { name: 'p', annotations: { [key]: 'Bad' } } });
    const annotate = (name: string) => s.patch('PodCliqueSet', 'p', { metadata: { annotations: { [key]: name } } });
    const domains = async () =>
      (await s.list('ComputeDomain', NVIDIA)).map(({ metadata, spec }) => [metadata.name, spec]);
    const domain = (name: string) => [name, { numNodes: 0, channel: { resourceClaimTemplate: { name } } }];
    await s.reports({ reason: 'Invalid' });
    await annotate('one');
    await s.reports({ message: expect.stringContaining('the cluster serves no ComputeDomain') });
    expect(await s.names('Pod')).not.toContainEqual(expect.stringMatching(/^p-0-a-/));

    await create(definition('resource.nvidia.com', 'ComputeDomain', {}, 'v1beta1'));
    await s.up(3);
    expect(await domains()).toEqual([domain('p-0-one')]);
    expect(s.ids((pod) => pod.spec.resourceClaims)).toEqual(['a-0']);
    const { spec } = await s.pod('a-0');
    expect(spec.resourceClaims).toEqual([{ name: 'mnnvl-claim', resourceClaimTemplateName: 'p-0-one' }]);
    expect(spec.containers.map(({ resources }) => resources.claims)).toEqual([[{ name: 'mnnvl-claim' }], undefined]);

    const release = await s.hold('a-0');
    await annotate('two');
    await until(() => expect(s.pods(/a-0/)[0].spec.resourceClaims[0].resourceClaimTemplateName).toBe('p-0-two'));
    expect(await domains()).toEqual([domain('p-0-one'), domain('p-0-two')]);
    await release();
    await until(async () => expect(await domains()).toEqual([domain('p-0-two')]));
    await s.scale('PodCliqueSet', 'p', 0);
    await until(async () => expect(await domains()).toEqual([]));
  });
});
