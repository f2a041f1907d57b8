import { loadAll } from 'js-yaml';
import { describe, expect, it } from 'vitest';
import { withSharedClaims } from '../../src/cliques/model/claims.ts';
import { templateOf } from '../../src/cliques/model/template.ts';
import { cliqueSetFaults } from '../../src/cliques/model/validate.ts';
import { fieldName } from '../../src/kube/field-path.ts';
import { conditions, Scene } from '../diagnose/setup.ts';
import { object } from '../diagnose/stuck-states.ts';
import { claimTemplate, deviceClass, inline, requesting, RESOURCE, shared, slice, WITH_GPU } from './devices.ts';
import { lineOf, run, yamlOf } from './set-file.ts';
import { clique, set } from './sets.ts';

const [a, b] = [clique('a', 1), clique('b', 1)];
const KEY = 'tideway.dev/mnnvl-group';

const filtered = (filter: object) => ({ resourceSharing: [shared('t', 'PerReplica', { filter })] });
const group = (more: object) => ({ podCliqueScalingGroups: [{ name: 'g', cliqueNames: ['b'], ...more }] });

it.for([
  [
    'resourceClaimTemplates[1].name: template t is listed twice',
    { resourceClaimTemplates: [inline('t'), inline('t')] },
  ],
  ['templateSpec: template t needs an entry', { resourceClaimTemplates: [{ name: 't', templateSpec: {} }] }],
  [
    '[1].name: template t is listed twice',
    { resourceSharing: [shared('t', 'PerReplica'), shared('t', 'AllReplicas')] },
  ],
  ['must be a DNS subdomain', { resourceSharing: [shared('T/x', 'PerReplica')] }],
  ['scope must be', { resourceSharing: [{ name: 't' }] }],
  ['not the name of a namespace', { resourceSharing: [shared('t', 'PerReplica', { namespace: '../x' })] }],
  [
    'takes no namespace',
    { resourceClaimTemplates: [inline('t')], resourceSharing: [shared('t', 'PerReplica', { namespace: 'x' })] },
  ],
  ['more than 32 entries', { resourceSharing: Array.from({ length: 33 }, (_, i) => shared(`t${i}`, 'PerReplica')) }],
  ['a filter must name', filtered({})],
  ['childCliqueNames[0]: c is not a clique of this set', filtered({ childCliqueNames: ['c'] })],
  ['g is not a scaling group of this set', filtered({ childScalingGroupNames: ['g'] })],
  ['a is not a clique of group g', group(filtered({ childCliqueNames: ['a'] }))],
  ['takes no filter', { cliques: [{ ...a, ...filtered({ childCliqueNames: ['a'] }) }] }],
  ['NVLink group must be a DNS label', group({ annotations: { [KEY]: '' } })],
] as const)('a set is invalid: %s', ([message, template]) => {
  const faults = cliqueSetFaults(set([a, b], template));
  expect(faults.map(({ path, message }) => `${fieldName(path)}: ${message}`)).toEqual([
    expect.stringContaining(message),
  ]);
});

it.for([
  [['set', undefined, undefined], 'set'],
  [['set', 'group', undefined], 'group'],
  [['set', 'none', undefined], undefined],
  [['none', 'none', 'own'], 'own'],
] as const)('with the NVLink annotations %j, a clique joins %s', ([names, expected]) => {
  const [ofSet, ofGroup, own] = names.map((name) => ({ annotations: name && { [KEY]: name } }));
  const body = set([{ ...clique('b', 1, {}, WITH_GPU), ...own }], group(ofGroup!));
  expect(templateOf({ ...body, metadata: ofSet }).cliques[0]!.mnnvlGroup).toBe(expected);
});

it('refers to a claim whose name is no DNS label by one that is', () => {
  const claims: any = ['p-0-a.b', `p-0-${'x'.repeat(60)}`].map((name) => ({ name }));
  const spec: any = withSharedClaims({ containers: [{}], initContainers: [{}] }, claims);
  expect(spec.resourceClaims).toEqual(
    claims.map(({ name }) => ({ name: expect.stringMatching(/^claim-\w+$/), resourceClaimName: name })),
  );
  expect(spec.initContainers[0].resources.claims).toEqual(spec.resourceClaims.map(({ name }) => ({ name })));
});

