import { describe, expect, it } from 'vitest';
import { checkTree } from '../../src/check/check.ts';
import { withEdits } from '../../src/deployers/contract/edit.ts';
import { DEFAULT_SETTINGS } from '../../src/model/settings.ts';
import * as s from './sketches.ts';

const { application, briefOf, checked, deployment, faultsOf, hook, job, wave } = s;
const HEALTH = s.argoConfig('argoproj.io_Application', 'example.com_Shop');
const RULES = `rules: [{name: shop-needs-settings, match: {kind: Shop}, to: ready, needs: {kind: Settings, state: exists}}]`;

/** A shop that needs its settings to come up, whose delete hook needs the shop's account. */
const shop = (settingsWave: number, config: string | false = HEALTH, rules = RULES) => ({
  'root.yaml': [config, application('shop', 1), application('settings', settingsWave)],
  'shop/all.yaml': [`Shop.example.com one`, `ServiceAccount sweeper`],
  'settings/all.yaml': [`Settings.example.com one`, job('sweep', hook('PostDelete'), 'serviceAccountName: sweeper')],
  'tideway.yaml': rules,
});

describe('a conflict of waves', () => {
  it.each([
    [2, 'install deadlock wait-cycle: Shop/one', /the teardown then races/],
    [1, 'teardown race deleted-too-early: Job/sweep', /the install then deadlocks/],
  ])('in wave %i says so, and gives a fix that passes both phases', async (number, fault, tradeOff) => {
    const { root, options } = await s.load(shop(number));
    const result = checkTree(root, options);
    expect(faultsOf(result)).toEqual([fault]);
    const { help, fix } = result.findings[0]!;
    expect(help).toMatch(tradeOff);
    expect(help).toMatch(
      /No wave number satisfies both.*keeping an object, a delete hook.*Delete=false on ServiceAccount sweeper/,
    );
    expect(faultsOf(checkTree(withEdits(root, fix!), options))).toEqual([]);
  });

  it('is not undone by the edits that complete the move', async () => {
    const finalized = RULES.replace(
      /]$/,
      ', {name: f, match: {kind: Settings}, to: delete, needs: {kind: Shop, state: exists}}]',
    );
    const { root, options } = await s.load(shop(2, HEALTH, finalized));
    expect(faultsOf(checkTree(withEdits(root, checkTree(root, options).findings[0]!.fix!), options))).toEqual([]);
  });

  it('cannot be seen with no rule, so the move comes with a caution', async () => {
    const { help } = (await checked(shop(1, HEALTH, 'rules: []'))).findings[0]!;
    expect(help).toMatch(/sync-wave.*no rule says what Shop one needs to be ready/);
  });
});

describe('Application health', () => {
  const tree = (...config: string[]) => ({
    'root.yaml': [...config, application('web', 1), application('secrets', 2)],
    'web/all.yaml': [deployment('web', '', s.mountsSecret('login'))],
    'secrets/all.yaml': [`Secret login`, job('setup', hook('PreSync'), s.mountsSecret('login'))],
  });
  const dependence = async (...config: string[]) =>
    Object.fromEntries(
      (await checked(tree(...config), 'argocd', { phases: ['install'] })).findings.map((one) => [
        briefOf(one),
        one.applicationHealth,
      ]),
    );

  it('is tried both ways where nothing configures it', async () => {
    const sure = {
      ...tree(),
      'secrets/all.yaml': [`Secret login`, `Secret token`, job('setup', hook('PreSync'), s.mountsSecret('token'))],
    };
    const { findings } = await checked(sure, 'argocd');
    expect(Object.fromEntries(findings.map((one) => [briefOf(one), one.applicationHealth]))).toEqual({
      'install deadlock wait-cycle: Deployment/web': true,
      'install deadlock wait-cycle: Job/setup': undefined,
    });
  });

  it('is as argocd-cm says', async () => {
    expect(await dependence(s.argoConfig('example.com_Shop'))).toEqual({
      'install deadlock wait-cycle: Job/setup': undefined,
    });
  });
});

