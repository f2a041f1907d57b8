import { isInteger, parse, stringify } from 'lossless-json';

/** Integers beyond 2^53 are `bigint`, so that they reach the cluster as they were written. */
export type Json = null | boolean | number | bigint | string | Json[] | JsonObject;
export interface JsonObject {
  [key: string]: Json | undefined;
}
export type Path = readonly (string | number)[];

export function isRecord(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** The value at a path. Manifests may have any shape, so a path that leads nowhere gives `undefined`. */
export function valueAt(root: Json | undefined, ...path: Path): Json | undefined {
  let value = root;
  for (const step of path) {
    if (typeof value !== 'object' || value === null || !Object.hasOwn(value, step)) return undefined;
    value = (value as JsonObject)[step];
  }
  return value;
}

export function textAt(root: Json | undefined, ...path: Path): string | undefined {
  const value = valueAt(root, ...path);
  return typeof value === 'string' ? value : undefined;
}

export function numberAt(root: Json | undefined, ...path: Path): number | undefined {
  const value = valueAt(root, ...path);
  return typeof value === 'number' ? value : undefined;
}

/** As `textAt`, for a field such as a version: `1.2` is read as a number unless it is quoted. */
export function scalarAt(root: Json | undefined, ...path: Path): string | undefined {
  return textAt(root, ...path) ?? numberAt(root, ...path)?.toString();
}

/** Whether a value holds anything but false, zero and empty texts, lists and maps, which Go takes for unset. */
export function saysSomething(value: Json | undefined): boolean {
  return typeof value === 'object' && value !== null ? Object.values(value).some(saysSomething) : Boolean(value);
}

/** The path of the first text that passes a test. */
export function findText(root: Json | undefined, test: (text: string) => boolean): Path | undefined {
  if (typeof root === 'string') return test(root) ? [] : undefined;
  if (typeof root !== 'object' || root === null) return undefined;
  for (const [key, value] of Array.isArray(root) ? root.entries() : Object.entries(root)) {
    const rest = findText(value, test);
    if (rest) return [key, ...rest];
  }
  return undefined;
}

/** The path of the first value that is this text, or that assigns it as `key=text` does. */
export function pathOfText(root: Json | undefined, text: string): Path | undefined {
  return findText(root, (value) => value === text || value.endsWith(`=${text}`));
}

const NO_ITEMS: readonly Json[] = Object.freeze([]);
const NO_FIELDS: Readonly<JsonObject> = Object.freeze({});

export function listAt(root: Json | undefined, ...path: Path): readonly Json[] {
  const value = valueAt(root, ...path);
  return Array.isArray(value) ? value : NO_ITEMS;
}

export function textsAt(root: Json | undefined, ...path: Path): string[] {
  return listAt(root, ...path).filter((item) => typeof item === 'string');
}

export function recordAt(root: Json | undefined, ...path: Path): Readonly<JsonObject> {
  const value = valueAt(root, ...path);
  return isRecord(value) ? value : NO_FIELDS;
}

export function toJsonText(value: unknown): string {
  try {
    return JSON.stringify(value);
  } catch {
    // Only a bigint gets here. The exact writer is several times slower, so it is not the default.
    return stringify(value) ?? 'null';
  }
}

export function fromJsonText(text: string): Json {
  if (!/[:,[]\s*-?\d{16}/.test(text)) return JSON.parse(text) as Json;
  return parse(text, undefined, (digits) =>
    isInteger(digits) && !Number.isSafeInteger(Number(digits)) ? BigInt(digits) : Number(digits),
  ) as Json;
}

/** JSON for a reader of YAML, such as Helm or an apply. YAML refuses or folds some characters that JSON leaves bare. */
export function toYamlText(value: unknown): string {
  return toJsonText(value).replace(
    /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}
