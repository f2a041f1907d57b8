import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { describe, expect, test } from 'vitest';
import { folderWith, tideway } from '../cli.ts';
import { asYaml, configMap, deployment, object, wave } from '../engine/objects.ts';
import { cardIn, clashesIn, cutOffIn, detailsOf, labelsOf, leastContrastIn, soon, textOf, visit } from './browser.ts';

async function reported(...args: string[]) {
  const file = join(folderWith({}), 'report.html');
  const outcome = await tideway([...args, '--report', file]);
  expect(outcome.stderr).toContain(`Wrote the report to ${file}.`);
  return { ...outcome, html: readFileSync(file, 'utf8'), url: pathToFileURL(file).href };
}

const stackOf = (objects: unknown[]) => folderWith({ 'all.yaml': asYaml(objects) });
const PHONE = { width: 390, height: 720 };
const SHOP = ['examples/shop/v1', '--then', 'examples/shop/v2', '-n', 'shop', '--format', 'json'];
const [deadlocked, shop] = await Promise.all([
  reported('check', 'examples/suite/wave-140.yaml', '--format', 'json'),
  reported('rehearse', ...SHOP),
]);

describe('the report of a deadlock', () => {
  const LOOP = [
    'Application mongo waits for Application suite',
    'Application suite waits for Suite main',
    'Config mongo waits for Application mongo',
    'Suite main waits for Config mongo',
  ];

  test('has the findings of the terminal, and leads from one to its loop', async () => {
    const { findings, assumed } = JSON.parse(deadlocked.stdout);
    expect(deadlocked.code).toBe(1);
    const page = await visit(`${deadlocked.url}#view=findings`);
    expect(await page.getByRole('article').count()).toBe(findings.length);
    const first = page.getByRole('article').first();
    for (const { because, imposedBy, file, line } of findings[0].chain) {
      // In JSON, a link with no reason repeats its text as the reason.
      for (const text of [because.replace(/\.$/, ''), imposedBy, `${file}:${line}`])
        await textOf(first).toContain(text);
    }
    for (const { message } of assumed) await textOf(page.getByRole('region', { name: 'Assumed' })).toContain(message);

    await first.getByRole('link', { name: 'Show the loop' }).click();
    await labelsOf(page.locator('svg .arrow')).toEqual(LOOP);
    await labelsOf(page.locator('.card:not(.dim) > a')).toEqual([
      'Application mongo',
      'Application suite',
      'Config mongo',
      'Suite main',
    ]);
    await labelsOf(page.locator('.strip.dim')).toContain('wave 100');
    await page.locator('.label', { hasText: 'not ready until Config exists' }).click();
    await textOf(detailsOf(page).locator('.marked')).toMatch(/^1Suite main is not ready.*rule .*tideway\.yaml:\d+$/);
  });

  test('opens on the loop, all of it on the screen, and makes no request', async () => {
    const page = await visit(deadlocked.url, { offline: true });
    await labelsOf(page.locator('svg .arrow')).toEqual(LOOP);
    await textOf(page.getByRole('region', { name: 'Finding' })).toMatch(
      /4 objects wait for each other.*but .* wave 140/,
    );
    expect(await clashesIn(page)).toEqual([]);
    const overflow = await page
      .locator('.frame')
      .evaluate((one) => [one.scrollWidth - one.clientWidth, one.scrollHeight - one.clientHeight]);
    expect(overflow).toEqual([0, 0]);
    expect(await page.evaluate(() => performance.getEntriesByType('resource'))).toEqual([]);

    await textOf(page.getByRole('status')).toContain('in 13 objects');
    await textOf(page.locator('.toolbar')).toContain('11 of 13 objects in this phase');
    for (const colorScheme of ['light', 'dark'] as const) {
      await page.emulateMedia({ colorScheme });
      expect(await leastContrastIn(page, '.strip.dim :is(button, .note) span')).toBeGreaterThanOrEqual(4.5);
    }

    await page.setViewportSize({ width: 1280, height: 720 });
    expect(await cutOffIn(page, '.details .place')).toEqual([]);
    const line =
      readFileSync('examples/suite/wave-140.yaml', 'utf8')
        .split('\n')
        .findIndex((text) => /sync-wave: .130/.test(text)) + 1;
    await textOf(detailsOf(page).locator('.help')).toContain(`Application suite examples/suite/wave-140.yaml:${line}`);

    await page.setViewportSize(PHONE);
    await page.locator('.canvas.narrow').waitFor();
    await labelsOf(page.locator('svg .arrow')).toEqual(LOOP);
    expect(await cutOffIn(page, 'html, .frame, .card .name > *')).toEqual([]);
    expect(await clashesIn(page)).toEqual([]);
  });

  test('folds and unfolds stacks and waves, and keeps the object from install to teardown', async () => {
    const page = await visit(`${deadlocked.url}#view=order`);
    const suite = cardIn(page, 'Suite main');
    await page.getByRole('button', { name: 'Contents of Application suite' }).click();
    await suite.waitFor({ state: 'detached' });
    await page.getByRole('button', { name: 'Fold all', exact: true }).click();
    await soon(() => page.locator('.card').count()).toBe(0);
    await page.getByRole('button', { name: /^wave 130/ }).click();
    await page.getByRole('button', { name: 'Contents of Application suite' }).click();
    await page.getByRole('button', { name: /^wave 0/ }).click();
    await suite.click();
    await detailsOf(page).getByRole('heading', { name: 'main', exact: true }).waitFor();
    const unfolded = await page.locator('.card > a').evaluateAll((all) => all.map((one) => one.ariaLabel).sort());
    expect(unfolded).not.toContain('CustomResourceDefinition configs.suite.example.com');
    await textOf(detailsOf(page)).toContain('Suite main is not ready until Config mongo exists');
    await page.getByRole('link', { name: 'Teardown' }).click();
    await textOf(page.getByRole('region', { name: 'Needs that the deployer does not know' })).toContain(
      'Config mongo cannot finish terminating once Suite main is deleted',
    );
    await labelsOf(page.locator('.card.selected > a')).toEqual(['Suite main']);

    await page.goBack();
    await labelsOf(page.locator('.card > a')).toEqual(unfolded);
    await page.reload();
    await labelsOf(page.locator('.card > a')).toEqual(unfolded);
  });
});

