// Snapshots of small in-memory clusters. Each goes through the text of the file.
import { EmbeddedCluster } from '../../src/cluster/embedded/embedded-cluster.ts';
import { ApiError, type Cluster, type Collection } from '../../src/cluster/port.ts';
import { takeSnapshot, type SnapshotOptions } from '../../src/engine/clients/take-snapshot.ts';
import { parseSnapshot, snapshotText } from '../../src/load/config/snapshot-file.ts';
import { systemClock, type Clock } from '../../src/model/clock.ts';
import { filesOf, type Sketches } from '../check/sketches.ts';
import { manifestsOf } from '../manifests.ts';

/** It stands still, and its timers fire at once. */
const clock: Clock = { now: () => Date.UTC(2026, 0, 1), after: (_, callback) => systemClock.after(0, callback) };

export async function clusterWith(sketches: Sketches): Promise<Cluster> {
  const cluster = new EmbeddedCluster(clock);
  const text = filesOf(['Namespace /app', 'Namespace /other', sketches as string[]])['all.yaml']!;
  for (const { group, version, kind, namespace, name, body } of manifestsOf(text)) {
    const address = { type: (await cluster.resolve({ group, version, kind }))!, namespace, name };
    await cluster.create(address, body);
    if (body.status) await cluster.patch(address, { status: body.status }, { subresource: 'status' });
  }
  return cluster;
}

/** The same cluster, on which a list fails with the status that `statusOf` gives. */
export function failing(cluster: Cluster, statusOf: (collection: Collection) => number | false): Cluster {
  const list: Cluster['list'] = (collection) => {
    const status = statusOf(collection);
    return status === false ? cluster.list(collection) : Promise.reject(new ApiError(status, 'Refused', 'refused'));
  };
  return { discover: () => cluster.discover(), list } as Cluster;
}

export async function textOf(cluster: Cluster, options: Partial<SnapshotOptions> = {}) {
  return snapshotText(await takeSnapshot(cluster, { clock, ...options }));
}

export async function snapshotOf(sketches: Sketches) {
  return parseSnapshot(await textOf(await clusterWith(sketches)), 'cluster.yaml');
}

/** The last version is the one that is stored. */
export const definition = (versions: string[], metadata = '', more = '') =>
  `CustomResourceDefinition.apiextensions.k8s.io /widgets.example.com ${metadata} spec: {group: example.com, scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [${versions.map((name) => `{name: ${name}, served: true, storage: ${name === versions.at(-1)}}`).join(', ')}]}, ${more}`;
