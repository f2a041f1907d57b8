import { isRecord, type Json } from '../../model/json.ts';
import { attempt } from '../../model/problem.ts';
import { isCredentialKey, isOrdinary } from './classify.ts';

/** JSON may hold base64, which holds a URL, which holds a password. */
const DEEPEST_NESTING = 3;
const DEEPEST_JSON = 100;
/** Under a key that does not suggest a credential, a shorter value is taken for a setting. */
const SHORTEST_UNLABELLED = 8;
/** The key given to a value that its place shows to be a credential. */
const PASSWORD = 'password';

export type KeyValue = readonly [key: string, value: string];

// Every repetition below is bounded or can start only once in a word, so that matching takes linear time.
const KEY = String.raw`(?<![\w.-])([\w.-]{1,100})`;
const QUOTED = String.raw`"(?:[^"\\\n]|\\.){0,4096}"|'(?:[^'\n]|''){0,4096}'`;
const STARTS_QUOTED = new RegExp(`^(?:${QUOTED})`);
const ASSIGNMENTS = [
  new RegExp(String.raw`^[ \t-]*(?:export )?["']?([\w.-]{1,100})["']?[ \t]{0,40}[:=](.+)`, 'gm'),
  new RegExp(String.raw`${KEY}["']?[ \t]{0,40}(?:=>|[:=])[ \t]{0,40}(${QUOTED}|[^\s;&,"'}]+)`, 'g'),
  /[?&;]([\w.-]{1,100})=([^\s;&"']+)/g,
  /<([\w.-]{1,100})>([^<\n]+)</g,
];
/** `requirepass VALUE`, `--password VALUE` and `define('DB_PASSWORD', 'VALUE')`. */
const DIRECTIVE = new RegExp(
  String.raw`(?:pass(?:word|wd)?|token|secret|bearer|basic)(?:["'],)?[ \t]{1,40}(${QUOTED}|[^\s"'=:]\S*)`,
  'gi',
);
const USER_AND_PASSWORD = [
  /(?<![\w.%-])[\w.%-]{0,100}:(?!\/\/)([^\s@]{1,256})@(?!sha256:)/g,
  // A password is often put in a URL with its own @ unescaped.
  /:\/\/[^\s:/@]{0,100}:(\S{1,256})@/g,
  // A line of .pgpass.
  /^[^\s:]+:(?:\d+|\*):[^\s:]+:[^\s:]+:(.+)/gm,
];
const TOKEN_AS_USER = /:\/\/([^\s:/@]{1,256})@/g;
const LIST_ITEM = /^[ \t]*- (.+)/gm;

/**
 * The secret parts of a value that is a URL, a connection string, JSON or a configuration file. A program that has
 * parsed the value prints these alone. `key` is the name under which the value is stored.
 */
export function innerValuesOf(key: string, text: string, depth = 0): string[] {
  if (depth === DEEPEST_NESTING) return [];
  const json = /^\s*[{[]/.test(text) ? parsedJson(text) : undefined;
  if (json !== undefined) {
    return leavesOf(json, key).flatMap(([name, value]) => [
      ...(isSecretSetting(name, value) ? [value] : []),
      ...innerValuesOf(name, value, depth + 1),
    ]);
  }
  const decoded = fromBase64(text);
  const settings = decoded ? [[key, decoded] as const] : settingsIn(key, text);
  return [
    ...settings.flatMap(([name, value]) => (isSecretSetting(name, value) ? value : [])),
    ...settings.flatMap(([name, value]) => (decoded || fromBase64(value) ? innerValuesOf(name, value, depth + 1) : [])),
  ];
}

/** Every text and number, with its nearest key. In a `{name, value}` pair the name is the key. */
export function leavesOf(value: Json | undefined, key = '', depth = 0): KeyValue[] {
  if (value === undefined || value === null || typeof value === 'boolean' || depth > DEEPEST_JSON) return [];
  if (Array.isArray(value)) return value.flatMap((item) => leavesOf(item, key, depth + 1));
  if (!isRecord(value)) return [[key, String(value)]];
  return Object.entries(value).flatMap(([name, inner]) =>
    leavesOf(inner, name === 'value' && typeof value.name === 'string' ? value.name : name, depth + 1),
  );
}

/** Whether a setting may be secret, by its key or because its value is like no ordinary one. */
export function isSecretSetting(key: string, value: string): boolean {
  return isCredentialKey(key) || (value.length >= SHORTEST_UNLABELLED && !isOrdinary(value));
}

function settingsIn(key: string, text: string): KeyValue[] {
  if (!/[\s:=<]/.test(text)) return [];
  const found = (pattern: RegExp): string[] => [...text.matchAll(pattern)].map((match) => match[1]!);
  const under = (name: string, values: string[]): KeyValue[] =>
    values.flatMap(spellingsOf).map((value) => [name, value]);
  const passwords = [
    ...USER_AND_PASSWORD.flatMap(found),
    ...(isCredentialKey(key) ? found(/^[^\s:]+:(?!\/\/)(.+)$/g) : []),
  ];
  return [
    ...ASSIGNMENTS.flatMap((pattern) =>
      [...text.matchAll(pattern)]
        // The colon of a URL assigns nothing.
        .filter(([, , value]) => !value!.startsWith('//'))
        .flatMap(([, name, value]) => under(name!, [value!])),
    ),
    ...under(PASSWORD, [...passwords, ...found(DIRECTIVE)]),
    ...under('', [TOKEN_AS_USER, LIST_ITEM].flatMap(found)),
  ];
}

/** A value as it is written, and as a parser may read it: unquoted, with no comment after it, or percent-decoded. */
function spellingsOf(written: string): string[] {
  const text = written.trim();
  const quoted = STARTS_QUOTED.exec(text)?.[0];
  if (quoted?.startsWith("'")) return [quoted.slice(1, -1).replaceAll("''", "'")];
  if (quoted) return [quoted.slice(1, -1), ...leavesOf(parsedJson(quoted)).map(([, value]) => value)];
  if (!/[#%]/.test(text)) return [text];
  return [...new Set([text, text.split(/\s#/, 1)[0]!.trim(), attempt(() => decodeURIComponent(text)) ?? text])];
}

function parsedJson(text: string): Json | undefined {
  return attempt(() => JSON.parse(text) as Json);
}

/** What a text decodes to, if it is the base64 of another text. */
function fromBase64(text: string): string | undefined {
  if (text.length < SHORTEST_UNLABELLED || text.length % 4 !== 0 || !/^[A-Za-z0-9+/]+={0,2}$/.test(text))
    return undefined;
  const decoded = Buffer.from(text, 'base64').toString();
  return /\uFFFD|[^\P{Cc}\s]/u.test(decoded) ? undefined : decoded;
}
