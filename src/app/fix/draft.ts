// Works out what a fix does to the user's files. Nothing is written here.
import { accessSync, constants } from 'node:fs';
import { resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { structuredPatch } from 'diff';
import type { FieldChange, ObjectChange, Patch } from '../../check/fixes/field-changes.ts';
import { fieldName } from '../../kube/field-path.ts';
import { isHelmfileRelease, releaseSpecOf } from '../../kube/helmfile-release.ts';
import { cacheFolder } from '../../load/files/cache.ts';
import { checkoutOf, commonFolder, isInside, isRegularFile, readBytes, realPathOf } from '../../load/files/files.ts';
import { parseDocuments, writtenDocuments, type Document } from '../../load/yaml/documents.ts';
import { editFields, scalar, type FieldEdit } from '../../load/yaml/edit-fields.ts';
import { lineBreaksIn } from '../../load/yaml/field-lines.ts';
import { itemsIn } from '../../load/yaml/manifests.ts';
import { cached, distinct } from '../../model/collections.ts';
import { listAt, textAt, toJsonText, valueAt, type Path } from '../../model/json.ts';
import { nameOf, originOf, type KubeObject } from '../../model/object.ts';

export interface EditedFile {
  readonly path: string;
  readonly before: string;
  readonly after: string;
}

interface Draft extends Patch {
  /** These hold only a part of the fix if it has obstacles. */
  readonly files: readonly EditedFile[];
}

/** Returns the folders in which `--fix` may write: the paths, their checkout or the working folder, and `--root`. */
export function editableFolders(paths: readonly string[], root: string | undefined): string[] {
  const given = (paths.length > 0 ? paths : ['.']).map((path) => resolve(path));
  const common = commonFolder(given);
  const around = checkoutOf(common) ?? (isInside(process.cwd(), common) ? process.cwd() : undefined);
  return [...given, around, root].flatMap((path) => (path ? realPathOf(resolve(path)) : []));
}

interface WrittenDocument {
  readonly line: number;
  readonly original: string;
}

/** A file as its documents. */
export interface OpenFile {
  readonly before: string;
  readonly documents: readonly WrittenDocument[];
}

/** The new text of each document of a file that has been edited so far. */
type NewTexts = Map<WrittenDocument, string>;

/** Drafts that are made with one `opened` read each file once. */
export function draftOf(
  changes: readonly ObjectChange[],
  folders: readonly string[],
  opened = new Map<string, OpenFile>(),
): Draft {
  const files = new Map<string, NewTexts>();
  const [diff, obstacles]: [string[], string[]] = [[], []];
  let shownFile: string | undefined;
  const inOrder = changes.toSorted(({ object: { origin: a } }, { object: { origin: b } }) =>
    a.file === b.file ? a.line - b.line : a.file < b.file ? -1 : 1,
  );
  for (const change of inOrder) {
    const { object, fields } = change;
    const { file, line } = object.origin;
    const path = realPathOf(resolve(file));
    const result =
      obstacleTo(change, path, folders) ??
      editIn(
        cached(opened, path, () => open(path)),
        cached(files, path, (): NewTexts => new Map()),
        change,
      );
    if (typeof result === 'string') obstacles.push(`${nameOf(object)} ${result} (${file}:${line})`);
    if (fields.length === 0) continue;
    if (file !== shownFile) diff.push(`--- ${file}`, `+++ ${file}`);
    shownFile = file;
    diff.push(...((typeof result !== 'string' && result.hunks) || fieldHunk(change)));
  }
  const editedFile = ([path, texts]: [string, NewTexts]): EditedFile => {
    const { before, documents } = opened.get(path)!;
    return { path, before, after: documents.map((one) => texts.get(one) ?? one.original).join('') };
  };
  return {
    diff,
    obstacles: distinct(obstacles),
    get files() {
      return [...files].map(editedFile).filter(({ before, after }) => before !== after);
    },
  };
}

function obstacleTo(change: ObjectChange, path: string, folders: readonly string[]): string | undefined {
  const { fields, needsPreparation } = change;
  if (needsPreparation) return 'must be protected on the cluster first, as the help says';
  if (fields.length === 0) return 'takes more than a change to its fields';
  if (!isRegularFile(path)) return 'does not come from a file';
  if (isInside(realPathOf(cacheFolder()), path) || !folders.some((folder) => isInside(folder, path)))
    return 'comes from outside the checked folders';
  try {
    accessSync(path, constants.W_OK);
  } catch {
    return 'is in a read-only file';
  }
  return undefined;
}

function open(path: string): OpenFile {
  const before = readBytes(path).toString();
  let line = 1;
  const documents = writtenDocuments(before).map((text) => {
    const document = { line, original: text };
    line += lineBreaksIn(text);
    return document;
  });
  return { before, documents };
}

/** Edits an object's document, or says why not. It gives no hunks where a line could hold a Secret's value. */
function editIn({ before, documents }: OpenFile, texts: NewTexts, change: ObjectChange): { hunks?: string[] } | string {
  const { object } = change;
  const document = documents.findLast(({ line }) => line <= object.origin.line);
  const isTemplate = object.template !== undefined && (document?.original.includes('{{') ?? true);
  if (!document || isTemplate) return 'comes from a template';
  const [parsed] = parseDocuments(document.original, '');
  const locate = isHelmfileRelease(object) ? editsInHelmfile : editsInManifest;
  const edits = parsed ? locate(parsed, object.origin.line - document.line + 1, change) : 'is generated';
  if (typeof edits === 'string') return edits;

  const current = texts.get(document) ?? document.original;
  const [mark = ''] = /^\uFEFF/.exec(current) ?? [];
  const lineBreak = (/\r?\n/.exec(document.original) ?? /\r?\n/.exec(before))?.[0] ?? '\n';
  const text = editFields(current.slice(mark.length), edits, lineBreak);
  if (text === undefined) return 'is written with anchors, or in a layout that an edit would disturb';

  const added = [...texts]
    .filter(([one]) => one.line < document.line)
    .reduce((sum, [one, edited]) => sum + lineBreaksIn(edited) - lineBreaksIn(one.original), 0);
  const hunks = hunksOf(current.slice(mark.length), text, document.line - 1, added, object);
  texts.set(document, mark + text);
  const holdsSecret = itemsIn(parsed!).some((at) => /^Secret/.test(textAt(parsed!.value, ...at, 'kind') ?? 'Secret'));
  const isOneField = (line: string): boolean =>
    /^(@@ |[-+] *[\w./-]+:( ["']?[\w,=-]*["']?)?$|[-+] *needs: \[[^\]]*\]$|\+ *- [\w./"-]+$)/.test(line);
  return holdsSecret && !hunks.every(isOneField) ? {} : { hunks };
}

/** Finds the object that starts on a line of a document, and returns the edits to it, or why there are none. */
function editsInManifest(parsed: Document, line: number, { object, fields }: ObjectChange): FieldEdit[] | string {
  const ofKind = itemsIn(parsed).filter((at) => textAt(parsed.value, ...at, 'kind') === object.kind);
  const isOnItsLine = (at: Path): boolean => parsed.lineOf(at) === line;
  const hasItsName = (at: Path): boolean => textAt(parsed.value, ...at, 'metadata', 'name') === object.name;
  const [onLine, named] = [ofKind.filter(isOnItsLine), ofKind.filter(hasItsName)];
  const [item] = [onLine.filter(hasItsName), onLine, named].find(({ length }) => length === 1) ?? [];
  if (!item) return 'is generated';
  if (valueAt(parsed.value, 'sops')) return 'is encrypted with SOPS, whose checksum an edit would break';
  if (fields.some(({ path, former }) => !isDeepStrictEqual(valueAt(parsed.value, ...item, ...path), former)))
    return 'gets that field from a patch or a variable';
  return fields.map(({ path, value }) => ({ path: [...item, ...path], value }));
}

/** The same for a release of a helmfile, whose fields are those of its object's `spec`. */
function editsInHelmfile({ value: state, lineOf }: Document, line: number, change: ObjectChange): FieldEdit[] | string {
  const { object, fields } = change;
  const index = listAt(state, 'releases').findIndex(
    (release, at) => lineOf(['releases', at]) === line && textAt(release, 'name') === releaseSpecOf(object).releaseName,
  );
  if (index < 0 || object.origin.file.endsWith('.gotmpl')) return 'comes from a template';
  const at = ['releases', index];
  let next = listAt(state, ...at, 'needs').length;
  return fields.map(({ path: [, key], value }) =>
    key === 'needs' ? { path: [...at, key, next++], value } : { path: [...at, key!], value },
  );
}

/** `above` counts the lines of the file before the text, and `added` those that earlier hunks have put among them. */
function hunksOf(before: string, after: string, above: number, added: number, object: KubeObject): string[] {
  const [former, now] = [before, after].map((text) => `${text.replace(/\r?\n$/, '').replaceAll('\r\n', '\n')}\n`);
  const range = (start: number, length: number): string =>
    length === 1 ? `${start}` : `${length === 0 ? start - 1 : start},${length}`;
  return structuredPatch('', '', former!, now!, '', '', { context: 0 }).hunks.flatMap((hunk) => [
    `@@ -${range(hunk.oldStart + above, hunk.oldLines)} +${range(hunk.newStart + above + added, hunk.newLines)} @@ ${nameOf(object)}`,
    ...hunk.lines,
  ]);
}

/** Shows a change by its fields alone, where the lines of the file cannot be shown. */
function fieldHunk({ object, fields }: ObjectChange): string[] {
  const linesOf = ({ path, former, value }: FieldChange): string[] => {
    const key = path.at(-1);
    const written = (text: unknown): string =>
      `${typeof key === 'number' ? '-' : `${key}:`} ${typeof text === 'string' ? scalar(text) : toJsonText(text)}`;
    return [
      ...(former === undefined ? [] : [`-  ${written(former)}`]),
      ...(value === undefined ? [] : [`+  ${written(value)}`]),
    ];
  };
  const parent = fields[0]!.path.slice(0, -1);
  const { line } = originOf({ object, path: fields[0]!.path });
  return [`@@ line ${line} @@ ${nameOf(object)}, in ${fieldName(parent)}`, ...fields.flatMap(linesOf)];
}
