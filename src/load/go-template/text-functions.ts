// The functions of Go, Sprig and Argo CD that work on texts.
import { createHash } from 'node:crypto';
import { posix } from 'node:path';
import semver from 'semver';
import { RE2JS } from 're2js';
import { queryEscaped } from '../../model/query-escape.ts';
import { semverRange } from '../remote/tags.ts';
import { asNumber, asText, bounded, printed, type Functions, type Value } from './values.ts';

const onTexts =
  (work: (...texts: string[]) => Value) =>
  (...args: Value[]): Value =>
    work(...Array.from({ length: Math.max(args.length, work.length) }, (_, index) => asText(args[index])));
const hash = (name: string): Functions[string] => onTexts((text) => createHash(name).update(text).digest('hex'));
const words = (text: string): string[] =>
  text
    .replace(/([a-z\d])([A-Z])/g, '$1 $2')
    .toLowerCase()
    .split(/[\s_-]+/);
const capital = (word: string): string => word.slice(0, 1).toUpperCase() + word.slice(1);
const quoting =
  (quote: (text: string) => string): Functions[string] =>
  (...args) =>
    args
      .filter((arg) => arg !== undefined && arg !== null)
      .map((arg) => quote(printed(arg)))
      .join(' ');

function joined(parts: readonly string[], glue: string): string {
  bounded(parts.length * glue.length);
  return parts.join(glue);
}

function indent(width: Value, text: Value): string {
  const pad = ' '.repeat(bounded(asNumber(width)));
  return pad + joined(asText(text).split('\n'), `\n${pad}`);
}

export function trimmed(text: string, characters: string): string {
  const kept = [...text].map((character) => !characters.includes(character));
  return [...text].slice(Math.max(0, kept.indexOf(true)), kept.lastIndexOf(true) + 1).join('');
}

/** A name as Argo CD makes it fit for DNS. */
export function normalize(name: string): string {
  const fitted = name.toLowerCase().replace(/[^-a-z0-9.]/g, '-');
  return trimmed(fitted.slice(0, 253), '-.');
}

function slugify(...args: Value[]): string {
  const [longest = 50, keepsWords = true] = args.slice(0, -1);
  const slug = trimmed(normalize(asText(args.at(-1))).replace(/[^a-z0-9]+/g, '-'), '-');
  const cut = keepsWords && slug.length > asNumber(longest) ? slug.lastIndexOf('-', asNumber(longest)) : -1;
  return slug.slice(0, cut > 0 ? cut : asNumber(longest));
}

function printf(format: Value, ...args: Value[]): string {
  return asText(format).replace(
    /%([-+0]{0,3})(\d{0,4})(?:\.(\d))?([a-zA-Z%])/g,
    (_, flags: string, width: string, digits: string | undefined, verb: string) => {
      if (verb === '%') return '%';
      const value = args.shift();
      let text = printed(value);
      if (verb === 'q') text = JSON.stringify(text);
      if (verb === 'f') text = asNumber(value).toFixed(Number(digits ?? 6));
      if (verb === 'x') text = asNumber(value).toString(16);
      return flags.includes('-')
        ? text.padEnd(Number(width))
        : text.padStart(Number(width), flags.includes('0') ? '0' : ' ');
    },
  );
}

function replaceMatches(pattern: string, text: string, replacement: (group: (id: string) => string) => string): string {
  const matcher = RE2JS.compile(pattern).matcher(text);
  let [result, at] = ['', 0];
  const group = (id: string): string =>
    (/^\d+$/.test(id) ? (Number(id) > matcher.groupCount() ? '' : matcher.group(Number(id))) : '') ?? '';
  while (matcher.find()) {
    result += text.slice(at, matcher.start()) + replacement(group);
    bounded(result.length);
    at = matcher.end();
  }
  return result + text.slice(at);
}

