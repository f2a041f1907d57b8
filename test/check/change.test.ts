import { describe, expect, it } from 'vitest';
import { checkTree } from '../../src/check/check.ts';
import type { DeployerName } from '../../src/model/stack.ts';
import { reorderingInWords } from '../../src/report/findings-wording.ts';
import * as s from './sketches.ts';

const { application, deployment, kustomization, dependsOn, wave } = s;

async function change(as: DeployerName, revision: (isNew: boolean) => s.Sketches) {
  const [before, after] = await Promise.all([s.load(revision(false), as), s.load(revision(true), as)]);
  const { findings, reordered } = checkTree(after.root, { ...after.options, before: before.root });
  return {
    findings: findings.map((one) => `${one.change} ${s.briefOf(one)}`),
    order: reordered!.map(reorderingInWords),
  };
}

it('marks findings as new, unchanged or fixed', async () => {
  const pair = (name: string, isLate: boolean) => [
    deployment(name, '', s.mountsSecret(name)),
    `Secret ${name} ${wave(isLate ? 1 : 0)}`,
  ];
  const { findings } = await change('argocd', (isNew) => [pair('a', isNew), pair('b', true), pair('c', !isNew)]);
  expect(findings).toEqual(
    ['new', 'unchanged', 'fixed'].map(
      (state, index) => `${state} install deadlock wait-cycle: Deployment/${'abc'[index]}`,
    ),
  );
});

it('calls an old fault new when it holds up a further object', async () => {
  const users = (isNew: boolean) =>
    ['a', isNew && 'b'].map((name) => name && deployment(name, '', s.mountsSecret('late')));
  const { findings } = await change('argocd', (isNew) => [users(isNew), `Secret late ${wave(1)}`]);
  expect(findings).toEqual(['new install deadlock wait-cycle: Deployment/a Deployment/b']);
});

describe('a prune', () => {
  const withoutSecret = (user: string) => (isNew: boolean) => [user, !isNew && `Secret login`];

  it.each(['argocd', 'helm', 'flux', 'kapp', 'eno', 'tideway'] as const)(
    'of what a Deployment mounts is found under %s',
    async (as) => {
      const { findings } = await change(as, withoutSecret(deployment('web', '', s.mountsSecret('login'))));
      expect(findings).toEqual([
        expect.stringMatching(/^new update (race|deadlock) pruned-while-needed: Deployment\/web$/),
      ]);
    },
  );

  it.each([
    ['CronJob/nightly', s.cronJob('nightly', '', s.mountsSecret('login'))],
    ['Issuer/ca', `Issuer.cert-manager.io ca spec: {ca: {secretName: login}}`],
  ])('of what %s needs later is found', async (label, user) => {
    expect((await change('argocd', withoutSecret(user))).findings).toEqual([
      `new update race pruned-while-needed: ${label}`,
    ]);
  });

  it('is no fault if it does not happen, or the reference goes too', async () => {
    const web = (spec: string) => deployment('web', '', spec);
    expect((await change('kubectl', withoutSecret(web(s.mountsSecret('login'))))).findings).toEqual([]);
    expect(
      (await change('argocd', (isNew) => (isNew ? [web('')] : [web(s.mountsSecret('login')), `Secret login`])))
        .findings,
    ).toEqual([]);
    const replaced = (isNew: boolean) => [
      web(s.mountsSecret('login')),
      isNew ? `SealedSecret.bitnami.com/v1alpha1 login spec: {}` : `Secret login`,
    ];
    expect((await change('argocd', replaced)).findings).toEqual([]);
  });

  it('of an operator with its resource is found to stick', async () => {
    const gone = [
      s.operator('widgets', 'example.com'),
      `Widget.example.com one ${s.annotated({}, 'finalizers: [example.com/x]')}`,
    ];
    expect((await change('argocd', (isNew) => [`ConfigMap stays`, !isNew && gone])).findings).toContain(
      'new update race finalizer-stranded: Widget/one',
    );
  });
});

