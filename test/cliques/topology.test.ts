import { dump, loadAll } from 'js-yaml';
import { describe, expect, it } from 'vitest';
import { shortageIn } from '../../src/cliques/model/domain-room.ts';
import { gangScopes } from '../../src/cliques/model/pack-scopes.ts';
import { podGangTopology, podGroupMembers } from '../../src/cliques/model/pod-group-topology.ts';
import { observeReplica } from '../../src/cliques/model/replica.ts';
import { topologyOf } from '../../src/cliques/model/topology.ts';
import { roomOf } from '../../src/kube/nodes.ts';
import { folderWith, tideway } from '../cli.ts';
import { clique, set } from './sets.ts';
import { binding, GPU, hierarchy, KEYS, node, packed, withGpus } from './topology.ts';

const plain = (value) => JSON.parse(JSON.stringify(value));
const yamlOf = (...objects) => objects.map((object) => dump(plain(object))).join('---\n');
const inGrove = (body) => ({ ...body, apiVersion: 'grove.io/v1alpha1' });

function gangsOf(body, bound = binding()) {
  const topology = topologyOf(body, () => bound)!;
  const replica = observeReplica(body, 0, { cliques: [], groups: [], podsOf: () => [] });
  return { topology, gangs: [...gangScopes(replica, topology).values()] };
}

it('gives an unchanged replica the levels of an edited binding', () => {
  const body = set([clique('a', 1)], packed('rack', 'dc'));
  const replica = observeReplica(body, 0, { cliques: [], groups: [], podsOf: () => [] });
  const keyUnder = (rack: string) => {
    const [gang] = gangScopes(
      replica,
      topologyOf(body, () => binding('dc', { rack }))!,
    ).values();
    return gang!.required!.key;
  };
  expect(['example.com/rakc', 'example.com/rack'].map(keyUnder)).toEqual(['example.com/rakc', 'example.com/rack']);
});

describe('the room in a domain', () => {
  const nodes = (gpus: Record<string, number>) => Object.entries(gpus).map(([name, count]) => node(name, count));
  const lack = (body, of) => shortageIn(gangsOf(body).gangs[0]!, of.map(roomOf))?.message;
  const one = (podSpec: object, replicas = 1, spec = {}) =>
    set([clique('a', replicas, spec, podSpec)], packed('rack', 'dc'));

  it.for([
    [{ a1x: 2, a1y: 2, a2x: 4 }, undefined],
    [{ a1x: 8 }, undefined],
    [{ a1x: 1, a1y: 1 }, `no host can hold clique x-0-c: it needs 2 ${GPU}, and the largest host has 1`],
    [{ a1x: 2, a2x: 2 }, `no rack can hold replica 0 of group x: it needs 4 ${GPU}, and the largest rack has 2`],
    [{ a1x: 4, b1x: 4 }, `no zone can hold gang p-0: it needs 8 ${GPU}, and the largest zone has 4`],
    [{ a1x: 6, a2x: 2 }, 'no zone can hold gang p-0: its 9 pods do not fit the nodes of any one zone'],
  ] as const)('with nodes %o', ([gpus, expected]) => expect(lack(hierarchy(), nodes(gpus))).toBe(expected));

  it('counts minAvailable pods, each on one node', () => {
    expect(lack(one(withGpus(2), 9, { minAvailable: 2 }), nodes({ a1x: 2, a1y: 2 }))).toBeUndefined();
    expect(lack(one(withGpus(2), 3), nodes({ a1x: 3, a1y: 3 }))).toContain('its 3 pods do not fit');
  });

  it('counts only the nodes that have the label and suit the pods', () => {
    const [bare] = nodes({ a1x: 0 });
    const tainted = { ...bare, spec: { taints: [{ key: 'gpu', value: 'yes', effect: 'NoSchedule' }] } };
    const above = (value: string) => {
      const nodeSelectorTerms = [{ matchExpressions: [{ key: 'size', operator: 'Gt', values: [value] }] }];
      return { affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } } } };
    };
    const sized = { ...bare, metadata: { labels: { [KEYS.rack]: 'r', size: '10' } } };
    expect(lack(one({}), [{ ...bare, metadata: {} }])).toContain(`no node has the label ${KEYS.rack}`);
    expect(lack(one({ nodeSelector: { pool: 'other' } }), [bare])).toContain('suits the selectors');
    expect(lack(one({ tolerations: [{ key: 'gpu', value: 'no' }] }), [tainted])).toContain('suits the selectors');
    expect(lack(one({ tolerations: [{ key: 'gpu', value: 'yes' }] }), [tainted])).toBeUndefined();
    expect([lack(one(above('9')), [sized]), lack(one(above('10')), [sized])]).toEqual([undefined, expect.any(String)]);
  });
});

