import { completes, needs, release, workload } from '../example.ts';

const injectors = [
  [
    'Deployment.apps system/injector metadata: {labels: {app.kubernetes.io/name: vault-agent-injector}};',
    'admit: Deployment injector ready',
  ],
  [release('vault'), 'admit: HelmRelease release ready'],
] as const;
const inject = (more = '') => `annotations: {vault.hashicorp.com/agent-inject: "true", ${more}}`;
const reads = 'args: [". /vault/secrets/env && serve"]';

export default [
  ...injectors.flatMap(([injector, need]) => [
    needs(workload('Deployment.apps', inject()), [injector], `${need}, a guess`),
    needs(workload('Deployment.apps', inject(), reads), [injector], need, `${need}, a guess`),
    needs(workload('Deployment.apps', '', reads), [injector]),
  ]),
  needs(workload('Deployment.apps', inject(), reads), [release('vault', 'values: {injector: {enabled: false}}')]),
  completes(workload('Job.batch', inject()), [], 'never'),
  completes(workload('Job.batch', inject('vault.hashicorp.com/agent-pre-populate-only: "true"')), [], 'yes'),
  completes(workload('Job.batch'), [], 'yes'),
];
