import {
  application,
  brings,
  chart,
  chartUnless,
  completes,
  finalizer,
  needs,
  passive,
  release,
  reports,
  workload,
} from '../example.ts';

const route = 'VirtualService.networking.istio.io';

const webhook = 'MutatingWebhookConfiguration.admissionregistration.k8s.io /istio-sidecar-injector';
const injectors = [
  [webhook, 'admit: MutatingWebhookConfiguration istio-sidecar-injector exists'],
  [release('istiod'), 'admit: HelmRelease release ready'],
] as const;
const gateway = (name: string, fields = '') =>
  `HelmRelease.helm.toolkit.fluxcd.io ${name} spec: {chart: {spec: {chart: gateway}}, ${fields}}`;
const meshed = 'Namespace /app metadata: {labels: {istio-injection: enabled}};';
const optedIn = 'labels: {sidecar.istio.io/inject: "true"}';
const optedOut = 'labels: {sidecar.istio.io/inject: "false"}';

export default [
  chart('base', route, 'nothing'),
  brings(
    'HelmRelease.helm.toolkit.fluxcd.io crds spec: {chart: {spec: {chart: base, sourceRef: {name: istio}}}}',
    route,
    'kind',
  ),
  brings(
    'Application.argoproj.io crds spec: {source: {chart: base, repoURL: "https://istio.example.com"}}',
    route,
    'kind',
  ),
  chartUnless('istio-operator', 'skip', 'IstioOperator.install.istio.io', 'operator'),
  finalizer('IstioOperator.install.istio.io mesh', 'istio-finalizer.install.istio.io'),
  reports('IstioOperator.install.istio.io mesh', 'status: HEALTHY', 'status: ERROR'),
  passive(`${route} web`),

  ...injectors.flatMap(([injector, need]) => [
    needs(workload('Deployment.apps', '', 'image: auto'), [injector], need),
    needs(
      workload('Job.batch', '', 'args: ["until curl -f localhost:15021/healthz/ready; do sleep 1; done"]'),
      [injector],
      need,
    ),
    needs(workload('Deployment.apps'), [injector]),
    needs(gateway('istio-ingress'), [injector], need),
    needs(gateway('payments'), [injector]),
    needs(gateway('istio-ingress', 'install: {remediation: {retries: 3}}'), [injector]),
    needs(workload('Deployment.apps', optedIn), [injector], `${need}, a guess`),
    needs(workload('StatefulSet.apps'), [injector, meshed], `${need}, a guess`),
    needs(workload('StatefulSet.apps', optedOut), [injector, meshed]),
    needs(workload('Deployment.apps', optedIn), [injector, meshed.replace('enabled', 'disabled')]),
  ]),
  needs(workload('Deployment.apps', '', 'image: auto'), [
    'Application.argoproj.io mesh spec: {source: {chart: istiod}, destination: {name: remote}}',
  ]),
  needs(application('ztunnel'), [release('istiod')], 'ready: HelmRelease release ready'),
  needs(application('ztunnel'), [release('cni')]),
  completes(workload('Job.batch'), [meshed], 'perhaps not'),
  completes(workload('Job.batch'), [], 'yes'),
  completes(workload('Job.batch', optedOut), [meshed], 'yes'),
  completes(workload('Job.batch', 'annotations: {sidecar.istio.io/nativeSidecar: "true"}'), [meshed], 'yes'),
  completes(workload('Job.batch', '', 'args: ["migrate; curl -XPOST localhost:15020/quitquitquit"]'), [meshed], 'yes'),
];