describe('what a scheduler is told', () => {
  const groups = [
    { name: 'x', cliqueNames: ['b'], replicas: 2, ...packed('rack') },
    { name: 'y', cliqueNames: ['c'], replicas: 2 },
  ];
  const body = set([{ ...clique('a', 2), ...packed(undefined, undefined, 'host') }, clique('b', 3), clique('c', 1)], {
    ...packed('zone', 'dc', 'rack'),
    podCliqueScalingGroups: groups,
  });
  const { gangs, topology } = gangsOf(body);

  it('KAI gets nested subgroups, under the name of its own Topology', () => {
    const schedulerTopologyBindings = [{ schedulerName: 'kai-scheduler', topologyReference: 'kai' }];
    const referring = gangsOf(body, binding('dc', KEYS, { schedulerTopologyBindings })).topology;
    expect(plain(podGroupMembers('kai-scheduler', gangs[0]!, referring))).toEqual({
      minMember: 6,
      topologyConstraint: { topology: 'kai', requiredTopologyLevel: KEYS.zone, preferredTopologyLevel: KEYS.rack },
      subGroups: [
        { name: 'p-0-x-0', minSubGroup: 1, topologyConstraint: { topology: 'kai', requiredTopologyLevel: KEYS.rack } },
        { name: 'p-0-x-0-b', minMember: 3, parent: 'p-0-x-0' },
        { name: 'p-0-a', minMember: 2, topologyConstraint: { topology: 'kai', preferredTopologyLevel: KEYS.host } },
        { name: 'p-0-y-0-c', minMember: 1 },
      ],
    });
  });

  it('Volcano gets tiers', () => {
    const labels = {
      'tideway.dev/podcliquescalinggroup': 'p-0-x',
      'tideway.dev/podcliquescalinggroup-replica-index': '0',
    };
    expect(podGroupMembers('volcano', gangs[0]!, topology)).toMatchObject({
      networkTopology: { mode: 'hard', highestTierName: KEYS.zone },
      subGroupPolicy: [
        { subGroupSize: 3, labelSelector: { matchLabels: labels }, networkTopology: { highestTierName: KEYS.rack } },
        { name: 'p-0-a', networkTopology: { mode: 'soft' } },
        { name: 'p-0-y-0-c', networkTopology: undefined },
      ],
    });
  });

  it("a scaled PodGang takes its group's constraint, or else the set's", () => {
    const ofSet = { packConstraint: { required: KEYS.zone, preferred: KEYS.rack } };
    const ofGroup = { packConstraint: { required: KEYS.rack } };
    expect(plain(gangs.map((gang) => podGangTopology(gang, topology).spec))).toEqual([
      {
        topologyConstraint: ofSet,
        topologyConstraintGroupConfigs: [
          { name: 'p-0-x-0', podGroupNames: ['p-0-x-0-b'], topologyConstraint: ofGroup },
        ],
      },
      { topologyConstraint: ofGroup },
      { topologyConstraint: ofSet },
    ]);
  });
});

