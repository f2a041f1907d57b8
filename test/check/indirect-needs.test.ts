// Needs that no reference in a manifest shows. Each fault has a look-alike that must stay quiet.
import { describe, expect, it } from 'vitest';
import type { DeployerName } from '../../src/model/stack.ts';
import * as s from './sketches.ts';
import { table, update } from './update-tables.ts';

const { deployment, helmHook, job, runs } = s;

function faults(as: DeployerName, rows: [title: string, sketches: s.Sketches, ...expected: string[]][]) {
  it.each(rows.map(([title, sketches, ...expected]) => ({ title, sketches, expected })))(
    '$title',
    async ({ sketches, expected }) => expect(s.faultsOf(await s.checked(sketches, as))).toEqual(expected),
  );
}

describe('the rights of a call', () => {
  const RBAC = 'rbac.authorization.k8s.io';
  const binding = (role: string, metadata = '', account = 'default') =>
    `ClusterRoleBinding.${RBAC} /${role} ${metadata} roleRef: {kind: ClusterRole, name: ${role}}, subjects: [{kind: ServiceAccount, name: ${account}, namespace: app}]`;
  const grant = (resource: string, metadata = '', account = 'default') => [
    `ClusterRole.${RBAC} /${resource} ${metadata} rules: [{apiGroups: [""], resources: [${resource}], verbs: [list, patch]}]`,
    binding(resource, metadata, account),
  ];
  const LABEL = 'kubectl label nodes --all a-';
  const EARLIER = helmHook('post-delete', -1);
  const clear = (script = LABEL, account = 'default', event = 'post-delete') =>
    job('clear', helmHook(event), `serviceAccountName: ${account}, ${runs(script)}`);
  const GONE = expect.stringMatching(/^teardown deadlock .*: Job\/clear$/);

  faults('helm', [
    ['of the default account', [grant('nodes'), clear()], GONE],
    ['of an account outside the input', [grant('nodes', '', 'ops'), clear(LABEL, 'ops')], GONE],
    ['from a role outside the input', [binding('cluster-admin'), clear()], GONE],
    [
      'beside a grant of other rights',
      [`ServiceAccount ops ${EARLIER}`, grant('pods', EARLIER, 'ops'), grant('nodes', '', 'ops'), clear(LABEL, 'ops')],
      GONE,
    ],
    [
      'before the install',
      [grant('nodes'), clear(LABEL, 'default', 'pre-install')],
      'install deadlock wait-cycle: Job/clear',
    ],
    ['not from an earlier hook', [grant('nodes', EARLIER), clear()]],
    ['nor if another grant may give them', [grant('nodes'), binding('cluster-admin', EARLIER), clear()]],
    ['nor from a grant of other rights', [grant('pods'), clear()]],
    ['nor for a call that may fail', [grant('nodes'), clear(`${LABEL} || true`)]],
    ['nor for a Job that makes no call', [grant('nodes'), clear('clean')]],
  ]);
});

