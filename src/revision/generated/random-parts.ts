import type { TextSpan } from '../../kube/secrets/text-search.ts';
import { isBalanced, isToken } from './compact-text.ts';

/** Random letters and digits often agree for one or two characters. */
const LONGEST_COINCIDENCE = 2;
/** This many equal characters show that two texts are in step again. Escapes make random parts differ in length. */
const ANCHOR = 6;
const FURTHEST_ANCHOR = 1024;

/** The stretches of the first text on which any of the others disagrees with it. All are compact texts. */
export function randomPartsOf([first, ...others]: readonly [string, ...string[]]): TextSpan[] {
  const differs = new Uint8Array(first.length);
  for (const other of others) {
    const [ours, theirs] = [first.split('\n'), other.split('\n')];
    if (ours.length !== theirs.length) markDifferences(first, other, differs);
    else {
      let offset = 0;
      for (const [index, line] of ours.entries()) {
        if (line !== theirs[index])
          markDifferences(line, theirs[index]!, differs.subarray(offset, offset + line.length));
        offset += line.length + 1;
      }
    }
  }
  const parts: { start: number; end: number }[] = [];
  for (let at = differs.indexOf(1); at >= 0; at = differs.indexOf(1, at + 1)) {
    const last = parts.at(-1);
    const isNear = last && at - last.end <= LONGEST_COINCIDENCE && /^[A-Za-z0-9]*$/.test(first.slice(last.end, at));
    if (isNear && !isToken(first[at]!) && !isToken(first[last.start]!)) last.end = at + 1;
    else parts.push({ start: at, end: at + 1 });
  }
  // Random base64 may decode to text in one render only, and cannot be taken apart then.
  const isSound = parts.every(({ start, end }) => isBalanced(first.slice(start, end)));
  return isSound ? parts : [{ start: 0, end: first.length }];
}

function markDifferences(ours: string, theirs: string, differs: Uint8Array): void {
  let [i, j] = [0, 0];
  while (i < ours.length) {
    if (ours[i] === theirs[j]) {
      [i, j] = [i + 1, j + 1];
      continue;
    }
    const areTokens = isToken(ours[i]!) && isToken(theirs.charAt(j));
    const [nextI, nextJ] = areTokens ? [i + 1, j + 1] : nextAgreement(ours, theirs, i, j);
    if (nextI - i === nextJ - j) {
      for (; i < nextI; i++, j++) if (ours[i] !== theirs[j]) differs[i] = 1;
    } else {
      // If only the other text has more here, the random part is what came just before.
      differs.fill(1, nextI === i ? Math.max(i - 1, 0) : i, nextI);
      [i, j] = [nextI, nextJ];
    }
  }
  if (j < theirs.length) differs.fill(1, -1);
}

/** The next places from which two texts agree for a while, or else those from which they agree to the end. */
function nextAgreement(ours: string, theirs: string, i: number, j: number): [number, number] {
  let best: { places: [number, number]; cost: number } | undefined;
  for (let skipped = 0; skipped < (best?.cost ?? FURTHEST_ANCHOR) && i + skipped + ANCHOR <= ours.length; skipped++) {
    const anchor = ours.slice(i + skipped, i + skipped + ANCHOR);
    if (theirs.startsWith(anchor, j + skipped)) return [i + skipped, j + skipped];
    const found = theirs.slice(j, j + 3 * skipped + 4 * ANCHOR).indexOf(anchor);
    // In a list, the same text may follow each of several random parts. The smallest shift is the right one.
    const cost = skipped + Math.abs(found - skipped);
    if (found >= 0 && cost < (best?.cost ?? Infinity)) best = { places: [i + skipped, j + found], cost };
  }
  if (best) return best.places;
  let [endI, endJ] = [ours.length, theirs.length];
  while (endI > i && endJ > j && ours[endI - 1] === theirs[endJ - 1]) [endI, endJ] = [endI - 1, endJ - 1];
  return [endI, endJ];
}
