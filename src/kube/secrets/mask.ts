import { distinct } from '../../model/collections.ts';
import { isOpaqueToken } from './classify.ts';
import { encodedForms } from './encodings.ts';
import { unescapedForms } from './escapes.ts';
import { innerValuesOf } from './inner-values.ts';
import { TextSearch, type TextSpan } from './text-search.ts';
import type { SecretValue } from './values.ts';

export const MASK = '***';
/** Stands for a chart's value. It is unlike any real one, so that it can be refused if it is given back. */
export const MASKED_VALUE = `${MASK} (masked)`;
/** Anything shorter would be found all over any text. */
const SHORTEST = 4;
/** Below this, a value counts only as a word of its own. */
const SHORTEST_WITHIN_WORDS = 8;
/** A long token is also looked for in pieces of this length, since the kubelet and others cut their messages. */
const PIECE = 12;
const LONGEST_IN_PIECES = 4096;
/** Further parts of one value are not looked for in base64 or in pieces, which cost twenty patterns for each. */
const MOST_PARTS_IN_ALL_FORMS = 1000;
const BASE64_CHARACTER = /[A-Za-z0-9+/]/;

export type Masker = (text: string) => string;

interface MaskOptions {
  /** Names that are shown anyway. A value stays if it equals one, and wherever it stands inside one. */
  readonly names?: ReadonlySet<string>;
  /** Whether a value, or a part of one, is never masked. Its encoded forms still are. */
  readonly spares?: (value: string) => boolean;
  /** Whether a value stays at this place of a text. */
  readonly sparesAt?: (value: string, text: string, span: TextSpan) => boolean;
}

/**
 * Replaces the values with `***` wherever they turn up in a text: whole or in their secret parts, escaped or encoded.
 * It takes time linear in the values and the text, and does no work until it is first called.
 */
export function maskerOfValues(values: readonly SecretValue[], options: MaskOptions = {}): Masker {
  if (values.length === 0) return (text) => text;
  let find: ((text: string) => TextSpan[]) | undefined;
  return (text) => (text.length < SHORTEST ? text : replaced(text, (find ??= finderOf(values, options))(text)));
}

/** The pieces of these texts that a masker would replace. */
export function secretTextsIn(
  texts: readonly string[],
  values: readonly SecretValue[],
  options: MaskOptions,
): string[] {
  const find = finderOf(values, options);
  const long = distinct(texts).filter(({ length }) => length >= SHORTEST);
  return distinct(long.flatMap((text) => find(text).map(({ start, end }) => text.slice(start, end))));
}

function finderOf(values: readonly SecretValue[], options: MaskOptions): (text: string) => TextSpan[] {
  const { names = new Set<string>(), spares, sparesAt } = options;
  const { plain, encoded } = formsOf(values);
  const isMasked = (form: string): boolean =>
    form.length >= SHORTEST && !names.has(form) && form !== 'true' && form !== 'false' && !spares?.(form);
  const [plainSearch, encodedSearch] = [new TextSearch(plain.filter(isMasked)), new TextSearch(encoded)];
  const keys = values.map(({ key }) => key);
  let nameSearch: TextSearch | undefined;

  const findIn = (text: string): TextSpan[] => {
    const counts = (value: string, span: TextSpan): boolean =>
      (value.length >= SHORTEST_WITHIN_WORDS || isWholeWord(text, span)) && !sparesAt?.(value, text, span);
    const spans = plainSearch.find(text, counts);
    const named = spans.length > 0 ? (nameSearch ??= new TextSearch([...names, ...keys])).find(text) : [];
    return [...outside(spans, named), ...encodedSearch.find(text).map((span) => withBase64Ends(text, span))];
  };
  return (text) => unescapedForms(text).flatMap((form) => findIn(form.text).map(form.locate));
}

function formsOf(values: readonly SecretValue[]): { plain: string[]; encoded: string[] } {
  const [plain, encoded] = [[] as string[], [] as string[]];
  const seen = new Set<string>();
  const add = (bytes: Buffer): void => {
    const id = bytes.toString('latin1');
    if (seen.has(id)) return;
    seen.add(id);
    const text = bytes.toString().trim();
    plain.push(text, bytes.toString('base64'), ...piecesOf(text));
    if (/^(true|false)$/.test(text)) return;
    // Text is used without the line break at its end as often as with it.
    const isText = !text.includes('\uFFFD');
    encoded.push(...encodedForms(isText ? Buffer.from(text) : bytes));
  };
  for (const { key, bytes } of values) {
    const text = bytes.toString().trim();
    add(bytes);
    const inner = distinct(innerValuesOf(key, text)).filter(({ length }) => length >= SHORTEST);
    for (const [index, part] of inner.entries()) {
      if (index < MOST_PARTS_IN_ALL_FORMS) add(Buffer.from(part));
      else plain.push(part);
    }
    // The end of a log may hold only some lines of a value.
    for (const line of text.split('\n').map((each) => each.trim())) {
      if (line.length >= SHORTEST_WITHIN_WORDS || isOpaqueToken(line)) plain.push(line);
    }
  }
  return { plain, encoded };
}

function piecesOf(text: string): string[] {
  if (text.length < 2 * PIECE || text.length > LONGEST_IN_PIECES || !isOpaqueToken(text)) return [];
  const pieces = [text.slice(-PIECE)];
  for (let start = 0; start + PIECE < text.length; start += PIECE / 3) pieces.push(text.slice(start, start + PIECE));
  return pieces;
}

function isWholeWord(text: string, { start, end }: TextSpan): boolean {
  return !/[a-z0-9]/i.test(text.charAt(start - 1) + text.charAt(end));
}

/** The characters on either side of a value's base64 hold some of its bits too. */
function withBase64Ends(text: string, { start, end }: TextSpan): TextSpan {
  const after = /^[A-Za-z0-9+/]?={0,2}/.exec(text.slice(end, end + 3))![0];
  return { start: start - Number(BASE64_CHARACTER.test(text.charAt(start - 1))), end: end + after.length };
}

/** The spans that lie inside no longer name. Both lists are ordered by their ends. */
function outside(spans: readonly TextSpan[], names: readonly TextSpan[]): TextSpan[] {
  let next = names.length - 1;
  let earliest = Infinity;
  return spans.toReversed().filter(({ start, end }) => {
    for (; next >= 0 && names[next]!.end > end; next--) earliest = Math.min(earliest, names[next]!.start);
    const endsAlike = names[next]?.end === end && names[next]!.start < start;
    return earliest > start && !endsAlike;
  });
}

/** Spans that overlap become one mask, so that no value shows between two others. */
function replaced(text: string, spans: readonly TextSpan[]): string {
  if (spans.length === 0) return text;
  const ends = new Uint32Array(text.length);
  for (const { start, end } of spans) ends[start] = Math.max(ends[start]!, end);
  let [masked, copied] = ['', 0];
  for (let start = 0; start < text.length; start++) {
    if (ends[start] === 0) continue;
    if (start >= copied) masked += text.slice(copied, start) + MASK;
    copied = Math.max(copied, ends[start]!);
  }
  return masked + text.slice(copied);
}
