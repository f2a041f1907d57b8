import { CRD } from '../../kube/crd.ts';
import { typeOfLive, type LiveObject } from '../../kube/live-object.ts';
import { applyMergePatch, isSameJson } from '../../kube/merge-patch.ts';
import {
  listAt,
  numberAt,
  recordAt,
  textAt,
  textsAt,
  toJsonText,
  valueAt,
  type Json,
  type JsonObject,
} from '../../model/json.ts';
import type { StatusCause, WriteOptions } from '../port.ts';
import { notServed } from './api-errors.ts';
import { SCALABLE, type ScalePaths, type Served } from './kinds.ts';

// What the API server defaults, lets through and validates for particular kinds. Kubernetes calls these strategies.

const WITHOUT_GENERATION =
  /^(ConfigMap|Secret|Service|ServiceAccount|Namespace|PersistentVolume(Claim)?|Lease\.coordination\.k8s\.io|\w+\.rbac\.authorization\.k8s\.io)$/;

/** Sets only those defaults that affect a deployer. */
export function withDefaults(type: string, object: JsonObject): JsonObject {
  const metadata = { ...recordAt(object, 'metadata') };
  for (const field of ['labels', 'annotations', 'finalizers', 'ownerReferences']) {
    if (isSameJson(metadata[field], {}) || isSameJson(metadata[field], [])) delete metadata[field];
  }
  const result: JsonObject = { ...object, metadata };
  if (type === 'Secret') {
    for (const [key, text] of Object.entries(recordAt(object, 'stringData'))) {
      if (typeof text === 'string')
        result.data = applyMergePatch(result.data, { [key]: Buffer.from(text).toString('base64') });
    }
    delete result.stringData;
    result.type ??= 'Opaque';
  }
  if ((type === 'Secret' || type === 'ConfigMap') && isSameJson(result.data, {})) delete result.data;
  if (type === 'Namespace')
    metadata.labels = applyMergePatch(metadata.labels, { 'kubernetes.io/metadata.name': metadata.name });
  if (SCALABLE.has(type) && valueAt(object, 'spec', 'replicas') === undefined) {
    result.spec = applyMergePatch(result.spec, { replicas: 1 });
  }
  return result;
}

/** The fields that no client may set. */
export function serverFields(type: string, live: LiveObject | undefined): JsonObject {
  if (type !== 'Namespace') return {};
  return live ? { spec: live.spec } : { spec: { finalizers: ['kubernetes'] }, status: { phase: 'Active' } };
}

export function generationOf(served: Served, live: LiveObject | undefined, next: LiveObject): number | undefined {
  const type = typeOfLive(next);
  if (WITHOUT_GENERATION.test(type)) return undefined;
  if (!live) return 1;
  const intent = (object: LiveObject): JsonObject => ({
    ...object,
    apiVersion: undefined,
    // A Deployment copies its annotations to its ReplicaSets, so changing them raises its generation.
    metadata: type === 'Deployment.apps' ? object.metadata.annotations : undefined,
    status: served.hasStatus ? undefined : object.status,
  });
  return (live.metadata.generation ?? 0) + (isSameJson(intent(live), intent(next)) ? 0 : 1);
}

/** The part of a request's body that its subresource may write, in the shape of the whole object. */
export function effectiveBody(served: Served, subresource: WriteOptions['subresource'], body: JsonObject): JsonObject {
  if (subresource === undefined) return served.hasStatus ? { ...body, status: undefined } : body;
  const { uid, resourceVersion } = recordAt(body, 'metadata');
  const metadata = { uid, resourceVersion };
  if (subresource === 'status' && served.hasStatus) {
    // For a custom kind the server puts back the stored metadata before it validates, so a wrong uid goes unnoticed.
    return { metadata: served.definition ? { resourceVersion } : metadata, status: body.status };
  }
  if (subresource === 'status' || !served.scale) throw notServed();
  const replicas = valueAt(body, 'spec', 'replicas');
  if (replicas === undefined) return { metadata };
  return {
    metadata,
    ...(served.scale.spec.reduceRight<Json>((value, field) => ({ [field]: value }), replicas) as JsonObject),
  };
}

export function scaleOf(object: LiveObject, paths: ScalePaths): LiveObject {
  const { name, namespace, uid, resourceVersion, creationTimestamp } = object.metadata;
  return {
    apiVersion: 'autoscaling/v1',
    kind: 'Scale',
    metadata: { name, namespace, uid, resourceVersion, creationTimestamp },
    spec: { replicas: numberAt(object, ...paths.spec) || undefined },
    status: { replicas: numberAt(object, ...paths.status) ?? 0 },
  };
}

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