test('a race is drawn as a cycle, with the missing order as its last arrow', async () => {
  const page = await visit((await reported('check', 'examples/suite/wave-130.yaml')).url);
  await labelsOf(page.locator('svg .arrow.missing')).toEqual(['Suite main does not wait for Config mongo']);
  await labelsOf(page.locator('svg .arrow.fault')).toContain('Config mongo waits for Suite main');
  expect(await clashesIn(page)).toEqual([]);
});

test('a refused rehearsal draws its deadlock', async () => {
  const needing = (name, other) => configMap(name, { 'tideway.dev/apply-needs': `ConfigMap/${other}` });
  const { url, code } = await reported('rehearse', stackOf([needing('a', 'b'), needing('b', 'a')]));
  expect(code).toBe(1);
  await labelsOf((await visit(url)).locator('svg .arrow.fault')).toEqual([
    'ConfigMap a waits for ConfigMap b',
    'ConfigMap b waits for ConfigMap a',
  ]);
});

describe('the report of a rehearsal', () => {
  test('shows a quorum, and what an arrow stands for', async () => {
    const page = await visit(shop.url);
    await textOf(cardIn(page, 'Deployment web, ready')).toContain('2 of 3');
    expect(await clashesIn(page)).toEqual([]);
    const arrow = (await page.getByLabel('Deployment web waits for Deployment worker-b').boundingBox())!;
    await page.mouse.click(arrow.x + arrow.width / 2, arrow.y + arrow.height / 2);
    const line =
      readFileSync('examples/shop/v1/app.yaml', 'utf8')
        .split('\n')
        .findIndex((text) => text.includes('2 of Deployment')) + 1;
    await textOf(detailsOf(page)).toMatch(
      new RegExp(`not applied until 2 of 3 objects are ready.*authorexamples/shop/v1/app.yaml:${line}`),
    );
  });

  test('has a bar for each object, the critical path, and the time that --order needs really saves', async () => {
    const [install] = JSON.parse(shop.stdout).phases;
    const [byNeeds] = JSON.parse((await tideway(['rehearse', ...SHOP, '--order', 'needs'])).stdout).phases;
    const saved = (install.durationMs - byNeeds.durationMs) / 1000;
    expect(saved).toBeGreaterThan(0);
    const page = await visit(`${shop.url}#view=timeline`);
    await textOf(page.locator('.figures')).toMatch(
      new RegExp(`[^\\d]${saved.toFixed(1)}s · \\d+% simulatedwent to wave numbers`),
    );
    expect(await page.locator('a.row').count()).toBe(install.timeline.length);
    const marked = await page.locator('a.row', { hasText: '◆' }).evaluateAll((rows) => rows.map((row) => row.title));
    const { stdout } = await tideway(['rehearse', ...SHOP.slice(0, -2)]);
    const path = /critical path: (.*(?:\n +→.*)*)/.exec(stdout)![1].split(/\s+→ /);
    expect(new Set(marked)).toEqual(new Set(path));
    await page.getByLabel('Critical path only').check();
    await soon(() => page.locator('a.row').evaluateAll((rows) => rows.map((row) => row.title))).toEqual(path);
    await textOf(page.getByRole('navigation', { name: 'Critical path' }).getByRole('link')).toBe(
      path.map((name) => name.replace(' ', '')).join('\n'),
    );
    await page.reload();
    expect(await page.getByLabel('Critical path only').isChecked()).toBe(true);
    await page.getByLabel('Critical path only').uncheck();

    const row = (title: string) => page.getByTitle(title, { exact: true });
    await textOf(row('Deployment web').locator('.quorum')).toBe('2 of 3');
    expect(await row('Deployment web').locator('.waiting').getAttribute('title')).toContain(
      'until 2 of 3 objects are ready',
    );
    expect([
      await row('Deployment web').locator('.wave').count(),
      await row('Deployment worker-a').locator('.wave').count(),
    ]).toEqual([0, 1]);

    await page.setViewportSize(PHONE);
    expect(await cutOffIn(page, 'a.row.critical .name > *')).toEqual([]);
    await page.getByRole('link', { name: 'Update' }).click();
    await textOf(row('Database orders')).toContain('unchanged');
    expect(await row('Database orders').locator('.applied').count()).toBe(0);
    await textOf(page.getByTitle('Service legacy-api', { exact: true })).toContain('gone');
  });

  test('can be used by keyboard alone, and its links lead back to the same place', async () => {
    const page = await visit(shop.url);
    const focused = () => page.evaluate(() => document.activeElement!.getAttribute('aria-label'));
    await page.keyboard.press('-');
    await soon(() => page.locator('.card').count()).toBe(0);
    await page.keyboard.press('/');
    await page.keyboard.type('deploy worker');
    await soon(() => page.getByRole('option').count()).toBe(3);
    for (const key of ['ArrowDown', 'Enter']) await page.keyboard.press(key);
    await soon(focused).toBe('Deployment worker-b, ready');
    for (const key of ['ArrowDown', 'Enter']) await page.keyboard.press(key);
    await textOf(detailsOf(page).locator('h2')).toBe('web');
    await page.keyboard.press('Tab');
    expect(await focused()).toBe('Close');
    await page.keyboard.press('p');
    await textOf(page.locator('.switch [aria-current=true]')).toBe('Update');
    expect(page.url()).toContain('object=Deployment.apps/shop/web');
    await page.reload();
    await labelsOf(page.locator('.card.selected > a')).toEqual(['Deployment web, ready']);
    await page.keyboard.press('3');
    await page.locator('.figures').waitFor();
  });

  test('follows the dark scheme, and can be switched', async () => {
    const page = await visit(shop.url, { colorScheme: 'dark' });
    const red = () => page.evaluate(() => Number(/\d+/.exec(getComputedStyle(document.body).backgroundColor)![0]));
    await soon(red).toBeLessThan(50);
    await page.getByRole('button', { name: 'Switch between light and dark' }).click();
    await soon(red).toBeGreaterThan(200);
    await page.reload();
    await soon(red).toBeGreaterThan(200);
  });
});

