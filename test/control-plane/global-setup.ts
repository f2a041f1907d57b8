import type { TestProject } from 'vitest/node';
import { startControlPlane, type ControlPlaneDetails } from './control-plane.ts';

declare module 'vitest' {
  interface ProvidedContext {
    controlPlanes: ControlPlaneDetails[];
  }
}

/** One for each worker, since webhooks, APIServices and CRDs reach across namespaces. */
export default async function setup(project: TestProject): Promise<() => Promise<unknown>> {
  const { vitest } = project;
  const length = Math.min(vitest.config.maxWorkers, vitest.state.getPaths().length);
  const planes = await Promise.all(Array.from({ length }, () => startControlPlane({ audit: true })));
  project.provide('controlPlanes', JSON.parse(JSON.stringify(planes)));
  return () => Promise.all(planes.map((plane) => plane.stop()));
}
