// What a write may touch, and what its answer shows, depend on the subresource that it goes through.
import type { LiveObject } from '../../kube/live-object.ts';
import { numberAt, recordAt, valueAt, type Json, type JsonObject } from '../../model/json.ts';
import type { WriteOptions } from '../port.ts';
import { notServed } from './api-errors.ts';
import type { ScalePaths, Served } from './kinds.ts';

/** The part of a request's body that counts, in the shape of the whole object. */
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
