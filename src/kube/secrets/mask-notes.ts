import { isAddressKey, isOrdinary, isPlainWord, readsAsWords } from './classify.ts';
import { innerValuesOf } from './inner-values.ts';
import { maskerOfValues, type Masker, type SecretValue } from './mask.ts';
import type { TextSpan } from './text-search.ts';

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
