import { isRecord, valueAt, type Json, type JsonObject, type Path } from '../model/json.ts';
import { CRD } from './crd.ts';
import { parseQuantity } from './quantity.ts';

const RBAC = 'rbac.authorization.k8s.io';

/** By type, the fields that the API server does not let an update change. */
const IMMUTABLE_FIELDS = new Map(
  Object.entries({
    'Deployment.apps': 'spec.selector',
    'DaemonSet.apps': 'spec.selector',
    'ReplicaSet.apps': 'spec.selector',
    'StatefulSet.apps': 'spec.selector spec.serviceName spec.podManagementPolicy spec.volumeClaimTemplates',
    'Job.batch': 'spec.selector spec.template spec.completionMode spec.podFailurePolicy',
    Service: 'spec.clusterIP',
    Secret: 'type',
    PersistentVolumeClaim: 'spec.storageClassName spec.accessModes spec.volumeMode spec.volumeName spec.selector',
    PersistentVolume: 'spec.volumeMode spec.hostPath spec.nfs spec.local spec.csi.driver spec.csi.volumeHandle',
    ResourceQuota: 'spec.scopes',
    [`RoleBinding.${RBAC}`]: 'roleRef',
    [`ClusterRoleBinding.${RBAC}`]: 'roleRef',
    'StorageClass.storage.k8s.io': 'provisioner parameters reclaimPolicy volumeBindingMode',
    'CSIDriver.storage.k8s.io': 'spec.attachRequired spec.volumeLifecycleModes',
    'PriorityClass.scheduling.k8s.io': 'value preemptionPolicy',
    'RuntimeClass.node.k8s.io': 'handler',
    'IngressClass.networking.k8s.io': 'spec.controller',
    [CRD]: 'spec.group spec.scope spec.names.kind spec.names.plural',
  }).map(([type, fields]) => [type, fields.split(' ').map((field) => field.split('.'))]),
);
const FROZEN_DATA = [['data'], ['binaryData'], ['stringData'], ['immutable']];

/**
 * Where two manifests of one object surely differ in an immutable field. A value that only one of them states may be
 * the server's default, and so does not count, unless it is an entry of a map that has no defaults.
 */
export function immutableChanges(type: string, before: JsonObject, after: JsonObject): Path[] {
  // The scheduling fields and resources of a suspended Job's pods may change.
  if (type === 'Job.batch' && valueAt(before, 'spec', 'suspend') === true) return [];
  const isFrozen = (type === 'ConfigMap' || type === 'Secret') && before.immutable === true;
  return [...(IMMUTABLE_FIELDS.get(type) ?? []), ...(isFrozen ? FROZEN_DATA : [])]
    .map((path) => differenceAt(path, valueAt(before, ...path), valueAt(after, ...path)))
    .filter((path) => path !== undefined);
}

const WITHOUT_DEFAULTS: Path = ['matchLabels', 'labels', 'annotations', 'parameters', 'data', 'stringData'];

function differenceAt(path: Path, before: Json | undefined, after: Json | undefined): Path | undefined {
  const isEntry = WITHOUT_DEFAULTS.includes(path.at(-2) ?? '');
  if (before == null || after == null) return isEntry && before != after ? path : undefined;
  if (Array.isArray(before) && Array.isArray(after)) {
    if (before.length !== after.length) return path;
    return before.map((item, index) => differenceAt([...path, index], item, after[index])).find(Boolean);
  }
  if (isRecord(before) && isRecord(after)) {
    const keys = Object.keys({ ...before, ...after });
    return keys.map((key) => differenceAt([...path, key], valueAt(before, key), valueAt(after, key))).find(Boolean);
  }
  if (typeof before === 'object' || typeof after === 'object') return path;
  const [was, is] = [before, after].map(
    (value) => (path.includes('resources') && parseQuantity(`${value}`)) || `${value}`,
  );
  return was === is || was === '' || is === '' ? undefined : path;
}