describe('a key of a Secret that an operator writes', () => {
  const env = (key: string) =>
    `containers: [{name: c, env: [{name: V, valueFrom: {secretKeyRef: {name: db, key: ${key}}}}]}]`;
  const hook = (spec = env('URL')) => `«|${job('migrate', s.hook('PreSync'), spec)}»`;
  const external = (spec: string) => `ExternalSecret.external-secrets.io db spec: {${spec}}`;
  const GAINS = 'data: [{secretKey: user}«|, {secretKey: URL}»]';
  const template = (more: string) => `target: {template: {${more}}}`;
  const sealed = (more = '') => `SealedSecret.bitnami.com db spec: {encryptedData: {user: a«|, URL: b»}, ${more}}`;
  const fromAll = "containers: [{name: c, command: [run, '$(URL)'], envFrom: [{secretRef: {name: db}}]}]";
  const STUCK = 'deadlock wait-cycle: Job/migrate';

  table([
    ['that is new in data', 'argocd', [external(GAINS), hook()], STUCK],
    ['through envFrom', 'argocd', [external(GAINS), hook(fromAll)], STUCK],
    ['not one that was there', 'argocd', [external(GAINS), hook(env('user'))]],
    ['nor beside dataFrom', 'argocd', [external(`${GAINS}, dataFrom: [{extract: {key: db}}]`), hook()]],
    ['nor beside templateFrom', 'argocd', [external(`${GAINS}, ${template('templateFrom: [{literal: a}]')}`), hook()]],
    ['nor if the old pods got it', 'argocd', [external(GAINS), hook(), deployment('web', '', env('URL'))]],
    ['nor in the same wave', 'argocd', [external(GAINS), deployment('web', '', env('«user|URL»'))]],
    [
      'that is new in a template',
      'argocd',
      [external(`dataFrom: [{extract: {key: db}}], ${template('data: {user: a«|, URL: b»}')}`), hook()],
      STUCK,
    ],
    [
      'not one that is merged with it',
      'argocd',
      [external(`${GAINS}, ${template('mergePolicy: Merge, data: {other: a}')}`), hook(env('user'))],
    ],
    ['that is newly sealed', 'argocd', [sealed(), hook()], STUCK],
    ['not one of its template', 'argocd', [sealed('template: {data: {HOST: a}}'), hook(env('HOST'))]],
    [
      'nor of a Secret that is patched',
      'argocd',
      [sealed('template: {metadata: {annotations: {sealedsecrets.bitnami.com/patch: "true"}}}'), hook()],
    ],
    ['that no revision has', 'argocd', [external(GAINS), hook(env('URI'))], 'deadlock missing-content: Job/migrate'],
    [
      'that is dropped',
      'argocd',
      [external('data: [{secretKey: user}«, {secretKey: URL}|»]'), deployment('web', '', env('URL'))],
      'race dropped-while-needed: Deployment/web',
    ],
  ]);
});

describe('a wait for migrations', () => {
  const container = (script: string, image: string) =>
    `[{name: c, image: "${image}", command: [sh, -c, ${JSON.stringify(script)}]}]`;
  const web = (script: string, image = 'shop:1') =>
    deployment('web', '', `initContainers: ${container(script, image)}`);
  const migrate = (script: string, type = 'PostSync', image = 'shop:1', name = 'migrate') =>
    job(name, s.hook(type, 0, 'HookSucceeded'), `containers: ${container(script, image)}`);
  const [CHECK, MIGRATE] = ['python manage.py migrate --check', './manage.py migrate --noinput'];
  const STUCK = 'install deadlock wait-cycle: Deployment/web';

  faults('argocd', [
    ['of Django', [web(`until ${CHECK}; do sleep 1; done`), migrate(MIGRATE)], STUCK],
    ['of Airflow', [web('airflow db check-migrations -t 60'), migrate('exec airflow db upgrade')], STUCK],
    ['of Rails', [web('bundle exec rake db:abort_if_pending_migrations'), migrate('bin/rails db:prepare')], STUCK],
    ['of Prisma', [web('npx prisma migrate status'), migrate('npx prisma migrate deploy')], STUCK],
    ['not for a hook of the same wave', [web(CHECK), migrate(MIGRATE, 'Sync')]],
    ['nor for an earlier one that is deleted', [web(CHECK), migrate(MIGRATE, 'PreSync')]],
    ['nor if it may fail', [web(`${CHECK} || true`), migrate(MIGRATE)]],
    ['nor if the pod migrates too', [web(`${MIGRATE} && ${CHECK}`), migrate(MIGRATE)]],
    ['nor for another image', [web(CHECK), migrate(MIGRATE, 'PostSync', 'blog:1')]],
    ['nor for a Job that only checks', [web(CHECK), migrate(CHECK)]],
    ['nor for one that only lists', [web('rails db:abort_if_pending_migrations'), migrate('rails db:migrate:status')]],
    [
      'nor if an earlier Job may migrate',
      [web(CHECK), migrate(MIGRATE), migrate('./setup.sh', 'PreSync', 'shop:1', 'setup')],
    ],
  ]);

  table([['is over in an update that keeps the image', 'argocd', [web(CHECK), migrate(MIGRATE), 'ConfigMap «a|b»']]]);

  it('is a guess in an update to a new image', async () => {
    const findings = await update('argocd', [web(CHECK, 'shop:«1|2»'), migrate(MIGRATE)], ['update']);
    expect(s.faultsOf({ findings })).toEqual([]);
    expect(JSON.stringify(findings)).toContain('is taken to bring a new migration');
  });
});
