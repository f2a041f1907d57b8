import type { TextSpan } from '../../kube/secrets/text-search.ts';
import { isBalanced, isToken } from './compact-text.ts';

/** What the live text has in the place of a random part. */
interface LivePart {
  readonly text: string;
  /** The text on both sides is as rendered, so the part was not cut short where the renders agreed by chance. */
  readonly isConfirmed: boolean;
}

/** The number of comparisons left, which bounds the time spent on one chart. */
export interface SearchBudget {
  steps: number;
}

interface Candidate extends TextSpan {
  readonly part: number;
  /** Compared in order; higher is better. */
  readonly rank: readonly number[];
  readonly isConfirmed: boolean;
}

const LONGEST_CONTEXT = 256;
const CONFIRMING_CONTEXT = 8;
/** Text of this length and of a random part's shape is taken for that part even if little around it matches. */
const UNMISTAKABLE_LENGTH = 12;
const CANDIDATE_COST = 64;
/** This many characters after a part mark the end of a live value of a different length. */
const DELIMITER = 3;
const ANY_TEXT = /^[ -~]+$/;
const WORD = /[A-Za-z0-9]/;
/** Where an object of JSON or an item of a YAML list begins or ends. */
const ITEM_EDGE = /[{}]|\n *- /;

/**
 * Finds each random part of a rendered text in the live text, by what stands around it. So `key=R1` is found in
 * `host=old key=R0` as `R0`, whatever became of the host. It gives `undefined` if the budget runs out.
 */
export function livePartsOf(
  rendered: string,
  parts: readonly TextSpan[],
  live: string,
  budget: SearchBudget,
): (LivePart | undefined)[] | undefined {
  if (parts[0]?.start === 0 && parts[0].end === rendered.length)
    return [live ? { text: live, isConfirmed: true } : undefined];
  const matcher = new Matcher(rendered, parts, live, budget);
  if (matcher.isUnchanged())
    return parts.map(({ start, end }) => ({ text: live.slice(start, end), isConfirmed: true }));

  if (2 * parts.length * live.length > budget.steps) return undefined;
  const candidates = parts.flatMap((span, part) => matcher.candidatesFor(span, part));
  if (budget.steps < 0) return undefined;
  candidates.sort(({ rank: a }, { rank: b }) => a.map((value, index) => b[index]! - value).find(Boolean) ?? 0);
  const found = parts.map((): Candidate | undefined => undefined);
  const taken = new Uint8Array(live.length);
  for (const candidate of candidates) {
    const { part, start, end } = candidate;
    if (found[part] || taken.subarray(start, end).includes(1)) continue;
    taken.fill(1, start, end);
    found[part] = candidate;
  }
  // Two parts with little between them may be one, unless the live text has just as little between them.
  const isApartFromNext = (part: number): boolean => {
    const gap = (parts[part + 1]?.start ?? Infinity) - parts[part]!.end;
    return gap >= CONFIRMING_CONTEXT || found[part]!.end + gap === found[part + 1]?.start;
  };
  return found.map(
    (each, part) =>
      each && { text: live.slice(each.start, each.end), isConfirmed: each.isConfirmed && isApartFromNext(part) },
  );
}

class Matcher {
  readonly #rendered: string;
  readonly #live: string;
  readonly #budget: SearchBudget;
  readonly #isRandom: Uint8Array;

  constructor(rendered: string, parts: readonly TextSpan[], live: string, budget: SearchBudget) {
    this.#rendered = rendered;
    this.#live = live;
    this.#budget = budget;
    this.#isRandom = new Uint8Array(rendered.length);
    for (const { start, end } of parts) this.#isRandom.fill(1, start, end);
  }

  /** Whether the live text differs in the random parts alone. */
  isUnchanged(): boolean {
    return this.#rendered.length === this.#live.length && this.#agreement(0, 0, 1, Infinity) > this.#live.length;
  }

