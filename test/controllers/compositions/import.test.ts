import { loadAll } from 'js-yaml';
import { describe, expect, it } from 'vitest';
import { convertAll } from '../../../src/controller-runtime/converter.ts';
import { ARGO_CD } from '../../../src/controllers/import/argocd.ts';
import { FLUX } from '../../../src/controllers/import/flux.ts';
import { LoadMessages } from '../../../src/load/result/result.ts';
import { parseDocuments } from '../../../src/load/yaml/documents.ts';
import { manifestsIn } from '../../../src/load/yaml/manifests.ts';
import { folderWith, tideway } from '../../cli.ts';

async function imported(input: string) {
  const { code, stdout, stderr } = await tideway(['import', '-'], { input });
  expect(code, stderr).toBe(0);
  const dropped = [...stderr.matchAll(/^warning: -:\d+: (.*?) is left out/gm)].map(([, what]) =>
    what.replace(/ of .*/, ''),
  );
  return { objects: loadAll(stdout).filter(Boolean), dropped, stderr };
}

/** The same without the command. */
function converted(input: string) {
  const manifests = parseDocuments(input, '-').flatMap((document) => manifestsIn(document, new LoadMessages()));
  const { objects, dropped, handovers } = convertAll(manifests, [ARGO_CD, FLUX]);
  const fields = dropped.map(({ message }) => message.replace(/ (of|is left out:) .*/, ''));
  return { objects: JSON.parse(JSON.stringify(objects)), dropped: fields, handovers };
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

  it.each([
    ["repoURL: 'https://example.com/charts', chart: c", { repository: 'https://example.com/charts', name: 'c' }],
    ['repoURL: example.com/charts, chart: c', { repository: 'oci://example.com/charts', name: 'c' }],
    ["repoURL: 'oci://example.com/charts/c', path: ., helm: {}", { repository: 'oci://example.com/charts', name: 'c' }],
  ])('converts the chart of %s', (source, chart) => {
    const { objects, dropped } = converted(application(`  source: {${source}, targetRevision: 1.x}\n${AUTOMATED}`));
    expect([objects[0].spec, dropped]).toEqual([{ chart: { ...chart, version: '1.x' }, adopt: true }, []]);
  });

  it('makes a Composition of each source that is rendered, with the values files of the others', () => {
    const { objects, dropped } = converted(
      application(`  sources:
    - {repoURL: 'https://example.com', chart: c, helm: {valueFiles: [ha.yaml, $values/shop.yaml], skipCrds: true}}
    - {repoURL: 'https://example.com/r.git', targetRevision: main, ref: values}
    - {repoURL: 'https://example.com/r', targetRevision: main, path: extra, helm: {valueFiles: [$values/shop.yaml]}}
${AUTOMATED}`),
    );
    const git = { url: 'https://example.com/r.git', ref: 'main' };
    const chart = { repository: 'https://example.com', name: 'c', git, valueFiles: ['ha.yaml', '$git/shop.yaml'] };
    const helm = { releaseName: 'shop', valueFiles: ['/shop.yaml'] };
    expect(objects.map(({ metadata, spec }) => [metadata.name, spec])).toEqual([
      ['shop', { chart: { ...chart, skipCRDs: true }, adopt: true }],
      ['shop-2', { git: { url: 'https://example.com/r', ref: 'main', path: 'extra', helm }, adopt: true }],
    ]);
    expect(dropped).toEqual(['the common order']);
  });

  it('suspends a chart whose values are in two repositories', () => {
    const { objects, dropped } = converted(
      application(`  sources:
    - {repoURL: 'https://example.com', chart: c, helm: {valueFiles: [$a/x.yaml, $b/x.yaml]}}
    - {repoURL: 'https://example.com/a', ref: a}
    - {repoURL: 'https://example.com/b', ref: b}
${AUTOMATED}`),
    );
    expect([objects[0].spec.suspend, dropped]).toEqual([true, ['spec.sources[0].helm.valueFiles[1]']]);
  });
});

const fluxSource = (kind: string, spec: string, namespace = 'shop') =>
  `{apiVersion: source.toolkit.fluxcd.io/v1, kind: ${kind}, metadata: {name: s, namespace: ${namespace}}, spec: {${spec}}}\n---\n`;
const helmRelease = (spec: string) =>
  `{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: web, namespace: shop}, spec: {${spec}}}`;
const FROM_REGISTRY = 'chartRef: {kind: OCIRepository, name: s}';
const REGISTRY = "url: 'oci://example.com/charts/web', ref: {tag: 1.0.0}";

