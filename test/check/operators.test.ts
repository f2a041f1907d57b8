// What the shipped rules mean under each deployer. test/rules has the needs of each rule by itself.
import { describe, expect, it } from 'vitest';
import type { DeployerName } from '../../src/model/stack.ts';
import {
  application,
  argoConfig,
  briefOf,
  checked,
  dependsOn,
  deployment,
  helmHook,
  helmRelease,
  hook,
  job,
  kustomization,
  load,
  mountsSecret,
  service,
  wave,
  type Sketches,
} from './sketches.ts';

async function installing(sketches: Sketches, as: DeployerName): Promise<string[]> {
  const { findings } = await checked(sketches, as);
  return findings.filter(({ phase }) => phase === 'install').map(briefOf);
}

describe('sidecar injection', () => {
  const injector = (metadata = '') =>
    `MutatingWebhookConfiguration.admissionregistration.k8s.io /istio-sidecar-injector ${metadata}`;
  const gateway = (metadata = '') => deployment('ingress', metadata, 'containers: [{name: istio-proxy, image: auto}]');
  const gatewayChart = (more = '') => helmRelease('istio-gateway', more);

  it.each<[string, DeployerName, Sketches, string[]]>([
    ['in one release', 'helm', [injector(), gateway()], ['install race early-write: Deployment/ingress']],
    ['in one wave', 'argocd', [injector(), gateway()], ['install race early-write: Deployment/ingress']],
    ['in a later wave', 'argocd', [injector(), gateway(wave(1))], []],
    [
      'in an earlier wave',
      'argocd',
      [injector(wave(1)), gateway()],
      ['install deadlock wait-cycle: Deployment/ingress'],
    ],
    ['in any order', 'tideway', [gateway(), injector()], []],
    [
      'as a chart',
      'flux',
      [helmRelease('istiod'), gatewayChart()],
      ['install race early-write: HelmRelease/istio-gateway'],
    ],
    ['as a chart with dependsOn', 'flux', [helmRelease('istiod'), gatewayChart(dependsOn('istiod'))], []],
  ])('a gateway %s under %s', async (_title, as, sketches, expected) => {
    expect(await installing(sketches, as)).toEqual(expected);
  });

  it('needs a health check for Applications, without which waves order nothing', async () => {
    const charts = ['istiod', 'istio-gateway'].map((name, number) =>
      application(name, number, { source: `chart: ${name}` }),
    );
    const { findings } = await checked([argoConfig(), ...charts], 'argocd');
    expect(findings.map(briefOf)).toEqual(['install race early-write: Application/istio-gateway']);
    expect(findings[0]!.help).toContain('health check in argocd-cm');
    expect(await installing([argoConfig('argoproj.io_Application'), ...charts], 'argocd')).toEqual([]);
  });

  it('advises once on a pod that starts without its sidecar', async () => {
    const meshed = 'Namespace /app metadata: {labels: {istio-injection: enabled}};';
    const backend = [service('istio-system/istiod'), deployment('istio-system/istiod')];
    const hooked = `${injector()} webhooks: [{name: a, clientConfig: {service: {name: istiod, namespace: istio-system}}, rules: [{operations: [CREATE], apiGroups: [""], resources: [pods]}], namespaceSelector: {matchLabels: {istio-injection: enabled}}}]`;
    expect(await installing([meshed, backend, hooked, deployment('web')], 'argocd')).toEqual([
      'install unproven early-write: Deployment/web',
    ]);
  });

  const migration = (annotations: string) =>
    `Job.batch migrate ${helmHook('pre-install')} spec: {template: {metadata: {annotations: {${annotations}}}, spec: {containers: [{name: main}]}}}`;

  it('fails a hook whose sidecar is known not to exit, and advises where that depends on the release', async () => {
    expect(await installing([migration('vault.hashicorp.com/agent-inject: "true"')], 'helm')).toEqual([
      'install deadlock never-ready: Job/migrate',
    ]);
    expect(await installing([migration('linkerd.io/inject: enabled')], 'helm')).toEqual([
      'install unproven never-ready: Job/migrate',
    ]);
  });
});