test('a report on a change opens on it, marks what moved, and shows a fixed finding as fixed', async () => {
  const revision = (number: number) =>
    stackOf([
      deployment('web', wave(1), { volumes: [{ name: 'v', configMap: { name: 'settings' } }] }),
      configMap('settings', wave(number)),
      configMap('other', wave(5)),
    ]);
  const before = revision(2);
  const { url, stdout } = await reported(
    'check',
    revision(0),
    '--as',
    'argocd',
    '--against',
    before,
    '--format',
    'json',
  );
  const { findings, reordered } = JSON.parse(stdout);
  expect(findings).toEqual([]);
  const page = await visit(url);
  await textOf(page.getByRole('region', { name: 'Change' })).toContain('Install: Deployment web now waits');
  expect(await page.title()).toContain(`against ${before}`);
  await labelsOf(page.locator('svg .arrow')).toEqual(['Deployment web waits for ConfigMap settings']);
  await labelsOf(page.locator('.card > a', { has: page.getByTitle('moved from wave 2') })).toEqual([
    'ConfigMap settings',
  ]);
  expect(await page.locator('.card .moved').count()).toBe(1);

  await page.getByRole('link', { name: 'Findings', exact: true }).click();
  const links = page.getByRole('region', { name: 'Reordered' }).getByRole('link');
  await textOf(links).toBe(reordered.map(({ message }) => message).join('\n'));
  await links.last().click();
  await labelsOf(page.locator('svg .arrow')).toEqual(['Deployment web does not wait for ConfigMap settings']);
  await page.getByRole('link', { name: 'Next finding' }).click();
  await textOf(page.locator('.banner.good')).toMatch(
    /^Fixed: the install no longer has this deadlockBefore the change: Deployment web/,
  );
  await labelsOf(page.locator('.card.flagged > a')).toEqual(['ConfigMap settings', 'Deployment web']);
  expect(await page.locator('svg .arrow').count()).toBe(0);
});

