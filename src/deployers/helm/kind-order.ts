import { ranking } from '../../graph/sequence.ts';
import { compareText } from '../../model/collections.ts';
import type { KubeObject } from '../../model/object.ts';

const COMMON = `PriorityClass Namespace NetworkPolicy ResourceQuota LimitRange PodSecurityPolicy PodDisruptionBudget
  ServiceAccount Secret SecretList ConfigMap StorageClass PersistentVolume PersistentVolumeClaim
  CustomResourceDefinition ClusterRole ClusterRoleList ClusterRoleBinding ClusterRoleBindingList Role RoleList
  RoleBinding RoleBindingList Service DaemonSet Pod ReplicationController ReplicaSet Deployment
  HorizontalPodAutoscaler StatefulSet Job CronJob IngressClass Ingress APIService`.split(/\s+/);
const KINDS = { 3: COMMON, 4: [...COMMON, 'MutatingWebhookConfiguration', 'ValidatingWebhookConfiguration'] };

export function inInstallOrder(objects: readonly KubeObject[], version: 3 | 4): KubeObject[] {
  return sorted(objects, KINDS[version]);
}

/** Helm reverses the install order, except that Services go early and unlisted kinds still go last. */
export function inUninstallOrder(objects: readonly KubeObject[], version: 3 | 4): KubeObject[] {
  const kinds = KINDS[version].filter((kind) => kind !== 'Service').reverse();
  return sorted(objects, kinds.toSpliced(kinds.indexOf('CronJob'), 0, 'Service'));
}

function sorted(objects: readonly KubeObject[], kinds: readonly string[]): KubeObject[] {
  const rank = ranking([...kinds, '*'].join(' '));
  return objects.toSorted((a, b) => rank(a.kind) - rank(b.kind) || compareText(a.kind, b.kind));
}
