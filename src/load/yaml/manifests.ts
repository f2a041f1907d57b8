import { createHash } from 'node:crypto';
import { BUILT_IN_TYPES, builtInType } from '../../kube/built-in-types.ts';
import { isRecord, listAt, recordAt, textAt, toJsonText, valueAt, type Json, type Path } from '../../model/json.ts';
import type { Note } from '../../model/need.ts';
import { isMarkedAsHook, splitApiVersion, type Manifest, type StringMap } from '../../model/object.ts';
import { problemAt } from '../../model/problem.ts';
import {
  displayPath,
  filesUnder,
  kindOfPath,
  MANIFEST_FILE,
  readStandardInput,
  readText,
  STANDARD_INPUT,
} from '../files/files.ts';
import type { LoadMessages } from '../result/result.ts';
import { parseDocuments, type Document } from './documents.ts';

const API_VERSION = /^([a-z0-9][a-z0-9.-]*\/)?[a-z0-9][a-z0-9-]*$/;
const NO_ENTRIES: StringMap = Object.freeze({});

export function parseManifests(text: string, file: string, messages: LoadMessages, lenient?: boolean): Manifest[] {
  return parseDocuments(text, file, messages, lenient).flatMap((document) => manifestsIn(document, messages));
}

/** Whether a document is meant as a manifest. A folder may also hold values files and the like. */
export function looksLikeManifest({ value }: Document): boolean {
  const first = Array.isArray(value) ? value[0] : value;
  const present = ['apiVersion', 'kind', 'metadata'].filter((key) => valueAt(first, key) !== undefined);
  return present.length >= 2;
}

export function manifestsIn(document: Document, messages: LoadMessages): Manifest[] {
  return itemsIn(document).flatMap((path) => toManifest(document, path, messages) ?? []);
}

/** Objects that are only read and never applied, so their metadata may be incomplete. */
export function savedManifestsIn(document: Document, messages: LoadMessages): Manifest[] {
  return itemsIn(document).flatMap((path) => toManifest(document, path, messages, true) ?? []);
}

/** The path of each object in a document, which may hold lists. */
export function itemsIn(document: Document, path: Path = []): Path[] {
  const value = valueAt(document.value, ...path);
  const items = Array.isArray(value) ? path : isList(value) ? [...path, 'items'] : undefined;
  return items ? listAt(document.value, ...items).flatMap((_, index) => itemsIn(document, [...items, index])) : [path];
}

/** The documents of a file, a folder or standard input as they are written: nothing is rendered or followed. */
export async function readDocuments(path: string, messages: LoadMessages): Promise<Document[]> {
  if (path === STANDARD_INPUT) return parseDocuments((await readStandardInput(messages)) ?? '', path, messages);
  const isFolder = kindOfPath(path) === 'folder';
  const inFile = (file: string): Document[] => {
    const text = readText(file, messages) ?? '';
    // Other tools' files in a folder need not parse.
    return isFolder && !/apiVersion|\bkind\b/.test(text) ? [] : parseDocuments(text, displayPath(file), messages);
  };
  if (!isFolder) return inFile(path);
  return filesUnder(path, { messages })
    .filter((file) => MANIFEST_FILE.test(file))
    .flatMap(inFile)
    .filter(looksLikeManifest);
}

export function withBody(manifest: Manifest, value: Json, messages: LoadMessages): Manifest[] {
  const { origin, template, step, lineOf = (): number => origin.line } = manifest;
  const manifests = manifestsIn({ value, origin, template, lineOf }, messages);
  return step === undefined ? manifests : manifests.map((one) => ({ ...one, step }));
}

function isList(value: Json | undefined): boolean {
  const items = valueAt(value, 'items');
  const kind = textAt(value, 'kind');
  return kind === 'List' || (kind?.endsWith('List') === true && (items === null || Array.isArray(items)));
}

