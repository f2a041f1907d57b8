import { counterpartOf } from '../../kube/field-path.ts';
import { isRecord, recordAt, type Json, type JsonObject } from '../../model/json.ts';
import { HOOK_RUN, STACK_LABEL, STACK_MARK } from '../marks.ts';

/** kubectl's annotation repeats the whole object, a Secret's values included. */
const BOOKKEEPING = new Set([
  ...[STACK_MARK, STACK_LABEL, HOOK_RUN],
  'kubectl.kubernetes.io/last-applied-configuration',
  'deployment.kubernetes.io/revision',
  'deprecated.daemonset.template.generation',
  'meta.helm.sh/release-name',
  'meta.helm.sh/release-namespace',
]);

/** An object without its status, and without what the server and deployers note on it. */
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

/** What an apply would about make of `live`, where the server cannot be asked. `former` is the manifest before. */
export function merged(live: Json | undefined, former: Json | undefined, next: Json | undefined): Json | undefined {
  if (next === undefined || next === null) {
    if (former === undefined || former === null) return live;
    const left = isRecord(former) && isRecord(live) ? (merged(live, former, {}) as JsonObject) : {};
    return Object.keys(left).length > 0 ? left : undefined;
  }
  if (Array.isArray(live) && Array.isArray(next)) {
    const before = Array.isArray(former) ? former : [];
    return next.map((item, at) => merged(counterpartOf(item, at, live), counterpartOf(item, at, before), item) ?? null);
  }
  if (!isRecord(live) || !isRecord(next)) return next;
  const fields = Object.keys({ ...live, ...next }).map((key) => [
    key,
    merged(live[key], recordAt(former)[key], next[key]),
  ]);
  return Object.fromEntries(fields.filter(([, value]) => value !== undefined)) as JsonObject;
}
