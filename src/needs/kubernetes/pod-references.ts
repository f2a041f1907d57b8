import { CLAIM, STORAGE_CLASS } from '../../kube/volumes.ts';
import { isRecord, listAt, textAt, valueAt, type Json, type Path } from '../../model/json.ts';
import type { Workload } from '../../model/workload.ts';
import type { ReasonWording } from '../builder/needs-builder.ts';

/** A field of a pod spec that names another object. `*` is every item of a list. */
interface Field {
  readonly path: Path;
  readonly type: string;
  /** With `admit` the API server rejects the pod while the object is missing. With `ready` the pod cannot start. */
  readonly to: 'admit' | 'ready';
  readonly because: ReasonWording;
}

const field = (path: string, type: string, because: ReasonWording, to: Field['to'] = 'ready'): Field => ({
  path: path.split('.'),
  type,
  to,
  because,
});
const MOUNTED: ReasonWording = (target) => `Its pods mount ${target}.`;
const IN_ENVIRONMENT: ReasonWording = (target) => `Its containers take environment variables from ${target}.`;
const FOR_DRIVER = 'A volume of its pods is mounted with these credentials.';

const FIELDS: readonly Field[] = [
  field('priorityClassName', 'PriorityClass.scheduling.k8s.io', 'A pod of an unknown priority is refused.', 'admit'),
  field('runtimeClassName', 'RuntimeClass.node.k8s.io', 'A pod of an unknown runtime class is refused.', 'admit'),
  field('imagePullSecrets.*.name', 'Secret', 'Its images are pulled with these credentials.'),
  field('resourceClaims.*.resourceClaimName', 'ResourceClaim.resource.k8s.io', 'Its pods claim a device.'),
  field(
    'resourceClaims.*.resourceClaimTemplateName',
    'ResourceClaimTemplate.resource.k8s.io',
    'Its pods claim a device.',
  ),
  field('volumes.*.configMap.name', 'ConfigMap', MOUNTED),
  field('volumes.*.secret.secretName', 'Secret', MOUNTED),
  field('volumes.*.persistentVolumeClaim.claimName', CLAIM, MOUNTED),
  field('volumes.*.projected.sources.*.configMap.name', 'ConfigMap', MOUNTED),
  field('volumes.*.projected.sources.*.secret.name', 'Secret', MOUNTED),
  field('volumes.*.projected.sources.*.clusterTrustBundle.name', 'ClusterTrustBundle.certificates.k8s.io', MOUNTED),
  field('volumes.*.ephemeral.volumeClaimTemplate.spec.storageClassName', STORAGE_CLASS, 'It provisions a volume.'),
  field('volumes.*.csi.driver', 'CSIDriver.storage.k8s.io', 'An inline volume needs its driver to be registered.'),
  field('volumes.*.csi.nodePublishSecretRef.name', 'Secret', FOR_DRIVER),
  field(
    'volumes.*.csi.volumeAttributes.secretProviderClass',
    'SecretProviderClass.secrets-store.csi.x-k8s.io',
    MOUNTED,
  ),
  field('volumes.*.azureFile.secretName', 'Secret', FOR_DRIVER),
  field('volumes.*.glusterfs.endpoints', 'Endpoints', MOUNTED),
  ...['cephfs', 'cinder', 'flexVolume', 'iscsi', 'rbd', 'scaleIO', 'storageos'].map((plugin) =>
    field(`volumes.*.${plugin}.secretRef.name`, 'Secret', FOR_DRIVER),
  ),
  ...['initContainers', 'containers'].flatMap((containers) => [
    field(`${containers}.*.envFrom.*.configMapRef.name`, 'ConfigMap', IN_ENVIRONMENT),
    field(`${containers}.*.envFrom.*.secretRef.name`, 'Secret', IN_ENVIRONMENT),
    field(`${containers}.*.env.*.valueFrom.configMapKeyRef.name`, 'ConfigMap', IN_ENVIRONMENT),
    field(`${containers}.*.env.*.valueFrom.secretKeyRef.name`, 'Secret', IN_ENVIRONMENT),
  ]),
];

/** The fields form a tree, so that one walk of a pod spec visits only the fields that it has. */
interface Branch {
  readonly next: Map<string | number, Branch>;
  field?: Field;
}
const ROOT: Branch = { next: new Map() };
for (const entry of FIELDS) {
  let branch = ROOT;
  for (const step of entry.path) {
    if (!branch.next.has(step)) branch.next.set(step, { next: new Map() });
    branch = branch.next.get(step)!;
  }
  branch.field = entry;
}

interface PodReference extends Field {
  readonly name: string;
  readonly optional: boolean;
}

/** Lists each object that a workload's pods refer to, once. `path` leads from the manifest's root to the field. */
export function podReferences({ object, spec, specPath }: Workload): PodReference[] {
  const found = new Map<string, PodReference>();
  const claimTemplates = listAt(object.body, 'spec', 'volumeClaimTemplates');
  const path = [...specPath];

  const walk = (value: Json | undefined, branch: Branch, parent: Json | undefined): void => {
    if (branch.field && typeof value === 'string' && value !== '') {
      const key = `${branch.field.type}|${value}`;
      const optional = valueAt(parent, 'optional') === true;
      if (found.get(key)?.optional ?? true) found.set(key, { ...branch.field, path: [...path], name: value, optional });
    } else if (Array.isArray(value) || isRecord(value)) {
      for (const [key, child] of Array.isArray(value) ? value.entries() : Object.entries(value)) {
        const next = branch.next.get(typeof key === 'number' ? '*' : key);
        if (!next || (path.at(-1) === 'volumes' && isReplaced(child, claimTemplates))) continue;
        path.push(key);
        walk(child, next, value);
        path.pop();
      }
    }
  };
  walk(spec, ROOT, undefined);
  return [...found.values()];
}

/** A StatefulSet's claim template replaces the volume of the same name. */
function isReplaced(volume: Json | undefined, claimTemplates: readonly Json[]): boolean {
  return claimTemplates.some((template) => textAt(template, 'metadata', 'name') === textAt(volume, 'name'));
}
