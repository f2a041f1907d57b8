import { describe } from 'vitest';
import * as s from '../check/sketches.ts';
import { claim, config, finalized, LATE_BINDING, needing, scenarios } from './model.ts';

const { wave, hook, helmHook, job, deployment, annotated, application, WAVE, OPTIONS } = s;
const option = (value: string, number = 0) => annotated({ [OPTIONS]: value, [WAVE]: number });
const inWaves = (...numbers: number[]) => numbers.map((n) => config(`w${n}`, wave(n)));
/** Objects as the source of an Application with a sync policy of its own. */
const under = (policy: string, objects) => ({
  'root.yaml': [application('shop', 0, { policy })],
  'shop/all.yaml': objects,
});
/** Its pods wait for a Secret that a sync never makes. */
const stuckWeb = [deployment('web', '', s.mountsSecret('never')), `Secret never ${hook('PostDelete')}`];
const RUNTIME_CRD = `rules: [{name: brings, match: {kind: Deployment}, provides: {groups: [example.com]}}]`;

describe('a sync', () =>
  scenarios('argocd', {
    '1: the last step waits for nothing': {
      given: [stuckWeb, s.service('front'), config('settings')],
      install: { order: 'settings > front > web', findings: ['unproven left-unready: Deployment/web'] },
    },
    '2: with a PostSync hook it waits, and the hook never runs': {
      given: [stuckWeb, config('settings'), job('smoke', hook('PostSync'))],
      install: { order: 'settings > web', findings: ['deadlock never-applied: Deployment/web'] },
    },
    '3: a PreSync hook comes before every wave of Sync': {
      given: [job('migrate', hook('PreSync', 5), s.mountsSecret('login')), `Secret login ${wave(-5)}`],
      install: { order: 'migrate', findings: ['deadlock wait-cycle: Job/migrate'] },
    },
    '4: unlisted kinds go by name, and only neighbours of one kind go together': {
      given: ['Foo.example.com c', 'Bar.example.com b', 'Foo.example.com a', 'Foo.example.com d'],
      install: 'a > b > c d',
    },
    '5: a wave that is no integer falls back to the Helm weight, and then to 0': {
      given: [
        config('a', annotated({ [WAVE]: 'x', 'helm.sh/hook-weight': 3 })),
        config('b', annotated({ [WAVE]: '1.5' })),
        config('c', annotated({ [WAVE]: '+02' })),
        config('d', annotated({ [WAVE]: ' 9' })),
      ],
      install: 'b d > c > a',
    },
    '6: a Namespace moves before a PreSync hook inside it': {
      given: [`Namespace /shop ${wave(1)}`, job('shop/migrate', hook('PreSync')), config('settings')],
      install: 'shop > migrate > (migrate) > settings',
    },
    '7: a CRD moves before its resource, which is a PreSync hook': {
      given: [s.crd('Widget', 'example.com'), `Widget.example.com one ${hook('PreSync')}`, config('settings')],
      install: 'widgets.example.com > (widgets.example.com) > one > settings',
    },
    '8: a kind that an operator installs fails the look-up': {
      given: { 'all.yaml': [deployment('operator'), `Widget.example.com one ${wave(1)}`], 'tideway.yaml': RUNTIME_CRD },
      install: { order: '', findings: ['deadlock unknown-kind: Widget/one'] },
    },
    '9: unless it has SkipDryRunOnMissingResource': {
      given: {
        'all.yaml': [deployment('operator'), `Widget.example.com one ${option('SkipDryRunOnMissingResource=true', 1)}`],
        'tideway.yaml': RUNTIME_CRD,
      },
      install: 'operator > (operator) > one',
    },
    '10: a claim that waits for its consumer in the next wave': {
      given: [LATE_BINDING, claim('data'), deployment('web', wave(1), s.mountsClaim('data'))],
      install: { order: 'local > data', findings: ['deadlock wait-cycle: PersistentVolumeClaim/data'] },
    },
    '11: a paused Deployment holds its wave': {
      given: [deployment('web').replace('spec: {', 'spec: {paused: true, '), config('late', wave(1))],
      install: { order: 'web', findings: ['deadlock never-ready: Deployment/web'] },
    },
    ...Object.fromEntries(
      (
        [
          [4, 'unproven retry-blocked'],
          [3, 'retry needs-retry'],
        ] as const
      ).map(([minor, finding]) => [
        `12: under 3.${minor}, a refused Secret beside the StatefulSet that needs it is ${finding}`,
        {
          given: [
            `Secret login ${annotated({ 'tideway.dev/apply-needs': 'Deployment.apps/vault' })}`,
            deployment('vault'),
            s.statefulSet('db', '', s.mountsSecret('login')),
            config('late', wave(1)),
          ],
          argocd: { version: [3, minor] },
          install: { findings: [`${finding}: Secret/login`] },
        },
      ]),
    ),
    '13: hooks of unknown types are never applied, and crd-install is no hook': {
      given: [
        `Pod probe ${helmHook('test')}`,
        config('typo', hook('presync')),
        config('skipped', hook('Skip')),
        config('old', helmHook('crd-install')),
        config('settings'),
      ],
      install: 'old settings',
      teardown: '-old -settings > (-old) (-settings)',
    },
    '14: only HookSucceeded deletes a hook of a sync that succeeds, and only at its end': {
      given: [
        config('a', hook('PreSync')),
        config('b', hook('PreSync', 0, 'HookFailed')),
        config('c', hook('PreSync', 0, 'HookSucceeded')),
        config('main'),
      ],
      install: 'a b c > main > -c',
      teardown: '-a -b -main > (-a) (-b) (-main)',
    },
    '15: a SyncFail hook does not run, but makes the last step wait for more than its hooks': {
      given: [job('alert', hook('SyncFail')), job('task', hook('Sync')), deployment('web')],
      install: 'web > (web) task > (task)',
    },
    'a single step waits for its hooks alone': {
      given: [job('task', hook('Sync')), deployment('web')],
      install: 'web > task > (task)',
    },
    'a hook of two phases is deleted before its second run': {
      given: [job('task', hook('PreSync, PostSync')), config('main')],
      install: 'task > (task) > main > -task > (-task) > task > (task)',
    },
    "Helm's hooks count, unless that very object has one of Argo CD's": {
      given: [
        config('first', helmHook('pre-upgrade')),
        config('last', annotated({ 'helm.sh/hook': 'pre-install', [s.HOOK]: 'PostSync' })),
        config('main'),
      ],
      install: 'first > main > last',
    },
    'ignore-healthcheck still holds a wave': {
      given: [
        deployment('web', annotated({ 'argocd.argoproj.io/ignore-healthcheck': 'true' })),
        config('late', wave(1)),
      ],
      install: 'web > (web) > late',
    },
    'a manual sync can be started again': {
      given: under('', [
        `Secret login ${annotated({ 'tideway.dev/apply-needs': 'Deployment.apps/vault' })}`,
        deployment('vault'),
      ]),
      install: { findings: ['retry needs-retry: Secret/login'] },
    },
    'an automated sync with no retries is not': {
      given: under('automated: {}, retry: {limit: 0}', [
        `Secret login ${annotated({ 'tideway.dev/apply-needs': 'Deployment.apps/vault' })}`,
        deployment('vault'),
      ]),
      install: { findings: ['deadlock wait-cycle: Secret/login'] },
    },
    'no retry cures a need of a later wave': {
      given: [
        `Secret login ${annotated({ 'tideway.dev/apply-needs': 'Deployment.apps/vault' })}`,
        deployment('vault', wave(1)),
      ],
      install: { findings: ['deadlock wait-cycle: Secret/login'] },
    },
    '24: by default, waves order only the creation of child Applications': {
      given: {
        'root.yaml': [application('first'), application('second', 1), s.argoConfig()],
        'first/all.yaml': [deployment('web')],
        'second/all.yaml': [config('late')],
      },
      install: 'argocd-cm > first > second web > late',
    },
    '24: with their health check, a wave waits for what they hold': {
      given: {
        'root.yaml': [application('first'), application('second', 1), s.argoConfig('argoproj.io_Application')],
        'first/all.yaml': [deployment('web')],
        'second/all.yaml': [config('late')],
      },
      install: 'argocd-cm > first > web > (web) > (first) > second > late',
    },
    'an Application that manages itself neither waits for itself nor deletes itself': {
      given: {
        'shop/all.yaml': [application('shop'), config('late', wave(1)), s.argoConfig('argoproj.io_Application')],
      },
      install: {},
      teardown: {},
    },
  }));

