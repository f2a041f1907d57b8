import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test, type TestContext } from 'vitest';
import { folderWith, HELD_TIMEOUT, timedOutAt } from '../cli.ts';
import { servingCertificate } from '../control-plane/certificates.ts';
import { startEgressProxy } from '../control-plane/egress-proxy.ts';
import { healthy } from '../control-plane/kubelet.ts';
import { eventually, plane } from '../control-plane/live.ts';
import { pathOf } from '../engine/live-stack.ts';
import { configMap, deployment, job, KEEP, object } from '../engine/objects.ts';
import { listenOnLoopback } from '../loopback.ts';
import { byImage, SHOP, Site } from './stack.ts';

const running = (name: string, image: string) => deployment(name, {}, { containers: [{ name, image }] });
const claim = object(
  'v1',
  'PersistentVolumeClaim',
  'data',
  { 'tideway.dev/ready-when': 'true' },
  {
    spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
  },
);

describe.concurrent('an upgrade that fails', () => {
  test.for([
    { image: 'web:crash', cause: /pod web-\S+ keeps crashing \(3 restarts\).*CrashLoopBackOff/ },
    { image: 'web:missing', cause: /pod web-\S+ cannot pull web:missing.*manifest unknown/ },
    { image: 'web:hang', timesOut: true, cause: /is not Ready after 60m00s.*Deployment \S+web/s },
  ])('is rolled back, with nothing pruned: $image', async ({ image, timesOut, cause }) => {
    const site = await Site.open();
    await site.deploy([running('web', 'web:1'), configMap('old')]);
    const [old, pods] = [await site.get('ConfigMap', 'old'), await site.podUids()];

    const next = [running('web', image), configMap('new'), claim];
    const run = site.startApply(next, '--rollback-on-failure', '--yes', HELD_TIMEOUT);
    const progress = [/applied +ConfigMap \S+new/, /ready +PersistentVolumeClaim/, /waiting +Deployment \S+web/];
    const { code, stdout } = await (timesOut ? timedOutAt(run, ...progress) : run.finished);
    expect(stdout).toMatch(cause);
    expect(stdout).toContain('Rolled back to revision 1.');
    expect(stdout).not.toContain('pod/web-');
    expect(code).toBe(1);
    expect((await site.get('Deployment', 'web')).spec.template.spec.containers[0].image).toBe('web:1');
    expect(await site.podUids()).toEqual(pods);
    expect((await site.get('ConfigMap', 'old')).metadata.uid).toBe(old.metadata.uid);
    expect((await site.writes()).filter((write) => write.startsWith('delete'))).toEqual(['delete configmaps/new']);
    expect((await site.history()).at(-1)).toMatchObject({ revision: 3, repeats: 1, outcome: 'ready' });
  });

  test('stops before its hook if a field is immutable', async () => {
    const site = await Site.open();
    await site.deploy(SHOP);
    const writes = await site.writes();
    const { code, stdout } = await site.apply(SHOP, '--set', 'tier=front,colour=red');
    expect(stdout).toMatch(/rejected: Deployment \S+web: spec.selector cannot be changed.*app.yaml:\d+/);
    expect(code).toBe(1);
    expect(await site.writes()).toEqual(writes);
    expect(await site.history()).toHaveLength(1);
  });

  test('waits for a pod that crashes while its database starts', async () => {
    let isUp = false;
    const site = await Site.open((pod) => (isUp ? 'ready' : byImage(pod)));
    const run = site.startApply([running('web', 'web:crash'), running('db', 'db:hang')]);
    await eventually(() => expect(run.sofar.stderr).toContain('waiting'));
    await sleep(7000);
    isUp = true;
    site.kubelet.review();
    expect((await run.finished).code).toBe(0);
  });

  test("gives up on a StatefulSet's pods, but not on those of the template before", async () => {
    const site = await Site.open();
    const set = (image: string) => {
      const { spec } = running('db', image);
      // This keeps the run from deleting the stuck pod itself.
      spec.template.metadata.annotations = KEEP;
      return object('apps/v1', 'StatefulSet', 'db', {}, { spec });
    };
    expect((await site.apply([set('db:crash')])).stdout).toContain('pod db-0 keeps crashing');
    const mending = site.startApply([set('db:1')]);
    await eventually(() => expect(mending.sofar.stderr).toContain('waiting'));
    await sleep(7000);
    await site.remove('Pod', 'db-0');
    expect((await mending.finished).code).toBe(0);
  });

  test('does not take a Job that vanished for one that succeeded', async () => {
    const site = await Site.open();
    const run = site.startApply([job('seed', {}, {}, 'task:hang')]);
    await site.awaitObject('Job', 'seed');
    await site.remove('Job', 'seed');
    expect(await run.finished).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('whether it succeeded is unknown'),
    });
  });

  test('can fix the image of a Job that it gave up on', async () => {
    const site = await Site.open();
    const first = await site.apply([job('seed', {}, {}, 'task:missing')], '--rollback-on-failure');
    expect(first.stdout).toMatch(/cannot pull task:missing.*Not rolled back/s);
    await site.deploy([job('seed')]);
  });
});

