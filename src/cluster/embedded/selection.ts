import type { LiveObject } from '../../kube/live-object.ts';
import { compareText } from '../../model/collections.ts';
import { valueAt } from '../../model/json.ts';
import { typeOf } from '../../model/object.ts';
import type { Collection } from '../port.ts';
import type { Store } from './store.ts';

/** Empty for all namespaces, and for a cluster-scoped type. */
export function namespaceOf({ type, namespace }: Pick<Collection, 'type' | 'namespace'>): string {
  return type.namespaced ? (namespace ?? '') : '';
}

export function isSelected({ labels = {}, fields = {}, labelled }: Collection, object: LiveObject): boolean {
  return (
    (labelled === undefined || object.metadata.labels?.[labelled] !== undefined) &&
    Object.entries(labels).every(([label, value]) => object.metadata.labels?.[label] === value) &&
    Object.entries(fields).every(([field, value]) => fieldText(object, field) === value)
  );
}

/** In the order of etcd's keys, as the real server lists them. */
export function select(store: Store, collection: Collection): LiveObject[] {
  const keyOf = ({ metadata }: LiveObject): string => `${metadata.namespace ?? ''}/${metadata.name}`;
  return candidates(store, collection)
    .filter((object) => isSelected(collection, object))
    .sort((a, b) => compareText(keyOf(a), keyOf(b)));
}

function candidates(store: Store, collection: Collection): LiveObject[] {
  const [type, namespace] = [typeOf(collection.type), namespaceOf(collection)];
  if (collection.type.namespaced && namespace === '') return [...store.byType.of(type).values()];
  const name = collection.fields?.['metadata.name'];
  if (name === undefined) return [...store.named(type, namespace).values()];
  const object = store.get(type, namespace, name);
  return object ? [object] : [];
}

function fieldText(object: LiveObject, field: string): string {
  const value = valueAt(object, ...field.split('.'));
  return value === undefined || typeof value === 'object' ? '' : String(value);
}
