import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { WebSocket } from 'ws';
import { LIVENESS } from '../../src/web/data/live-data.ts';
import { folderWith, HELD_TIMEOUT, kubeconfigLike, tideway, timedOutAt } from '../cli.ts';
import { cliqueHarness } from '../cliques/harness.ts';
import { clique, EXPLICIT, set } from '../cliques/sets.ts';
import { runPods } from '../control-plane/kubelet.ts';
import { addressOf, auditedWrites, cluster, freshNamespace, plane } from '../control-plane/live.ts';
import { kubectl } from '../controller-runtime/install-controller.ts';
import { asYaml, configMap, deployment, GATED, job, object, wave } from '../engine/objects.ts';
import { cardIn, clashesIn, detailsOf, labelsOf, soon, textOf, visit } from './browser.ts';
import { relayTo } from './relay.ts';
import { applyAs, launchUi, listOf, rowOf, rowsOf, startApply, startUi } from './ui.ts';

const controller = await cliqueHarness();
const admin = (...args: string[]) => kubectl(plane.kubeconfig, args);

/** Makes a service account, with a ClusterRole in its own namespace or none, and returns a token for it. */
async function tokenOf(namespace: string, name: string, role?: string): Promise<string> {
  await admin('create', 'serviceaccount', name, '-n', namespace);
  const binding = [`--clusterrole=${role}`, `--serviceaccount=${namespace}:${name}`];
  if (role) await admin('create', 'rolebinding', name, '-n', namespace, ...binding);
  return (await admin('create', 'token', name, '-n', namespace)).trim();
}

const apply = (namespace: string, objects: unknown[], ...flags: string[]) =>
  applyAs('shop', namespace, objects, ...flags);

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
  const page = await visit(await startUi(namespace, kubeconfigLike(plane.kubeconfig, { token })));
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
    timedOutAt(
      startApply('shop', namespace, objects, HELD_TIMEOUT, '--report', file),
      /waiting +Deployment \S+web/,
      /waiting +Deployment \S+api/,
    ),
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

test('a lost connection, to the page or to the cluster, is shown and recovers, and no click wipes the page', async () => {
  const namespace = await freshNamespace('page');
  const toCluster = await relayTo(plane.server);
  const applying = apply(namespace, [configMap('one', GATED), configMap('two', GATED)]);
  await Promise.all(['seen', 'unseen'].map((name) => applyAs(name, namespace, [configMap(name)])));
  const toUi = await relayTo(
    await startUi(namespace, kubeconfigLike(plane.kubeconfig, { server: toCluster.url.origin })),
  );
  const page = await visit(`${toUi.url}#subject=Stack/${namespace}/seen`);
  await cardIn(page, 'ConfigMap seen, ready').waitFor();
  await rowOf(page, 'shop').click();
  for (const [relay, peer, name] of [
    [toUi, 'tideway ui', 'one'],
    [toCluster, 'the cluster', 'two'],
  ] as const) {
    await cardIn(page, `ConfigMap ${name}, applied`).waitFor();
    relay.cut();
    await textOf(page.getByRole('alert')).toContain(`The connection to ${peer} is lost`);
    await open(namespace, name);
    await rowOf(page, 'unseen').click();
    await textOf(page.getByRole('alert')).toContain(`This is the last known state of ${namespace}/shop`);
    await rowOf(page, 'seen').click();
    await cardIn(page, 'ConfigMap seen, ready').waitFor();
    await rowOf(page, 'shop').click();
    await cardIn(page, `ConfigMap ${name}, applied`).waitFor();
    await textOf(listOf(page)).toMatch(/stale.*shop.*seen.*Ready.*unseen.*Ready/);
    relay.mend();
    await cardIn(page, `ConfigMap ${name}, ready`).waitFor();
    await page.getByRole('alert').waitFor({ state: 'detached' });
  }
  expect((await applying).code).toBe(0);
});