describe('causes', () => {
  it('are one finding each, however many objects they hold up', async () => {
    const users = (secret: string) =>
      ['a', 'b'].map((name) => deployment(`${secret}-${name}`, '', s.mountsSecret(secret)));
    const result = await checked([users('x'), users('z'), `Secret x ${wave(1)}`, `Secret z ${wave(2)}`], 'argocd');
    expect(faultsOf(result).sort()).toEqual(
      ['x', 'z'].map((name) => `install deadlock wait-cycle: Deployment/${name}-a Deployment/${name}-b`),
    );
  });

  it('leave out the sound needs that lie between the two ends of a loop', async () => {
    const between = Array.from({ length: 30 }, (_, index) => [
      `Secret s${index} ${wave(index + 1)}`,
      deployment(`d${index}`, wave(index + 2), s.mountsSecret(`s${index}`)),
    ]);
    const { findings } = await checked(
      [deployment('web', '', s.mountsSecret('late')), between, `Secret late ${wave(99)}`],
      'argocd',
    );
    expect(findings.map(({ objects }) => objects.map(s.labelOf))).toEqual([['Deployment/web', 'Secret/late']]);
  });
});

describe('advice', () => {
  const adviceOn = async (...args: Parameters<typeof checked>) => (await checked(...args)).findings.map(briefOf);
  const refused = [
    s.webhook('guard', 'operations: [CREATE], apiGroups: [""], resources: [secrets]', wave(-1)),
    [
      s.service('guard'),
      deployment('guard'),
      `Secret login`,
      s.statefulSet('db', '', s.mountsSecret('login')),
      `ConfigMap last ${wave(1)}`,
    ],
  ];

  it('says where Argo CD 3.4 would not come to its retry, and 3.3 would', async () => {
    expect(await adviceOn(refused, 'argocd', { phases: ['install'] })).toEqual([
      'install unproven retry-blocked: Secret/login',
    ]);
    const settings = { ...DEFAULT_SETTINGS, argocd: { version: [3, 3] as const } };
    expect(await adviceOn(refused, 'argocd', { phases: ['install'], settings })).toEqual([
      'install retry needs-retry: Secret/login',
    ]);
  });

  it('names a workload that sticks unawaited', async () => {
    const sketches = [
      s.webhook('guard', 'operations: [CREATE], apiGroups: [""], resources: [pods]'),
      s.service('guard'),
      deployment('guard'),
    ];
    expect(await adviceOn(sketches, 'kubectl')).toEqual(['install unproven left-unready: Deployment/guard']);
  });

  it('is all that a finalizer gets which nothing shows', async () => {
    expect(await adviceOn([s.operator('widgets', 'example.com'), `Widget.example.com one`], 'argocd')).toEqual([
      'teardown unproven possible-finalizer: Widget/one',
    ]);
  });

  it("says where Tideway's teardown departs from the mirrored waves", async () => {
    const widget = `Widget.example.com one ${wave(1, 'finalizers: [example.com/clean-up]')}`;
    const sketches = [
      s.operator('widgets', 'example.com'),
      `Secret keys ${wave(2)}`,
      widget.replace('{annotations: {', '{annotations: {tideway.dev/delete-needs: Secret/keys exists, '),
    ];
    expect(await adviceOn(sketches, 'tideway')).toEqual(['teardown warning order-yielded: Widget/one']);
  });
});

describe('faults in the manifests themselves', () => {
  const badWave = [`ConfigMap one ${s.annotated({ [s.WAVE]: 'first' })}`];
  const twins = [`ConfigMap one`, `ConfigMap one`];

  it('are warnings where the deployer passes over them', async () => {
    expect((await checked([badWave, twins[0]!], 'argocd')).warnings.map(({ code }) => code)).toEqual([
      'unreadable-annotation',
      'declared-twice',
    ]);
    expect((await checked(badWave, 'flux')).warnings).toEqual([]);
  });

  it('are errors where it refuses them', async () => {
    await expect(checked(badWave, 'tideway')).rejects.toThrow('"first" is not a whole number');
    await expect(checked(twins, 'kapp')).rejects.toThrow('kapp refuses that');
    await expect(checked([`ConfigMap one ${s.annotated({ 'tideway.dev/ready-need': 'x' })}`], 'helm')).rejects.toThrow(
      'did you mean tideway.dev/ready-needs',
    );
  });
});
