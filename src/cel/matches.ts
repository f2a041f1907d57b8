import { RE2JS } from 're2js';
import { spend } from './budget.ts';

const STEPS_PER_INSTRUCTION = 20;
/** Reading a Unicode class, or folding the case of a wide range, walks large tables. */
const UNICODE_CLASS_STEPS = 5000;
const FOLDED_RANGE_STEPS = 200_000;
/** RE2 refuses repetitions that multiply to more than this. */
const MOST_REPETITIONS = 1000;
/** A counted repetition, quoted text, an escape, a character class, or one character. */
const TOKEN = /\{(\d+)(?:,(\d*))?\}|\\Q.*?(?:\\E|$)|\\.|\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]])*\]?|./gs;
const MOST_CACHED = 32;
const LARGEST_CACHED = 2000;

const patterns = new Map<string, RE2JS>();

/** CEL's `matches`, in linear time. Compiling and matching are paid for before they are done. */
export function matches(text: string, pattern: string): boolean {
  const compiled = patterns.get(pattern) ?? compile(pattern);
  // At worst each character is tried against each instruction.
  spend(10 + (text.length * compiled.programSize()) / 4);
  return compiled.matcher(text).find();
}

function compile(pattern: string): RE2JS {
  const count = (search: RegExp): number => pattern.match(search)?.length ?? 0;
  const foldedRanges = /\(\?[a-zA-Z]*i/.test(pattern) ? count(/-(\\x\{|[^\0-\xff])/g) : 0;
  spend(pattern.length * STEPS_PER_INSTRUCTION);
  spend(instructionsOf(pattern) * STEPS_PER_INSTRUCTION);
  spend(count(/\\p/gi) * UNICODE_CLASS_STEPS + foldedRanges * FOLDED_RANGE_STEPS);
  const compiled = RE2JS.compile(pattern);
  if (patterns.size >= MOST_CACHED) patterns.clear();
  if (compiled.programSize() <= LARGEST_CACHED) patterns.set(pattern, compiled);
  return compiled;
}

/** About how large a pattern is once its counted repetitions are written out. */
function instructionsOf(pattern: string): number {
  const outer: number[] = [];
  let [size, last] = [0, 0];
  for (const [token, least, most] of pattern.matchAll(TOKEN)) {
    if (least !== undefined) {
      const repeated = last * Math.min(Number(most || least) + 1, MOST_REPETITIONS);
      [size, last] = [size + repeated, repeated];
    } else if (token === '(') {
      outer.push(size);
      size = 0;
    } else if (token === ')') [size, last] = [size + (outer.pop() ?? 0), size + 1];
    else [size, last] = [size + 1, 1];
  }
  return outer.reduce((sum, each) => sum + each, size);
}
