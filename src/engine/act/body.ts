import { ENO_PREFIX } from '../../model/eno/annotations.ts';
import { isRecord, recordAt, type JsonObject } from '../../model/json.ts';
import type { KubeObject, StringMap } from '../../model/object.ts';
import type { StackId } from '../../model/stack.ts';
import { HOOK_RUN, labelOf, markOf, STACK_LABEL, STACK_MARK } from '../marks.ts';

/** A manifest that was saved from a cluster has these. */
export const SERVER_FIELDS = new Set(
  `uid resourceVersion generation creationTimestamp deletionTimestamp deletionGracePeriodSeconds managedFields selfLink
  generateName`.split(/\s+/),
);

export type Body = JsonObject & { metadata: JsonObject };

export interface Addressee {
  readonly id: StackId;
  /** The stack's label, which is worked out once. */
  readonly label: string;
}

export function addresseeOf(id: StackId): Addressee {
  return { id, label: labelOf(id) };
}

/** What is sent for an object: its manifest, with the stack's mark. It shares all but its top with the manifest. */
export function bodyOf(object: KubeObject, namespace: string, { id, label }: Addressee, hookRun?: string): Body {
  const { status: _status, ...body } = object.body;
  const written = Object.entries(recordAt(body, 'metadata')).filter(([field]) => !SERVER_FIELDS.has(field));
  const metadata = {
    ...Object.fromEntries(written),
    name: object.name,
    namespace: namespace || undefined,
    labels: { ...withoutEnoKeys(object.labels), [STACK_LABEL]: label },
    annotations: { ...withoutEnoKeys(object.annotations), [STACK_MARK]: markOf(id), [HOOK_RUN]: hookRun },
  };
  return { ...(object.type === 'Secret' ? withDataOnly(body) : body), metadata };
}

/** They are instructions to the deployer, and Eno strips them too. */
function withoutEnoKeys(map: StringMap): StringMap {
  return Object.fromEntries(Object.entries(map).filter(([key]) => !key.startsWith(ENO_PREFIX)));
}

/** The server would never remove a key that was dropped from `stringData`. */
function withDataOnly(secret: JsonObject): JsonObject {
  const { stringData, ...rest } = secret;
  if (!isRecord(stringData) || Object.values(stringData).some((value) => typeof value !== 'string')) return secret;
  const encoded = Object.entries(stringData).map(([key, text]) => [
    key,
    Buffer.from(text as string).toString('base64'),
  ]);
  return { ...rest, data: { ...recordAt(secret, 'data'), ...(Object.fromEntries(encoded) as JsonObject) } };
}