describe.concurrent("a StatefulSet's stuck pod", () => {
  const set = (image: string, annotations = {}) => {
    const { spec } = running('db', image);
    spec.template.metadata.annotations = annotations;
    return object('apps/v1', 'StatefulSet', 'db', {}, { spec: { ...spec, replicas: 2 } });
  };

  test('is deleted by a rollback, and its healthy sibling is not', async () => {
    const site = await Site.open();
    await site.deploy([set('db:1')]);
    const sibling = await site.uidOf('Pod', 'db-0');
    const { stdout, stderr } = await site.apply([set('db:missing')], '--rollback-on-failure', '--yes');
    expect(stdout).toContain('Rolled back to revision 1.');
    expect(stderr).toContain('deleted Pod db-1, which is of an abandoned revision and not ready');
    expect(await site.uidOf('Pod', 'db-0')).toBe(sibling);
    expect((await site.get('Pod', 'db-1')).spec.containers[0].image).toBe('db:1');
  });

  test('is deleted by the run that mends a first install', async () => {
    const site = await Site.open();
    expect((await site.apply([set('db:crash')])).code).toBe(1);
    expect((await site.deploy([set('db:1')])).stderr).toContain('deleted Pod db-0');
  });

  test('stays if it is marked to be kept, and why names the repair', async () => {
    const site = await Site.open();
    await site.deploy([set('db:1')]);
    await site.apply([set('db:missing', KEEP)]);
    const run = site.start('rollback', '--yes');
    await eventually(() => expect(run.sofar.stderr).toMatch(/left Pod db-1.*tideway.dev\/keep/));
    const { stdout } = await site.run('why');
    expect(stdout).toContain('kubectl delete pod/db-1');
    expect(stdout).not.toContain('db:missing');
    await site.remove('Pod', 'db-1');
    expect((await run.finished).code).toBe(0);
  });
});

