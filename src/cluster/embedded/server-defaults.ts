// What the API server does to objects of particular kinds as it stores them.
import { typeOfLive, type LiveObject } from '../../kube/live-object.ts';
import { applyMergePatch, isSameJson } from '../../kube/merge-patch.ts';
import { recordAt, valueAt, type JsonObject } from '../../model/json.ts';
import { SCALABLE, type Served } from './kinds.ts';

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