describe("KEDA's webhook", () => {
  const scaled = (type: string, metadata = '') =>
    `ScaledObject.keda.sh/v1alpha1 web ${metadata} spec: {scaleTargetRef: {name: web}, triggers: [{type: ${type}}]}`;

  it.each<[string, DeployerName, Sketches, string[]]>([
    [
      'a hook',
      'helm',
      [scaled('cpu', helmHook('pre-install')), deployment('web')],
      ['install deadlock wait-cycle: ScaledObject/web'],
    ],
    ['a hook with another trigger', 'helm', [scaled('cron', helmHook('pre-install')), deployment('web')], []],
    ['an ordinary object', 'helm', [scaled('cpu'), deployment('web')], []],
    ['part of the dry run', 'flux', [scaled('cpu'), deployment('web')], []],
  ])('a ScaledObject that is %s under %s', async (_title, as, sketches, expected) => {
    expect(await installing(sketches, as)).toEqual(expected);
  });

  it('does not order the teardown', async () => {
    expect((await checked([scaled('cpu'), deployment('web')], 'argocd')).findings).toEqual([]);
  });

  it.each([
    ['helm', ['update deadlock wait-cycle: ScaledObject/web']],
    ['tideway', []],
  ] as const)('refuses to replace an autoscaler that %s has not pruned', async (as, expected) => {
    const old =
      'HorizontalPodAutoscaler.autoscaling/v2 web spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}';
    const { root: before } = await load([deployment('web'), old], as);
    const { findings } = await checked([deployment('web'), scaled('cron')], as, { before });
    expect(findings.map(briefOf)).toEqual(expected);
  });
});

describe('a Secret that the CSI driver syncs', () => {
  const objects = (migration: string) => [
    `SecretProviderClass.secrets-store.csi.x-k8s.io vault ${wave(-2)} spec: {secretObjects: [{secretName: login}]}`,
    deployment('web', '', 'volumes: [{name: v, csi: {volumeAttributes: {secretProviderClass: vault}}}]'),
    job('migrate', hook('Sync', -1), migration),
  ];

  it('is missing until a pod mounts the class', async () => {
    expect(await installing(objects(mountsSecret('login')), 'argocd')).toEqual([
      'install deadlock wait-cycle: Job/migrate',
    ]);
  });

  it('is there for a pod that mounts the class itself', async () => {
    const both =
      'volumes: [{name: a, secret: {secretName: login}}, {name: b, csi: {volumeAttributes: {secretProviderClass: vault}}}]';
    expect(await installing(objects(both), 'argocd')).toEqual([]);
  });
});

describe('a route before its backend', () => {
  const route =
    'HTTPRoute.gateway.networking.k8s.io web spec: {parentRefs: [{name: edge}], rules: [{backendRefs: [{name: web}]}]}';

  it('stops Argo CD, and not Flux, which does not wait for it', async () => {
    expect(await installing([route, service('web', wave(1))], 'argocd')).toEqual([
      'install deadlock wait-cycle: HTTPRoute/web',
    ]);
    const layers = {
      'root.yaml': [kustomization('routes', 'wait: true'), kustomization('apps', dependsOn('routes'))],
      'routes/all.yaml': [route],
      'apps/all.yaml': [service('web')],
    };
    expect(await installing(layers, 'flux')).toEqual([]);
  });
});