// Each of these takes some seconds to notice, so they share their wait.
test('a connection that hangs, on either leg, and a revoked credential are all named', async () => {
  const { probeInterval, probeTimeout, pulseInterval, longestSilence } = LIVENESS;
  expect(Math.max(probeInterval + probeTimeout, longestSilence)).toBeLessThan(15_000);
  expect(longestSilence).toBeGreaterThan(2 * pulseInterval);

  const namespace = await freshNamespace('page');
  const [token] = await Promise.all([tokenOf(namespace, 'leaver', 'admin'), apply(namespace, [configMap('one')])]);
  const toCluster = await relayTo(plane.server);
  const [relayed, revoked] = await Promise.all([
    startUi(namespace, kubeconfigLike(plane.kubeconfig, { server: toCluster.url.origin })),
    startUi(namespace, kubeconfigLike(plane.kubeconfig, { token })),
  ]);
  const toUi = await relayTo(relayed);
  const pages = await Promise.all([relayed, toUi.url.href, revoked].map((link) => visit(link)));
  for (const page of pages) await cardIn(page, 'ConfigMap one, ready').waitFor();

  await admin('delete', 'serviceaccount', 'leaver', '-n', namespace);
  for (const relay of [toCluster, toUi]) relay.pause();
  const warnings = [
    /The connection to the cluster is lost.*has not answered/,
    /The connection to tideway ui is lost/,
    /no longer accepts your credential.*Log in again, and restart tideway ui/,
  ];
  for (const [index, page] of pages.entries()) {
    await textOf(page.getByRole('alert')).toMatch(warnings[index]);
    await textOf(listOf(page)).toMatch(/stale.*shop.*Ready/);
    expect(await cardIn(page, 'ConfigMap one, ready').count()).toBe(1);
  }
  await cluster.delete(await addressOf('v1', 'ConfigMap', namespace, 'one'));
  for (const relay of [toCluster, toUi]) relay.mend();
  for (const page of pages.slice(0, 2)) await textOf(listOf(page)).toMatch(/live.*shop0 of 1/);
  await cardIn(pages[0], 'ConfigMap one, missing').waitFor();
});

