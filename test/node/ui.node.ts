import { expect, it } from 'vitest';
import { freshNamespace } from '../control-plane/live.ts';
import { deployment } from '../engine/objects.ts';
import { cardIn, textOf, visit } from '../web/browser.ts';
import { applyAs, rowsOf, startUi } from '../web/ui.ts';
import { admin } from './deployed.ts';
import { BUSYBOX } from './images.ts';

/** Its container exits with code 3 once the volume, which outlives restarts, holds a file. */
function crashable(name: string) {
  const script = 'trap exit TERM; until test -e /data/poison; do sleep 0.2; done; exit 3';
  const volumeMounts = [{ name: 'data', mountPath: '/data' }];
  const readinessProbe = { exec: { command: ['test', '!', '-e', '/data/poison'] }, periodSeconds: 1 };
  const containers = [{ name, image: BUSYBOX, command: ['sh', '-c', script], volumeMounts, readinessProbe }];
  return deployment(name, {}, { containers, volumes: [{ name: 'data', emptyDir: {} }] });
}

it('shows a real crash of a Ready stack in the list, names the pod, and follows its repair', async () => {
  const namespace = await freshNamespace('page');
  const runs = await Promise.all(['calm', 'shop'].map((name) => applyAs(name, namespace, [crashable(name)])));
  expect(runs.map(({ code }) => code)).toEqual([0, 0]);
  const page = await visit(await startUi(namespace));
  await rowsOf(page).toEqual(['calm Ready', 'shop Ready']);
  await cardIn(page, 'Deployment calm, ready').waitFor();

  await admin([
    '-n',
    namespace,
    'exec',
    'deployment/shop',
    '--',
    'sh',
    '-c',
    '(sleep 1; touch /data/poison) >&- 2>&- &',
  ]);
  await rowsOf(page).toEqual(['shop NotReady', 'calm Ready']);
  await page.getByRole('link', { name: /^shop/ }).click();
  const cause = page.getByRole('region', { name: 'Root cause' });
  await expect.poll(() => cause.textContent()).toMatch(/Pod shop-.*(CrashLoopBackOff|code 3)/);
  await page.getByRole('link', { name: /Findings/ }).click();
  await textOf(page.getByRole('main')).toMatch(/kubectl.* logs .*shop-/);

  await admin(['-n', namespace, 'delete', 'pod', '-l', 'app=shop']);
  await rowsOf(page).toEqual(['calm Ready', 'shop Ready']);
  await cause.waitFor({ state: 'detached' });
});
