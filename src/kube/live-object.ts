import type { JsonObject } from '../model/json.ts';
import { groupKindOf, typeOf, type Identity } from '../model/object.ts';

/** An object as a cluster returned it. `apiVersion` and `kind` are always set, in lists too. */
export type LiveObject = JsonObject & {
  apiVersion: string;
  kind: string;
  metadata: LiveMetadata;
};

export type LiveMetadata = JsonObject & {
  name: string;
  namespace?: string;
  uid: string;
  resourceVersion: string;
  generation?: number;
  creationTimestamp?: string;
  deletionTimestamp?: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  finalizers?: string[];
  ownerReferences?: { apiVersion: string; kind: string; name: string; uid: string }[];
  managedFields?: { manager: string; operation: string; subresource?: string; time?: string; fieldsV1?: JsonObject }[];
};

export function identityOfLive(live: LiveObject, cluster?: string): Identity {
  return { cluster, ...groupKindOf(live), namespace: live.metadata.namespace ?? '', name: live.metadata.name };
}

export function typeOfLive(live: LiveObject): string {
  return typeOf(groupKindOf(live));
}

export function isOwnedBy({ metadata }: LiveObject, owner: LiveObject): boolean {
  return metadata.ownerReferences?.some(({ uid }) => uid === owner.metadata.uid) ?? false;
}

export function controllerUidOf({ metadata }: LiveObject): string | undefined {
  return metadata.ownerReferences?.find((owner) => 'controller' in owner && owner.controller === true)?.uid;
}
