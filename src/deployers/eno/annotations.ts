import { DELETION_STRATEGY } from '../../model/eno/annotations.ts';
import { affectedObjectOf } from '../../model/eno/patch.ts';
import type { KubeObject } from '../../model/object.ts';
import { parseInteger } from '../contract/annotation-rule.ts';

export const READINESS_GROUP = 'eno.azure.io/readiness-group';

export const DELETION_GROUP = 'eno.azure.io/deletion-group';

/** Eno applies these kinds first and deletes them last, unless an object names its group. */
const EARLY_KINDS = new Set(
  `Namespace PriorityClass NetworkPolicy ResourceQuota LimitRange PodSecurityPolicy PodDisruptionBudget ServiceAccount
  Secret ConfigMap StorageClass PersistentVolume PersistentVolumeClaim CustomResourceDefinition ClusterRole
  ClusterRoleBinding Role RoleBinding Service EtcdCluster`.split(/\s+/),
);

export function readinessGroupOf(object: KubeObject): number {
  return parseInteger(object.annotations[READINESS_GROUP]) ?? (isEarlyKind(object) ? -100 : 0);
}

export function deletionGroupOf(object: KubeObject): number | undefined {
  return parseInteger(object.annotations[DELETION_GROUP]) ?? (isEarlyKind(object) ? 100 : undefined);
}

function isEarlyKind(object: KubeObject): boolean {
  return EARLY_KINDS.has(affectedObjectOf(object).kind);
}

export function strategyOf({ annotations }: Pick<KubeObject, 'annotations'>): string | undefined {
  return annotations[DELETION_STRATEGY]?.toLowerCase();
}

export function hasReadinessCheck({ annotations }: KubeObject): boolean {
  return Object.keys(annotations).some((key) => /^eno\.azure\.io\/readiness(-|$)/.test(key) && key !== READINESS_GROUP);
}
