import { isRecord, textAt, type JsonObject } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { readsAsWords } from './classify.ts';
import { maskerOfValues, secretValuesOf, type Masker } from './mask.ts';

/** Masks the Secrets' values in text that Tideway did not write: a log, a message, another object. `names` stay. */
export function maskerOf(secrets: readonly JsonObject[], names?: ReadonlySet<string>): Masker {
  return maskerOfValues(secrets.flatMap(secretValuesOf), { names });
}

/**
 * Masks a sentence of Tideway's own, which may quote a field of a manifest. It leaves the values that read as words,
 * such as `ready`, so a message from elsewhere must pass through `maskerOf` before it is put in the sentence.
 */
export function sentenceMaskerOf(secrets: readonly JsonObject[], names?: ReadonlySet<string>): Masker {
  return maskerOfValues(secrets.flatMap(secretValuesOf), { names, spares: readsAsWords });
}

/**
 * Masks a Secret's values in the server's refusal of it. A value of the wrong type is quoted in Go syntax, so that part
 * is cut.
 */
export function withoutSecrets(message: string, { type, body }: KubeObject): string {
  return type === 'Secret' ? maskerOf([body])(message.replace(/, got .*/s, '')) : message;
}

/** Plain data with every text in it masked. */
export function maskedThroughout<T>(value: T, mask: Masker): T {
  if (typeof value === 'string') return mask(value) as T;
  if (Array.isArray(value)) return value.map((item: unknown) => maskedThroughout(item, mask)) as T;
  if (!isRecord(value) || Object.getPrototypeOf(value) !== Object.prototype) return value;
  const isIdentity = textAt(value, 'kind') !== undefined && textAt(value, 'name') !== undefined;
  if (isIdentity && 'group' in value) return value;
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, maskedThroughout(inner, mask)])) as T;
}
