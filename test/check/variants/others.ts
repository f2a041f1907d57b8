import * as s from '../sketches.ts';
import { variantsUnder } from './variant.ts';

const [kapp, eno, kubectl, tideway] = (['kapp', 'eno', 'kubectl', 'tideway'] as const).map(variantsUnder) as [
  ReturnType<typeof variantsUnder>,
  ReturnType<typeof variantsUnder>,
  ReturnType<typeof variantsUnder>,
  ReturnType<typeof variantsUnder>,
];
const { deployment, job, annotated } = s;
const FINALIZED = 'finalizers: [example.com/clean-up]';
const change = (group: string, rule: string | false = false, more = '') =>
  annotated({ 'kapp.k14s.io/change-group': group, 'kapp.k14s.io/change-rule': rule }, more);
const group = (number: number, ready: string | false = false) =>
  annotated({ 'eno.azure.io/readiness-group': number, 'eno.azure.io/readiness': ready });
const deletion = (number: number, strategy: string | false = false, more = '') =>
  annotated({ 'eno.azure.io/deletion-group': number, 'eno.azure.io/deletion-strategy': strategy }, more);
const onPods = s.webhook('policy', 'operations: [CREATE], apiGroups: [""], resources: [pods]');

export default [
  kapp(
    'two change rules against each other',
    'install deadlock order-cycle: Deployment/api',
    'Job/migrate',
    'remove kapp.k14s.io/change-rule',
    (ok) => [
      deployment('api', change('api', 'upsert after upserting migrate')),
      job('migrate', change('migrate', !ok && 'upsert after upserting api')),
    ],
  ),
  kapp(
    'a Secret ordered after the pods that mount it',
    'install deadlock wait-cycle: Deployment/web',
    'Secret/login',
    'remove kapp.k14s.io/change-rule',
    (ok) => [
      deployment('web', change('web'), s.mountsSecret('login')),
      `Secret login ${change('login', !ok && 'upsert after upserting web')}`,
    ],
  ),
  kapp(
    'an operator deleted with its resource',
    'teardown race finalizer-stranded: Widget/one',
    'Deployment/widgets',
    'delete after deleting',
    (ok) => [
      s.operator('widgets', 'example.com', change('operator')),
      `Widget.example.com one ${change('widgets', ok && 'delete before deleting operator', FINALIZED)}`,
    ],
  ),
  kapp(
    'a webhook on pods beside its backend',
    'install race webhook-unavailable: Deployment/policy',
    'ValidatingWebhookConfiguration/policy',
    'upsert after upserting',
    (ok) => [
      s.webhook(
        'policy',
        'operations: [CREATE], apiGroups: [""], resources: [pods]',
        change('webhook', ok && 'upsert after upserting backend'),
      ),
      s.service('policy', change('backend')),
      deployment('policy', change('backend')),
    ],
  ),
  eno(
    'a Secret in a later readiness group than its pods',
    'install deadlock wait-cycle: Deployment/web',
    'Secret/login',
    'readiness-group',
    (ok) => [
      deployment('web', group(1, 'self.status.readyReplicas > 0'), s.mountsSecret('login')),
      `Secret login ${group(ok ? 0 : 2)}`,
    ],
  ),
  eno(
    'a resource in an earlier readiness group than its CRD',
    'install deadlock wait-cycle: Widget/one',
    'CustomResourceDefinition/widgets.example.com',
    'readiness-group',
    (ok) => [`Widget.example.com one ${group(1)}`, s.crd('Widget', 'example.com', group(ok ? 0 : 2))],
  ),
  eno(
    'a controller in a lower deletion group than its resource',
    'teardown deadlock finalizer-stranded: Widget/one',
    'Deployment/widgets',
    'deletion-group',
    (ok) => [
      s.rights('widgets', 'example.com'),
      deployment('widgets', deletion(ok ? 3 : 1), 'serviceAccountName: widgets'),
      `Widget.example.com one ${deletion(2, 'foreground', FINALIZED)}`,
    ],
  ),
  eno(
    'a deletion group that does not wait for finalizers',
    'teardown race finalizer-stranded: Widget/one',
    'Deployment/widgets',
    'foreground',
    (ok) => [
      s.rights('widgets', 'example.com'),
      deployment('widgets', deletion(2), 'serviceAccountName: widgets'),
      `Widget.example.com one ${deletion(1, ok && 'foreground', FINALIZED)}`,
    ],
  ),
  kubectl(
    'an operator deleted before its resource',
    'teardown deadlock finalizer-stranded: Widget/one',
    'Deployment/widgets',
    'kubectl delete of its own',
    (ok) => [s.operator('widgets', 'example.com'), !ok && `Widget.example.com one ${annotated({}, FINALIZED)}`],
  ),
  kubectl(
    'a webhook ahead of the backend that it checks',
    'install deadlock webhook-unavailable: Deployment/policy',
    'ValidatingWebhookConfiguration/policy',
    'Checked',
    (ok) => [
      s.webhook(
        'policy',
        'operations: [CREATE], apiGroups: [apps], resources: [deployments]',
        '',
        ok ? 'failurePolicy: Ignore' : '',
      ),
      s.service('policy'),
      deployment('policy'),
    ],
  ),
  tideway(
    'a wave that contradicts a need',
    'install deadlock wait-cycle: Deployment/web',
    'Secret/login',
    'sync-wave',
    (ok) => [
      deployment('web', s.wave(0), s.mountsSecret('login')),
      `Secret login ${s.wave(ok ? 0 : 1)}`,
      [onPods, s.service('policy'), deployment('policy')],
    ],
  ),
  tideway(
    'two objects that need each other',
    'install deadlock wait-cycle: Deployment/a',
    'Deployment/b',
    'need each other',
    (ok) => [
      deployment('a', annotated({ 'tideway.dev/ready-needs': 'Deployment/b' })),
      deployment('b', annotated({ 'tideway.dev/ready-needs': `Deployment/a${ok ? ' exists' : ''}` })),
    ],
  ),
];
