import { SHARD_LABEL } from '../../controller-runtime/shard.ts';
import { RELEASE_NAME, RELEASE_NAMESPACE } from '../../kube/helm-releases.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { bodyWithoutRepeats } from '../../kube/repeated-items.ts';
import { ENO_PREFIX } from '../../model/eno/annotations.ts';
import { isRecord, recordAt, type JsonObject } from '../../model/json.ts';
import type { KubeObject, StringMap } from '../../model/object.ts';
import type { StackId } from '../../model/stack.ts';
import { HOOK_RUN, STACK_ANNOTATION, STACK_LABEL, stackKeyOf, stackLabelOf } from '../../revision/ownership.ts';

/** The server sets these metadata fields. A manifest that was saved from a cluster has them. */
const SERVER_FIELDS = new Set(
  `uid resourceVersion generation creationTimestamp deletionTimestamp deletionGracePeriodSeconds managedFields selfLink
  generateName`.split(/\s+/),
);

export type Body = JsonObject & { metadata: JsonObject };

/** Returns the request body for a manifest, with the ownership annotation and label. It shares nested values. */
export function requestBodyOf(object: KubeObject, namespace: string, id: StackId, hookRun?: string): Body {
  const { status: _status, ...body } = bodyWithoutRepeats(object);
  const written = Object.entries(recordAt(body, 'metadata')).filter(([field]) => !SERVER_FIELDS.has(field));
  const metadata = {
    ...Object.fromEntries(written),
    name: object.name,
    namespace: namespace || undefined,
    labels: { ...withoutEnoKeys(object.labels), [STACK_LABEL]: stackLabelOf(id) },
    annotations: { ...withoutEnoKeys(object.annotations), [STACK_ANNOTATION]: stackKeyOf(id), [HOOK_RUN]: hookRun },
  };
  return { ...(object.type === 'Secret' ? withDataOnly(body) : body), metadata };
}

/** Eno's keys are instructions to the deployer, and Eno strips them too. */
function withoutEnoKeys(map: StringMap): StringMap {
  return Object.fromEntries(Object.entries(map).filter(([key]) => !key.startsWith(ENO_PREFIX)));
}

/** Moves `stringData` into `data`, because the server never removes a key that was dropped from `stringData`. */
function withDataOnly(secret: JsonObject): JsonObject {
  const { stringData, ...rest } = secret;
  if (!isRecord(stringData) || Object.values(stringData).some((value) => typeof value !== 'string')) return secret;
  const encoded = Object.entries(stringData).map(([key, text]) => [
    key,
    Buffer.from(text as string).toString('base64'),
  ]);
  return { ...rest, data: { ...recordAt(secret, 'data'), ...(Object.fromEntries(encoded) as JsonObject) } };
}

/** Diffs leave these out. kubectl's annotation repeats the whole object, including a Secret's values. */
const BOOKKEEPING = new Set([
  ...[STACK_ANNOTATION, STACK_LABEL, HOOK_RUN, SHARD_LABEL],
  'kubectl.kubernetes.io/last-applied-configuration',
  'deployment.kubernetes.io/revision',
  'deprecated.daemonset.template.generation',
  RELEASE_NAME,
  RELEASE_NAMESPACE,
]);

/** Returns an object without its status, and without the bookkeeping of the server and of deployers. */
export function comparable(object: JsonObject): JsonObject {
  const { status: _status, ...rest } = object;
  const { name, namespace, finalizers, ownerReferences } = recordAt(object, 'metadata');
  const [labels, annotations] = ['labels', 'annotations'].map((field) => {
    const entries = Object.entries(recordAt(object, 'metadata', field)).filter(([key]) => !BOOKKEEPING.has(key));
    return entries.length > 0 ? Object.fromEntries(entries) : undefined;
  });
  const metadata = Object.entries({ name, namespace, labels, annotations, finalizers, ownerReferences });
  return { ...rest, metadata: Object.fromEntries(metadata.filter(([, value]) => value !== undefined)) };
}

/** Returns what a PUT of the body would leave: the body, with the live status and server-set metadata. */
export function replacementOf(live: LiveObject, body: Body): JsonObject {
  const kept = Object.entries(live.metadata).filter(([field]) => SERVER_FIELDS.has(field));
  return { ...body, status: live.status, metadata: { ...body.metadata, ...Object.fromEntries(kept) } };
}
