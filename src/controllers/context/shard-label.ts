// A shard with a selector labels its ledgers and objects, so that it can watch them and no others.
import { hasStatus, type Cluster } from '../../cluster/port.ts';
import { shardLabelsOf, type Shard } from '../../controller-runtime/shard.ts';
import { SECRETS } from '../../engine/ledger/secret-store.ts';
import { recordAt, type JsonObject } from '../../model/json.ts';
import type { CompositionState } from './composition-state.ts';
import type { CompositionContext } from './context.ts';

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

/** Labels a ledger that another shard or an earlier release stored. No run may be writing it meanwhile. */
export async function labelLedger({ runtime, ledgers }: CompositionContext, state: CompositionState): Promise<void> {
  const labels = shardLabelsOf(runtime.shard);
  const { namespace } = state.composition.metadata;
  for (const { name } of state.current?.resourceSlices ?? []) {
    if (!labels || ledgers.get(namespace, name)) continue;
    await runtime.cluster.patch({ type: SECRETS, namespace, name }, { metadata: { labels } }).catch((error) => {
      if (!hasStatus(error, 404)) throw error;
    });
  }
}
