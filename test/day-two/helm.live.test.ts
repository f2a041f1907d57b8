import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { folderWith } from '../cli.ts';
import { eventually } from '../control-plane/live.ts';
import { listenOnLoopback } from '../loopback.ts';
import { SHOP, Site } from './stack.ts';

const WEBHOOK = 'ValidatingWebhookConfiguration.admissionregistration.k8s.io';
const chart = (templates: string) => ({
  'Chart.yaml': 'apiVersion: v2\nname: small\nversion: 1.0.0',
  'templates/all.yaml': templates,
});

describe.concurrent('a Helm release', () => {
  test('is adopted and applied three times, and nothing that runs is disturbed', async ({ onTestFinished }) => {
    const site = await Site.open();
    onTestFinished(async () => void (await site.remove(WEBHOOK, site.namespace)));
    await site.tool('helm', 'install', 'app', SHOP, '--set', 'webhook=true');
    const caBundle = Buffer.from('the injected bundle').toString('base64');
    const injection = [{ op: 'replace', path: '/webhooks/0/clientConfig/caBundle', value: caBundle }];
    await site.tool('kubectl', 'patch', WEBHOOK, site.namespace, '--type=json', '-p', JSON.stringify(injection));
    // The real autoscaler raises it to minReplicas.
    await site.awaitObject('Deployment', 'web', ({ status }) => status.availableReplicas === 3);
    const state = async () => ({
      password: await site.secret('login', 'password'),
      replicas: (await site.get('Deployment', 'web')).spec.replicas,
      caBundle: (await site.get(WEBHOOK, site.namespace)).webhooks[0].clientConfig.caBundle,
      pods: await site.podUids(),
      maps: await site.names('ConfigMap'),
    });
    const before = await state();
    expect(before).toMatchObject({ replicas: 3, caBundle, pods: { length: 3 } });

    const adoption = await site.deploy(SHOP, '--set', 'webhook=true', '--adopt');
    expect(adoption.stderr).toMatch(/ready +Job \S+before-upgrade/);
    expect(adoption.stderr).not.toContain('before-install');
    expect(adoption.stdout).toContain('Notes:\n  Welcome to app.\n    Log in with ***.');
    expect(await state()).toEqual(before);

    const [writes, dryRuns] = [await site.writes(), await site.dryRuns()];
    await site.deploy(SHOP, '--set', 'webhook=true');
    expect((await site.writes()).slice(writes.length)).toEqual([]);
    expect(await site.dryRuns()).toEqual(dryRuns);
    for (const colour of ['red', 'green']) {
      await site.deploy(SHOP, '--set', `webhook=true,colour=${colour}`);
      expect(await state()).toEqual(before);
    }

    await expect(site.tool('helm', 'uninstall', 'app')).rejects.toThrow('not found');
    expect(await state()).toEqual(before);
    expect(await site.history()).toMatchObject([
      { revision: 1, outcome: 'ready', message: 'imported from Helm release app, revision 1' },
      ...[2, 3, 4].map((revision) => ({ revision, operation: 'upgrade', outcome: 'ready' })),
    ]);
    const copy = Buffer.from((await site.get('Secret', 'tideway.helm.app')).data.slice, 'base64');
    expect(JSON.parse(gunzipSync(copy).toString()).config).toEqual({ webhook: true });
  });

  test.for(['true', 'false'])('loses what is dropped from it (server-side: %s)', async (serverSide) => {
    const site = await Site.open();
    await site.tool('helm', 'install', 'app', SHOP, '--set', 'lookup=false', `--server-side=${serverSide}`);
    await site.awaitObject('Deployment', 'web', ({ status }) => status.availableReplicas === 1);
    await site.patch('ConfigMap', 'settings', { data: { theirs: 'stays' } });
    const [password, pods] = [await site.secret('login', 'password'), await site.podUids()];
    const flags = ['--set', 'lookup=false,legacy=false'];

    const refused = await site.apply(SHOP, ...flags);
    expect(refused).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('belongs to Helm release app; pass --adopt'),
    });
    const { changes } = JSON.parse((await site.plan(SHOP, ...flags, '--adopt', '--format', 'json')).stdout);
    const edits = changes.flatMap(({ diff = '' }) => diff.split('\n').filter((line) => /^[-+]/.test(line)));
    expect(edits).toEqual(["-  legacy: 'yes'"]);
    expect(changes.at(-1)).toMatchObject({ action: 'delete', object: { name: 'legacy' } });

    await site.deploy(SHOP, ...flags, '--adopt', '--yes');
    expect((await site.get('ConfigMap', 'settings')).data).toEqual({ colour: 'blue', theirs: 'stays' });
    expect(await site.names('ConfigMap')).toEqual(['settings']);
    expect([await site.secret('login', 'password'), await site.podUids()]).toEqual([password, pods]);
  });

  test('is what a failed adoption goes back to', async () => {
    const site = await Site.open();
    await site.tool('helm', 'install', 'app', SHOP);
    await site.awaitObject('Deployment', 'web', ({ status }) => status.availableReplicas === 1);
    const before = [await site.podUids(), await site.names('ConfigMap')];
    const flags = ['--set', 'image=shop:missing,legacy=false', '--adopt', '--rollback-on-failure', '--yes'];
    const { code, stdout } = await site.apply(SHOP, ...flags, '--format', 'json');
    expect(JSON.parse(stdout)).toMatchObject({ result: 'failed', rollback: { result: 'ready', repeats: 1 } });
    expect([code, await site.podUids(), await site.names('ConfigMap')]).toEqual([1, ...before]);
  });

  test('is not taken over in part, under another name or while Helm is at work', async () => {
    const site = await Site.open();
    const files = folderWith(chart('{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}'));
    await site.tool('helm', 'install', 'other', files);
    expect((await site.apply(files, '--adopt')).stderr).toContain(`tideway apply other -n ${site.namespace} --adopt`);

    const record = 'sh.helm.release.v1.other.v1';
    const other = new Site(site.namespace, 'other');
    await site.patch('Secret', record, { metadata: { labels: { status: 'pending-upgrade' } } });
    expect((await other.apply(files, '--adopt')).stderr).toContain('is pending-upgrade');
    await site.patch('Secret', record, { metadata: { labels: { status: 'deployed' } }, data: { release: 'AAAA' } });
    expect(await other.apply(files, '--adopt')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('is damaged'),
    });
    expect(await site.names('Secret')).toEqual([record]);
  });
});

