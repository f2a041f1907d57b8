import { distinct } from '../../model/collections.ts';
import { isRecord, recordAt, textAt, type Json, type JsonObject } from '../../model/json.ts';
import { leavesOf } from './inner-values.ts';

/** The fields of a Secret that hold none of its values. Any other may be a misspelt `data`. */
export const PUBLIC_SECRET_FIELDS: readonly string[] = ['apiVersion', 'kind', 'metadata', 'type', 'immutable'];

/** The values of a Secret, decoded. */
export function valuesOf(secret: JsonObject): Map<string, Buffer> {
  const decoded = (field: string, encoding: BufferEncoding): [string, Buffer][] =>
    Object.entries(recordAt(secret, field)).flatMap(([key, value]) =>
      value === undefined || value === null || typeof value === 'object'
        ? []
        : [[key, Buffer.from(String(value), encoding)]],
    );
  return new Map([...decoded('data', 'base64'), ...decoded('stringData', 'utf8')]);
}

/** What a Secret that is written wrongly may mean as values: unencoded, nested, or under a misspelt or misplaced field. */
export function miswrittenValuesOf(secret: JsonObject): (readonly [key: string, value: string])[] {
  const fields = [
    ...Object.entries(secret).filter(([field]) => !PUBLIC_SECRET_FIELDS.includes(field)),
    ...Object.entries(recordAt(secret, 'metadata')).filter(([field]) => /data$/i.test(field)),
  ];
  const wellWritten = (field: string, value: Json | undefined): boolean =>
    field === 'stringData' && isRecord(value) && Object.values(value).every((inner) => typeof inner === 'string');
  return fields.flatMap(([field, value]) => (wellWritten(field, value) ? [] : leavesOf(value)));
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