describe('a prune', () =>
  scenarios('argocd', {
    '16: the highest wave goes first, and each is awaited but the last': {
      before: [inWaves(1, 2, 3), config('stays')],
      given: [config('stays')],
      update: 'stays > -w3 > (-w3) > -w2 > (-w2) > -w1',
    },
    '17: all prunes run in a row, from the place of the lowest': {
      before: inWaves(1, 3, 4),
      given: inWaves(2),
      update: '-w4 > (-w4) > -w3 > (-w3) > -w1 > (-w1) > w2',
    },
    '18: PruneLast puts all in one wave, after the others and before PostSync': {
      before: under('automated: {prune: true}', inWaves(1, 2, 3, 4)),
      given: under('automated: {prune: true}, syncOptions: [PruneLast=true]', [
        inWaves(9),
        config('post', hook('PostSync')),
      ]),
      update: 'shop w9 > -w1 -w2 -w3 -w4 > (-w1) (-w2) (-w3) (-w4) > post',
    },
    '19: Prune=confirm comes before the applies of its wave, and approval is assumed': {
      before: [config('old', option('Prune=confirm'))],
      given: [config('new')],
      update: { order: '-old > new', assumes: 'manual-approval' },
    },
    'only Prune=false, a CRD, a hook and an owned object are spared': {
      before: [
        config('spared', option('Prune=false')),
        s.crd('Widget', 'example.com'),
        config('hook', hook('PreSync')),
        config('owned', 'metadata: {ownerReferences: [{kind: Widget, name: one}]};'),
        config('undeletable', option('Delete=false')),
        config('kept', annotated({ 'helm.sh/resource-policy': 'keep' })),
      ],
      given: [config('new')],
      update: '-kept -undeletable > new',
    },
    'nothing is pruned unless the Application asks': {
      before: under('automated: {}', [config('old')]),
      given: under('automated: {}', [config('new')]),
      update: 'new shop',
    },
    ...Object.fromEntries(
      (
        [
          [4, 'new shop'],
          [3, '-old shop > new'],
        ] as const
      ).map(([minor, update]) => [
        `Prune=false on the Application, under 3.${minor}`,
        {
          before: under('automated: {prune: true}', [config('old')]),
          given: under('automated: {prune: true}, syncOptions: [Prune=false]', [config('new')]),
          argocd: { version: [3, minor] },
          update,
        },
      ]),
    ),
  }));