describe.concurrent('the command line', () => {
  it('reports a missing template, and one that comes too late', async () => {
    const resourceSharing = [
      ...['pool', 'pol', 'late'].map((name) => shared(name, 'PerReplica')),
      shared('theirs', 'PerReplica', { namespace: 'platform' }),
    ];
    const late = claimTemplate('late', undefined, { annotations: { 'eno.azure.io/readiness-group': '1' } });
    const yaml = yamlOf(set([a], { resourceClaimTemplates: [inline('pool')], resourceSharing }), late);
    const { findings, assumed } = JSON.parse(
      (await run('check', yaml, '--as=tideway', '--phase=install', '--format=json')).stdout,
    );
    expect(findings).toMatchObject([
      { code: 'wait-cycle' },
      {
        code: 'missing-template',
        kind: 'unproven',
        help: 'did you mean pool?',
        chain: [{ line: lineOf(yaml, 'name: pol') }],
      },
    ]);
    for (const name of ['ResourceClaimTemplate theirs', 'DeviceClass gpu'])
      expect(JSON.stringify(assumed)).toContain(name);
  });

  it("imports shared devices, and names Grove's annotations that nothing reads", async () => {
    const sharing = { resourceClaimTemplates: [inline('t')], ...filtered({ childCliqueNames: ['a'] }) };
    const under = (prefix: string, more = {}) => ({
      ...set([{ ...a, annotations: { [`${prefix}/mnnvl-group`]: 'none' } }], sharing),
      apiVersion: `${prefix}/v1alpha1`,
      metadata: { name: 'p', annotations: { [`${prefix}/mnnvl-group`]: 'gpus', ...more } },
    });
    const yaml = yamlOf(under('grove.io', { 'grove.io/reconcile-trigger': '1' }));
    const { stdout, stderr } = await run('import', yaml);
    expect(loadAll(stdout)).toEqual([under('tideway.dev')]);
    expect(stderr.match(/.* is left out/g)).toEqual([expect.stringContaining(`set.yaml:${lineOf(yaml, 'trigger')}: `)]);
  });
});

describe('why, of an unschedulable pod', () => {
  const selecting = (expression: string) => ({ selectors: [{ cel: { expression } }] });
  const model = { attributes: { model: { string: 'a100' } } };
  const onNode = { nodeSelector: { nodeSelectorTerms: [{ matchFields: [{ values: ['two'] }] }] } };

  it.for([
    ['until DeviceClass nic', requesting('nic')],
    ['needs 3 devices of class gpu, and 4 of 4 are free, at most 2 on one node', requesting('gpu', { count: 3 })],
    [
      'no ResourceSlice has one that matches',
      requesting('gpu', selecting("device.attributes['gpu.test'].model == 'h100'")),
    ],
    ['has yet to get its 1 device', requesting('gpu', selecting("device.attributes['gpu.test'].model == 'a100'"))],
    [
      'has yet to get its 9 devices',
      requesting('gpu', { count: 9, ...selecting("device.capacity['x'].y.isLessThan(quantity('1'))") }),
    ],
    ['has its devices on node two', { ...requesting('gpu'), status: { allocation: onNode } }],
  ] as const)('says: %s', async ([message, claim]) => {
    const spec = {
      containers: [{ name: 'main', image: 'app:1' }],
      resourceClaims: [{ name: 'c', resourceClaimName: 'c' }],
    };
    const status = {
      phase: 'Pending',
      ...conditions('PodScheduled', 'False', 'cannot allocate all claims', 'Unschedulable'),
    };
    const scene = await Scene.of(
      deviceClass('gpu', 'gpu.test'),
      ...['one', 'two'].map((node) => slice('gpu.test', node, 2, model)),
      slice('other.test', 'one', 5),
      object(RESOURCE, 'ResourceClaim', 'c', claim),
      object('v1', 'Pod', 'pod', { spec, status }),
    );
    expect((await scene.why('Pod/pod')).text.replace(/\s+/g, ' ')).toContain(message);
  });
});
