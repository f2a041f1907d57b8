// Packing under the real scheduler, on simulated nodes. Each test has a pool of nodes to itself.
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { folderWith, tideway } from '../cli.ts';
import { addressOf, cluster, freshName, plane } from '../control-plane/live.ts';
import { startScheduler } from '../control-plane/scheduler.ts';
import { Workspace } from '../control-plane/workspace.ts';
import { kubectl } from '../controller-runtime/install-controller.ts';
import { definition } from '../diagnose/stuck-states.ts';
import { cliqueHarness, conditionOf, idOf, until, type TestNamespace } from './harness.ts';
import { clique, set } from './sets.ts';
import { binding, GPU, hierarchy, KEYS, node, packed, withGpus } from './topology.ts';

const { stage, start } = await cliqueHarness();
const grove = await cliqueHarness('grove.io');
const workspace = new Workspace();
const [schedulerName, dc] = [freshName('scheduler'), freshName('dc')];
const made: any[] = [];

const at = ({ apiVersion, kind, metadata }) => addressOf(apiVersion, kind, '', metadata.name);
async function put(body) {
  made.push(body);
  return cluster.apply(await at(body), body, { manager: 'test', force: true });
}

let controller: ReturnType<typeof start>;
beforeAll(async () => {
  controller = start();
  startScheduler(workspace, plane, schedulerName);
  await Promise.all([controller.logged('Starting'), put(binding(dc))]);
});
afterAll(async () => {
  await Promise.all([controller.stop(), workspace.remove()]);
  for (const body of made.reverse()) await cluster.delete(await at(body));
});

/** Adds nodes with so many GPUs each, and returns the part of a pod spec that keeps to them. */
async function pool(gpus: Record<string, number>, name = freshName('n')) {
  await Promise.all(Object.entries(gpus).map(([id, count]) => put(node(id, count, name))));
  const tolerations = [{ operator: 'Exists' }];
  return { schedulerName, nodeSelector: { pool: name }, tolerations, terminationGracePeriodSeconds: 0 };
}

const placeOf = (pod): string | undefined => pod.spec.nodeName?.slice(-3);
/** The zones (1), racks (2) or hosts (3) of some pods. */
const domains = (s: TestNamespace, ids: RegExp, depth: number) => [
  ...new Set(s.pods(ids).map((pod) => placeOf(pod)?.slice(0, depth))),
];
const places = (s: TestNamespace, count: number) => until(() => expect(s.ids(placeOf)).toHaveLength(count));
const cli = (...args: string[]) => tideway([...args, `--kubeconfig=${plane.kubeconfig}`]);
const why = async (s: TestNamespace) => (await cli('why', 'PodCliqueSet.tideway.dev/p', '-n', s.namespace)).stdout;

