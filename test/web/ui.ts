// Runs `tideway ui` and `tideway apply` against the worker's control plane, and reads the page's list.
import type { Page } from 'playwright-core';
import { expect, onTestFinished } from 'vitest';
import { folderWith, startTideway } from '../cli.ts';
import { eventually, plane } from '../control-plane/live.ts';
import { asYaml } from '../engine/objects.ts';
import { soon } from './browser.ts';

export async function launchUi(namespace: string, kubeconfig = plane.kubeconfig, ...flags: string[]) {
  const ui = startTideway(['ui', '-n', namespace, '--kubeconfig', kubeconfig, ...flags]);
  const stop = async () => {
    ui.child.kill('SIGINT');
    expect((await ui.finished).code).toBe(0);
  };
  onTestFinished(stop);
  await eventually(() =>
    expect(ui.sofar.stdout, ui.sofar.stderr).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/\?token=[\w-]{32}\n$/),
  );
  return { link: ui.sofar.stdout.trim(), stop };
}

export const startUi = async (namespace: string, kubeconfig?: string) => (await launchUi(namespace, kubeconfig)).link;

export function startApply(name: string, namespace: string, objects: unknown[], ...flags: string[]) {
  const args = ['apply', name, '-f', '-', '-n', namespace, '--kubeconfig', plane.kubeconfig, ...flags];
  return startTideway(args, { input: asYaml(objects), cwd: folderWith({}) });
}

export const applyAs = (...args: Parameters<typeof startApply>) => startApply(...args).finished;

export const listOf = (page: Page) => page.getByRole('navigation', { name: 'Cluster' });
export const rowOf = (page: Page, name: string) => listOf(page).locator(`a[href$="/${name}"]`);

/** The rows from top to bottom, each as its name and status. */
export const rowsOf = (page: Page) =>
  soon(() =>
    listOf(page)
      .getByRole('link')
      .evaluateAll((rows) => rows.map((row) => `${row.firstChild!.textContent} ${row.lastChild!.textContent}`)),
  );
