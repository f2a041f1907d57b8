import type { Address, ResourceType } from '../cluster/port.ts';
import { conventionalPlural } from '../kube/built-in-types.ts';
import type { LiveObject } from '../kube/live-object.ts';
import { splitApiVersion } from '../model/object.ts';

/** A namespaced type that a controller is written for, and so need not discover. */
export function knownType(apiVersion: string, kind: string): ResourceType {
  const verbs = ['get', 'list', 'watch', 'create', 'patch', 'delete'];
  return { ...splitApiVersion(apiVersion), kind, plural: conventionalPlural(kind), namespaced: true, verbs };
}

/** The same for a cluster-scoped type. */
export function clusterType(apiVersion: string, kind: string): ResourceType {
  return { ...knownType(apiVersion, kind), namespaced: false };
}

export function addressOf(type: ResourceType, { metadata }: LiveObject): Address {
  return { type, namespace: metadata.namespace ?? '', name: metadata.name };
}
