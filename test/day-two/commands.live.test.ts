import { describe, expect, test } from 'vitest';
import { folderWith } from '../cli.ts';
import { freshName } from '../control-plane/live.ts';
import { pathOf } from '../engine/live-stack.ts';
import { asYaml, configMap, deployment, job, object, wave } from '../engine/objects.ts';
import { Site } from './stack.ts';

const hook = (event: string) => job(event, { 'helm.sh/hook': event });
const settings = (data: Record<string, string>) => configMap('settings', {}, data);

describe.concurrent('plan', () => {
  test('shows the diff, the hooks and the deletions in order, and writes nothing', async () => {
    const site = await Site.open();
    const first = [settings({ colour: 'blue' }), configMap('same'), configMap('old')];
    await site.deploy(first);
    const dryRuns = await site.dryRuns();
    expect(await site.plan(first, '--exit-code')).toMatchObject({ code: 0, stdout: 'app has no changes to make.\n' });
    expect(await site.dryRuns()).toEqual(dryRuns);

    const writes = await site.writes();
    const next = [hook('pre-upgrade'), settings({ colour: 'red' }), configMap('same'), configMap('new', wave(1))];
    const [text, json] = await Promise.all([site.plan(next), site.plan(next, '--format', 'json', '--exit-code')]);
    expect(text.stdout).toContain('-  colour: blue\n+  colour: red\n');
    expect(text.stdout).toContain('upgrade at revision 2: 1 hook to run, 1 to update, 1 to create, 1 to delete.');
    expect([text.code, json.code]).toEqual([0, 3]);
    const order = JSON.parse(json.stdout).changes.map(({ step, action, object }) => `${step} ${action} ${object.name}`);
    expect(order).toEqual(['1 run pre-upgrade', '2 update settings', '3 create new', '4 delete old']);
    expect(await site.writes()).toEqual(writes);
    expect(await site.history()).toHaveLength(1);
  });

  test('refuses a deadlock, and leaves a missing namespace missing', async () => {
    const site = new Site(freshName());
    const knot = [configMap('a', { 'tideway.dev/apply-needs': 'ConfigMap/b' }), configMap('b', wave(1))];
    const [refused, fine] = await Promise.all([site.plan(knot), site.plan([configMap('a')])]);
    expect(refused).toMatchObject({ code: 1, stdout: expect.stringContaining('deadlock') });
    expect(fine).toMatchObject({ code: 0, stdout: expect.stringContaining('1 to create') });
    expect(await site.get('Namespace', site.namespace)).toBeUndefined();
  });
});

describe.concurrent('the ledger', () => {
  test('is rolled back only with consent, and with rollback hooks', async () => {
    const site = await Site.open();
    const hooks = [hook('pre-rollback')];
    await site.deploy([settings({ colour: 'blue' }), ...hooks]);
    await site.deploy([settings({ colour: 'red' }), configMap('new'), ...hooks]);
    const [unasked, unknown] = await Promise.all([site.run('rollback'), site.run('rollback', '7')]);
    expect(unasked.stderr).toMatch(/- {2}colour: red\n\+ {2}colour: blue\n.*Pass --yes/s);
    expect(unknown.stderr).toContain('app has no revision 7. Its history has 1, 2.');
    expect([unasked.code, unknown.code]).toEqual([2, 2]);
    expect(await site.names('Job')).toEqual([]);

    expect((await site.run('rollback', '--yes')).code).toBe(0);
    expect((await site.get('ConfigMap', 'settings')).data.colour).toBe('blue');
    expect([await site.names('ConfigMap'), await site.names('Job')]).toEqual([['settings'], ['pre-rollback']]);
    expect((await site.run('history')).stdout).toMatch(/\n3 +\S+ +rollback to 1 +ready/);
  });

  test('is forgotten even when damaged, and what ran is not installed a second time', async () => {
    const site = await Site.open();
    const objects = [deployment('web'), hook('pre-install'), hook('pre-upgrade')];
    await site.deploy(objects);
    await site.patch('Secret', 'tideway.head.app', { data: { head: 'AAAA' } });
    const writes = await site.writes();
    expect(await site.run('forget')).toMatchObject({ code: 0, stdout: expect.stringContaining('is forgotten') });
    expect([await site.names('Secret'), await site.names('Lease'), await site.writes()]).toEqual([[], [], writes]);

    const { stderr } = await site.deploy(objects);
    expect(stderr).toContain('pre-upgrade');
    expect(stderr).not.toContain('pre-install');
  });
});

