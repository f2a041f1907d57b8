// The labels and owner references of the objects that are made for a set.
import type { LiveObject } from '../../kube/live-object.ts';
import type { JsonObject } from '../../model/json.ts';
import type { StringMap } from '../../model/object.ts';
import { apiOf, GROVE_GROUP, OUR_GROUP, PART_OF } from '../model/labels.ts';
import type { Replica } from '../model/replica.ts';
import type { ChildManifest } from './writer.ts';

export function ownedBy({ apiVersion, kind, metadata: { name, uid } }: LiveObject): JsonObject[] {
  return [{ apiVersion, kind, name, uid, controller: true, blockOwnerDeletion: true }];
}

export function setLabels(set: LiveObject): StringMap {
  return { ...apiOf(set).managedBy, [PART_OF]: set.metadata.name };
}

export function replicaLabels({ set, index, template }: Replica): StringMap {
  return { ...setLabels(set), [template.api.labels.setIndex]: String(index) };
}

export function childMetadata(
  replica: Replica,
  name: string,
  component: string,
  { labels, annotations }: { labels?: StringMap; annotations?: StringMap } = {},
): ChildManifest['metadata'] {
  return {
    namespace: replica.set.metadata.namespace!,
    name,
    labels: {
      ...labels,
      ...replicaLabels(replica),
      'app.kubernetes.io/name': name,
      'app.kubernetes.io/component': component,
    },
    annotations,
    ownerReferences: ownedBy(replica.set),
  };
}

/** Schedulers read settings, such as a node pool, from a PodGroup's metadata. */
export function withoutOwnKeys(entries: StringMap = {}): StringMap {
  const isOwn = (key: string): boolean =>
    [OUR_GROUP, GROVE_GROUP, 'kubectl.kubernetes.io'].some((prefix) => key.startsWith(`${prefix}/`));
  return Object.fromEntries(Object.entries(entries).filter(([key]) => !isOwn(key)));
}