describe.concurrent('a key that a pod lacks', () => {
  const env = [{ name: 'P', valueFrom: { secretKeyRef: { name: 'db', key: 'pasword' } } }];
  const web = deployment('web', {}, { containers: [{ name: 'web', image: 'web:nokey', env }] });
  const secret = (annotations = {}) =>
    object('v1', 'Secret', 'db', annotations, { stringData: { password: 'hunter2222' } });
  const LACK = /pod web-\S+ cannot start: Secret db has no key pasword; did you mean password\?/;

  test('fails a rolling update early', async () => {
    const site = await Site.open();
    await site.deploy([running('web', 'web:1')]);
    const { code, stdout, stderr } = await site.apply([web, secret(), running('api', 'api:hang')]);
    expect(stdout).toMatch(LACK);
    expect(stdout + stderr).not.toMatch(/old pods|hunter2222/);
    expect(code).toBe(1);
    expect((await site.history()).at(-1).outcome).toBe('failed');
  });

  const rbac = 'rbac.authorization.k8s.io';
  const writer = [
    object('v1', 'ServiceAccount', 'writer'),
    object(
      `${rbac}/v1`,
      'Role',
      'writer',
      {},
      { rules: [{ apiGroups: [''], resources: ['secrets'], verbs: ['patch'] }] },
    ),
    object(
      `${rbac}/v1`,
      'RoleBinding',
      'writer',
      {},
      {
        roleRef: { apiGroup: rbac, kind: 'Role', name: 'writer' },
        subjects: [{ kind: 'ServiceAccount', name: 'writer' }],
      },
    ),
    deployment('writer', {}, { serviceAccountName: 'writer' }),
  ];

  test.for([
    ['a Job of the run', [secret(), job('seed', {}, {}, 'task:hang')]],
    ['a controller of the stack', [secret(), ...writer]],
    ["an operator's annotation", [secret({ 'generator.example.com/fields': 'pasword' })]],
  ] as const)('is waited for while %s may supply it', async ([, others]) => {
    let isSupplied = false;
    const site = await Site.open((pod) => (isSupplied ? healthy(pod) : byImage(pod)));
    const run = site.startApply([web, ...others]);
    await eventually(() => expect(run.sofar.stderr).toMatch(LACK));
    await sleep(5000);
    await site.patch('Secret', 'db', { stringData: { pasword: 'an0ther-password' } });
    isSupplied = true;
    site.kubelet.review();
    expect((await run.finished).code).toBe(0);
  });
});

describe.concurrent('the cause of a run that has ended', () => {
  test('is the webhook that refused its write', async () => {
    const site = await Site.open();
    const webhook = {
      name: 'dead.example.test',
      admissionReviewVersions: ['v1'],
      sideEffects: 'None',
      namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': site.namespace } },
      clientConfig: { service: { name: 'policy', namespace: site.namespace } },
      rules: [{ apiGroups: ['apps'], apiVersions: ['v1'], operations: ['CREATE'], resources: ['deployments'] }],
    };
    await site.create(
      object(
        'admissionregistration.k8s.io/v1',
        'ValidatingWebhookConfiguration',
        site.namespace,
        {},
        { webhooks: [webhook] },
      ),
    );
    const probe = ['create', 'deployment', 'probe', '--image=probe', '--dry-run=server'];
    await eventually(() => expect(site.tool('kubectl', ...probe)).rejects.toThrow('dead.example.test'));
    const run = site.startApply([running('web', 'web:1')], '--skip-dry-run');
    await eventually(() => expect(run.sofar.stderr).toContain('dead.example.test'));
    run.child.kill('SIGINT');
    await run.finished;
    expect((await site.run('why')).stdout).toMatch(/dead\.example\.test.*Service policy does not exist/s);
  });

  test('can still be read in the hook that failed, after a rollback', async () => {
    const site = await Site.open();
    await site.deploy([configMap('settings')]);
    const hook = (annotations = {}) =>
      job('migrate', { 'helm.sh/hook': 'pre-upgrade', ...annotations }, {}, 'task:fail');
    const { stdout } = await site.apply([configMap('settings'), hook()], '--rollback-on-failure', '--yes');
    expect(stdout).toContain('Rolled back to revision 1.');
    expect(await site.get('Pod', /pod\/(migrate-\w+)/.exec(stdout)![1]!)).toBeDefined();

    const deleted = await site.apply(
      [configMap('settings'), hook({ 'helm.sh/hook-delete-policy': 'before-hook-creation,hook-failed' })],
      '--yes',
    );
    expect(deleted).toMatchObject({ code: 1, stdout: expect.not.stringContaining('pod/migrate-') });
    expect(await site.get('Job', 'migrate')).toBeUndefined();
  });
});

