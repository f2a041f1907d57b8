// What the benchmarks of the engine and of the controller read from a control plane, and how they print it.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Cluster } from '../src/cluster/port.ts';
import { knownType } from '../src/controller-runtime/resource-types.ts';

/** Sums the API server's samples of one metric whose labels match. */
export function sumOf(metrics: string, name: string, labels = /(?:)/): number {
  const lines = metrics.match(new RegExp(`^${name}[{ ].*$`, 'gm')) ?? [];
  return lines.filter((line) => labels.test(line)).reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);
}

export function serverMetrics(cluster: Cluster): Promise<string> {
  return cluster.getRaw!('/metrics', 'text/plain');
}

/** Waits until nothing is written, so that Kubernetes' controllers do not finish one tool's work in another's time. */
export async function settle(cluster: Cluster): Promise<void> {
  const collection = { type: knownType('v1', 'ResourceQuota'), namespace: 'default' };
  for (let before = '', now = 'unknown'; now !== before; await sleep(400)) {
    [before, now] = [now, (await cluster.list(collection)).resourceVersion];
  }
}

/** A row without a limit has no target. */
export type Figure = readonly [name: string, value: number, limit?: number];

export function printFigures(figures: readonly Figure[]): void {
  const row = ([name, value, limit]: Figure) => {
    const target = limit === undefined ? {} : { 'at most': limit, met: value <= limit };
    return [name, { value: +value.toFixed(2), ...target }];
  };
  console.table(Object.fromEntries(figures.map(row)));
}
