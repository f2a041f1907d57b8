import { chartUnless, finalizer, needs, passive, workload } from '../example.ts';

const policy = (rule: string) => `ClusterPolicy.kyverno.io /copy spec: {rules: [{validate: {}}, {${rule}}]}`;
const cleanup = (kind: string) =>
  `ClusterCleanupPolicy.kyverno.io /sweep spec: {match: {any: [{resources: {kinds: [${kind}]}}]}}`;
const crd =
  'CustomResourceDefinition.apiextensions.k8s.io /widgets.example.com spec: {group: example.com, names: {kind: Widget}}';
const role = (controller: string, resource: string, verb: string) =>
  `ClusterRole.rbac.authorization.k8s.io /extra metadata: {labels: {rbac.kyverno.io/aggregate-to-${controller}-controller: "true"}}; rules: [{resources: [${resource}], verbs: [${verb}]}]`;
const secrets = policy('generate: {apiVersion: v1, kind: Secret}');
const exception = (resources: string) =>
  `PolicyException.kyverno.io policies/allow spec: {match: {any: [{resources: {${resources}}}]}}`;

export default [
  chartUnless('kyverno', 'crds.install=false', 'ClusterPolicy.kyverno.io', 'operator'),
  finalizer('ClusterPolicy.kyverno.io /labels', false),
  passive('PolicyException.kyverno.io legacy'),

  needs(
    policy('generate: {apiVersion: example.com/v1, kind: Widget}'),
    [crd],
    'apply: CustomResourceDefinition widgets.example.com ready',
  ),
  needs(
    policy('mutate: {targets: [{apiVersion: example.com/v1, kind: Widget}]}'),
    [crd],
    'apply: CustomResourceDefinition widgets.example.com ready',
  ),
  needs(policy('generate: {apiVersion: other.example.com/v1, kind: Widget}'), [crd]),
  needs(policy('match: {any: [{resources: {kinds: [Widget]}}]}'), [crd]),
  needs(secrets, [role('background', 'secrets', 'create')], 'apply: ClusterRole extra exists'),
  needs(secrets, [role('background', 'services', 'create')]),
  needs(secrets, [role('reports', 'secrets', 'create')]),
  needs(policy('generate: {apiVersion: v1, kind: ConfigMap}'), [role('background', 'configmaps', 'create')]),
  ['Widget', 'example.com/v1/Widget'].map((kind) =>
    needs(cleanup(kind), [crd], 'apply: CustomResourceDefinition widgets.example.com ready'),
  ),
  needs(cleanup('Pod'), [crd, role('cleanup', 'pods', 'delete')], 'apply: ClusterRole extra exists'),
  needs(cleanup('Pod'), [role('cleanup', 'pods', 'get')]),
  needs(cleanup('Job'), [crd.replace('Widget', 'Job')]),
  needs(
    workload('Job.batch'),
    [exception('kinds: [Job], namespaces: [app], names: ["we*"]')],
    'apply: PolicyException allow exists, a guess',
  ),
  needs(workload('Job.batch'), [exception('kinds: [Job], namespaces: [other], names: ["we*"]')]),
  needs(workload('Job.batch'), [exception('kinds: [Job], names: [api]')]),
];