test('every row follows the cluster, any number of tabs share its watches, and a deletion leaves a current page', async () => {
  const namespace = await freshNamespace('page');
  const watches = /^apiserver_longrunning_requests\{.*resource="configmaps",scope="namespace".*verb="WATCH".* (\d+)$/m;
  const configMapWatches = async () => Number(watches.exec(await cluster.getRaw!('/metrics'))?.[1] ?? 0);
  const failing = { ...GATED, 'tideway.dev/failed-when': '!has(self.data.open)' };
  const [link, ...runs] = await Promise.all([
    startUi(namespace),
    applyAs('calm', namespace, [configMap('calm')]),
    applyAs('fine', namespace, [configMap('fine', failing, { key: 'value', open: 'yes' })]),
    applyAs('worst', namespace, [configMap('worst', failing)]),
  ]);
  expect(runs.map(({ code }) => code)).toEqual([0, 0, 1]);
  const ofKubernetes = await configMapWatches();
  const page = await visit(`${link}#subject=Stack/${namespace}/calm`);
  await rowsOf(page).toEqual(['worst Failed', 'calm Ready', 'fine Ready']);
  await open(namespace, 'worst');
  await cluster.patch(await addressOf('v1', 'ConfigMap', namespace, 'fine'), { data: { open: null } });
  await rowsOf(page).toEqual(['fine Failed', 'calm Ready', 'worst Ready']);
  await cluster.patch(await addressOf('v1', 'ConfigMap', namespace, 'calm'), { data: { key: 'hotfix' } });
  await rowsOf(page).toEqual(['fine Failed', 'calm Ready, drifted', 'worst Ready']);
  await page.getByRole('link', { name: /Findings/ }).click();
  await textOf(page.getByRole('main')).toMatch(/Drifted.*ConfigMap calm: .*data\.key/);

  // Tabs of one profile share its six HTTP connections to a host.
  await page.evaluate(() => Array.from({ length: 7 }, () => window.open(location.href.split('#')[0])).length);
  await soon(async () => page.context().pages().length).toBe(8);
  for (const tab of page.context().pages().slice(1)) {
    await textOf(tab.getByRole('heading', { level: 1 })).toContain(`${namespace}/fine`);
  }
  await soon(configMapWatches).toBe(ofKubernetes + 1);
  for (const tab of page.context().pages().slice(1)) await tab.close();

  const deleted = await tideway(['delete', 'calm', '--yes', '-n', namespace, '--kubeconfig', plane.kubeconfig]);
  expect(deleted.code).toBe(0);
  for (const isReloaded of [false, true]) {
    if (isReloaded) await page.reload();
    await textOf(page.locator('.empty')).toBe(`There is no stack calm in namespace ${namespace}.`);
    await rowsOf(page).toEqual(['fine Failed', 'worst Ready']);
    await textOf(page.locator('.context .badge')).toBe('live');
    expect(await page.getByRole('alert').count()).toBe(0);
  }
});

test('an account that may list nothing is told so, and a page that outlives its server asks for the new link', async () => {
  const namespace = await freshNamespace('page');
  const ui = await launchUi(namespace, kubeconfigLike(plane.kubeconfig, { token: await tokenOf(namespace, 'nobody') }));
  const page = await visit(ui.link);
  await textOf(page.getByRole('alert')).toMatch(/may not list.*get, list and watch.*--namespace/);
  await textOf(listOf(page)).toContain('cannot list resource "secrets"');
  expect(await page.locator('.empty').count()).toBe(0);

  await ui.stop();
  await textOf(page.getByRole('alert')).toContain('open the new link');
  await launchUi(namespace, plane.kubeconfig, '--port', new URL(ui.link).port);
  await textOf(page.getByRole('alert')).toMatch(/expired.*Open the new link/);
});

test('what is broken is the root cause, before any number of objects that are only not ready yet', async () => {
  const namespace = await freshNamespace('page');
  const lacking = { waiting: 'CreateContainerConfigError', message: 'secret "db-password" not found' };
  const pods = await runPods(cluster, namespace, (pod) => (pod.metadata.labels.app === 'db' ? lacking : 'pending'));
  onTestFinished(pods.stop);
  const containers = [{ name: 'db', image: 'app:1', envFrom: [{ secretRef: { name: 'db-password' } }] }];
  const objects = [
    ...['api', 'auth', 'cart', 'cron'].map((name) => deployment(name)),
    deployment('db', {}, { containers }),
  ];
  const run = startApply('shop', namespace, objects);
  const page = await visit(await startUi(namespace));
  await textOf(page.getByRole('region', { name: 'Root cause' })).toMatch(/^Root cause: Secret db-password/);
  run.child.kill('SIGINT');
  await run.finished;
});

test('a stack that no run is at work on shows each object as it is, and says to run it again', async () => {
  const namespace = await freshNamespace('page');
  const fates = { a: 'ready', b: 'ready', c: { waiting: 'ImagePullBackOff' }, task: 'failed' };
  const pods = await runPods(cluster, namespace, (pod) => fates[pod.spec.containers[0].name]);
  onTestFinished(pods.stop);
  const objects = [deployment('a'), deployment('b', wave(1)), deployment('c', wave(2)), configMap('d', wave(3))];
  const run = startApply('shop', namespace, objects);
  const failingJob = applyAs('batch', namespace, [job('task')]);
  const page = await visit(`${await startUi(namespace)}#subject=Stack/${namespace}/shop`);
  const cards = page.locator('.card > a');
  await labelsOf(cards).toEqual([
    'ConfigMap d, waiting',
    'Deployment a, ready',
    'Deployment b, ready',
    'Deployment c, applied',
  ]);
  run.child.kill('SIGINT');
  await run.finished;

  fates.a = { waiting: 'ContainerCreating' };
  pods.review();
  await labelsOf(cards).toEqual([
    'ConfigMap d, waiting',
    'Deployment a, applied',
    'Deployment b, ready',
    'Deployment c, applied',
  ]);
  await textOf(page.getByRole('region', { name: 'Root cause' })).toMatch(/(?=.*Deployment c).*ImagePullBackOff/);
  await page.getByRole('link', { name: 'Timeline' }).click();
  await textOf(page.getByTitle('Deployment a', { exact: true }).locator('.state')).toContain('applied');
  const figures = page.locator('.figures');
  await textOf(figures).toMatch(/[1-9].*s so far/);
  await textOf(figures).not.toBe(await figures.textContent());

  fates.a = fates.c = 'ready';
  pods.review();
  await textOf(page.getByRole('status')).toMatch(/^NotReady.*3 of 4/);
  await textOf(page.getByRole('region', { name: 'Remarks' })).toContain(
    'No run is at work. Run it again: tideway apply shop',
  );
  expect(await page.getByRole('region', { name: 'Root cause' }).count()).toBe(0);

  expect((await failingJob).code).toBe(1);
  await rowOf(page, 'batch').click();
  await cardIn(page, 'Job task, failed').waitFor();
  await page.getByRole('link', { name: 'Timeline' }).click();
  await textOf(page.locator('a.row')).toMatch(/task.*failed/);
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
  const handshake = (search: string, headers = {}) => {
    const socket = new WebSocket(`ws://${link.host}/events${search}`, { headers });
    return once(socket, 'message').then(() => socket.close(), String);
  };
  expect(await handshake(link.search)).toBeUndefined();
  expect(await handshake('?token=x')).toContain('403');
  expect(await handshake(link.search, { host: 'example.test' })).toContain('403');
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
  await composition('later', { resources: [configMap('later')], dependsOn: [{ name: 'inline' }] });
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

  const list = listOf(page);
  await textOf(list).toMatch(/^[^]*?orphan[^]*inline/);
  await rowOf(page, 'orphan').click();
  await textOf(cause).toContain('nowhere');
  await rowOf(page, 'later').click();
  const why = await tideway([
    'why',
    'composition/later',
    '-n',
    namespace,
    '--kubeconfig',
    plane.kubeconfig,
    '--format=json',
  ]);
  const chain = JSON.parse(why.stdout).chain.map(({ text }) => text);
  expect(chain.join()).toMatch(/until Composition inline.*ConfigMap gate/);
  await textOf(page.locator('.steps a')).toBe(chain.join('\n'));
  await page.getByRole('link', { name: chain[0] }).click();
  await cardIn(page, 'ConfigMap gate, applied').waitFor();
  await open(namespace, 'gate');
  await cardIn(page, 'ConfigMap gate, ready').waitFor();
  await textOf(rowOf(page, 'inline')).toMatch(/1 of 1.*(?<!Not)Ready/);
  for (const name of ['later', 'inline', 'orphan']) await stage.delete('Composition', name);
  await textOf(list).not.toContain('Composition');

  await rowOf(page, 'p').click();
  const release = await stage.hold('worker-0');
  await stage.delete('PodCliqueSet');
  await cardIn(page, 'PodClique p-0-worker, deleting').waitFor();
  await cardIn(page, 'PodClique p-0-leader, waiting').waitFor();
  await textOf(page.getByRole('status')).toMatch(/^Deleting/);
  await page.getByRole('link', { name: /Findings/ }).click();
  await textOf(page.getByRole('main')).toContain('Its cliques stop in the reverse of their start-up order');
  await textOf(page.getByRole('main')).not.toMatch(/tideway.dev.ordered-stop, and/);
  await release();
  await textOf(page.locator('.empty')).toContain('There is no PodCliqueSet p');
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
