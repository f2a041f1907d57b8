import { listAt, recordAt, textAt, textsAt, type Json } from './json.ts';
import type { StringMap } from './object.ts';

export function isGlob(pattern: string): boolean {
  return pattern.includes('*') || pattern.includes('?');
}

/** `*` is any run of characters and `?` any one. No regular expression, so no pattern can be slow. */
export function matchesGlob(pattern: string, text: string): boolean {
  let at = 0;
  let afterStar = -1;
  let starStart = 0;
  for (let i = 0; i < text.length;) {
    if (pattern[at] === '*') [afterStar, starStart] = [++at, i];
    else if (pattern[at] === '?' || pattern[at] === text[i]) [at, i] = [at + 1, i + 1];
    else if (afterStar >= 0) [at, i] = [afterStar, ++starStart];
    else return false;
  }
  while (pattern[at] === '*') at++;
  return at === pattern.length;
}

export function hasLabels(labels: StringMap, wanted: Readonly<Record<string, Json | undefined>>): boolean {
  for (const key in wanted) if (labels[key] !== wanted[key]) return false;
  return true;
}

/** A Kubernetes label selector. An absent or empty one matches everything. */
export function matchesLabelSelector(selector: Json | undefined, labels: StringMap): boolean {
  return (
    hasLabels(labels, recordAt(selector, 'matchLabels')) &&
    listAt(selector, 'matchExpressions').every((expression) => {
      const value = textAt(labels, textAt(expression, 'key') ?? '');
      const isListed = value !== undefined && textsAt(expression, 'values').includes(value);
      switch (textAt(expression, 'operator')) {
        case 'In':
          return isListed;
        case 'NotIn':
          return !isListed;
        case 'Exists':
          return value !== undefined;
        case 'DoesNotExist':
          return value === undefined;
        default:
          return false;
      }
    })
  );
}
