import { needs, release, workload } from '../example.ts';

const injectors = [
  [
    'Deployment.apps system/injector metadata: {labels: {app: dapr-sidecar-injector}};',
    'admit: Deployment injector ready',
  ],
  [release('dapr'), 'admit: HelmRelease release ready'],
] as const;

export default [
  ...injectors.flatMap(([injector, need]) => [
    needs(workload('Deployment.apps', 'annotations: {dapr.io/enabled: "true"}'), [injector], `${need}, a guess`),
    needs(workload('Deployment.apps', 'annotations: {dapr.io/enabled: "false"}'), [injector]),
  ]),
];
