import { loadAll } from 'js-yaml';
import { describe, expect, it } from 'vitest';
import { tideway } from '../../cli.ts';

async function imported(input: string) {
  const { code, stdout, stderr } = await tideway(['import', '-'], { input });
  expect(code, stderr).toBe(0);
  const dropped = [...stderr.matchAll(/^warning: -:\d+: (.*?) is left out/gm)].map(([, what]) =>
    what.replace(/ of .*/, ''),
  );
  return { objects: loadAll(stdout).filter(Boolean), dropped, stderr };
}

const application = (spec: string, metadata = 'finalizers: [resources-finalizer.argocd.argoproj.io]') => `
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: shop, namespace: argocd, ${metadata}}
spec:
${spec}`;
const AUTOMATED = '  syncPolicy: {automated: {prune: true, selfHeal: true}}';

describe.concurrent('tideway import', () => {
  it("converts Eno's objects as a server exports them, and names what it leaves out", async () => {
    const { objects, dropped, stderr } = await imported(`
apiVersion: eno.azure.io/v1
kind: Synthesizer
metadata: {name: s, namespace: default, uid: '1', annotations: {eno.azure.io/owner: us}}
spec:
  image: s:1
  execTimeout: 10s
  refs: [{key: k, defer: true, resource: {group: '', version: v1, kind: ConfigMap}}]
  podOverrides: {labels: {a: b}, tolerations: []}
---
apiVersion: eno.azure.io/v1
kind: Composition
metadata: {name: c, finalizers: [eno.azure.io/cleanup], annotations: {eno.azure.io/ignore-side-effects: 'true'}}
spec: {synthesizer: {name: s}, dependsOn: [{name: d}], synthesisEnv: null}
status: {simplified: {status: Ready}}
---
apiVersion: eno.azure.io/v1
kind: Symphony
metadata: {name: all}
spec: {variations: [{synthesizer: {name: s}, optional: true}]}
---
apiVersion: eno.azure.io/v1
kind: Composition
metadata: {name: s-abc, ownerReferences: [{kind: Symphony, name: all}]}
spec: {synthesizer: {name: s}}
---
{apiVersion: eno.azure.io/v1, kind: ResourceSlice, metadata: {name: c-abc}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: input}}`);
    const apiVersion = 'tideway.dev/v1alpha1';
    const refs = [{ key: 'k', defer: true, resource: { group: '', version: 'v1', kind: 'ConfigMap' } }];
    expect(objects).toEqual([
      {
        apiVersion,
        kind: 'Synthesizer',
        metadata: { name: 's' },
        spec: { image: 's:1', refs, podOverrides: { labels: { a: 'b' } } },
      },
      {
        ...{ apiVersion, kind: 'Composition' },
        metadata: { name: 'c', annotations: { 'eno.azure.io/ignore-side-effects': 'true' } },
        spec: { synthesizer: { name: 's' }, dependsOn: [{ name: 'd' }], adopt: true },
      },
      {
        apiVersion,
        kind: 'Symphony',
        metadata: { name: 'all' },
        spec: { variations: [{ synthesizer: { name: 's' }, optional: true }], adopt: true },
      },
      { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'input' } },
    ]);
    expect(dropped).toEqual([
      'spec.podOverrides.tolerations',
      expect.stringContaining('eno.azure.io/owner'),
      'spec.execTimeout',
      'Composition s-abc',
      'ResourceSlice c-abc',
    ]);
    expect(stderr).toContain('To retire Eno without a cascade');
  });

  it('converts an Application with Helm options, and leaves nothing out', async () => {
    const { objects, dropped, stderr } = await imported(
      application(`  project: default
  destination: {server: 'https://kubernetes.default.svc', namespace: shop}
  source:
    repoURL: https://example.com/r.git
    targetRevision: 1.2
    path: chart
    helm: {valueFiles: [prod.yaml], values: 'debug: false', parameters: [{name: hosts, value: 'a,b'}]}
${AUTOMATED}`),
    );
    const helm = { valueFiles: ['prod.yaml'], values: { debug: false }, set: ['hosts=a\\,b'] };
    expect(objects).toMatchObject([{ kind: 'Composition' }]);
    expect(objects[0].metadata).toEqual({ name: 'shop', namespace: 'argocd' });
    expect(objects[0].spec).toEqual({
      git: { url: 'https://example.com/r.git', ref: '1.2', path: 'chart', helm },
      targetNamespace: 'shop',
      adopt: true,
    });
    expect(dropped).toEqual([]);
    expect(stderr).toContain('--cascade=false');
  });

  it('suspends what would not be applied as Argo CD applies it, and keeps a deletion from cascading', async () => {
    const { objects, dropped } = await imported(
      application(
        `  project: team
  destination: {name: edge}
  source: {repoURL: 'git@example.com:r.git', path: ., kustomize: {namePrefix: x-}, directory: {recurse: true, exclude: t*}}
  ignoreDifferences: [{kind: Deployment, jsonPointers: [/spec/replicas]}]
  syncPolicy: {syncOptions: [ServerSideApply=true, CreateNamespace=true]}`,
        'labels: {app.kubernetes.io/instance: root}',
      ),
    );
    expect(objects[0].spec).toMatchObject({ suspend: true, kubeConfig: { secretRef: { name: 'shop-kubeconfig' } } });
    expect(objects[0].metadata).toEqual({
      name: 'shop',
      namespace: 'argocd',
      annotations: { 'eno.azure.io/deletion-strategy': 'orphan' },
    });
    expect(dropped).toEqual([
      ...['spec.source.kustomize', 'spec.source.directory.exclude', 'spec.destination.name', 'spec.syncPolicy'],
      ...[
        'spec.syncPolicy.syncOptions[1]',
        'spec.project',
        'spec.ignoreDifferences',
        expect.stringContaining('instance'),
      ],
    ]);
  });

  it('makes no Composition of a chart from a Helm repository', async () => {
    const result = await imported(application(`  source: {repoURL: 'https://example.com', chart: c}\n${AUTOMATED}`));
    expect(result).toMatchObject({ objects: [], dropped: ['Application shop'] });
  });
});