describe('a deletion', () =>
  scenarios('argocd', {
    '20: the highest wave goes first, all at once': {
      given: [inWaves(1, 5, 7, 4), `Secret also7 ${wave(7)}`],
      teardown: '-also7 -w7 > (-also7) (-w7) > -w5 > (-w5) > -w4 > (-w4) > -w1 > (-w1)',
    },
    '21: an operator races with the resource that it finalizes': {
      given: [s.operator('operator', 'example.com'), finalized('one')],
      teardown: { findings: ['race finalizer-stranded: Widget/one'] },
    },
    '22: a Namespace in a later wave goes first, and takes the operator along': {
      given: [
        `Namespace /app ${wave(2)}`,
        s.operator('operator', 'example.com'),
        finalized('other/one', `${WAVE}: "1"`),
      ],
      teardown: { findings: ['deadlock finalizer-stranded: Widget/one'] },
    },
    '23: a CRD, Delete=false and keep are spared, and Prune=false is not': {
      given: [
        s.crd('Widget', 'example.com'),
        `PersistentVolumeClaim data ${annotated({ 'helm.sh/resource-policy': 'keep' })}`,
        config('spared', option('Delete=false')),
        config('settings', option('Prune=false')),
      ],
      teardown: '-settings > (-settings)',
    },
    '25: a sync that hangs is reported, and the deletion is checked as if it had ended': {
      given: [deployment('web', annotated(needing('ConfigMap/late'))), config('late', wave(1))],
      install: { findings: ['deadlock wait-cycle: Deployment/web'] },
      teardown: '-late > (-late) > -web > (-web)',
    },
    'delete hooks ignore waves, and those that ran first go with the cascade': {
      given: [
        job('a', hook('PreDelete', -2)),
        job('b', hook('PreDelete', -1)),
        config('main'),
        job('z', hook('PostDelete', 0, 'HookSucceeded')),
      ],
      teardown: 'a b > (a) (b) > -main > (-main) > -b > (-b) > -a > (-a) > z > (z) > -z',
    },
    "so a PostDelete hook cannot use a PreDelete hook's account": {
      given: [
        `ServiceAccount cleaner ${hook('PreDelete')}`,
        job('sweep', hook('PostDelete'), 'serviceAccountName: cleaner'),
      ],
      teardown: { findings: ['deadlock deleted-too-early: Job/sweep'] },
    },
    'unless that is a hook of both': {
      given: [
        `ServiceAccount cleaner ${hook('PreDelete,PostDelete')}`,
        job('sweep', hook('PostDelete'), 'serviceAccountName: cleaner'),
      ],
      teardown: 'cleaner > -cleaner > (-cleaner) > cleaner sweep > (sweep)',
    },
    'PreDelete hooks came with 3.3': {
      given: [job('a', hook('PreDelete')), config('main')],
      argocd: { version: [3, 2] },
      teardown: '-main > (-main)',
    },
    'with no finalizer the objects stay, and delete hooks still run': {
      given: {
        'root.yaml': [application('shop', 0, { metadata: 'labels: {}' })],
        'shop/all.yaml': [config('main'), job('sweep', hook('PostDelete'))],
      },
      teardown: '-shop > sweep > (sweep) > (-shop)',
    },
  }));
