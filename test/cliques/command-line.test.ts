import { loadAll } from 'js-yaml';
import { describe, expect, it } from 'vitest';
import { lineOf, run, yamlOf } from './set-file.ts';
import { clique, EXPLICIT, set, workload } from './sets.ts';

const inGroup = (group: string, body) => ({ ...body, apiVersion: `${group}/v1alpha1` });

const BROKEN = set(
  [
    clique('leader', 1, { startsAfter: ['worker'] }),
    clique('worker', 2, { startsAfter: ['leader'], minAvailable: 3 }),
    clique('router', 1, { startsAfter: ['wroker'] }),
  ],
  EXPLICIT,
);

describe.concurrent.each(['tideway.dev', 'grove.io'])('a PodCliqueSet of %s', (group) => {
  const yaml = yamlOf(inGroup(group, BROKEN));

  it('fails check for a cycle, an unknown parent and an unreachable quorum, each at its line', async () => {
    const { code, stdout } = await run('check', yaml, '--format=json');
    const { verdict, findings } = JSON.parse(stdout);
    expect([code, verdict]).toEqual([1, 'deadlock']);
    expect(Object.fromEntries(findings.map(({ code, chain }) => [code, chain.map(({ line }) => line)]))).toEqual({
      'clique-cycle': [lineOf(yaml, '- worker'), lineOf(yaml, '- leader')],
      'unknown-clique': [lineOf(yaml, '- wroker')],
      'unreachable-quorum': [lineOf(yaml, 'minAvailable')],
    });
  });

  it('is refused by rehearse for the same', async () => {
    const { code, stderr } = await run('rehearse', yaml);
    expect(code).toBe(2);
    expect(stderr).toContain(`set.yaml:${lineOf(yaml, '- worker')}: PodCliqueSet p: clique leader starts after worker`);
    expect(stderr.match(/^error/gm)).toHaveLength(3);
  });

  it('fails check for two cliques of one role', async () => {
    const body = inGroup(group, set([clique('a', 1), clique('b', 1, { roleName: 'a' })]));
    expect(await run('check', yamlOf(body))).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('two cliques have the role "a"'),
    });
  });

  it('is rehearsed when it is valid', async () => {
    expect(await run('rehearse', yamlOf(inGroup(group, workload(5))))).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('PodCliqueSet'),
    });
  });
});

it.concurrent('needs what its pods refer to', async () => {
  const body = set([
    clique('a', 1),
    clique('b', 1, {}, { volumes: [{ name: 'model', configMap: { name: 'model' } }] }),
  ]);
  const late = {
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name: 'model', annotations: { 'eno.azure.io/readiness-group': '1' } },
  };
  const { stdout } = await run('check', yamlOf(body, late), '--as=tideway', '--phase=install', '--format=json');
  expect(JSON.parse(stdout).findings).toMatchObject([{ phase: 'install', code: 'wait-cycle' }]);
});

it.concurrent('has a field refused by name that it does not implement', async () => {
  const body = set([clique('a', 1, {}, { topologySpreadConstraints: [{ topologyKey: 'rack' }] })]);
  expect(await run('check', yamlOf(body))).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('topologySpreadConstraints is not supported'),
  });
  expect((await run('check', yamlOf(inGroup('grove.io', body)))).code).toBe(0);
});

describe.concurrent('import', () => {
  it("changes nothing of Grove's set but its group, and drops what a server added", async () => {
    const exported = {
      ...inGroup('grove.io', workload(6)),
      metadata: { name: 'p', uid: '1', finalizers: ['grove.io/x'] },
      status: { replicas: 1 },
    };
    const { code, stdout, stderr } = await run('import', yamlOf(exported));
    expect([code, loadAll(stdout)]).toEqual([0, [JSON.parse(JSON.stringify(workload(6)))]]);
    expect(stderr).toMatch(/^note: Tideway makes new pods/);
  });

  it('names what it leaves out, and points selectors and scale targets at ours', async () => {
    const env = (label: string) => [
      { name: 'RANK', valueFrom: { fieldRef: { fieldPath: `metadata.labels['${label}']` } } },
    ];
    const objects = (prefix: string, manager: string, more = {}) => [
      inGroup(
        prefix,
        set([
          {
            ...clique('a', 1, {}, { containers: [{ name: 'main', env: env(`${prefix}/podclique-pod-index`) }] }),
            ...more,
          },
        ]),
      ),
      {
        apiVersion: 'v1',
        kind: 'Service',
        metadata: { name: 'front' },
        spec: { selector: { [`${prefix}/podclique`]: 'p-0-a', 'app.kubernetes.io/managed-by': manager } },
      },
      {
        apiVersion: 'autoscaling/v2',
        kind: 'HorizontalPodAutoscaler',
        metadata: { name: 'p' },
        spec: { scaleTargetRef: { apiVersion: `${prefix}/v1alpha1`, kind: 'PodCliqueSet', name: 'p' } },
      },
    ];
    const derived = { apiVersion: 'grove.io/v1alpha1', kind: 'PodClique', metadata: { name: 'p-0-a' } };
    const yaml = yamlOf(...objects('grove.io', 'grove-operator', { newInGrove: [{ name: 'gpu' }] }), derived);
    const { stdout, stderr } = await run('import', yaml);
    expect(loadAll(stdout)).toEqual(objects('tideway.dev', 'tideway'));
    const field = 'spec.template.cliques[0].newInGrove of PodCliqueSet p';
    expect(stderr).toContain(`set.yaml:${lineOf(yaml, 'newInGrove')}: ${field} is left out`);
    expect(stderr).toContain('PodClique p-0-a is left out');
  });

  it('refuses input that has nothing to convert', async () => {
    expect(await run('import', yamlOf(workload(1)))).toMatchObject({ code: 2, stdout: '' });
  });
});
