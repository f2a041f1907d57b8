import { chart, completes, needs, release, workload } from '../example.ts';

const injectors = [
  [
    'Deployment.apps system/injector metadata: {labels: {linkerd.io/control-plane-component: proxy-injector}};',
    'admit: Deployment injector ready',
  ],
  [release('linkerd-control-plane'), 'admit: HelmRelease release ready'],
] as const;
const inject = (value: string, more = '') => `annotations: {linkerd.io/inject: ${value}, ${more}}`;
const meshed = `Namespace /app metadata: {${inject('enabled')}};`;

export default [
  chart('linkerd-crds', 'Server.policy.linkerd.io', 'kind'),
  needs(
    release('linkerd-control-plane', 'values: {identity: {issuer: {scheme: kubernetes.io/tls}}}'),
    ['Secret linkerd-identity-issuer'],
    'ready: Secret linkerd-identity-issuer exists',
  ),
  needs(release('linkerd-control-plane'), ['Secret linkerd-identity-issuer']),
  ...injectors.flatMap(([injector, need]) => [
    needs(workload('Deployment.apps', inject('enabled')), [injector], `${need}, a guess`),
    needs(workload('Deployment.apps'), [injector, meshed], `${need}, a guess`),
    needs(workload('Deployment.apps', inject('disabled')), [injector, meshed]),
    needs(workload('Deployment.apps'), [injector]),
  ]),
  completes(workload('Job.batch'), [meshed], 'perhaps not'),
  completes(workload('Job.batch', inject('disabled')), [meshed], 'yes'),
  completes(
    workload('Job.batch', inject('enabled', 'config.linkerd.io/proxy-enable-native-sidecar: "true"')),
    [],
    'yes',
  ),
  completes(workload('Job.batch', '', 'command: [/linkerd-await, --shutdown]'), [meshed], 'yes'),
];
