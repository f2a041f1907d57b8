import type { TestProject } from 'vitest/node';
import { startControlPlane } from '../control-plane/control-plane.ts';
import { startNode } from './node.ts';

export default async function setup(project: TestProject): Promise<() => Promise<void>> {
  const nodeAddress = process.env.TIDEWAY_NODE_ADDRESS;
  if (!nodeAddress) throw new Error('Run these tests with `npm run test:node`, which isolates the node from the host.');
  const plane = await startControlPlane({ nodeAddress, audit: true });
  const stopNode = await startNode(plane, nodeAddress);
  project.provide('controlPlanes', JSON.parse(JSON.stringify([plane])));
  return async () => void (await Promise.all([stopNode(), plane.stop()]));
}
