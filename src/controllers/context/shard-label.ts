// A shard with a selector labels its ledgers and objects, so that it can watch them and no others.
import { hasStatus } from '../../cluster/port.ts';
import { shardLabelsOf } from '../../controller-runtime/shard.ts';
import { SECRETS } from '../../engine/ledger/secret-store.ts';
import type { CompositionState } from './composition-state.ts';
import type { CompositionContext } from './context.ts';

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
