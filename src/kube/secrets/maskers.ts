import { isRecord, textAt, type JsonObject } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { isAddressKey, isOrdinary, isPlainWord, readsAsWords } from './classify.ts';
import { innerValuesOf } from './inner-values.ts';
import { maskerOfValues, type Masker } from './mask.ts';
import type { TextSpan } from './text-search.ts';
import { secretValuesOf, type SecretValue } from './values.ts';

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

/** The flag or label before a user's, a database's or a namespace's name. */
const ASKS_FOR_NAME = /(\s-[Uudn] ?|(user|user ?name|login|database|dbname|namespace)[ =:]{1,8})["']?$/i;
const LONGEST_LABEL = 24;

/**
 * Masks a chart's notes, whose commands people paste. It leaves visible a user name, host or port from a Secret, and a
 * plain-word password where that word is part of an identifier or names a user.
 */
export function notesMaskerOf(values: readonly SecretValue[], names: ReadonlySet<string>): Masker {
  const isAddress = ({ key, bytes }: SecretValue): boolean => {
    const text = bytes.toString().trim();
    return isAddressKey(key) && (isOrdinary(text) || readsAsWords(text)) && innerValuesOf(key, text).length === 0;
  };
  return maskerOfValues(
    values.filter((value) => !isAddress(value)),
    { names, sparesAt: (value, text, span) => isPlainWord(value) && isUsedAsName(text, span) },
  );
}

function isUsedAsName(text: string, { start, end }: TextSpan): boolean {
  const before = text.slice(Math.max(start - LONGEST_LABEL, 0), start);
  // MySQL takes its password with no space after the flag.
  if (/(^|\s)-p$/.test(before)) return false;
  return /(\w[-_.]?|--)$/.test(before) || /^[-_]?\w/.test(text.slice(end, end + 2)) || ASKS_FOR_NAME.test(before);
}
