import { readFileSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { folderWith, startTideway, tideway } from '../cli.ts';
import { cliqueHarness } from '../cliques/harness.ts';
import { clique, EXPLICIT, set } from '../cliques/sets.ts';
import { addressOf, auditedWrites, cluster, eventually, freshNamespace, plane } from '../control-plane/live.ts';
import { kubectl } from '../controller-runtime/install-controller.ts';
import { asYaml, configMap, deployment, GATED, object, wave } from '../engine/objects.ts';
import { cardIn, clashesIn, detailsOf, labelsOf, textOf, visit } from './browser.ts';
import { relayTo } from './relay.ts';

const controller = await cliqueHarness();
const admin = (...args: string[]) => kubectl(plane.kubeconfig, args);

/** Writes the administrator's kubeconfig with the given changes. */
function kubeconfigWith({ server, token }: { server?: string; token?: string }): string {
  const config = JSON.parse(readFileSync(plane.kubeconfig, 'utf8'));
  if (server) config.clusters[0].cluster.server = server;
  if (token) config.users[0].user = { token };
  return join(folderWith({ kubeconfig: JSON.stringify(config) }), 'kubeconfig');
}

async function startUi(namespace: string, kubeconfig = plane.kubeconfig) {
  const ui = startTideway(['ui', '-n', namespace, '--kubeconfig', kubeconfig]);
  onTestFinished(async () => {
    ui.child.kill('SIGINT');
    expect((await ui.finished).code).toBe(0);
  });
  await eventually(() =>
    expect(ui.sofar.stdout, ui.sofar.stderr).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/\?token=[\w-]{32}\n$/),
  );
  return ui.sofar.stdout.trim();
}

function apply(namespace: string, objects: unknown[], ...flags: string[]) {
  const args = ['apply', 'shop', '-f', '-', '-n', namespace, '--kubeconfig', plane.kubeconfig, ...flags];
  return tideway(args, { input: asYaml(objects), cwd: folderWith({}) });
}

async function open(namespace: string, name: string): Promise<void> {
  await cluster.patch(
    await addressOf('v1', 'ConfigMap', namespace, name),
    { data: { open: 'yes' } },
    { manager: 'test' },
  );
}

test('a live apply goes from waiting to ready with no reload, and the page writes nothing', async () => {
  const namespace = await freshNamespace('page');
  // The viewer may write, so that the audit log would show it if it did.
  const user = `system:serviceaccount:${namespace}:default`;
  await admin('create', 'clusterrolebinding', namespace, '--clusterrole=cluster-admin', `--user=${user}`);
  const token = (await admin('create', 'token', '-n', namespace, 'default')).trim();
  const page = await visit(await startUi(namespace, kubeconfigWith({ token })));
  await textOf(page.locator('.empty')).toContain('No stack');
  await page.evaluate(() => (window.isFirstLoad = true));

  const file = join(folderWith({}), 'report.html');
  const applying = apply(
    namespace,
    [configMap('first', GATED), configMap('second', { ...GATED, ...wave(1) })],
    '--report',
    file,
  );
  const cards = page.locator('.card > a');
  await labelsOf(cards).toEqual(['ConfigMap first, applied', 'ConfigMap second, waiting']);
  await textOf(page.getByRole('region', { name: 'Root cause' })).toContain('ConfigMap first');
  await cardIn(page, 'ConfigMap second, waiting').click();
  await textOf(detailsOf(page)).toContain('is applied in wave 1 not yet');
  await open(namespace, 'first');
  await labelsOf(cards).toEqual(['ConfigMap first, ready', 'ConfigMap second, applied']);
  await textOf(detailsOf(page)).toContain('is applied in wave 1 met');
  await open(namespace, 'second');
  await labelsOf(cards).toEqual(['ConfigMap first, ready', 'ConfigMap second, ready']);
  await textOf(page.getByRole('status')).toBe('Readyrevision 1: 2 of 2 objects are ready');
  expect(await page.getByRole('region', { name: 'Root cause' }).count()).toBe(0);
  expect((await applying).code).toBe(0);
  await page.getByRole('link', { name: 'Timeline' }).click();
  await textOf(page.locator('a.row')).toMatch(/first.*ready.*\n.*second.*ready/);
  expect(await page.evaluate(() => window.isFirstLoad)).toBe(true);
  const writes = auditedWrites();
  expect(writes.filter((write) => write.namespace === namespace && write.name === 'second')).not.toEqual([]);
  expect(writes.filter((write) => write.user === user)).toEqual([]);

  await page.goto(`${pathToFileURL(file)}#view=timeline`);
  await textOf(page.locator('.toolbar')).toContain('Measured on the cluster');
  await textOf(page.locator('.figures')).toMatch(/for 2 objects.*went to wave numbers/);
  await page.getByRole('link', { name: 'Order' }).click();
  await page.getByRole('link', { name: 'Teardown' }).click();
  await textOf(page.locator('.card .name')).toBe('second\nfirst');
});

