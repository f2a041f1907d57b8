import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { TestProject } from 'vitest/node';
import { startControlPlane } from '../control-plane/control-plane.ts';
import { buildReleaseIn } from './source-copy.ts';
import { installTools, TOOLS } from './tools.ts';

declare module 'vitest' {
  interface ProvidedContext {
    /** A repository of today's files, with its release built. */
    source: string;
  }
}

export default async function setup(project: TestProject): Promise<() => Promise<void>> {
  installTools();
  process.env.KUBEBUILDER_ASSETS = TOOLS;
  const source = mkdtempSync(join(tmpdir(), 'tideway-source-'));
  const [plane] = await Promise.all([startControlPlane({ audit: true }), buildReleaseIn(source, '022')]);
  // These tests install no webhook or APIService, so both workers share one control plane.
  project.provide('controlPlanes', JSON.parse(JSON.stringify([plane, plane])));
  project.provide('source', source);
  return () => plane.stop().finally(() => rmSync(source, { recursive: true }));
}