describe.concurrent('a chart', () => {
  test('sees the cluster, its revision, and whether it is an upgrade', async () => {
    const site = await Site.open();
    const files = folderWith(
      chart(`apiVersion: v1
kind: ConfigMap
metadata: {name: seen}
data:
  release: "{{ .Release.IsUpgrade }} {{ .Release.Revision }} {{ .Values.colour }}"
  version: "{{ .Capabilities.KubeVersion.Version }}"
  kinds: "{{ .Capabilities.APIVersions.Has "apps/v1/Deployment" }}"`),
    );
    const seenAfter = async (colour: string) => {
      await site.deploy(files, '--set', `colour=${colour}`);
      return (await site.get('ConfigMap', 'seen')).data;
    };
    const { gitVersion } = JSON.parse(await site.tool('kubectl', 'get', '--raw', '/version'));
    expect(await seenAfter('red')).toEqual({ release: 'false 1 red', version: expect.any(String), kinds: 'true' });
    expect(await seenAfter('blue')).toMatchObject({ release: 'true 2 blue', version: gitVersion });
    expect(await seenAfter('blue')).toMatchObject({ release: 'true 2 blue' });

    // A pipe can be read only once, and the chart is rendered twice.
    const pipe = join(folderWith({}), 'values');
    execFileSync('mkfifo', [pipe]);
    await Promise.all([site.deploy(files, '--values', pipe), writeFile(pipe, 'colour: green')]);
    expect((await site.get('ConfigMap', 'seen')).data.release).toBe('true 3 green');
  });

  test('keeps the password that it generates, until it is rotated', async () => {
    const site = await Site.open();
    await site.deploy(SHOP, '--set', 'lookup=false');
    const [password, pods] = [await site.secret('login', 'password'), await site.podUids()];
    expect((await site.deploy(SHOP, '--set', 'lookup=false')).stdout).toContain('at revision 1');

    await site.deploy(SHOP, '--set', 'lookup=false,host=replica');
    expect(await site.secret('login', 'url')).toBe(`postgres://app:${password}@replica`);
    await site.deploy(SHOP, '--set', 'lookup=false,host=replica', '--rotate', 'login');
    const rotated = await site.secret('login', 'password');
    expect(rotated).not.toBe(password);
    expect(await site.secret('login', 'url')).toBe(`postgres://app:${rotated}@replica`);
    await eventually(async () => expect(await site.podUids()).not.toContain(pods[0]));
  });

  test('comes from a repository, at the version that is asked for', async ({ onTestFinished }) => {
    const site = await Site.open();
    const source = folderWith(chart('{apiVersion: v1, kind: ConfigMap, metadata: {name: "v{{ .Chart.Version }}"}}'));
    const shelf = folderWith({});
    const server = createServer((request, response) => response.end(readFileSync(join(shelf, request.url!))));
    const port = await listenOnLoopback(server);
    onTestFinished(() => void server.close());
    const url = `http://127.0.0.1:${port}`;
    for (const version of ['1.0.0', '2.0.0'])
      await site.tool('helm', 'package', source, '--version', version, '-d', shelf);
    await site.tool('helm', 'repo', 'index', shelf, '--url', url);

    await site.deploy('small', '--repo', url, '--version', '1.0.0');
    expect(await site.names('ConfigMap')).toEqual(['v1.0.0']);
  });
});
