// Times the report page in headless Chromium, from 50 objects to 5,000, and what --report adds to `check`.
// From the project's root: npm run bench -- report
import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { chromium, type Page } from 'playwright-core';
import { asYaml, configMap, deployment, wave } from '../test/engine/objects.ts';
import { findBrowser, installBrowserIfMissing } from '../test/web/find-browser.ts';

const PROGRAM = resolve(process.env.TIDEWAY ?? 'dist/tideway.cjs');
const RUNS = 3;
const folder = mkdtempSync(join(tmpdir(), 'tideway-bench-'));
installBrowserIfMissing();
const browser = await chromium.launch({ executablePath: findBrowser(), args: ['--disable-gpu'] });

function checkTime(...args: string[]): number {
  const start = performance.now();
  const { status } = spawnSync(process.execPath, [PROGRAM, 'check', '--as', 'argocd', ...args]);
  if (status !== 0) throw new Error(`check ended with ${status}`);
  return performance.now() - start;
}

/** The time for which each action keeps the page's main thread at work, which a busy machine does not lengthen. */
async function pageTimes(page: Page, url: string, last: string): Promise<Record<string, number>> {
  const session = await page.context().newCDPSession(page);
  await session.send('Performance.enable', { timeDomain: 'threadTicks' });
  const actions: Record<string, () => Promise<unknown>> = {
    open: () => page.goto(url),
    'unfold all': () => page.keyboard.press('+'),
    search: () => page.keyboard.press('/').then(() => page.keyboard.insertText(last)),
    select: () => page.keyboard.press('Enter'),
    'switch phase': () => page.keyboard.press('p'),
  };
  const times: Record<string, number> = {};
  let before = 0;
  for (const [name, act] of Object.entries(actions)) {
    await act();
    await page.evaluate('new Promise((done) => setTimeout(() => requestAnimationFrame(() => setTimeout(done)), 200))');
    const { metrics } = await session.send('Performance.getMetrics');
    const total = metrics.find((metric) => metric.name === 'TaskDuration')!.value * 1000;
    [times[`${name}, ms`], before] = [Math.round(total - before), total];
  }
  return times;
}

const rows: Record<string, number>[] = [];
for (const size of [50, 500, 5000]) {
  const [input, report] = [join(folder, `${size}.yaml`), join(folder, `${size}.html`)];
  const pairs = Array.from({ length: size / 2 }, (_, index) => [
    configMap(`settings-${index}`, wave(index % 10)),
    deployment(`app-${index}`, wave(index % 10), {
      volumes: [{ name: 's', configMap: { name: `settings-${index}` } }],
    }),
  ]);
  writeFileSync(input, asYaml(pairs.flat()));
  const runs: Record<string, number>[] = [];
  for (let run = 0; run < RUNS; run++) {
    const ratio = checkTime(input, '--report', report) / checkTime(input);
    const page = await browser.newPage({ viewport: { width: 1440, height: 860 } });
    const times = await pageTimes(page, pathToFileURL(report).href, `app-${size / 2 - 1}`);
    runs.push({ 'with --report ÷ without': Number(ratio.toFixed(2)), ...times });
    await page.close();
  }
  const medians = Object.keys(runs[0]!).map((key) => [
    key,
    runs.map((run) => run[key]!).sort((a, b) => a - b)[RUNS >> 1],
  ]);
  rows.push({ objects: size, 'file, kB': Math.round(statSync(report).size / 1000), ...Object.fromEntries(medians) });
}
console.table(rows);
await browser.close();
rmSync(folder, { recursive: true });
