import type { TextSpan } from './text-search.ts';

/** A value may have been quoted in JSON, which was then quoted in an error, which was then logged as JSON. */
const DEEPEST_QUOTING = 3;

/** A text with some of its escapes undone. */
interface Unescaped {
  readonly text: string;
  /** Where a part of this text stands in the original. */
  readonly locate: (span: TextSpan) => TextSpan;
}

interface Escape {
  readonly pattern: RegExp;
  readonly decode: (escape: string) => string;
}

/** The bytes of one UTF-8 character, each written as `lead` and two hexadecimal digits. */
function utf8Pattern(lead: string): string {
  const more = `${lead}[89ab][0-9a-f]`;
  return `${lead}(?:[cd][0-9a-f]${more}|e[0-9a-f](?:${more}){2}|f[0-7](?:${more}){3}|[0-7][0-9a-f])`;
}

function fromHex(escape: string): string {
  return Buffer.from(escape.replace(/%|\\x/gi, ''), 'hex').toString();
}

function fromCodePoint(code: number): string {
  return code <= 0x10ffff ? String.fromCodePoint(code) : '';
}

const CONTROLS: Readonly<Record<string, string>> = { a: '\x07', b: '\b', f: '\f', n: '\n', r: '\r', t: '\t', v: '\v' };
const ENTITIES: Readonly<Record<string, string>> = { amp: '&', lt: '<', gt: '>', quot: '"', apos: "'" };

/** JSON, Go's `%q`, YAML's double quotes and shells. */
const BACKSLASH: Escape = {
  pattern: new RegExp(`${utf8Pattern('\\\\x')}|\\\\(?:u000[01][0-9a-f]{4}|u[0-9a-f]{4}|.)`, 'gi'),
  decode(escape) {
    if (escape.length === 2) return CONTROLS[escape[1]!] ?? escape[1]!;
    if (escape[1]!.toLowerCase() === 'x') return fromHex(escape);
    if (escape[1] === 'U') return fromCodePoint(parseInt(escape.slice(2), 16));
    return fromCodePoint(parseInt(escape.slice(2, 6), 16)) + escape.slice(6);
  },
};
const PERCENT: Escape = { pattern: new RegExp(utf8Pattern('%'), 'gi'), decode: fromHex };
const LINE_BREAK = /\r?\n[ \t]*/g;

const OTHER_ESCAPES: readonly Escape[] = [
  // A query string, in which a plus stands for a space.
  {
    pattern: new RegExp(`\\+|${utf8Pattern('%')}`, 'gi'),
    decode: (escape) => (escape === '+' ? ' ' : fromHex(escape)),
  },
  {
    pattern: /&(?:amp|lt|gt|quot|apos|#\d{1,7}|#x[0-9a-fA-F]{1,6});/g,
    decode: (escape) => ENTITIES[escape.slice(1, -1)] ?? fromCodePoint(Number(`0${escape.slice(2, -1)}`)),
  },
  // A single quote within single quotes, in shells, YAML and SQL.
  { pattern: /'\\''|'"'"'|''/g, decode: () => "'" },
  // YAML folds a long value at its spaces, and base64 is wrapped anywhere.
  { pattern: LINE_BREAK, decode: () => ' ' },
  { pattern: LINE_BREAK, decode: () => '' },
];

/** The text itself, and what it says under each kind of escape that it may hold. There are at most a few dozen. */
export function unescapedForms(text: string): Unescaped[] {
  const original: Unescaped = { text, locate: (span) => span };
  if (!/[\\%+&'\n]/.test(text)) return [original];
  return [original, ...repeatedly(original, BACKSLASH)].flatMap((form) => [
    form,
    ...repeatedly(form, PERCENT),
    ...OTHER_ESCAPES.flatMap((escape) => unescaped(form, escape) ?? []),
  ]);
}

function repeatedly(from: Unescaped, escape: Escape, times = DEEPEST_QUOTING): Unescaped[] {
  const form = times > 0 ? unescaped(from, escape) : undefined;
  return form ? [form, ...repeatedly(form, escape, times - 1)] : [];
}

function unescaped(from: Unescaped, escape: Escape): Unescaped | undefined {
  const text = from.text.replace(escape.pattern, escape.decode);
  if (text === from.text) return undefined;
  let origins: Origins | undefined;
  return {
    text,
    locate({ start, end }) {
      origins ??= originsOf(from.text, text.length, escape);
      return from.locate({ start: origins.starts[start]!, end: origins.ends[end - 1]! });
    },
  };
}

/** For each character of a decoded text, the span of the escaped text that it came from. */
interface Origins {
  readonly starts: Uint32Array;
  readonly ends: Uint32Array;
}

function originsOf(escaped: string, length: number, { pattern, decode }: Escape): Origins {
  const [starts, ends] = [new Uint32Array(length), new Uint32Array(length)];
  let [read, written] = [0, 0];
  const copyUpTo = (index: number): void => {
    while (read < index) {
      starts[written] = read;
      ends[written++] = ++read;
    }
  };
  for (const { 0: escape, index } of escaped.matchAll(pattern)) {
    copyUpTo(index);
    const end = written + decode(escape).length;
    read += escape.length;
    starts.fill(index, written, end);
    ends.fill(read, written, end);
    written = end;
  }
  copyUpTo(escaped.length);
  return { starts, ends };
}
