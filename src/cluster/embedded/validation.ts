import { toJsonText, valueAt, type Json } from '../../model/json.ts';
import type { LiveObject } from '../../model/live-object.ts';
import type { StatusCause } from '../port.ts';
import { typeOfLive } from './store.ts';
import { isSame } from './values.ts';

const IMMUTABLE: Record<string, string[]> = {
  'Job.batch': ['spec.template'],
  'Deployment.apps': ['spec.selector'],
  'DaemonSet.apps': ['spec.selector'],
  'ReplicaSet.apps': ['spec.selector'],
  Secret: ['type'],
};
const STATEFUL_SET_FIXED = ['spec.selector', 'spec.serviceName', 'spec.volumeClaimTemplates'];
const STATEFUL_SET_REFUSAL =
  "updates to statefulset spec for fields other than 'replicas', 'ordinals', 'template', 'updateStrategy', " +
  "'revisionHistoryLimit', 'persistentVolumeClaimRetentionPolicy' and 'minReadySeconds' are forbidden";

/** Why one version of an object may not follow another. Schemas are not checked. */
export function faultsOfUpdate(live: LiveObject, next: LiveObject): StatusCause[] {
  const type = typeOfLive(live);
  const at = (object: LiveObject, field: string): Json | undefined => valueAt(object, ...field.split('.'));
  const isChanged = (field: string): boolean => !isSame(at(live, field), at(next, field));
  const faults: StatusCause[] = [];
  const reject = (field: string, why: string): void => {
    const message = `Invalid value: ${toJsonText(at(next, field) ?? null)}: ${why}`;
    faults.push({ reason: 'FieldValueInvalid', field, message });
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
  const added = next.metadata.finalizers?.filter((finalizer) => !live.metadata.finalizers?.includes(finalizer)) ?? [];
  if (live.metadata.deletionTimestamp && added.length > 0) {
    const why = 'no new finalizers can be added if the object is being deleted';
    forbid('metadata.finalizers', `${why}, found new finalizers ${toJsonText(added)}`);
  }
  return faults;
}
