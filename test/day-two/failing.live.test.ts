import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test, type TestContext } from 'vitest';
import { folderWith } from '../cli.ts';
import { servingCertificate } from '../control-plane/certificates.ts';
import { startEgressProxy } from '../control-plane/egress-proxy.ts';
import { eventually, plane } from '../control-plane/live.ts';
import { pathOf } from '../engine/live-stack.ts';
import { configMap, deployment, job, object } from '../engine/objects.ts';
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
    { image: 'web:crash', timeout: '150s', cause: /pod web-\S+ keeps crashing \(3 restarts\).*CrashLoopBackOff/ },
    { image: 'web:missing', timeout: '150s', cause: /pod web-\S+ cannot pull web:missing.*manifest unknown/ },
    { image: 'web:hang', timeout: '8s', cause: /is not Ready after 8.*Deployment \S+web/s },
  ])('is rolled back, with nothing pruned: $image', async ({ image, timeout, cause }) => {
    const site = await Site.open();
    await site.deploy([running('web', 'web:1'), configMap('old')]);
    const [old, pods] = [await site.get('ConfigMap', 'old'), await site.podUids()];

    const next = [running('web', image), configMap('new'), claim];
    const { code, stdout } = await site.apply(next, '--rollback-on-failure', '--yes', '--timeout', timeout);
    expect(stdout).toMatch(cause);
    expect(stdout).toContain('Rolled back to revision 1.');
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
      return object('apps/v1', 'StatefulSet', 'db', {}, { spec: { ...spec, updateStrategy: { type: 'OnDelete' } } });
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

/** A node for the pods that name it, whose kubelet serves nothing but one log. */
async function serveLog(site: Site, log: () => string, { onTestFinished }: TestContext): Promise<void> {
  const kubelet = createServer(await servingCertificate('127.0.0.1'), (_, response) => response.end(log()));
  await once(kubelet.listen(0, '127.0.0.1'), 'listening');
  const { port } = kubelet.address() as AddressInfo;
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