describe.concurrent('tideway import of a HelmRelease', () => {
  it('takes the repository of the right namespace, and names what has no counterpart', () => {
    const { objects, dropped, handovers } = converted(
      fluxSource('HelmRepository', "url: 'https://example.com', secretRef: {name: login}", 'flux-system') +
        fluxSource('HelmRepository', "url: 'https://other.example.com'") +
        helmRelease(`interval: 10m, targetNamespace: site, serviceAccountName: deployer, dependsOn: [{name: db}],
          chart: {spec: {chart: web, version: '1.x', valuesFiles: [values.yaml, ha.yaml],
            sourceRef: {kind: HelmRepository, name: s, namespace: flux-system}}},
          valuesFrom: [{kind: Secret, name: v}], values: {a: null}, install: {remediation: {retries: 3}}`),
    );
    expect(objects.map(({ kind }) => kind)).toEqual(['HelmRepository', 'Composition']);
    expect(objects[1].spec).toEqual({
      chart: {
        ...{
          repository: 'https://example.com',
          name: 'web',
          version: '1.x',
          interval: '10m',
          secretRef: { name: 'login' },
        },
        ...{
          releaseName: 'site-web',
          valueFiles: ['ha.yaml'],
          valuesFrom: [{ kind: 'Secret', name: 'v' }],
          values: { a: null },
        },
      },
      ...{ targetNamespace: 'site', serviceAccountName: 'deployer', dependsOn: [{ name: 'db' }], adopt: true },
    });
    expect(dropped).toEqual([
      'spec.chart.spec.sourceRef.namespace',
      'spec.install.remediation',
      'spec.storageNamespace',
    ]);
    expect(handovers.join()).toContain('Delete it only while it is suspended');
  });

  it.each([
    [
      'OCIRepository',
      REGISTRY,
      FROM_REGISTRY,
      { chart: { repository: 'oci://example.com/charts', name: 'web', version: '1.0.0' } },
    ],
    [
      'GitRepository',
      "url: 'https://example.com/r', ref: {branch: main, tag: v1}",
      'chart: {spec: {chart: ./web, sourceRef: {kind: GitRepository, name: s}}}, values: {a: 1}',
      { git: { url: 'https://example.com/r', ref: 'v1', path: './web', helm: { values: { a: 1 } } } },
    ],
  ])('converts one from its %s', (kind, source, release, spec) => {
    const { objects, dropped } = converted(fluxSource(kind, source) + helmRelease(release));
    expect([objects.map((each) => each.spec), dropped]).toEqual([[{ ...spec, adopt: true }], []]);
  });

  it.each([
    ['spec.postRenderers', REGISTRY, 'postRenderers: [{kustomize: {images: [{name: a, newTag: b}]}}]'],
    ['spec.uninstall.disableHooks', REGISTRY, 'uninstall: {disableHooks: true}'],
    ['spec.upgrade.preserveValues', REGISTRY, 'upgrade: {preserveValues: true}'],
    ['spec.driftDetection.ignore', REGISTRY, 'driftDetection: {ignore: [{paths: [/spec/replicas]}]}'],
    ['spec.someNewField', REGISTRY, 'someNewField: true'],
    ['any substitution', REGISTRY, "values: {host: '${DOMAIN}'}"],
    ['spec.verify', `${REGISTRY}, verify: {provider: cosign}`, ''],
    ['spec.ref', "url: 'oci://example.com/charts/web'", ''],
  ])('suspends it for %s', (field, source, release) => {
    const { objects, dropped } = converted(
      fluxSource('OCIRepository', source) + helmRelease(`${FROM_REGISTRY}, ${release}`),
    );
    expect([objects[0].spec.suspend, dropped]).toEqual([true, [field]]);
  });

  it("reads a repository's folders, in which each release has a source of the same name", async () => {
    const files = (url: string) =>
      (fluxSource('OCIRepository', `url: '${url}', ref: {tag: 1.0.0}`) + helmRelease(FROM_REGISTRY)).replaceAll(
        ', namespace: shop',
        '',
      );
    const folder = folderWith({
      'a/all.yaml': files('oci://example.com/a'),
      'a/kustomization.yaml':
        '{apiVersion: kustomize.config.k8s.io/v1beta1, kind: Kustomization, resources: [all.yaml]}',
      'b/all.yaml': files('oci://example.com/b'),
      'b/settings.yml': 'key: !env_var KEY',
    });
    const { stdout, stderr } = await tideway(['import', folder]);
    expect(loadAll(stdout).map(({ spec }) => spec.chart.name)).toEqual(['a', 'b']);
    expect(stderr).toContain('kustomization.yaml: no kustomization is built or printed');
  });

  it('makes nothing of one whose source is not in the input', () => {
    expect(converted(helmRelease(FROM_REGISTRY))).toMatchObject({ objects: [], dropped: ['HelmRelease web'] });
  });
});
