import { CRD } from '../../kube/crd.ts';
import { typeOfLive, type LiveObject } from '../../kube/live-object.ts';
import { isSameJson } from '../../kube/merge-patch.ts';
import { listAt, recordAt, textAt, textsAt, toJsonText, valueAt, type Json } from '../../model/json.ts';
import type { StatusCause } from '../port.ts';

const IMMUTABLE: Record<string, string[]> = {
  'Job.batch': ['spec.template'],
  'Deployment.apps': ['spec.selector'],
  'DaemonSet.apps': ['spec.selector'],
  'ReplicaSet.apps': ['spec.selector'],
  Secret: ['type'],
};
const WITH_SELECTOR = new Set(['Deployment.apps', 'StatefulSet.apps', 'DaemonSet.apps', 'ReplicaSet.apps']);
const DATA_KEY = /^[-._a-zA-Z0-9]+$/;
const CLAIM_FIXED = ['spec.accessModes', 'spec.storageClassName'];
const CLAIM_REFUSAL =
  'spec is immutable after creation except resources.requests and volumeAttributesClassName for bound claims';
const STATEFUL_SET_FIXED = ['spec.selector', 'spec.serviceName', 'spec.volumeClaimTemplates'];
const STATEFUL_SET_REFUSAL =
  "updates to statefulset spec for fields other than 'replicas', 'ordinals', 'template', 'updateStrategy', " +
  "'revisionHistoryLimit', 'persistentVolumeClaimRetentionPolicy' and 'minReadySeconds' are forbidden";

/** Validates a new object. It looks for only two common mistakes. */
export function faultsOfObject(object: LiveObject): StatusCause[] {
  const type = typeOfLive(object);
  if (type === 'ConfigMap' || type === 'Secret') {
    const why = "a valid config key must consist of alphanumeric characters, '-', '_' or '.'";
    return Object.keys(recordAt(object, 'data'))
      .filter((key) => !DATA_KEY.test(key))
      .map((key) => invalidValue(`data[${key}]`, key, why));
  }
  const labels = WITH_SELECTOR.has(type) ? valueAt(object, 'spec', 'template', 'metadata', 'labels') : undefined;
  const selector = Object.entries(recordAt(object, 'spec', 'selector', 'matchLabels'));
  if (labels === undefined || selector.every(([key, value]) => valueAt(labels, key) === value)) return [];
  return [invalidValue('spec.template.metadata.labels', labels, '`selector` does not match template `labels`')];
}

/** Validates an update against the stored object. Schemas are not checked. */
export function faultsOfUpdate(live: LiveObject, next: LiveObject): StatusCause[] {
  const type = typeOfLive(live);
  const at = (object: LiveObject, field: string): Json | undefined => valueAt(object, ...field.split('.'));
  const isChanged = (field: string): boolean => !isSameJson(at(live, field), at(next, field));
  const faults: StatusCause[] = [];
  const reject = (field: string, why: string): void => {
    faults.push(invalidValue(field, at(next, field), why));
  };
  const forbid = (field: string, why: string): void => {
    faults.push({ reason: 'FieldValueForbidden', field, message: `Forbidden: ${why}` });
  };

  for (const field of ['metadata.uid', ...(IMMUTABLE[type] ?? [])].filter(isChanged))
    reject(field, 'field is immutable');
  if (type === 'StatefulSet.apps' && STATEFUL_SET_FIXED.some(isChanged)) forbid('spec', STATEFUL_SET_REFUSAL);
  if (type.endsWith('RoleBinding.rbac.authorization.k8s.io') && isChanged('roleRef'))
    reject('roleRef', 'cannot change roleRef');
  if ((type === 'ConfigMap' || type === 'Secret') && live.immutable === true) {
    for (const field of ['immutable', 'data', 'binaryData'].filter(isChanged)) {
      forbid(field, 'field is immutable when `immutable` is set');
    }
  }
  if (type === 'PersistentVolumeClaim' && CLAIM_FIXED.some((field) => at(live, field) && isChanged(field)))
    forbid('spec', CLAIM_REFUSAL);
  if (type === CRD) {
    const versions = listAt(next, 'spec', 'versions').map((version) => textAt(version, 'name'));
    textsAt(next, 'status', 'storedVersions').forEach((stored, index) => {
      if (versions.includes(stored)) return;
      faults.push(invalidValue(`status.storedVersions[${index}]`, stored, 'missing from spec.versions'));
    });
  }
  const added = next.metadata.finalizers?.filter((finalizer) => !live.metadata.finalizers?.includes(finalizer)) ?? [];
  if (live.metadata.deletionTimestamp && added.length > 0) {
    const why = 'no new finalizers can be added if the object is being deleted';
    forbid('metadata.finalizers', `${why}, found new finalizers ${toJsonText(added)}`);
  }
  return faults;
}

function invalidValue(field: string, value: Json | undefined, why: string): StatusCause {
  return { reason: 'FieldValueInvalid', field, message: `Invalid value: ${toJsonText(value ?? null)}: ${why}` };
}