describe.concurrent('under the default scheduler', () => {
  it('puts each replica within its domains, though they have no GPU to spare', async () => {
    const hosts = ['a', 'b'].flatMap((zone) => ['1x', '1y', '2x', '2y'].map((rest) => [zone + rest, 2]));
    const podSpec = await pool({ ...Object.fromEntries(hosts), a3x: 2, c1x: 0, d1x: 4 });
    const s = await stage(hierarchy(dc, podSpec, { replicas: 2 }));
    const expectPacked = async () => {
      await places(s, 18);
      for (const replica of ['^(?!p-1-)', '^p-1-']) {
        expect(domains(s, new RegExp(replica), 1)).toHaveLength(1);
        for (const group of [`${replica}x-0-`, `${replica}x-1-`]) {
          expect(domains(s, new RegExp(group), 2)).toHaveLength(1);
          for (const member of 'bc') expect(domains(s, new RegExp(group + member), 3)).toHaveLength(1);
        }
      }
    };
    await expectPacked();
    await s.kill('x-0-b-0', 'x-1-c-0', 'x-1-c-1');
    await expectPacked();

    const live = await s.get('PodCliqueSet');
    expect(conditionOf(live, 'TopologyLevelsUnavailable')).toMatchObject({ status: 'False' });
    expect(conditionOf(live, 'TopologyConstrained').message).toContain('packs pods but reserves nothing');
  });

  it('leaves a gang that fits nowhere pending, says why, and places it when a rack has grown', async () => {
    const podSpec = await pool({ a1x: 2, a1y: 2, a2x: 2, a2y: 2 });
    const body = set([clique('a', 3, {}, { ...podSpec, ...withGpus(2) })], packed('rack', dc));
    const s = await stage(body);
    const message = `no rack can hold gang p-0: it needs 6 ${GPU}, and the largest rack has 4`;
    await s.reports({ status: 'False', reason: 'NoDomainFits', message });
    expect(await why(s)).toContain(message);

    const cwd = folderWith({ 'set.json': JSON.stringify(body) });
    await cli('snapshot', '-n', s.namespace, '-o', `${cwd}/cluster.yaml`);
    const checked = await tideway(['check', 'set.json', '--snapshot=cluster.yaml'], { cwd });
    expect(checked).toMatchObject({ code: 1, stdout: expect.stringContaining(message) });

    await places(s, 2);
    const rack = s.pods().map(placeOf).find(Boolean)!.slice(0, 2);
    const other = rack === 'a1' ? 'a2' : 'a1';
    await pool({ [`${other}z`]: 2 }, podSpec.nodeSelector.pool);
    await s.reports({
      message: expect.stringContaining(`gang p-0 is packed into rack ${rack}, where no node takes a-`),
    });
    const [, repair] = /kubectl .*(annotate .*)/.exec(await why(s))!;
    await kubectl(plane.kubeconfig, repair!.split(' '));
    await until(() => expect(domains(s, /^/, 2)).toEqual([other]));
    await places(s, 3);
  });

  it("keeps the author's own affinity, and waits for its binding", async () => {
    const podSpec = await pool({ a1x: 2, a1y: 2, b1x: 1, b1y: 1, b2x: 1, b2y: 1 });
    const term = { topologyKey: KEYS.zone, labelSelector: { matchLabels: { app: 'cache' } } };
    const affinity = { podAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [term] } };
    const late = freshName('late');
    const s = await stage(set([clique('a', 2, {}, { ...podSpec, ...withGpus(1), affinity })], packed('rack', late)));
    await s.reports({ reason: 'ClusterTopologyNotFound' });
    expect(await why(s)).toContain(`gets no pods until ClusterTopologyBinding ${late}`);
    await put(binding(late, { zone: KEYS.zone }));
    await s.reports({ reason: 'ClusterTopologyLevelsUnavailable' });
    expect(s.ids()).toEqual([]);

    const spec = { ...podSpec, ...withGpus(0), nodeName: `${podSpec.nodeSelector.pool}-b1x` };
    await s.apply({ apiVersion: 'v1', kind: 'Pod', metadata: { name: 'cache', labels: { app: 'cache' } }, spec });
    await put(binding(late));
    await places(s, 2);
    expect(domains(s, /^/, 2)).toEqual([expect.stringMatching(/^b/)]);
  });

  it('lets a clique leave a lost host, on which its old pods never end', async () => {
    const podSpec = { ...(await pool({ a1x: 2, a1y: 2 })), terminationGracePeriodSeconds: 1 };
    const s = await stage(set([{ ...clique('a', 2, {}, podSpec), ...packed('host', dc) }]));
    await places(s, 2);
    const [lost] = domains(s, /^/, 3);
    await cluster.patch(await at(node(lost!, 2, podSpec.nodeSelector.pool)), {
      metadata: { labels: { pool: 'lost' } },
    });
    await s.kill('a-0', 'a-1');
    await until(() => expect(domains(s, /^/, 3)).toEqual([lost === 'a1x' ? 'a1y' : 'a1x']));
    await places(s, 2);
  });

  it('replaces a pending pod that is confined to a host which the others have left', async () => {
    const podSpec = await pool({ a1x: 1 });
    const s = await stage(set([{ ...clique('a', 2, {}, { ...podSpec, ...withGpus(1) }), ...packed('host', dc) }]));
    await s.reports({ reason: 'NoDomainFits' });
    await pool({ a1y: 2 }, podSpec.nodeSelector.pool);
    await s.reports({ message: expect.stringContaining('is packed into host') });
    await cluster.patch(await at(node('a1x', 1, podSpec.nodeSelector.pool)), {
      metadata: { labels: { pool: 'lost' } },
    });
    await s.kill('a-0');
    await until(() => expect(s.pods().map(placeOf)).toEqual(['a1y', 'a1y']));
  });

  it('packs what is only preferred, and spills over when it must', async () => {
    const podSpec = await pool({ a1x: 1, a1y: 1, a1z: 1, b1x: 1, b1y: 1, b1z: 1 });
    const s = await stage(set([clique('a', 4, {}, { ...podSpec, ...withGpus(1) })], packed(undefined, dc, 'rack')));
    await places(s, 4);
    expect([1, 3]).toContain(
      s
        .pods()
        .filter((pod) => placeOf(pod)!.startsWith('a'))
        .map(idOf).length,
    );
  });

  it('makes no pods for a constraint that is wider than that of the set', async () => {
    const s = await stage(set([{ ...clique('a', 1), ...packed('zone') }], packed('rack', dc)));
    await s.reports({ reason: 'Invalid', message: expect.stringContaining('wider than the rack of the set') });
    expect(await s.names('PodClique')).toEqual([]);
  });
});

