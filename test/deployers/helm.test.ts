import { describe } from 'vitest';
import * as s from '../check/sketches.ts';
import { claim, config, finalized, LATE_BINDING, needing, scenarios } from './model.ts';

const { helmHook, job, deployment, annotated } = s;
const KINDS = [
  'Zebra.example.com zebra',
  'Aardvark.example.com aardvark',
  `MutatingWebhookConfiguration.admissionregistration.k8s.io /mutating`,
  'Ingress.networking.k8s.io ingress',
  s.cronJob('cron'),
  s.service('service'),
  config('config'),
  'Secret secret',
  'PriorityClass.scheduling.k8s.io /priority',
];
const NO_WAIT = { wait: 'none' } as const;
const afterWait = (...objects) => [...objects, config('post', helmHook('post-install'))];
const onDelete = s.statefulSet('manual', '', '', 'updateStrategy: {type: OnDelete}');
const MIGRATION = [job('migrate', helmHook('pre-install,pre-upgrade'), s.mountsSecret('login')), 'Secret login'];
const AWAITED_HOOK = [deployment('web', '', s.mountsSecret('made')), `Secret made ${helmHook('post-install')}`];

describe('kinds', () =>
  scenarios('helm', {
    'Helm 4: unlisted kinds are last in both directions, and Services go early': {
      given: KINDS,
      helm: NO_WAIT,
      install: 'priority > secret > config > service > cron > ingress > mutating > aardvark > zebra',
      teardown: '-mutating > -ingress > -service > -cron > -config > -secret > -priority > -aardvark > -zebra',
    },
    'Helm 3 does not list webhook configurations': {
      given: KINDS.slice(0, 4),
      helm: { ...NO_WAIT, version: 3 },
      install: 'ingress > aardvark > mutating > zebra',
      teardown: '-ingress > -aardvark > -mutating > -zebra',
    },
    'crds/ comes first, and is never upgraded or deleted': {
      before: { 'crds/widget.yaml': [s.crd('Widget', 'example.com')] },
      given: {
        'crds/widget.yaml': [s.crd('Widget', 'example.com')],
        'all.yaml': ['Widget.example.com one', config('pre', helmHook('pre-install'))],
      },
      helm: NO_WAIT,
      install: 'widgets.example.com > (widgets.example.com) > pre > one',
      update: 'one',
      teardown: '-one',
    },
    'an upgrade prunes in install order before it waits, and spares only an exact keep': {
      before: [
        config('config'),
        `Secret secret ${annotated({ 'helm.sh/resource-policy': 'other' })}`,
        config('kept', annotated({ 'helm.sh/resource-policy': 'keep' })),
      ],
      given: [deployment('web'), config('post', helmHook('post-upgrade'))],
      update: 'web > (web) -secret > -config > post',
    },
    'an uninstall spares any resource policy, and waits once': {
      given: [
        config('config'),
        deployment('web'),
        config('kept', annotated({ 'helm.sh/resource-policy': 'other' })),
        config('post', helmHook('post-delete')),
      ],
      teardown: '-web > (-web) -config > (-config) > post',
    },
  }));

describe('hooks', () =>
  scenarios('helm', {
    'run one at a time, by weight, then name, then kind': {
      given: [
        job('a', helmHook('pre-install')),
        `Secret b ${helmHook('pre-install')}`,
        config('z', helmHook('pre-install', -1)),
        config('c', annotated({ 'helm.sh/hook': 'pre-install', 'helm.sh/hook-weight': 'x' })),
        deployment('d', helmHook('pre-install')),
        config('main'),
      ],
      install: 'z > a > (a) > b > c > d > main',
    },
    'hook-succeeded deletes after all of the event, in reverse, and never a CRD': {
      given: [
        config('a', helmHook('pre-install', 0, 'hook-succeeded')),
        config('b', helmHook('pre-install', 1, 'hook-succeeded')),
        s.crd('Widget', 'example.com', helmHook('pre-install', 2, 'hook-succeeded')),
        config('main'),
      ],
      install: 'a > b > widgets.example.com > (widgets.example.com) > -b > (-b) > -a > (-a) > main',
    },
    'one unknown value drops the object, and an uninstall leaves hooks': {
      given: [
        config('dropped', helmHook('pre-install,later')),
        config('hook', helmHook('post-install')),
        config('main'),
      ],
      install: 'main > hook',
      teardown: '-main > (-main)',
    },
  }));