export const TEXT_FUNCTIONS: Functions = {
  print: (...args) =>
    args
      .map(
        (arg, index) =>
          (index > 0 && typeof arg !== 'string' && typeof args[index - 1] !== 'string' ? ' ' : '') + printed(arg),
      )
      .join(''),
  println: (...args) => `${args.map(printed).join(' ')}\n`,
  printf,
  toString: (value: Value) => printed(value),
  cat: quoting((text) => text),
  quote: quoting((text) => JSON.stringify(text)),
  squote: quoting((text) => `'${text}'`),
  lower: onTexts((text) => text.toLowerCase()),
  upper: onTexts((text) => text.toUpperCase()),
  title: onTexts((text) => text.replace(/\w+/g, capital)),
  kebabcase: onTexts((text) => words(text).join('-')),
  snakecase: onTexts((text) => words(text).join('_')),
  camelcase: onTexts((text) => words(text).map(capital).join('')),
  nospace: onTexts((text) => text.replace(/\s/g, '')),
  trim: onTexts((text) => text.trim()),
  trimAll: onTexts((characters, text) => trimmed(text, characters)),
  trimPrefix: onTexts((prefix, text) => (text.startsWith(prefix) ? text.slice(prefix.length) : text)),
  trimSuffix: onTexts((suffix, text) => (text.endsWith(suffix) ? text.slice(0, text.length - suffix.length) : text)),
  trunc: (length, text) =>
    asNumber(length) < 0 ? asText(text).slice(asNumber(length)) : asText(text).slice(0, asNumber(length)),
  substr: (start, end, text) =>
    asText(text).slice(Math.max(0, asNumber(start)), asNumber(end) < 0 ? undefined : asNumber(end)),
  repeat: (count, text) => asText(text).repeat(bounded(asNumber(count) * asText(text).length) && asNumber(count)),
  replace: onTexts((old, fresh, text) => joined(text.split(old), fresh)),
  contains: onTexts((part, text) => text.includes(part)),
  hasPrefix: onTexts((prefix, text) => text.startsWith(prefix)),
  hasSuffix: onTexts((suffix, text) => text.endsWith(suffix)),
  indent,
  nindent: (width, text) => `\n${indent(width, text)}`,
  join: (glue, list) =>
    joined(
      [list ?? []].flat().flatMap((item) => (item === null ? [] : printed(item))),
      asText(glue),
    ),
  splitList: onTexts((glue, text) => text.split(glue)),
  split: onTexts((glue, text) => Object.fromEntries(text.split(glue).map((part, index) => [`_${index}`, part]))),
  base: onTexts((path) => posix.basename(path) || '.'),
  dir: onTexts((path) => posix.dirname(path)),
  ext: onTexts((path) => posix.extname(path)),
  clean: onTexts((path) => posix.normalize(path).replace(/(?<=.)\/$/, '')),
  urlquery: onTexts(queryEscaped),
  b64enc: onTexts((text) => Buffer.from(text).toString('base64')),
  b64dec: onTexts((text) => Buffer.from(text, 'base64').toString()),
  sha1sum: hash('sha1'),
  sha256sum: hash('sha256'),
  regexMatch: onTexts((pattern, text) => RE2JS.compile(pattern).matcher(text).find()),
  regexFind: onTexts((pattern, text) => {
    const matcher = RE2JS.compile(pattern).matcher(text);
    return matcher.find() ? matcher.group() : '';
  }),
  regexReplaceAll: onTexts((pattern, text, fresh) =>
    replaceMatches(pattern, text, (group) =>
      fresh.replace(/\$(?:\{(\w+)\}|(\w+))/g, (_, braced?: string, bare?: string) => group(braced ?? bare!)),
    ),
  ),
  regexReplaceAllLiteral: onTexts((pattern, text, fresh) => replaceMatches(pattern, text, () => fresh)),
  semverCompare: onTexts((range, version) =>
    semver.satisfies(semver.coerce(version, { includePrerelease: true }) ?? '', semverRange(range)),
  ),
  normalize: onTexts(normalize),
  slugify,
};
