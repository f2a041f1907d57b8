// The order in which Helm sends and deletes kinds.
import { ranking, runsOf } from '../../graph/sequence.ts';
import { compareText } from '../../model/collections.ts';
import type { KubeObject } from '../../model/object.ts';

export const HELM_KINDS =
  `PriorityClass Namespace NetworkPolicy ResourceQuota LimitRange PodSecurityPolicy PodDisruptionBudget
  ServiceAccount Secret SecretList ConfigMap StorageClass PersistentVolume PersistentVolumeClaim
  CustomResourceDefinition ClusterRole ClusterRoleList ClusterRoleBinding ClusterRoleBindingList Role RoleList
  RoleBinding RoleBindingList Service DaemonSet Pod ReplicationController ReplicaSet Deployment
  HorizontalPodAutoscaler StatefulSet Job CronJob IngressClass Ingress APIService`.split(/\s+/);
export const KINDS = {
  3: HELM_KINDS,
  4: [...HELM_KINDS, 'MutatingWebhookConfiguration', 'ValidatingWebhookConfiguration'],
};

/** Helm reverses the install order, except that Services go early and unlisted kinds still go last. */
export function uninstallOrder(version: 3 | 4): string[] {
  const kinds = KINDS[version].filter((kind) => kind !== 'Service').reverse();
  return kinds.toSpliced(kinds.indexOf('CronJob'), 0, 'Service');
}

export function batchesOf(objects: readonly KubeObject[], kinds: readonly string[]): KubeObject[][] {
  const rank = ranking([...kinds, '*'].join(' '));
  const sorted = objects.toSorted((a, b) => rank(a.kind) - rank(b.kind) || compareText(a.kind, b.kind));
  return runsOf(sorted, ({ kind }) => kind);
}
