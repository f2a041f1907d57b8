import { createHash } from 'node:crypto';
import type { Cluster } from '../cluster/port.ts';
import { hasLabels } from '../kube/label-selector.ts';
import type { LiveObject } from '../kube/live-object.ts';
import { recordAt, type JsonObject } from '../model/json.ts';
import type { StringMap } from '../model/object.ts';

export const SHARD_LABEL = 'tideway.dev/written-by-shard';

/** The objects that one controller process is responsible for. */
export interface Shard {
  /** An empty list means all namespaces. */
  readonly namespaces: readonly string[];
  /** Selects among the objects that users write, not among those that a controller makes for them. */
  readonly labels: StringMap;
  /** A CEL expression that selects among the objects of each Composition. */
  readonly filter?: string;
}

/** The name of a shard's Lease, Deployment and roles, so that shards can be installed side by side. */
export function shardName({ namespaces, labels, filter }: Shard): string {
  const terms = [...namespaces, ...Object.entries(labels).map(([key, value]) => `${key}=${value}`)].sort();
  if (filter !== undefined) terms.push(filter);
  if (terms.length === 0) return 'tideway-controller';
  return `tideway-controller-${createHash('sha256').update(terms.join()).digest('hex').slice(0, 8)}`;
}

/** The label on what a shard with a selector writes. It stays the same if the shard's namespaces change. */
export function shardLabelsOf({ labels }: Shard): StringMap | undefined {
  return Object.keys(labels).length > 0 ? { [SHARD_LABEL]: shardName({ namespaces: [], labels }) } : undefined;
}

/** Returns a cluster that adds the shard's label to whatever it applies or creates. */
export function withShardLabel(cluster: Cluster, shard: Shard): Cluster {
  const own = shardLabelsOf(shard);
  if (!own) return cluster;
  const labelled = (body: JsonObject): JsonObject => {
    const metadata = recordAt(body, 'metadata');
    return { ...body, metadata: { ...metadata, labels: { ...recordAt(metadata, 'labels'), ...own } } };
  };
  return {
    ...cluster,
    apply: (address, body, options) => cluster.apply(address, labelled(body), options),
    create: (address, body, options) => cluster.create(address, labelled(body), options),
  };
}

export function isInShard({ metadata }: Pick<LiveObject, 'metadata'>, { labels }: Shard): boolean {
  return hasLabels(metadata.labels ?? {}, labels);
}

/** The namespace of each list or watch that covers a shard. `undefined` means all namespaces. */
export function namespacesToWatch({ namespaces }: Shard): readonly (string | undefined)[] {
  return namespaces.length > 0 ? namespaces : [undefined];
}
