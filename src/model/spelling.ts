import { closest, distance } from 'fastest-levenshtein';

/** `; did you mean X?`, or nothing if no candidate is near. */
export function didYouMean(word: string, candidates: readonly string[]): string {
  const nearest = candidates.length > 0 && word.length < 100 ? closest(word, candidates) : undefined;
  return nearest && distance(word, nearest) <= Math.max(2, word.length / 4) ? `; did you mean ${nearest}?` : '';
}