test('a report on a change that only fixes a fault opens on that', async () => {
  const web = (pod: object) => stackOf([deployment('web', {}, pod), configMap('settings', wave(1))]);
  const before = web({ volumes: [{ name: 'v', configMap: { name: 'settings' } }] });
  const page = await visit((await reported('check', web({}), '--as', 'argocd', '--against', before)).url);
  await textOf(page.locator('.banner.good')).toMatch(/^Fixed: the install no longer has this deadlock/);
});

test("in a crowded lane, an object has its arrows, each need once, and the teardown's waits the right way round", async () => {
  const mounted = Array.from({ length: 30 }, (_, index) => `dashboard-${index}`);
  const folder = stackOf([
    ...Array.from({ length: 95 }, (_, index) => configMap(`filler-${index}`)),
    ...mounted.map((name) => configMap(name)),
    object('v1', 'ServiceAccount', 'runner'),
    deployment(
      'viewer',
      {},
      { serviceAccountName: 'runner', volumes: mounted.map((name) => ({ name, configMap: { name } })) },
    ),
  ]);
  const [own, kubectl] = await Promise.all([reported('check', folder), reported('check', folder, '--as', 'kubectl')]);
  const page = await visit(own.url);
  const section = (name: string) => page.getByRole('region', { name });
  await page.getByRole('combobox').fill('deployment viewer');
  await page.getByRole('option').click();
  await labelsOf(page.locator('svg .arrow')).toContain('Deployment viewer waits for ServiceAccount runner');
  expect(await section('Why it waits').getByText('until ServiceAccount runner').count()).toBe(1);
  await textOf(section('Why it waits')).not.toContain('wave');
  const [frame, label] = await Promise.all(
    ['.frame', '.gutter button'].map((one) => page.locator(one).first().boundingBox()),
  );
  expect(label!.y).toBeGreaterThanOrEqual(frame!.y);
  expect(await clashesIn(page)).toEqual([]);
  await page.getByRole('link', { name: 'Teardown' }).click();
  await textOf(section('What waits for it')).toContain(
    'ServiceAccount runner is not deleted until Deployment viewer is gone',
  );
  await textOf(detailsOf(page)).not.toContain('cannot finish terminating');

  await page.goto(kubectl.url);
  await labelsOf(page.locator('.strip')).toEqual(['in the order of the input']);
});