describe("a chart that renders another operator's kind", () => {
  const certManager = helmRelease(
    'cert-manager',
    'values: {installCRDs: true, prometheus: {servicemonitor: {enabled: true}}}',
  );
  const monitoring = (more: string) => helmRelease('kube-prometheus-stack', more);

  it('cannot come before that operator, but may come beside it', async () => {
    expect(await installing([certManager, monitoring(dependsOn('cert-manager'))], 'flux')).toEqual([
      'install deadlock wait-cycle: HelmRelease/cert-manager',
    ]);
    expect(await installing([certManager, monitoring('')], 'flux')).toEqual([]);
  });

  it('is only advice where each of two charts needs a kind of the other', async () => {
    const mutual = monitoring('values: {prometheusOperator: {admissionWebhooks: {certManager: {enabled: true}}}}');
    expect(await installing([certManager, mutual], 'flux')).toEqual([expect.stringContaining('install unproven')]);
  });

  it('is judged by its objects once it is read', async () => {
    const sketches = {
      'root.yaml': [
        helmRelease('trust-manager'),
        helmRelease('cert-manager', `values: {installCRDs: true}, ${dependsOn('trust-manager')}`),
      ],
      'tideway.yaml': 'ignore: [chart]',
      'chart/Chart.yaml': '{apiVersion: v2, name: trust-manager, version: 1.0.0}',
      'chart/templates/all.yaml': ['ConfigMap settings'],
    };
    expect(await installing(sketches, 'flux')).toEqual(['install deadlock wait-cycle: HelmRelease/trust-manager']);
    const mapped = { ...sketches, 'tideway.yaml': '{ignore: [chart], charts: [{name: trust-manager, path: chart}]}' };
    expect(await installing(mapped, 'flux')).toEqual([]);
  });
});

describe('a ClusterServiceVersion', () => {
  const version = (name: string) =>
    `ClusterServiceVersion.operators.coreos.com ${name}.v1.0.0 spec: {customresourcedefinitions: {owned: [{kind: Widget, name: widgets.example.com}]}}`;
  const subscription = 'Subscription.operators.coreos.com it spec: {name: factory}';
  const widget = (number: number) => `Widget.example.com one ${wave(number, 'finalizers: [example.com/cleanup]')}`;

  it('shows which kinds the Subscription to its package brings', async () => {
    expect(await installing([subscription, version('factory'), widget(1)], 'argocd')).toEqual([
      'install deadlock unknown-kind: Widget/one',
    ]);
    expect(await installing([subscription, version('other'), widget(1)], 'argocd')).toEqual([
      'install unproven unknown-kind: Widget/one',
    ]);
  });

  it('is the operator of the kinds that it owns', async () => {
    const findingsWith = async (number: number) =>
      (await checked([version('factory'), widget(number)], 'argocd')).findings.map(briefOf);
    expect(await findingsWith(0)).toEqual(['teardown race finalizer-stranded: Widget/one']);
    expect(await findingsWith(1)).toEqual([]);
  });
});

describe('a rule of your own', () => {
  it.each([
    ['', 'race'],
    ['guess: It may be.', 'unproven'],
  ])('that names an operator with "%s" gives a finding that is %s', async (guess, kind) => {
    const { findings } = await checked(
      {
        'all.yaml': [deployment('keeper'), 'Widget.example.com one metadata: {finalizers: [example.com/cleanup]};'],
        'tideway.yaml': `rules: [{name: mine, match: {kind: Widget}, operator: keeper, ${guess}}]`,
      },
      'argocd',
    );
    expect(findings.map(briefOf)).toEqual([`teardown ${kind} finalizer-stranded: Widget/one`]);
  });

  it.each([
    ['to: ready, dryRun: false, needs: {kind: Secret}', '`dryRun` goes with `to: write`'],
    ['to: ready, needs: {kind: Secret, served: [A.b]}', 'go with no other key'],
    ['to: ready, needs: {nameFrom: self.a, referencesFrom: self.b}', 'not both'],
    ['to: ready, needs: {namespaceOf: [{namespaceFrom: other.a}]}', 'bad CEL expression'],
    ['provides: {groups: [a], withPodsOf: {}}', '`withPodsOf` goes with `kind`'],
  ])('is refused with %s', async (fields, message) => {
    const sketches = { 'all.yaml': ['Secret one'], 'tideway.yaml': `rules: [{name: mine, match: {}, ${fields}}]` };
    await expect(load(sketches)).rejects.toThrow(message);
  });
});
