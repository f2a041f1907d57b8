import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { TestProject } from 'vitest/node';
import { bundle } from '../scripts/bundle.js';
import { addCodeCache } from './code-cache.ts';
import { putClientsOnPath } from './control-plane/programs.ts';
import { installBrowserIfMissing } from './web/find-browser.ts';

declare module 'vitest' {
  interface ProvidedContext {
    program: string;
  }
}

/** Bundles today's source for this run alone, so that a build beside it changes nothing. */
export default async function setup(project: TestProject): Promise<() => void> {
  putClientsOnPath();
  mkdirSync('.tools', { recursive: true });
  const folder = resolve(mkdtempSync('.tools/cli-'));
  await bundle(folder);
  addCodeCache(folder);
  project.provide('program', join(folder, 'tideway.cjs'));
  if (project.vitest.state.getPaths().some((path) => path.includes('/test/web/'))) installBrowserIfMissing();
  return () => rmSync(folder, { recursive: true, force: true });
}
