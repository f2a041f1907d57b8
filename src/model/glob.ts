export function isGlob(pattern: string): boolean {
  return pattern.includes('*') || pattern.includes('?');
}

/** `*` is any run of characters and `?` any one. No regular expression, so no pattern can be slow. */
export function matchesGlob(pattern: string, text: string): boolean {
  if (!isGlob(pattern)) return pattern === text;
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