test('a stuck stack shows its root cause first, in the page and in the report, with no value of a Secret', async () => {
  const namespace = await freshNamespace('page');
  const value = 'hunter2-of-the-shop';
  const file = join(folderWith({}), 'report.html');
  const objects = [
    object('v1', 'Secret', 'keys', {}, { stringData: { password: value } }),
    deployment('web', {}, { serviceAccountName: value }),
    deployment('api', {}, { serviceAccountName: 'nobody' }),
  ];
  const [link, { code }] = await Promise.all([
    startUi(namespace),
    apply(namespace, objects, '--timeout', '2s', '--report', file),
  ]);
  expect(code).toBe(1);
  const page = await visit(link);
  await page.getByRole('link', { name: /Findings/ }).click();
  // The cluster has quoted the value by now, since it is also the name of an account that is not there.
  await textOf(page.getByRole('main')).toMatch(/ServiceAccount \*\*\*/);
  await textOf(page.getByRole('main')).toMatch(/ServiceAccount nobody.*Repairs, the safest first/);
  await textOf(page.getByRole('region', { name: 'Root cause' })).toMatch(/^Root cause: ServiceAccount/);

  const stream = await fetch(link.replace('/?', `/events?subject=Stack/${namespace}/shop&`));
  let sent = '';
  for await (const chunk of stream.body!.pipeThrough(new TextDecoderStream())) {
    if (/event: report\n.*\n\n/.test((sent += chunk))) break;
  }
  for (const text of [sent, readFileSync(file, 'utf8')]) {
    expect(text).toContain(`Secret/${namespace}/keys`);
    for (const form of [value, btoa(value)]) expect(text).not.toContain(form);
  }
  await page.goto(pathToFileURL(file).href);
  await textOf(page.getByRole('status')).toContain('timed out');
  await page.getByRole('region', { name: 'Root cause' }).waitFor();
});

test('a lost connection, to the page or to the cluster, is shown and recovers', async () => {
  const namespace = await freshNamespace('page');
  const toCluster = await relayTo(plane.server);
  const applying = apply(namespace, [configMap('one', GATED), configMap('two', GATED)]);
  const toUi = await relayTo(await startUi(namespace, kubeconfigWith({ server: toCluster.url.origin })));
  const page = await visit(toUi.url.href);
  for (const [relay, peer, name] of [
    [toUi, 'tideway ui', 'one'],
    [toCluster, 'the cluster', 'two'],
  ] as const) {
    await cardIn(page, `ConfigMap ${name}, applied`).waitFor();
    relay.cut();
    await textOf(page.getByRole('alert')).toContain(`The connection to ${peer} is lost`);
    await open(namespace, name);
    expect(await cardIn(page, `ConfigMap ${name}, applied`).count()).toBe(1);
    relay.mend();
    await cardIn(page, `ConfigMap ${name}, ready`).waitFor();
    await page.getByRole('alert').waitFor({ state: 'detached' });
  }
  expect((await applying).code).toBe(0);
});

