import * as s from '../sketches.ts';
import { variantsUnder } from './variant.ts';

const variant = variantsUnder('helm');
const { helmHook: hook, job, deployment, annotated } = s;
const KEEP = { 'helm.sh/resource-policy': 'keep' };
const strip = `kubectl patch widget one --type=merge -p '{"metadata":{"finalizers":null}}'`;

export default [
  variant(
    'a hook resource whose CRD is an ordinary object',
    'install deadlock wait-cycle: Widget/one',
    'CustomResourceDefinition/widgets.example.com',
    'Checked',
    (ok) => [s.crd('Widget', 'example.com'), `Widget.example.com one ${hook(ok ? 'post-install' : 'pre-install')}`],
  ),
  variant(
    'a hook in a namespace that is an ordinary object',
    'install deadlock wait-cycle: Job/setup',
    'Namespace/tenant',
    'Checked',
    (ok) => [`Namespace /tenant`, job('tenant/setup', hook(ok ? 'post-install' : 'pre-install', 0, 'hook-succeeded'))],
  ),
  variant(
    'a Deployment that mounts a hook which is deleted on success',
    'install deadlock deleted-too-early: Deployment/web',
    'Secret/keys',
    'Checked',
    (ok) => [
      `Secret keys ${hook('pre-install', 0, !ok && 'hook-succeeded')}`,
      deployment('web', '', s.mountsSecret('keys')),
    ],
  ),
  variant(
    'a pre-delete hook that waits for an ordinary object to go',
    'teardown deadlock wait-cycle: Job/await',
    'Deployment/web',
    'Checked',
    (ok) => [
      deployment('web'),
      job('await', hook(ok ? 'post-delete' : 'pre-delete'), s.runs('kubectl wait --for=delete deployment/web')),
    ],
  ),
  variant(
    'a pre-install hook that mounts an ordinary ConfigMap',
    'install deadlock wait-cycle: Job/migrate',
    'ConfigMap/sql',
    'Checked',
    (ok) => [
      job('migrate', hook('pre-install'), s.mountsConfig('sql')),
      `ConfigMap sql ${hook(ok && 'pre-install', -5)}`,
    ],
  ),
  variant(
    'an account of a greater weight than its hook',
    'install deadlock wait-cycle: Job/setup',
    'ServiceAccount/setup',
    'hook-weight',
    (ok) => [
      job('setup', hook('pre-install', 1), 'serviceAccountName: setup'),
      `ServiceAccount setup ${hook('pre-install', ok ? 0 : 10)}`,
    ],
  ),
  variant(
    'a hook whose RBAC is ordinary',
    'install deadlock wait-cycle: Job/label',
    'ClusterRoleBinding/labeller',
    'Checked',
    (ok) => [
      job(
        'label',
        hook('pre-install', 1),
        `serviceAccountName: labeller, ${s.runs('kubectl label namespace app x=y')}`,
      ),
      s.rights('labeller', '', hook('pre-install')).slice(0, 1),
      s.rights('labeller', '', hook(ok && 'pre-install')).slice(1),
    ],
  ),
  variant(
    'a pre-install hook that waits for the Deployment',
    'install deadlock wait-cycle: Job/seed',
    'StatefulSet/db',
    'post-install',
    (ok) => [
      job(
        'seed',
        hook(ok ? 'post-install' : 'pre-install'),
        s.runs('set -e\nkubectl rollout status statefulset/db --timeout=5m\npsql'),
      ),
      s.statefulSet('db'),
    ],
  ),
  variant(
    'a Secret that is a post-install hook',
    'install deadlock wait-cycle: Deployment/web',
    'ExternalSecret/login',
    'remove helm.sh/hook',
    (ok) => [
      deployment('web', '', 'containers: [{name: main, envFrom: [{secretRef: {name: login}}]}]'),
      `ExternalSecret.external-secrets.io login ${hook(!ok && 'post-install')} spec: {}`,
    ],
  ),
  variant(
    'a templated CRD and its resource',
    'install deadlock unknown-kind: Widget/one',
    'CustomResourceDefinition/widgets.example.com',
    'crds/ folder',
    (ok) => ({
      [ok ? 'crds/widget.yaml' : 'widget.yaml']: [s.crd('Widget', 'example.com')],
      'all.yaml': [`Widget.example.com one`],
    }),
  ),
  variant(
    'an Issuer that the webhook of the same chart checks',
    'install race webhook-unavailable: Issuer/own',
    'ValidatingWebhookConfiguration/certs',
    'post-install',
    (ok) => [
      s.webhook('certs', 'operations: [CREATE], apiGroups: [cert-manager.io], resources: ["*/*"]', hook('pre-install')),
      s.service('certs'),
      deployment('certs'),
      `Issuer.cert-manager.io own ${hook(ok && 'post-install')} spec: {selfSigned: {}}`,
    ],
  ),
  variant(
    'a cluster beside its operator',
    'teardown deadlock finalizer-stranded: RabbitmqCluster/queue',
    'Deployment/rabbit',
    'pre-delete hook',
    (ok) => [
      s.operator('rabbit', 'rabbitmq.com'),
      `RabbitmqCluster.rabbitmq.com/v1beta1 queue spec: {}`,
      ok && job('drain', hook('pre-delete'), s.runs('kubectl delete rabbitmqclusters.rabbitmq.com --all -n app')),
    ],
  ),
  variant(
    'a pre-delete hook that does not wait for the deletion',
    'teardown race finalizer-stranded: Widget/one',
    'Deployment/widgets',
    'pre-delete hook',
    (ok) => [
      s.operator('widgets', 'example.com'),
      `Widget.example.com one ${annotated({}, 'finalizers: [example.com/clean-up]')}`,
      job('drain', hook('pre-delete'), s.runs(`oc delete widget/one --wait=${ok}`)),
    ],
  ),
  variant(
    'a finalizer that only a hook can strip',
    'teardown deadlock finalizer-stranded: Widget/one',
    'Deployment/widgets',
    'Checked',
    (ok) => [
      s.operator('widgets', 'example.com'),
      `Widget.example.com one ${annotated({}, 'finalizers: [example.com/clean-up]')}`,
      job('strip', hook(ok ? 'pre-delete' : 'post-delete'), s.runs(strip)),
    ],
  ),
  variant(
    'a kept resource whose CRD is deleted',
    'teardown deadlock finalizer-stranded: Widget/one',
    'Deployment/widgets',
    'Checked',
    (ok) => [
      s.crd('Widget', 'example.com', annotated(ok ? KEEP : {})),
      s.operator('widgets', 'example.com'),
      `Widget.example.com one ${annotated({ 'helm.sh/hook': 'post-install' }, 'finalizers: [example.com/clean-up]')}`,
    ],
  ),
  variant(
    'a post-delete hook that reads an ordinary Secret',
    'teardown deadlock deleted-too-early: Job/deregister',
    'Secret/token',
    'Checked',
    (ok) => [
      `Secret token ${annotated(ok ? KEEP : {})}`,
      job('deregister', hook('post-delete'), s.mountsSecret('token')),
    ],
  ),
  variant(
    'a pre-delete hook whose account was a pre-install hook',
    'teardown deadlock never-applied: Job/drain',
    'ServiceAccount/admin',
    'add pre-delete to helm.sh/hook',
    (ok) => [
      `ServiceAccount admin ${hook(ok ? 'pre-install,pre-delete' : 'pre-install', -1, 'hook-succeeded')}`,
      job('drain', hook('pre-delete'), 'serviceAccountName: admin'),
    ],
  ),
  variant(
    'a claim that a left-over hook has mounted',
    'teardown deadlock never-deleted: PersistentVolumeClaim/data',
    'Job/fill',
    'hook-succeeded',
    (ok) => [
      `PersistentVolumeClaim data`,
      job('fill', hook('post-install', 0, ok && 'hook-succeeded'), s.mountsClaim('data')),
    ],
  ),
  variant(
    'a kept webhook on pods, and a post-delete hook',
    'teardown deadlock webhook-unavailable: Job/sweep',
    'ValidatingWebhookConfiguration/policy',
    'Checked',
    (ok) => [
      s.webhook('policy', 'operations: [CREATE], apiGroups: [batch], resources: [jobs]', annotated(ok ? {} : KEEP)),
      s.service('policy'),
      deployment('policy'),
      job('sweep', hook('post-delete')),
    ],
  ),
  variant(
    'a kept APIService, and a namespace of the chart',
    'teardown deadlock apiservice-unavailable: Namespace/tenants',
    'APIService/v1beta1.metrics.example.com',
    'Checked',
    (ok) => [
      `APIService.apiregistration.k8s.io /v1beta1.metrics.example.com ${annotated(ok ? {} : KEEP)} spec: {service: {name: adapter, namespace: app}}`,
      s.service('adapter'),
      deployment('adapter'),
      `Namespace /tenants`,
    ],
  ),
];
