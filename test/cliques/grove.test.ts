import { loadAll } from 'js-yaml';
import { describe, expect, it } from 'vitest';
import { resizedTemplates } from '../../src/cliques/model/ignored-edits.ts';
import { cliquePodOf } from '../../src/cliques/model/pod.ts';
import { templateOf } from '../../src/cliques/model/template.ts';
import { tideway } from '../cli.ts';
import { GROVE } from './left-by-grove.ts';
import { clique, set, workload } from './sets.ts';

describe("the hash of a template under Grove's API", () => {
  const hashOf = (podSpec: object) => templateOf({ ...set([clique('a', 1, {}, podSpec)]), apiVersion: GROVE }).hash;
  const main = (fields: object) => ({ containers: [{ name: 'main', ...fields }] });
  const init = (fields: object) => ({ initContainers: [{ name: 'init', ...fields }] });
  const limits = (limits: object) => main({ resources: { limits } });
  const term = (fields: object) => ({
    affinity: { podAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [{ topologyKey: 'rack', ...fields }] } },
  });

  it.each([
    [{}, { restartPolicy: 'Always', terminationGracePeriodSeconds: 30, volumes: [], hostNetwork: false }],
    [
      main({ ports: [{ containerPort: 80 }] }),
      main({ resources: {}, ports: [{ protocol: 'TCP', containerPort: 80 }] }),
    ],
    [
      limits({ cpu: 0.5, memory: '1024Mi', 'nvidia.com/gpu': 1 }),
      limits({ cpu: '500m', memory: '1Gi', 'nvidia.com/gpu': '1' }),
    ],
    [main({ env: [{ name: 'A', value: '' }] }), main({ env: [{ name: 'A' }] })],
  ])("is the same before and after Grove's defaults: %j", (authored, stored) => {
    expect(hashOf(stored)).toBe(hashOf(authored));
  });

  it.each([
    [{}, { terminationGracePeriodSeconds: 31 }],
    [{}, { automountServiceAccountToken: false }],
    [init({}), init({ restartPolicy: 'Always' })],
    [term({}), term({ namespaceSelector: {} })],
    [limits({ memory: '1G' }), limits({ memory: '1Gi' })],
    [main({ args: ['1000m'] }), main({ args: ['1'] })],
  ])('changes with what the pods would get: %j to %j', (before, after) => {
    expect(hashOf(after)).not.toBe(hashOf(before));
  });
});

it("reads a pod's index from its hostname if it lacks the label", () => {
  const metadata = { name: 'p-0-a-xyz', labels: { 'grove.io/podcliqueset-replica-index': '0' } };
  expect(cliquePodOf({ apiVersion: 'v1', kind: 'Pod', metadata, spec: { hostname: 'p-0-a-12' } } as any).index).toBe(
    12,
  );
});

it('finds the edits of replicas that have no effect, unless the set has no replica before or after', () => {
  const edited = (before: number, after: number) => {
    const next = workload(2, {}, { replicas: after });
    next.spec.template.cliques[0].spec.replicas = 5;
    next.spec.template.podCliqueScalingGroups[0].replicas = 3;
    return resizedTemplates(workload(2, {}, { replicas: before }), next).map(({ name }) => name);
  };
  expect([edited(1, 1), edited(0, 1), edited(1, 0)]).toEqual([['a', 'x'], [], []]);
});

it("prints Grove's CRDs only with --serve-grove, and nothing else of Grove's without it", async () => {
  const [plain, served] = await Promise.all([
    tideway(['manifests']),
    tideway(['manifests', '--crds', '--serve-grove']),
  ]);
  expect(loadAll(plain.stdout).filter((object) => /grove(\.io"|-operator)/.test(JSON.stringify(object)))).toEqual([]);
  const groups = new Set(loadAll(served.stdout).map(({ spec }) => spec.group));
  expect(groups).toEqual(new Set(['scheduler.grove.io', 'grove.io', 'tideway.dev']));
});
