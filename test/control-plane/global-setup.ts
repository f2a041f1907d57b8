import type { TestProject } from 'vitest/node';
import { startControlPlane, type ControlPlaneDetails } from './control-plane.ts';

declare module 'vitest' {
  interface ProvidedContext {
    controlPlane: ControlPlaneDetails;
  }
}

export default async function setup(project: TestProject): Promise<() => Promise<void>> {
  const { stop, restartApiServer: _shared, ...details } = await startControlPlane({ audit: true });
  project.provide('controlPlane', details);
  return stop;
}