describe('the wait', () => {
  const given = afterWait(
    deployment('web'),
    job('task'),
    onDelete,
    deployment('paused').replace('spec: {', 'spec: {paused: true, '),
    `Widget.example.com one ${annotated(needing('Deployment.apps/web'))}`,
  );
  const sent = 'paused web > manual > task > one';
  scenarios('helm', {
    'with no flag covers nothing': { given, helm: NO_WAIT, install: `${sent} > post` },
    'covers custom resources, and neither Jobs, paused Deployments nor OnDelete': {
      given,
      install: 'paused web > (web) manual > task > one > (one) > post',
    },
    'legacy leaves out custom resources': {
      given,
      helm: { wait: 'legacy' },
      install: 'paused web > (web) manual > task > one > post',
    },
    '--wait-for-jobs': { given: afterWait(job('task')), helm: { waitForJobs: true }, install: 'task > (task) > post' },
    'comes after everything is sent, so a late claim binds': {
      given: [LATE_BINDING, claim('data'), deployment('web', '', s.mountsClaim('data'))],
      install: {},
    },
  });
});

describe('traps', () =>
  scenarios('helm', {
    'a pre-install Job cannot use an ordinary Secret, though an upgrade can': {
      before: MIGRATION,
      given: MIGRATION,
      install: { order: 'migrate', findings: ['deadlock wait-cycle: Job/migrate'] },
      update: '-migrate > (-migrate) > migrate > (migrate) > login',
    },
    'nor an ordinary ConfigMap or ServiceAccount': {
      given: [
        job('a', helmHook('pre-install'), s.mountsConfig('settings')),
        job('b', helmHook('pre-install'), 'serviceAccountName: runner'),
        config('settings'),
        'ServiceAccount runner',
      ],
      install: { findings: ['deadlock wait-cycle: Job/b', 'deadlock wait-cycle: Job/a'] },
    },
    'with --wait, a workload cannot need a post-install hook': {
      given: AWAITED_HOOK,
      install: { order: 'web', findings: ['deadlock wait-cycle: Deployment/web'] },
    },
    'without it, it can': { given: AWAITED_HOOK, helm: NO_WAIT, install: 'web > made' },
    'a resource whose CRD is in templates/ fails before anything is sent': {
      given: [s.crd('Widget', 'example.com'), 'Widget.example.com one', config('pre', helmHook('pre-install'))],
      install: { order: '', findings: ['deadlock unknown-kind: Widget/one'] },
    },
    'an uninstall removes an operator before its resources': {
      given: [s.operator('operator', 'example.com'), finalized('one')],
      teardown: { findings: ['deadlock finalizer-stranded: Widget/one'] },
    },
  }));

describe('kstatus', () =>
  scenarios('helm', {
    'a custom resource is Current while no operator has seen it': {
      given: ['Widget.example.com one', s.operator('operator', 'example.com', helmHook('post-install'))],
      install: {},
    },
    'one that says Ready=False is waited for, and never fails': {
      given: afterWait(`Widget.example.com one ${annotated(needing('ConfigMap/post'))}`),
      install: { order: 'one', findings: ['deadlock wait-cycle: Widget/one'] },
    },
    'an APIService, an Ingress and a webhook are Current before they serve': {
      given: afterWait(
        'APIService.apiregistration.k8s.io /v1.example.com spec: {service: {name: api, namespace: app}}',
        'Ingress.networking.k8s.io ingress',
        s.webhook('guard', 'apiGroups: [example.com], resources: [widgets], operations: [CREATE]'),
      ),
      install: 'ingress > v1.example.com > guard > post',
    },
  }));
