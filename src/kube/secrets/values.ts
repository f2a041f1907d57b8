import { distinct } from '../../model/collections.ts';
import { isRecord, recordAt, textAt, type Json, type JsonObject } from '../../model/json.ts';
import { leavesOf, type KeyValue } from './inner-values.ts';

/** The fields of a Secret that hold none of its values. Any other may be a misspelt `data`. */
export const PUBLIC_SECRET_FIELDS: readonly string[] = ['apiVersion', 'kind', 'metadata', 'type', 'immutable'];

export interface SecretValue {
  readonly key: string;
  readonly bytes: Buffer;
}

export function asSecretValue([key, text]: KeyValue): SecretValue {
  return { key, bytes: Buffer.from(text) };
}

export function secretValuesOf(secret: JsonObject): SecretValue[] {
  const data = [...secretDataOf(secret)].map(([key, bytes]) => ({ key, bytes }));
  return [...data, ...miswrittenValuesOf(secret).map(asSecretValue)];
}

export function secretDataOf(secret: JsonObject): Map<string, Buffer> {
  const decoded = (field: string, encoding: BufferEncoding): [string, Buffer][] =>
    Object.entries(recordAt(secret, field)).flatMap(([key, value]) =>
      value === undefined || value === null || typeof value === 'object'
        ? []
        : [[key, Buffer.from(String(value), encoding)]],
    );
  return new Map([...decoded('data', 'base64'), ...decoded('stringData', 'utf8')]);
}

/** The likely values of a malformed Secret: unencoded, nested, or under a misspelt or misplaced field. */
function miswrittenValuesOf(secret: JsonObject): KeyValue[] {
  const fields = [
    ...Object.entries(secret).filter(([field]) => !PUBLIC_SECRET_FIELDS.includes(field)),
    ...Object.entries(recordAt(secret, 'metadata')).filter(([field]) => /data$/i.test(field)),
  ];
  const isWellWritten = (field: string, value: Json | undefined): boolean =>
    typeof value === 'string' &&
    (field === 'stringData' || (field === 'data' && Buffer.from(value, 'base64').toString('base64') === value));
  return fields.flatMap(([field, values]) =>
    isRecord(values)
      ? Object.entries(values).flatMap(([key, value]) => (isWellWritten(field, value) ? [] : leavesOf(value, key)))
      : leavesOf(values),
  );
}

/** The Secrets that a pod's spec takes by `env`, `envFrom` or a volume. */
export function secretsNamedIn(spec: Json | undefined): string[] {
  if (Array.isArray(spec)) return distinct(spec.flatMap(secretsNamedIn));
  if (!isRecord(spec)) return [];
  const named = ['secretKeyRef', 'secretRef', 'secret'].flatMap(
    (field) => textAt(spec, field, 'name') ?? textAt(spec, field, 'secretName') ?? [],
  );
  return distinct([...named, ...Object.values(spec).flatMap(secretsNamedIn)]);
}
