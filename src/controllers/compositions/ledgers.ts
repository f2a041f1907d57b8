import { follow } from '../../cluster/follow.ts';
import { objectKey } from '../../controller-runtime/informer.ts';
import type { Runtime } from '../../controller-runtime/runtime.ts';
import { LEDGER_LABEL, SECRETS } from '../../engine/ledger/shelf.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { MANAGER } from '../../kube/managed-fields.ts';
import { messageOf } from '../../model/problem.ts';

/** `label` is the stack's. */
export type OnTampering = (label: string, secret: string, how: 'deleted' | 'written') => void;

/** Watches the ledgers' Secrets, for those that go and those that someone else writes. */
export class Ledgers {
  /** The keys of the Secrets, by the namespace that is watched. */
  readonly #seen = new Map<string | undefined, Set<string>>();

  constructor(runtime: Runtime, onTampering: OnTampering) {
    const onError = (error: unknown): void => runtime.log.warn('Watching ledgers failed', { error: messageOf(error) });
    const { namespaces } = runtime.shard;
    for (const namespace of namespaces.length > 0 ? namespaces : [undefined]) {
      const onList = (items: readonly LiveObject[]): unknown =>
        this.#seen.set(namespace, new Set(items.map(objectKey)));
      const onChange = (type: string, secret: LiveObject): void => {
        const { name, labels, managedFields } = secret.metadata;
        const label = labels?.[LEDGER_LABEL] ?? '';
        this.#seen.get(namespace)![type === 'DELETED' ? 'delete' : 'add'](objectKey(secret));
        if (type === 'DELETED') onTampering(label, name, 'deleted');
        else if (managedFields?.some(({ manager }) => manager !== MANAGER)) onTampering(label, name, 'written');
      };
      const collection = { type: SECRETS, namespace, labelled: LEDGER_LABEL, metadataOnly: true };
      void follow(runtime.cluster, collection, { onList, onChange, onError }, runtime);
    }
  }

  lacks(namespace: string, name: string): boolean {
    return (this.#seen.get(namespace) ?? this.#seen.get(undefined))?.has(`${namespace}/${name}`) === false;
  }
}