  candidatesFor(span: TextSpan, part: number): Candidate[] {
    const [rendered, live] = [this.#rendered, this.#live];
    const length = span.end - span.start;
    const before = rendered.slice(Math.max(span.start - LONGEST_CONTEXT, 0), span.start);
    const after = rendered.slice(span.end, span.end + LONGEST_CONTEXT);
    const [lineBefore, lineAfter] = [before.split('\n').at(-1)!, after.split('\n')[0]!];
    const [itemBefore, itemAfter] = [before.split(ITEM_EDGE).at(-1)!, after.split(ITEM_EDGE)[0]!];
    // The word before a value is mostly its key. With no such word, the start of the line must match.
    const key = firstWordLength([...lineBefore].reverse().join(''));
    const nextWord = firstWordLength(lineAfter);
    const shape = shapeOf(rendered.slice(span.start, span.end));

    const candidates: Candidate[] = [];
    for (let start = 0; start < live.length && (this.#budget.steps -= 2) >= 0; start++) {
      const left = this.#agreement(span.start - 1, start - 1, -1);
      let end = start + length;
      let right = end <= live.length ? this.#agreement(span.end, end, 1) : 0;
      if (left + right === 0) continue;
      const hasKey = left >= key && (key > lineBefore.length || !WORD.test(live.charAt(start - key - 1)));
      if (!hasKey && !(this.#isEdge(span.start - 1, start - 1) && this.#isEdge(span.end, end))) continue;
      this.#budget.steps -= length;
      const stretch = live.slice(start, end);
      const hasShape = end <= live.length && this.#isEdge(span.end, end) && shape.test(stretch);
      const endsAlike = right >= Math.min(DELIMITER, lineAfter.length + 1);
      const isSameLength = endsAlike
        ? hasShape || (hasKey && !/[\n\u0100-\uffff]/.test(stretch))
        : hasShape && (shape !== ANY_TEXT || !hasKey);
      if (!isSameLength) {
        if (!hasKey || isToken(rendered[span.start]!)) continue;
        end = this.#endOfValue(start, lineAfter);
        right = this.#agreement(span.end, end, 1);
        if (end <= start || right === 0) continue;
      }
      const isLikely = length >= UNMISTAKABLE_LENGTH || isToken(stretch) || (lineAfter && right >= nextWord);
      if (!hasKey && !isLikely) continue;
      const text = live.slice(start, end);
      const isConfirmed =
        left >= Math.min(CONFIRMING_CONTEXT, lineBefore.length + 1) &&
        right >= Math.min(CONFIRMING_CONTEXT, lineAfter.length + 1);
      if (!isBalanced(text) || this.#isFixedText(text, isToken(text) || !isConfirmed)) continue;
      this.#budget.steps -= CANDIDATE_COST;
      const isSameItem = left >= itemBefore.length && right >= itemAfter.length;
      const rank = [Number(isSameItem), Number(hasKey), left, Number(isSameLength), right];
      candidates.push({ part, start, end, rank, isConfirmed });
    }
    return candidates;
  }

  /** How many characters match from two places on, in one direction. Reaching both ends together counts as one. */
  #agreement(ours: number, theirs: number, step: 1 | -1, most = LONGEST_CONTEXT): number {
    let count = 0;
    for (; count < most; count++, ours += step, theirs += step) {
      const [a, b] = [this.#rendered[ours], this.#live[theirs]];
      if (a === undefined || b === undefined) {
        if ((a ?? '\n') === (b ?? '\n')) count++;
        break;
      }
      if (a !== b && !(this.#isRandom[ours] && b !== '\n' && kindOf(a) === kindOf(b))) break;
    }
    this.#budget.steps -= count;
    return count;
  }

  /** Whether the live word ends here, or the rendered one goes on too. */
  #isEdge(ours: number, theirs: number): boolean {
    return !WORD.test(this.#live.charAt(theirs)) || WORD.test(this.#rendered.charAt(ours));
  }

  /** The end of a live value of another length: before what follows it in the render, or at the end of its line. */
  #endOfValue(start: number, following: string): number {
    const lineEnd = this.#live.indexOf('\n', start);
    const line = this.#live.slice(start, lineEnd < 0 ? undefined : lineEnd);
    this.#budget.steps -= line.length;
    if (!following) return start + line.length;
    // An escaped quote ends nothing.
    const unescaped = following.startsWith('"') ? line.replace(/\\./g, '__') : line;
    const ends = [DELIMITER, 1].map((count) => unescaped.indexOf(following.slice(0, count), 1));
    return start + (ends.find((end) => end > 0) ?? 0);
  }

  /** Text that is also in the fixed part of the render is not random. */
  #isFixedText(text: string, isInDoubt: boolean): boolean {
    if (!isInDoubt) return false;
    this.#budget.steps -= this.#rendered.length / CANDIDATE_COST;
    const at = this.#rendered.indexOf(text);
    return at >= 0 && !this.#isRandom[at];
  }
}

/** A random character stands for any of its kind: a token, a plain character, or the same edge of base64. */
function kindOf(character: string): string {
  return isToken(character) ? 'token' : character > '\xff' ? character : 'plain';
}

/** The length up to the end of the first word, or one more than the whole if there is no word. */
function firstWordLength(text: string): number {
  return /^\W*\w+/.exec(text)?.[0].length ?? text.length + 1;
}

function shapeOf(random: string): RegExp {
  if (isToken(random)) return /^[\u0102-\uffff]$/;
  if (/^\d+$/.test(random) && random.length > 3) return /^\d+$/;
  if (/^[A-Za-z0-9]+$/.test(random)) return /^[A-Za-z0-9]+$/;
  return /^[\w+/=-]+$/.test(random) ? /^[\w+/=-]+$/ : ANY_TEXT;
}
