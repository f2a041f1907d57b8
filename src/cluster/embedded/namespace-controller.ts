import type { Lifecycle } from './lifecycle.ts';
import type { Store, StoreChange } from './store.ts';

/** Deletes the contents of a terminating Namespace, and removes the Namespace once it is empty. */
export function finalizeNamespaces(
  { event, type, object, previous }: StoreChange,
  store: Store,
  lifecycle: Lifecycle,
): void {
  const began = type === 'Namespace' && object.metadata.deletionTimestamp && !previous?.metadata.deletionTimestamp;
  const name = began ? object.metadata.name : event === 'DELETED' ? object.metadata.namespace : undefined;
  if (name === undefined) return;
  if (began) for (const content of [...store.byNamespace.of(name).values()]) lifecycle.delete(content, 'Background');
  const namespace = store.get('Namespace', '', name);
  if (namespace?.metadata.deletionTimestamp && store.byNamespace.of(name).size === 0) {
    lifecycle.save(namespace, { ...namespace, spec: {} });
  }
}