function toManifest(document: Document, path: Path, messages: LoadMessages, isSaved = false): [Manifest] | undefined {
  const { file } = document.origin;
  const lineOf = path.length === 0 ? document.lineOf : (field: Path): number => document.lineOf([...path, ...field]);
  const origin = path.length === 0 ? document.origin : { file, line: lineOf([]) };
  const before = messages.problems.length;
  const report = (message: string, ...field: Path): undefined => {
    if (!isSaved || field[0] !== 'metadata') messages.problems.push(problemAt({ file, line: lineOf(field) }, message));
  };

  const written = valueAt(document.value, ...path);
  if (written === null) return undefined;
  if (!isRecord(written)) return report('expected a Kubernetes object, with apiVersion, kind and metadata');
  // As the API server returns a ConfigMapList, its items do not repeat their type.
  const list = path.at(-2) === 'items' ? valueAt(document.value, ...path.slice(0, -2)) : undefined;
  const itemKind = textAt(list, 'kind')?.slice(0, -'List'.length);
  const body =
    itemKind && !written.kind ? { apiVersion: textAt(list, 'apiVersion'), kind: itemKind, ...written } : written;

  const text = (...field: Path): string => {
    const value = valueAt(body, ...field) ?? '';
    if (typeof value !== 'string') report(`${field.join('.')} must be text; put it in quotes`, ...field);
    return typeof value === 'string' ? value : '-';
  };
  const entries = (field: string): StringMap => {
    const map = valueAt(body, 'metadata', field) ?? NO_ENTRIES;
    if (!isRecord(map)) return report(`metadata.${field} must be a map`, 'metadata', field) ?? NO_ENTRIES;
    if (Object.values(map).every((value) => typeof value === 'string')) return map as StringMap;
    return Object.fromEntries(Object.keys(map).map((key) => [key, text('metadata', field, key)]));
  };

  const [apiVersion, kind, namespace] = [text('apiVersion'), text('kind'), text('metadata', 'namespace')];
  const [labels, annotations] = [entries('labels'), entries('annotations')];
  const name =
    text('metadata', 'name') ||
    generatedName(body, annotations) ||
    (apiVersion.startsWith('kapp.k14s.io/') ? `line-${origin.line}` : '');
  if (apiVersion === '') report('apiVersion is missing');
  else if (!API_VERSION.test(apiVersion)) report('apiVersion must be VERSION or GROUP/VERSION', 'apiVersion');
  const { group, version } = splitApiVersion(apiVersion);
  const kindError = kind === '' ? 'kind is missing' : kindErrorOf(group, kind);
  if (kindError) report(kindError, 'kind');
  if (name === '') report(missingName(body), 'metadata');
  for (const [field, value] of Object.entries({ name, namespace })) {
    if (/^\.\.?$|[/%]|^\s|\s$/.test(value)) report(`metadata.${field} is not a valid name`, 'metadata', field);
  }
  if (messages.problems.length > before) return undefined;
  const { template } = document;
  return [{ group, version, kind, name, namespace, labels, annotations, body, origin, template, lineOf }];
}

/** A misspelt kind would pass for a custom one, and all that is known of the right one would go unused. */
function kindErrorOf(group: string, kind: string): string | undefined {
  if (kind === '-' || builtInType(group, kind)) return undefined;
  const meant = BUILT_IN_TYPES.find((type) => type.group === group && type.kind.toLowerCase() === kind.toLowerCase());
  if (meant) return `there is no kind ${kind}; did you mean ${meant.kind}?`;
  return /^[A-Za-z][A-Za-z0-9-]*$/.test(kind) ? undefined : 'kind must be plain letters and digits';
}

/** A hook may have a prefix alone. Its name comes from its content, so that a resumed run finds it again. */
function generatedName(body: Json, annotations: StringMap): string {
  const prefix = textAt(body, 'metadata', 'generateName');
  if (!prefix || !isMarkedAsHook({ annotations })) return '';
  return prefix + createHash('sha256').update(toJsonText(body)).digest('hex').slice(0, 5);
}

function missingName(body: Json): string {
  const hasPrefix = 'generateName' in recordAt(body, 'metadata');
  return `metadata.name is missing${hasPrefix ? '; generateName serves only for hooks' : ''}`;
}

export function notAManifest(file: string): Note {
  return { code: 'not-a-manifest', message: `${file} holds no manifest, and was skipped.`, origin: { file, line: 1 } };
}
