import { isRecord, type Json } from '../model/json.ts';

const LONG_TEXT = 4096;

/**
 * Replaces each long text in `copy` with the equal one that `original` has at the same path. No value changes, but
 * memory then holds once what the server has sent back.
 */
export function shareTexts(copy: Json | undefined, original: Json | undefined): void {
  if (!isRecord(copy) || !isRecord(original)) return;
  for (const key in original) {
    const value = original[key];
    if (typeof value !== 'string') shareTexts(copy[key], value);
    else if (value.length >= LONG_TEXT && copy[key] === value) copy[key] = value;
  }
}