describe.concurrent('taking over', () => {
  test.for([[[]], [['--server-side']]])('from kubectl apply %s', async ([flags]) => {
    const site = await Site.open();
    const web = (probe: object) =>
      deployment('web', {}, { containers: [{ name: 'web', image: 'web:1', livenessProbe: probe }] });
    const applied = [deployment('db'), web({ tcpSocket: { port: 80 } }), settings({ colour: 'blue', size: 'large' })];
    await site.tool('kubectl', 'apply', ...flags, '-f', pathOf(applied));
    await site.awaitObject('Deployment', 'db', ({ status }) => status.availableReplicas === 1);
    const pods = await site.podUids('db');

    const next = [deployment('db'), web({ httpGet: { port: 80 } }), settings({ colour: 'blue' })];
    await site.deploy([...next, hook('pre-install'), hook('pre-upgrade')], '--adopt');
    expect((await site.get('ConfigMap', 'settings')).data).toEqual({ colour: 'blue' });
    expect(await site.names('Job')).toEqual(['pre-upgrade']);
    expect((await site.run('rollback', '1', '--yes')).code).toBe(0);
    expect((await site.get('ConfigMap', 'settings')).data).toEqual({ colour: 'blue', size: 'large' });
    expect(await site.podUids('db')).toEqual(pods);
  });

  test('is refused for what Argo CD, Flux or another stack reconciles', async () => {
    const site = await Site.open();
    await new Site(site.namespace, 'other').deploy([configMap('ours')]);
    const tracking = { 'argocd.argoproj.io/tracking-id': `shop:/ConfigMap:${site.namespace}/argo` };
    await site.create(configMap('argo', tracking));
    const labels = {
      'kustomize.toolkit.fluxcd.io/name': 'apps',
      'kustomize.toolkit.fluxcd.io/namespace': 'flux-system',
    };
    await site.create({ ...configMap('flux'), metadata: { name: 'flux', labels } });
    const { code, stderr } = await site.apply(
      ['ours', 'argo', 'flux'].map((name) => configMap(name)),
      '--adopt',
    );
    expect(stderr).toContain('tideway forget other');
    expect(stderr).toContain('argocd app delete shop --cascade=false');
    expect(stderr).toContain('flux suspend kustomization apps -n flux-system');
    expect(code).toBe(2);
  });
});

describe.concurrent('changing', () => {
  test('makes a finished Job again, and another kind only with the recreate annotation', async () => {
    const site = await Site.open();
    const frozen = (key: string, marks = {}) => ({ ...configMap('frozen', marks, { key }), immutable: true });
    await site.deploy([job('seed'), frozen('a')]);
    const changed = job('seed', {}, {}, 'task:2');
    const typo = object('v1', 'ConfigMap', 'typo', {}, { dada: {} });
    const refused = JSON.parse((await site.apply([changed, frozen('b'), typo], '--format', 'json')).stdout);
    expect(refused.findings.map(({ objects }) => objects[0].name)).toEqual(['frozen', 'typo']);

    await site.deploy([changed, frozen('b', { 'tideway.dev/recreate': 'true' })]);
    expect((await site.get('Job', 'seed')).spec.template.spec.containers[0].image).toBe('task:2');
    expect((await site.get('ConfigMap', 'frozen')).data.key).toBe('b');
  });

  test('keeps the replicas that are dropped under an autoscaler, even one outside the stack', async () => {
    const site = await Site.open();
    const names = ['inside', 'outside', 'unscaled'];
    const scaler = (name: string) =>
      object(
        'autoscaling/v2',
        'HorizontalPodAutoscaler',
        name,
        {},
        {
          spec: { scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name }, maxReplicas: 5 },
        },
      );
    await site.deploy(names.map((name) => deployment(name, {}, {}, { replicas: 2 })));
    await site.create(scaler('outside'));
    await site.deploy([...names.map((name) => deployment(name)), scaler('inside')]);
    const live = await Promise.all(names.map((name) => site.get('Deployment', name)));
    expect(live.map(({ spec }) => spec.replicas)).toEqual([2, 2, 1]);
  });

  test("leaves the fields in an Application's ignoreDifferences", async () => {
    const site = await Site.open();
    const repository = (size: string) => {
      const spec = {
        source: { repoURL: 'https://git.example.com/shop.git', path: 'shop' },
        destination: { server: 'https://kubernetes.default.svc', namespace: site.namespace },
        ignoreDifferences: [{ kind: 'ConfigMap', jsonPointers: ['/data/colour'] }],
      };
      return folderWith({
        'root.yaml': asYaml([object('argoproj.io/v1alpha1', 'Application', 'shop', {}, { spec })]),
        'shop/all.yaml': asYaml([settings({ colour: 'blue', size })]),
      });
    };
    await site.deploy(repository('small'), '--follow');
    await site.patch('ConfigMap', 'settings', { data: { colour: 'red' } });
    expect((await site.plan(repository('small'), '--follow', '--exit-code')).code).toBe(0);
    await site.deploy(repository('large'), '--follow');
    expect((await site.get('ConfigMap', 'settings')).data).toEqual({ colour: 'red', size: 'large' });
  });
});