describe.concurrent('check', () => {
  const TYPE = 'ClusterTopologyBinding.tideway.dev';
  const snapshot = (more: object = {}, objects: object = {}) => ({
    snapshot: 1,
    takenAt: '2026-01-01T00:00:00Z',
    kinds: { 'tideway.dev/v1alpha1': ['PodCliqueSet', 'ClusterTopologyBinding'] },
    objects: { [TYPE]: [{ name: 'dc', spec: binding().spec }], ...objects },
    unseen: [],
    end: true,
    ...more,
  });
  const detailsOf = (gpus: number) => {
    const { metadata, status } = node('a1x', gpus);
    return { nodeDetails: [{ ...metadata, status }] };
  };
  async function check(objects: object[], taken?: object) {
    const yaml = yamlOf(...objects);
    const cwd = folderWith({ 'set.yaml': yaml, 'cluster.yaml': yamlOf(taken ?? {}) });
    const flags = ['--format=json', ...(taken ? ['--snapshot=cluster.yaml'] : [])];
    const { code, stdout, stderr } = await tideway(['check', 'set.yaml', ...flags], { cwd });
    if (code === 2) return stderr;
    const lines = yaml.split('\n');
    return JSON.parse(stdout).findings.map(
      ({ kind, code, chain }) => `${kind} ${code} ${lines[chain[0].line - 1]!.trim()}`,
    );
  }
  const wide = set([{ ...clique('a', 1), ...packed('zone') }], packed('rack', 'dc'));
  const simple = (constraint: object, own = {}, podSpec = {}) =>
    set([{ ...clique('a', 1, {}, podSpec), ...own }], constraint);
  const autoscaler = { ConfigMap: [{ namespace: 'kube-system', name: 'cluster-autoscaler-status' }] };

  it.for<[string, object[], string[], object?]>([
    ['a hierarchy', [binding(), hierarchy()], []],
    ['a hierarchy with no binding in the input', [hierarchy()], []],
    ['a wider child', [inGrove(binding()), inGrove(wide)], ['deadlock constraint-too-wide required: zone']],
    ['the same by the usual order', [wide], ['unproven constraint-too-wide required: zone']],
    ['the same under a binding with another order', [binding('dc', { rack: 'r', zone: 'z' }), wide], []],
    ['a missing level', [binding(), simple(packed('rakc', 'dc'))], ['deadlock unknown-topology required: rakc']],
    ['no name', [simple(packed('rack'))], ['deadlock unknown-topology topologyConstraint:']],
    [
      'no name, as older Groves allow',
      [inGrove(simple(packed('rack')))],
      ['unproven unknown-topology topologyConstraint:'],
    ],
    ['two names', [simple(packed('rack', 'dc'), packed('host', 'b'))], ['deadlock unknown-topology topologyName: b']],
    ["another name than the input's", [binding(), hierarchy('cd')], ['unproven unknown-topology topologyName: cd']],
    ['a binding that the cluster lacks', [hierarchy('cd')], ['deadlock not-on-cluster topologyName: cd'], snapshot()],
    ["the cluster's levels", [wide], ['deadlock constraint-too-wide required: zone'], snapshot()],
    ['enough nodes', [hierarchy()], [], snapshot(detailsOf(8))],
    ['too few', [hierarchy()], ['deadlock no-domain-fits topologyConstraint:'], snapshot(detailsOf(7))],
    [
      'too few so far',
      [hierarchy()],
      ['unproven no-domain-fits topologyConstraint:'],
      snapshot(detailsOf(7), autoscaler),
    ],
    ['a snapshot without levels or nodes', [hierarchy()], [], snapshot({ nodes: 1 }, { [TYPE]: [{ name: 'dc' }] })],
  ])('of %s', async ([, objects, expected, taken]) => expect(await check(objects, taken)).toEqual(expected));

  it.for<[string, object]>([
    ['needs pack.required or pack.preferred', simple({ topologyConstraint: 'rack' })],
    ['lpx-scheduler takes no', simple(packed('rack', 'dc'), {}, { schedulerName: 'lpx-scheduler' })],
    ['cannot pack both group x and clique b', hierarchy('dc', { schedulerName: 'volcano' })],
    ['two levels have the key a', binding('dc', { zone: 'a', rack: 'a' })],
  ])('refuses: %s', async ([message, body]) => expect(await check([body])).toContain(message));
});

it('import carries bindings and constraints over', async () => {
  const cwd = folderWith({ 'set.yaml': yamlOf(inGrove(binding()), inGrove(hierarchy())) });
  const { stdout, stderr } = await tideway(['import', 'set.yaml'], { cwd });
  expect(loadAll(stdout)).toEqual(plain([binding(), hierarchy()]));
  expect(stderr).not.toContain('left out');
});