test('a link to an object may leave out its cluster', async () => {
  const source = { repoURL: 'https://git.example.com/fleet', path: 'edge' };
  const spec = { project: 'default', source, destination: { name: 'edge-1', namespace: 'shop' } };
  const folder = folderWith({
    'root.yaml': asYaml([object('argoproj.io/v1alpha1', 'Application', 'edge', {}, { spec })]),
    'edge/all.yaml': asYaml([{ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'far' } }]),
  });
  const { url, html } = await reported('check', join(folder, 'root.yaml'));
  expect(html).toContain('"ConfigMap/shop/far@edge-1"');
  const page = await visit(`${url}#object=ConfigMap/shop/far`);
  await labelsOf(page.locator('.card.selected > a')).toEqual(['ConfigMap far']);
});

test('markup in a name, an annotation, a rule or a path stays text, and no value of a Secret is in the file', async () => {
  const name = '<img src=x onerror=window.ran=1>';
  const because = '</script><script>window.ran=1</script><!-- <b>bold</b> $& \u2028';
  const values = ['plain-hunter2-value', 'coded-hunter3-value'];
  const data = { stringData: { one: values[0] }, data: { two: btoa(values[1]) } };
  const role = object('rbac.authorization.k8s.io/v1', 'Role', name, { ...wave(1), note: because });
  const folder = folderWith({
    '<i>.yaml': asYaml([
      role,
      object(
        'v1',
        'Secret',
        'keys',
        { ...wave(2), 'kubectl.kubernetes.io/last-applied-configuration': JSON.stringify(data) },
        data,
      ),
      deployment(
        'app',
        { 'tideway.dev/ready-needs': 'Role/<img*' },
        { serviceAccountName: values[0], volumes: [{ name: 'keys', secret: { secretName: 'keys' } }] },
      ),
    ]),
    'tideway.yaml': JSON.stringify({
      rules: [{ name: 'marked', match: { kind: 'Role' }, to: 'apply', needs: { kind: 'Secret' }, because }],
    }),
  });
  const reports = await Promise.all([
    reported('check', folder, '--as', 'argocd'),
    reported('rehearse', folder, '--order', 'needs'),
  ]);
  for (const { html, url } of reports) {
    expect(html).toContain('Secret/default/keys');
    for (const value of values) for (const form of [value, btoa(value)]) expect(html).not.toContain(form);
    const page = await visit(`${url}#view=order`);
    await page.locator('.card', { hasText: name }).click();
    for (const text of [name, because, '<i>.yaml:1', 'Role/<img*']) await textOf(detailsOf(page)).toContain(text);
    for (const view of ['1', '2', '3']) {
      await page.keyboard.press(view);
      expect(
        await page.evaluate(() => [window.ran, document.querySelectorAll('#page img, #page script').length]),
      ).toEqual([undefined, 0]);
    }
  }
});

test('5,000 objects open folded, and the page stays small whatever is unfolded or looked for', async () => {
  const objects = Array.from({ length: 2500 }, (_, index) => [
    configMap(`settings-${index}`, wave(index % 10)),
    deployment(`app-${index}`, wave(index % 10), {
      volumes: [{ name: 's', configMap: { name: `settings-${index}` } }],
    }),
  ]);
  const page = await visit((await reported('check', stackOf(objects.flat()), '--as', 'argocd')).url);
  const cards = () => page.locator('.card').count();
  await textOf(page.locator('.toolbar')).toContain('5,000 objects');
  expect([await page.locator('.strip').count(), await cards()]).toEqual([10, 0]);
  await page.getByRole('button', { name: 'Unfold all' }).click();
  await soon(cards).toBeGreaterThan(300);
  await page.getByRole('combobox').fill('app-2499');
  await page.getByRole('option').click();
  await labelsOf(page.locator('.card.selected > a')).toEqual(['Deployment app-2499']);
  await textOf(detailsOf(page)).toContain('ConfigMap settings-2499');
  expect(await cards()).toBeLessThan(1000);
  expect(await page.locator('.canvas .shaft').count()).toBeLessThan(30);
});

test.each([
  ['all.yaml', 'Name a file that ends in .html.'],
  ['nowhere/report.html', 'There is no folder nowhere.'],
])('--report %s is refused before anything is done', async (file, message) => {
  const cwd = stackOf([configMap('a')]);
  const { code, stderr, stdout } = await tideway(['check', '--report', file], { cwd });
  expect({ code, stdout, files: readdirSync(cwd) }).toEqual({ code: 2, stdout: '', files: ['all.yaml'] });
  expect(stderr).toContain(message);
});