/** A node for the pods that name it, whose kubelet serves nothing but one log. */
async function serveLog(site: Site, log: () => string, { onTestFinished }: TestContext): Promise<void> {
  const kubelet = createServer(await servingCertificate('127.0.0.1'), (_, response) => response.end(log()));
  const port = await listenOnLoopback(kubelet);
  const proxy = await startEgressProxy(plane.egressSocket);
  proxy.route('127.0.0.1', port);
  const status = {
    addresses: [{ type: 'InternalIP', address: '127.0.0.1' }],
    daemonEndpoints: { kubeletEndpoint: { Port: port } },
  };
  await site.create(object('v1', 'Node', site.namespace, {}, { spec: { unschedulable: true }, status }));
  onTestFinished(async () => {
    await site.remove('Node', site.namespace);
    await proxy.stop();
    kubelet.close();
  });
}

test.concurrent('no command prints a password, even one that a failed hook logs', async (context) => {
  const site = await Site.open();
  const outputs = [await site.plan(SHOP, '--set', 'inline=true'), await site.deploy(SHOP, '--format', 'json')];
  const passwords = [await site.secret('login', 'password'), 'an0ther-Teams-password'];
  await site.create(object('v1', 'Secret', 'theirs', {}, { stringData: { password: passwords[1] } }));
  await serveLog(site, () => `connecting with ${passwords.join(' and ')}\n\u001b[2Jno such table: orders\n`, context);
  const containers = [{ name: 'check', image: 'check:fail', envFrom: [{ secretRef: { name: 'theirs' } }] }];
  const template = { spec: { nodeName: site.namespace, restartPolicy: 'Never', containers } };
  const hook = (format: string) => JSON.stringify(job(format, { 'helm.sh/hook': 'pre-upgrade' }, { template }));

  const page = join(folderWith({}), 'report.html');

  for (const format of ['text', 'json']) {
    const inFormat = ['--format', format];
    const changed = ['--set', `inline=true,lookup=false,host=${format}`, ...inFormat];
    const [plan, rotation, invalid] = await Promise.all([
      site.plan(SHOP, ...changed),
      site.plan(SHOP, ...changed, '--rotate', 'login'),
      site.apply(SHOP, '--set', `tier=${passwords[0]}!`, ...inFormat, '--report', page),
    ]);
    expect(plan.stdout).toMatch(/url: '\*\*\* \(after\)'/);
    expect(plan.stdout).toContain('login: app / ***');
    expect(invalid).toMatchObject({ code: 1, stdout: expect.stringContaining('rejected') });
    expect(invalid.stderr).not.toContain('error:');

    const failed = await site.apply(SHOP, '-f', pathOf({ 'hook.json': hook(format) }), ...changed, '--report', page);
    expect(failed.code).toBe(1);
    expect(failed.stdout).toContain('connecting with *** and ***');
    expect(failed.stdout).toContain('no such table: orders');
    const reports = await Promise.all(['status', 'why', 'history'].map((name) => site.run(name, ...inFormat)));
    const applied = await site.deploy(SHOP, ...changed, '--yes');
    const rollback = await site.run('rollback', '1', '--yes', ...inFormat);
    expect(rollback).toMatchObject({ code: 0, stderr: expect.stringContaining('-  login: app / ***') });
    outputs.push(plan, rotation, invalid, failed, ...reports, applied, rollback);
  }
  outputs.push(await site.run('forget'), await site.run('forget', '--format', 'json'));

  const printed = outputs.map(({ stdout, stderr }) => stdout + stderr).join('\n') + readFileSync(page, 'utf8');
  const url = `postgres://app:${passwords[0]}@db`;
  for (const secret of [...passwords, url]) {
    expect(printed).not.toContain(secret);
    expect(printed).not.toContain(Buffer.from(secret).toString('base64'));
  }
  expect(printed).not.toContain('\u001b');
});