describe('an immutable field', () => {
  const migrate =
    (metadata = '') =>
    (isNew: boolean) => [s.job('migrate', metadata, `containers: [{name: main, image: "migrate:${isNew ? 2 : 1}"}]`)];

  it('that changes is a deadlock of the update', async () => {
    expect((await change('argocd', migrate())).findings).toEqual(['new update deadlock immutable-field: Job/migrate']);
  });

  it.each([
    ['argocd', s.hook('Sync')],
    ['argocd', s.annotated({ [s.OPTIONS]: 'Force=true,Replace=true' })],
    ['helm', s.helmHook('pre-upgrade')],
    ['flux', s.annotated({ 'kustomize.toolkit.fluxcd.io/force': 'enabled' })],
    ['kapp', s.annotated({ 'kapp.k14s.io/update-strategy': 'always-replace' })],
    ['tideway', s.annotated({ 'tideway.dev/recreate': 'true' })],
  ] as const)('may change where %s makes the object anew: %s', async (as, metadata) => {
    expect((await change(as, migrate(metadata))).findings).toEqual([]);
  });
});

describe('the order', () => {
  it('says who now waits for whom, with no rules', async () => {
    const { order } = await change('argocd', (isNew) => [
      Object.entries({ base: 0, suite: 1, a: isNew ? 2 : 1, b: isNew ? 2 : 1, top: 3 }).map(([name, number]) =>
        application(name, number, { source: `chart: ${name}` }),
      ),
    ]);
    expect(order).toEqual([
      'install: 2 Applications that started together with Application suite now wait until it is Healthy: a and b',
      'teardown: Application suite, which was deleted together with Applications a and b, now waits until they are gone',
    ]);
  });

  it('tells an object that was passed from one that was left behind', async () => {
    const { order } = await change('argocd', (isNew) =>
      Object.entries({ a: isNew ? 3 : 1, b: 1, c: 2 }).map(([name, number]) => deployment(name, wave(number))),
    );
    expect(order.slice(0, 3)).toEqual([
      'install: Deployment a, which started together with Deployment b, now waits until it is Healthy',
      'install: Deployment a now waits until Deployment c is Healthy, which is the other way round',
      'install: Deployment c no longer waits for Deployment a',
    ]);
  });

  it('lists a Job that stops being a Helm hook, which Helm sends without waiting for readiness', async () => {
    const { order } = await change('helm', (isNew) => [
      deployment('web'),
      s.job('migrate', isNew ? '' : s.helmHook('pre-install')),
    ]);
    expect(order.slice(0, 2)).toEqual([
      'install: Job migrate now waits for Deployment web, which is the other way round',
      'install: Deployment web no longer waits for Job migrate',
    ]);
  });

  it('lists a Job that still follows the others, but no longer waits until they are ready', async () => {
    const { order } = await change('helm', (isNew) => [
      deployment('web'),
      s.job('smoke', isNew ? '' : s.helmHook('post-install')),
    ]);
    expect(order[0]).toBe('install: Job smoke no longer waits until Deployment web is done');
  });

  it('is the same when all the numbers move', async () => {
    expect(
      (await change('argocd', (isNew) => [1, 2].map((n) => `ConfigMap c${n} ${wave(isNew ? n * 10 : n)}`))).order,
    ).toEqual([]);
  });

  it('follows dependsOn through several steps', async () => {
    const { order } = await change('flux', (isNew) => ({
      'root.yaml': [
        kustomization('a'),
        kustomization('b', dependsOn('a')),
        kustomization('c', isNew ? '' : dependsOn('b')),
      ],
      ...Object.fromEntries(['a', 'b', 'c'].map((name) => [`${name}/all.yaml`, [`ConfigMap ${name}`]])),
    }));
    expect(order).toEqual(['install: Kustomization c no longer waits for Kustomizations a and b']);
  });
});
