import { describe, expect, test } from 'vitest';
import { cluster, eventually } from '../control-plane/live.ts';
import { configMap, deployment, GATED, object, service, wave } from '../engine/objects.ts';
import { Site } from './stack.ts';

const driftOf = ({ resources }: any) =>
  Object.fromEntries(resources.map(({ object, drift }: any) => [`${object.kind}/${object.name}`, drift]));

describe.concurrent('status', () => {
  test("names the fields that have drifted, and never a Secret's values", async () => {
    const site = await Site.open();
    const [declared, changed] = ['hunter2222-declared', 'hunter2222-changed'];
    const containers = [{ name: 'web', image: 'web:1', resources: { limits: { cpu: '0.5' } } }];
    const source = [
      deployment('web', {}, { containers }, { replicas: 1, revisionHistoryLimit: 0 }),
      service('web'),
      configMap('settings'),
      object('v1', 'Secret', 'login', {}, { stringData: { user: 'app', password: declared } }),
    ];
    await site.deploy(source);
    // What is not declared is not drift.
    await site.annotate('Service', 'web', { note: 'by hand' });
    expect(await site.run('status', '--exit-code')).toMatchObject({
      code: 0,
      stdout: expect.not.stringMatching(/drift/),
    });

    await site.tool('kubectl', 'set', 'image', 'deployment/web', 'web=web:hotfix');
    await site.patch('Deployment', 'web', { spec: { revisionHistoryLimit: 5 } });
    await site.patch('Secret', 'login', { stringData: { password: changed } });
    await site.awaitObject('Deployment', 'web', ({ metadata, status }) => {
      const counts = [status.replicas, status.updatedReplicas, status.availableReplicas];
      return status.observedGeneration === metadata.generation && counts.every((count) => count === 1);
    });
    const [text, json] = await Promise.all([site.run('status', '--exit-code'), site.run('status', '--format', 'json')]);
    expect([text.code, json.code]).toEqual([1, 0]);
    expect(text.stdout).toMatch(/app is Ready.*2 objects have drifted.*--force-conflicts.*drift in data\.password/s);
    expect(driftOf(JSON.parse(json.stdout))).toEqual({
      'Deployment/web': ['spec.template.spec.containers[0].image', 'spec.revisionHistoryLimit'],
      'Service/web': [],
      'ConfigMap/settings': [],
      'Secret/login': ['data.password'],
    });
    for (const value of [declared, changed])
      for (const form of [value, btoa(value)]) expect(text.stdout + json.stdout).not.toContain(form);

    await site.deploy(source, '--force-conflicts');
    expect((await site.run('status', '--exit-code')).code).toBe(0);
  });

  test('says whether a run is at work, and what to run', async () => {
    const site = await Site.open();
    const run = site.startApply([configMap('first', GATED), configMap('second', wave(1))]);
    await eventually(() => expect(run.sofar.stderr).toContain('waiting'));
    expect(await site.status()).toMatchObject({ status: 'Reconciling', running: true });
    run.child.kill('SIGINT');
    await run.finished;

    const [text, json] = await Promise.all([site.run('status', '--exit-code'), site.status()]);
    expect(text.code).toBe(1);
    expect(text.stdout).toContain(`No run is at work. Run it again: tideway apply app -n ${site.namespace} -f PATH`);
    expect(json).toMatchObject({
      status: 'NotReady',
      running: false,
      next: 'apply',
      lastRun: { outcome: 'interrupted' },
    });
  });
});

test.concurrent("the server's warnings are printed once each", async () => {
  const site = await Site.open();
  const labels = { 'pod-security.kubernetes.io/warn': 'restricted' };
  await cluster.patch(
    { ...(await site.address('Namespace', site.namespace))!, namespace: '' },
    { metadata: { labels } },
  );
  const source = [deployment('web', {}, {}, { replicas: 0 })];
  const warning = /^warning: Deployment \S+web: would violate PodSecurity.*container "web" must/gm;
  await eventually(async () => expect((await site.plan(source)).stderr.match(warning)).toHaveLength(1));
  expect((await site.deploy(source)).stderr.match(warning)).toHaveLength(1);
  // Without a dry run, the warning comes from the write.
  const changed = [deployment('web', {}, { hostname: 'web' }, { replicas: 0 })];
  expect((await site.deploy(changed, '--skip-dry-run')).stderr.match(warning)).toHaveLength(1);
});
