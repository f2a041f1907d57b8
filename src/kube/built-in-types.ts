import { typeOf } from '../model/object.ts';

interface BuiltInType {
  readonly group: string;
  readonly version: string;
  readonly kind: string;
  readonly plural: string;
  readonly namespaced: boolean;
  readonly shortNames: readonly string[];
}

/** Each entry is `Kind` or `Kind:short:names`. A test holds the table to a real API server's discovery. */
const KINDS: Readonly<Record<string, { namespaced?: string; cluster?: string }>> = {
  '/v1': {
    namespaced: `ConfigMap:cm Endpoints:ep Event:ev LimitRange:limits PersistentVolumeClaim:pvc Pod:po PodTemplate
      ReplicationController:rc ResourceQuota:quota Secret ServiceAccount:sa Service:svc`,
    cluster: 'Namespace:ns Node:no PersistentVolume:pv',
  },
  'admissionregistration.k8s.io/v1': {
    cluster: `MutatingWebhookConfiguration ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding
      ValidatingWebhookConfiguration`,
  },
  'apiextensions.k8s.io/v1': { cluster: 'CustomResourceDefinition:crd:crds' },
  'apiregistration.k8s.io/v1': { cluster: 'APIService' },
  'apps/v1': { namespaced: 'ControllerRevision DaemonSet:ds Deployment:deploy ReplicaSet:rs StatefulSet:sts' },
  'autoscaling/v2': { namespaced: 'HorizontalPodAutoscaler:hpa' },
  'batch/v1': { namespaced: 'CronJob:cj Job' },
  'certificates.k8s.io/v1': { cluster: 'CertificateSigningRequest:csr' },
  'coordination.k8s.io/v1': { namespaced: 'Lease' },
  'discovery.k8s.io/v1': { namespaced: 'EndpointSlice' },
  'events.k8s.io/v1': { namespaced: 'Event:ev' },
  'flowcontrol.apiserver.k8s.io/v1': { cluster: 'FlowSchema PriorityLevelConfiguration' },
  'networking.k8s.io/v1': {
    namespaced: 'Ingress:ing NetworkPolicy:netpol',
    cluster: 'IngressClass IPAddress:ip ServiceCIDR',
  },
  'node.k8s.io/v1': { cluster: 'RuntimeClass' },
  'policy/v1': { namespaced: 'PodDisruptionBudget:pdb' },
  'rbac.authorization.k8s.io/v1': { namespaced: 'Role RoleBinding', cluster: 'ClusterRole ClusterRoleBinding' },
  'resource.k8s.io/v1': { namespaced: 'ResourceClaim ResourceClaimTemplate', cluster: 'DeviceClass ResourceSlice' },
  'scheduling.k8s.io/v1': { cluster: 'PriorityClass:pc' },
  'storage.k8s.io/v1': {
    namespaced: 'CSIStorageCapacity',
    cluster: 'CSIDriver CSINode StorageClass:sc VolumeAttachment VolumeAttributesClass:vac',
  },
};

export function conventionalPlural(kind: string): string {
  if (kind === 'Endpoints') return 'endpoints';
  const stem = kind.toLowerCase().replace(/(?<![aeiou])y$/, 'ie');
  return `${stem.replace(/(s|x|ch|sh)$/, '$1e')}s`;
}

export const BUILT_IN_TYPES: readonly BuiltInType[] = Object.entries(KINDS).flatMap(([apiVersion, scopes]) => {
  const [group = '', version = ''] = apiVersion.split('/');
  return Object.entries(scopes).flatMap(([scope, entries]) =>
    entries.split(/\s+/).map((entry) => {
      const [kind = '', ...shortNames] = entry.split(':');
      return { group, version, kind, plural: conventionalPlural(kind), namespaced: scope === 'namespaced', shortNames };
    }),
  );
});

const BY_TYPE = new Map(BUILT_IN_TYPES.map((type) => [typeOf(type), type]));

export function builtInType(group: string, kind: string): BuiltInType | undefined {
  return BY_TYPE.get(typeOf({ group, kind }));
}