test('the server requires its token and a loopback Host, and is read-only', async () => {
  const link = new URL(await startUi('default'));
  const statusOf = (path: string, options = {}) =>
    new Promise((resolve, reject) =>
      request(new URL(path, link), options, (response) => resolve(response.destroy().statusCode))
        .on('error', reject)
        .end(),
    );
  for (const path of ['/', '/events']) {
    expect(await statusOf(path + link.search)).toBe(200);
    expect(await statusOf(path + link.search, { headers: { host: `localhost:${link.port}` } })).toBe(200);
    for (const search of ['', '?token=', `${link.search}x`]) expect(await statusOf(path + search)).toBe(403);
    for (const host of ['example.test', '127.0.0.1.example.test'])
      expect(await statusOf(path + link.search, { headers: { host } })).toBe(403);
    expect(await statusOf(path + link.search, { method: 'POST' })).toBe(405);
  }
  expect(await statusOf(`/package.json${link.search}`)).toBe(404);
  const page = await visit(`${link}#subject=Stack/kube-system/shop`);
  await textOf(page.getByRole('alert')).toContain('names nothing that is shown here');
  const second = await tideway(['ui', '--port', link.port, '--kubeconfig', plane.kubeconfig]);
  expect(second).toMatchObject({
    code: 2,
    stdout: '',
    stderr: expect.stringContaining(`cannot listen on port ${link.port}`),
  });
});

test('pod cliques show their quorums, and Compositions their stacks or what keeps them from having one', async () => {
  const running = controller.start();
  onTestFinished(async () => void (await running.stop()));
  const stage = await controller.stage(
    set([clique('leader', 3, { minAvailable: 2 }), clique('worker', 2, { startsAfter: ['leader'] })], EXPLICIT),
  );
  const { namespace } = stage;
  await admin(
    'create',
    'rolebinding',
    'edit',
    '-n',
    namespace,
    '--clusterrole=cluster-admin',
    `--serviceaccount=${namespace}:default`,
  );
  const composition = (name: string, spec: object) =>
    stage.apply(object('tideway.dev/v1alpha1', 'Composition', name, {}, { spec }));
  await composition('inline', { resources: [configMap('gate', GATED)] });
  await composition('orphan', { synthesizer: { name: 'nowhere' } });
  const page = await visit(`${await startUi(namespace)}#subject=PodCliqueSet/${namespace}/p`);
  const cause = page.getByRole('region', { name: 'Root cause' });

  await stage.ready('leader-0');
  await textOf(cause).toContain('worker waits for leader: 1 of 2 ready');
  await cardIn(page, 'PodClique p-0-worker, waiting').waitFor();
  await textOf(page.locator('.label')).toBe('2 of 3');
  expect(await clashesIn(page)).toEqual([]);
  await stage.ready('leader-1');
  await cardIn(page, 'PodClique p-0-leader, ready').waitFor();
  await cardIn(page, 'PodClique p-0-worker, applied').waitFor();

  const list = page.getByRole('navigation', { name: 'Cluster' });
  await list.getByRole('link', { name: /orphan/ }).click();
  await textOf(cause).toContain('nowhere');
  await list.getByRole('link', { name: /inline/ }).click();
  await cardIn(page, 'ConfigMap gate, applied').waitFor();
  await open(namespace, 'gate');
  await cardIn(page, 'ConfigMap gate, ready').waitFor();
  await textOf(list.getByRole('link', { name: /inline/ })).toMatch(/1 of 1.*(?<!Not)Ready/);
  for (const name of ['inline', 'orphan']) await stage.delete('Composition', name);
  await textOf(list).not.toContain('Compositions');
});

test("the report of an apply that the server rejects has the server's message, with the file and line", async () => {
  const file = join(folderWith({}), 'report.html');
  const service = object('v1', 'Service', 'web', {}, { spec: { ports: [{ port: 99_999 }] } });
  const cwd = folderWith({ 'all.yaml': `# The shop\n${asYaml([service])}` });
  const flags = ['-n', await freshNamespace('page'), '--kubeconfig', plane.kubeconfig, '--report', file];
  expect((await tideway(['apply', 'shop', '-f', 'all.yaml', ...flags], { cwd })).code).toBe(1);
  const page = await visit(pathToFileURL(file).href);
  await textOf(page.getByRole('status')).toContain('the dry run rejected 1 object');
  await labelsOf(page.locator('.card.flagged > a')).toEqual(['Service web, failed']);
  await page.getByRole('link', { name: /Findings/ }).click();
  await textOf(page.getByRole('article')).toMatch(/Service web: .*99999: must be between 1 and 65535.*all\.yaml:2/);
});
