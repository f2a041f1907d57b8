import { Informer } from '../../cluster/informer.ts';
import type { Runtime } from '../../controller-runtime/runtime.ts';
import { namespacesToWatch } from '../../controller-runtime/shard.ts';
import { LEDGER_LABEL, SECRETS } from '../../engine/ledger/secret-store.ts';
import { MANAGER } from '../../kube/managed-fields.ts';
import { messageOf } from '../../model/problem.ts';

/** `label` is the stack's label, and `secret` the Secret's name. */
export type OnTampering = (label: string, secret: string, how: 'deleted' | 'written') => void;

/** Watches the ledgers' Secrets, and reports those that are deleted or that someone else writes. */
export function watchLedgers(
  { cluster, clock, signal, shard, log }: Runtime,
  onTampering: OnTampering,
): Informer<true> {
  const informer = new Informer<true>(SECRETS, () => true);
  informer.onChange((_, exists, secret) => {
    if (!secret) return;
    const { name, labels, managedFields } = secret.metadata;
    const label = labels?.[LEDGER_LABEL] ?? '';
    if (!exists) onTampering(label, name, 'deleted');
    else if (managedFields?.some(({ manager }) => manager !== MANAGER)) onTampering(label, name, 'written');
  });
  const onError = (error: unknown): void => log.warn('Watching ledgers failed', { error: messageOf(error) });
  for (const namespace of namespacesToWatch(shard)) {
    const collection = { type: SECRETS, namespace, labelled: LEDGER_LABEL, metadataOnly: true };
    void informer.start(cluster, collection, { clock, signal, onError });
  }
  return informer;
}