it("keeps KAI's Topology, and only compares one that the binding refers to", async () => {
  const crd = definition('kai.scheduler', 'Topology', {}, 'v1alpha1');
  await put({
    ...crd,
    metadata: { name: 'topologies.kai.scheduler' },
    spec: { ...crd.spec, scope: 'Cluster', names: { kind: 'Topology', plural: 'topologies' } },
  });
  const [own, referring] = [freshName('own'), freshName('referring')];
  const address = await until(() => addressOf('kai.scheduler/v1alpha1', 'Topology', '', own));
  const hasLevels = (...keys: string[]) =>
    until(async () =>
      expect((await cluster.get(address))?.spec).toEqual({ levels: keys.map((nodeLabel) => ({ nodeLabel })) }),
    );
  await put(binding(own));
  await hasLevels(KEYS.zone, KEYS.rack, KEYS.host);
  await put(binding(own, { rack: KEYS.rack }));
  await hasLevels(KEYS.rack);

  const schedulerTopologyBindings = [{ schedulerName: 'kai-scheduler', topologyReference: own }];
  const body = await put(binding(referring, KEYS, { schedulerTopologyBindings }));
  await until(async () =>
    expect(conditionOf(await cluster.get(await at(body)), 'SchedulerTopologyDrift')).toMatchObject({ status: 'True' }),
  );
  await hasLevels(KEYS.rack);
});

it('refuses what the schema can tell, and lets packDomain become pack.required', async () => {
  const s = await stage();
  const idle = (constraint: object, own: object = {}) =>
    set([{ ...clique('a', 1), ...own }], constraint, { replicas: 0 });
  const old = (more = {}) => ({ topologyConstraint: { topologyName: dc, packDomain: 'rack', ...more } });
  await expect(s.apply(idle(packed(undefined, dc)))).rejects.toThrow('needs pack.required or pack.preferred');
  await expect(s.apply(idle(old({ pack: { required: 'rack' } })))).rejects.toThrow('give only one');
  await s.apply(idle(old()));
  await s.apply(idle(packed('rack', dc)));
  await expect(s.apply(idle(packed('zone', dc)))).rejects.toThrow('the domains cannot be changed');
  await expect(s.apply(idle(packed('rack', 'other')))).rejects.toThrow('topologyName cannot be changed');
  await expect(s.apply(idle({}))).rejects.toThrow('cannot be added or removed');
  await expect(s.apply(idle(packed('rack', dc), packed('host')))).rejects.toThrow('cannot be added or removed');
  await expect(put(binding('twice', { zone: 'a', rack: 'a' }))).rejects.toThrow('a key of its own');
});

it("packs a set of Grove's API by Grove's binding, and puts the constraints into its PodGang", async () => {
  const serving = grove.start();
  onTestFinished(async () => void (await serving.stop()));
  const inGrove = (body) => ({ ...body, apiVersion: 'grove.io/v1alpha1' });
  const name = freshName('grove');
  await put(inGrove(binding(name)));
  const s = await grove.stage(inGrove(hierarchy(name, await pool({ a1x: 4, a2x: 4, b1x: 4 }))));
  await places(s, 9);
  expect([domains(s, /^/, 1), domains(s, /^x-0/, 2).length]).toEqual([['a'], 1]);
  const constraint = (required: string) => ({ topologyConstraint: { packConstraint: { required } } });
  expect(await s.list('PodGang', 'scheduler.grove.io/v1alpha1')).toMatchObject([
    {
      metadata: { annotations: { 'grove.io/topology-name': name } },
      spec: {
        ...constraint(KEYS.zone),
        topologyConstraintGroupConfigs: [constraint(KEYS.rack), constraint(KEYS.rack)],
        podgroups: [{ name: 'p-0-a' }, ...Array(4).fill(constraint(KEYS.host))],
      },
    },
  ]);
});
