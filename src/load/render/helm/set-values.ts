import { isRecord, valueAt, type Json, type JsonObject, type Path } from '../../../model/json.ts';
import { attempt } from '../../../model/problem.ts';
import { defineField } from '../../yaml/transform-values.ts';

/** Helm's own limits. */
const LARGEST_INDEX = 65_536;
const DEEPEST_PATH = 30;

export interface Assignment {
  readonly path: Path;
  /** An integer is a `bigint`: Helm prints one from `--set` in full, and one from a values file as a float. */
  readonly value: Json;
}

/** Parses `a.b[0]=x,c={y,z}` as Helm's `--set` does, or `--set-string` with `asText`. `undefined` if Helm would fail. */
export function parseAssignments(text: string, asText: boolean): Assignment[] | undefined {
  const scalar = (written: string): Json => (asText ? unescaped(written) : typed(unescaped(written)));
  const assignments: Assignment[] = [];
  for (let at = 0; at < text.length;) {
    const equals = indexOfUnescaped(text, '=,', at);
    const path = text[equals] === '=' ? parsePath(text.slice(at, equals)) : undefined;
    const isList = text[equals + 1] === '{';
    const end = indexOfUnescaped(text, isList ? '}' : ',', equals + 1);
    if (!path || (isList && end === text.length)) return undefined;
    const written = text.slice(equals + (isList ? 2 : 1), end);
    assignments.push({ path, value: isList ? splitAtUnescaped(written, ',').map(scalar) : scalar(written) });
    at = end + (isList && text[end + 1] === ',' ? 2 : 1);
  }
  return assignments;
}

/** The same for `--set-json`, whose values are JSON. An empty one is null. */
export function parseJsonAssignments(text: string): Assignment[] | undefined {
  const assignments: Assignment[] = [];
  for (let at = 0; at < text.length;) {
    const equals = indexOfUnescaped(text, '=,', at);
    const path = text[equals] === '=' ? parsePath(text.slice(at, equals)) : undefined;
    const end = endOfJson(text, equals + 1);
    const value = attempt(() => JSON.parse(text.slice(equals + 1, end).trim() || 'null') as Json);
    if (!path || value === undefined) return undefined;
    assignments.push({ path, value });
    at = end + 1;
  }
  return assignments;
}

/** The index of the first comma from `start` that is outside all quotes and brackets, or the text's length. */
function endOfJson(text: string, start: number): number {
  for (let at = start, depth = 0; at < text.length; at++) {
    const character = text[at]!;
    if (character === '"') at = indexOfUnescaped(text, '"', at + 1);
    else if ('[{'.includes(character)) depth++;
    else if (']}'.includes(character)) depth--;
    else if (character === ',' && depth === 0) return at;
  }
  return text.length;
}

/** `a.b\.c[0]` is `['a', 'b.c', 0]`. `undefined` if it is not such a path. */
export function parsePath(text: string): Path | undefined {
  const path: (string | number)[] = [];
  for (const step of splitAtUnescaped(text, '.')) {
    const cut = indexOfUnescaped(step, '[', 0);
    if (cut === 0 || !/^(\[\d+\])*$/.test(step.slice(cut))) return undefined;
    path.push(unescaped(step.slice(0, cut)), ...(step.slice(cut).match(/\d+/g) ?? []).map(Number));
  }
  const isTooLarge =
    path.length > DEEPEST_PATH || path.some((step) => typeof step === 'number' && step > LARGEST_INDEX);
  return isTooLarge ? undefined : path;
}

/** Sets a value in place. It returns false where the path leads through a value of another type, as Helm fails there. */
export function assign(root: JsonObject, { path, value }: Assignment): boolean {
  let parent: JsonObject | Json[] = root;
  for (const [depth, step] of path.entries()) {
    const next = path[depth + 1];
    const child: Json = next === undefined ? value : (valueAt(parent, step) ?? (typeof next === 'number' ? [] : {}));
    if (next !== undefined && !(typeof next === 'number' ? Array.isArray(child) : isRecord(child))) return false;
    while (Array.isArray(parent) && parent.length < Number(step)) parent.push(null);
    defineField(parent, step, child);
    parent = child as JsonObject | Json[];
  }
  return true;
}

function typed(text: string): Json {
  if (/^(true|false|null)$/i.test(text)) return JSON.parse(text.toLowerCase()) as Json;
  const integer = /^(0|[1-9]\d{0,18}|[-+]\d{1,19})$/.test(text) ? BigInt(text) : undefined;
  return integer !== undefined && BigInt.asIntN(64, integer) === integer ? integer : text;
}

function unescaped(text: string): string {
  return text.replace(/\\(.?)/gs, '$1');
}

/** The first index from `start` of one of `characters` that no backslash escapes, or the text's length. */
function indexOfUnescaped(text: string, characters: string, start: number): number {
  let at = start;
  while (at < text.length && !characters.includes(text[at]!)) at += text[at] === '\\' ? 2 : 1;
  return Math.min(at, text.length);
}

function splitAtUnescaped(text: string, separator: string): string[] {
  const parts: string[] = [];
  for (let at = 0; at <= text.length; at += parts.at(-1)!.length + 1) {
    parts.push(text.slice(at, indexOfUnescaped(text, separator, at)));
  }
  return parts;
}
