import { closest, distance } from 'fastest-levenshtein';

/** The candidate that takes the fewest edits to reach, if it takes at most `most`. */
export function nearestTo(
  word: string,
  candidates: readonly string[],
  most = Math.max(2, word.length / 4),
): string | undefined {
  const nearest = candidates.length > 0 && word.length < 100 ? closest(word, candidates) : undefined;
  return nearest && distance(word, nearest) <= most ? nearest : undefined;
}

/** `; did you mean X?`, or nothing if no candidate is near. */
export function didYouMean(word: string, candidates: readonly string[]): string {
  const nearest = nearestTo(word, candidates);
  return nearest ? `; did you mean ${nearest}?` : '';
}
