// Tells the files of a repository that nothing deploys: fixtures, unused patches, and what Flux is told to ignore.
import { dirname, join } from 'node:path';
import { APPLICATION, APPLICATION_SET, HELM_RELEASE, KUSTOMIZATION } from '../../kube/gitops-types.ts';
import { cached } from '../../model/collections.ts';
import { valueAt } from '../../model/json.ts';
import type { Note } from '../../model/need.ts';
import { typeOf, type Manifest } from '../../model/object.ts';
import type { Problem } from '../../model/problem.ts';
import type { LoadContext } from '../context/load-context.ts';
import { ancestorsOf, isInside, kindOfPath, readText, relativePath } from '../files/files.ts';
import { LoadMessages } from '../result/result.ts';
import { ignoredFilesOf } from '../sources/flux/source-ignore.ts';
import { notAManifest } from '../yaml/manifests.ts';
import type { Candidate } from './candidates.ts';
import type { EntryPoint } from './read-entry-points.ts';

/** `test` is left out, since it as often names an environment. */
const SAMPLE_FOLDER = /(^|\/)_*(tests|test[-_]?data|fixtures?|e2e|examples?|samples?|docs?)_*\//i;
const PATCH_PATH = /(^|[/._-])patch(es)?[/._-]/i;

/** An owner that has none of these fields names no source. */
const SOURCE_FIELDS: Readonly<Record<string, readonly string[]>> = {
  [APPLICATION]: ['source', 'sources', 'sourceHydrator'],
  [APPLICATION_SET]: ['generators'],
  [HELM_RELEASE]: ['chart', 'chartRef'],
  [KUSTOMIZATION]: ['sourceRef'],
};

/** Whether it was found in a folder that by convention holds what is never deployed. */
export function isSample({ foundIn, marker }: Candidate): boolean {
  return foundIn !== undefined && SAMPLE_FOLDER.test(relativePath(foundIn, marker));
}

/** Whether a file that no kustomization names is a patch. Two signs are needed: its place, its name, its content. */
export function isUnusedPatch({ kind, path, foundIn, isLeftOut, manifests }: EntryPoint): boolean {
  if (kind !== 'file' || foundIn === undefined) return false;
  const isFragment = (manifest: Manifest): boolean =>
    SOURCE_FIELDS[typeOf(manifest)]?.every((field) => valueAt(manifest.body, 'spec', field) === undefined) === true;
  const signs = [isLeftOut, PATCH_PATH.test(relativePath(foundIn, path)), manifests.some(isFragment)];
  return signs.filter(Boolean).length >= 2;
}

interface Surroundings {
  /** The file's name in messages. */
  readonly file: string;
  readonly entries: readonly EntryPoint[];
  /** Whether `usesTool` holds of any of them. */
  readonly hasTools: boolean;
}

/** Keeps an invalid file, whose problems then stop the check, only if it may be deployed. Notes why another is dropped. */
export function withInvalidFile(
  entry: EntryPoint,
  problem: Problem,
  { file, entries, hasTools }: Surroundings,
  messages: LoadMessages,
): EntryPoint[] {
  const text = readText(entry.path) ?? '';
  const hasManifestKeys = ['apiVersion', 'kind', 'metadata'].every((key) =>
    new RegExp(`(^\\W*|[{,] ?"?)${key}"?:`, 'm').test(text),
  );
  if (!hasManifestKeys) {
    messages.assumed.push(notAManifest(file));
    return [];
  }
  if (/\{\{|\{%|\$\{|<%|#@/.test(text)) {
    const message = `${file} seems to be a template, and was not read; render it, or list it under \`ignore\` in tideway.yaml.`;
    messages.unread.push({ code: 'not-rendered', message, origin: { file, line: problem.line ?? 1 } });
    return [];
  }
  // Where charts, overlays or sources say what is deployed, a file that none of them reads is probably not.
  if (isSample(entry) || (hasTools && !mayBeDeployed(entry, text, entries))) {
    messages.unread.push(isSample(entry) ? invalidFileNote(file, problem) : strayFileNote(file, problem));
    return [];
  }
  const advised = new LoadMessages(entry.messages);
  advised.problems[0] = {
    ...problem,
    message: `${problem.message}; if nothing deploys this file, list it under \`ignore\` in tideway.yaml`,
  };
  return [{ ...entry, messages: advised }];
}

/** Whether a file that nothing refers to declares sources, or lies beside one that does, so that it is applied by hand. */
function mayBeDeployed({ path }: EntryPoint, text: string, entries: readonly EntryPoint[]): boolean {
  const isNeighbour = (other: EntryPoint): boolean => other.kind === 'file' && dirname(other.path) === dirname(path);
  return OWNER_KIND.test(text) || entries.some((other) => other.nodes.length > 0 && isNeighbour(other));
}

const OWNER_KIND = /\bkind"?: *["']?(Application|ApplicationSet|HelmRelease|Kustomization|ResourceSet)\b/;

/** Lists what is invalid as unread. Only the first problem is given, since nobody is asked to correct them. */
export function invalidFileNote(subject: string, { message, file = subject, line = 1 }: Problem): Note {
  const remedy = 'correct it, or list it under `ignore` in tideway.yaml';
  return { code: 'invalid-file', message: `${subject} was not read: ${message}; ${remedy}.`, origin: { file, line } };
}

/** As `invalidFileNote`, for a file that is no sample, so that a change which breaks it fails. */
export function strayFileNote(file: string, problem: Problem): Note {
  const note = invalidFileNote(file, problem);
  const defect = { code: 'build-failed', text: problem.message, origin: note.origin } as const;
  return { ...note, defect, entryPoint: { kind: 'File', path: file } };
}

/** Whether it is a chart or an overlay, or has sources. */
export function usesTool({ kind, nodes }: EntryPoint): boolean {
  return kind !== 'file' || nodes.length > 0;
}

/** Drops the plain files that a `.sourceignore` keeps from Flux. A source that reads one still does. */
export function withoutSourceIgnored(
  candidates: readonly Candidate[],
  context: LoadContext,
  messages: LoadMessages,
): Candidate[] {
  const roots = new Map<string, string | undefined>();
  const tests = new Map<string, (file: string) => boolean>();
  const skipped = new Set<string>();
  const kept = candidates.filter(({ kind, path, foundIn }) => {
    if (kind !== 'file' || foundIn === undefined) return true;
    const root = cached(roots, dirname(path), () =>
      ancestorsOf(dirname(path)).findLast(
        (folder) => isInside(foundIn, folder) && kindOfPath(join(folder, '.sourceignore')),
      ),
    );
    if (!root || !cached(tests, root, () => ignoredFilesOf(root, undefined))(path)) return true;
    skipped.add(context.show(join(root, '.sourceignore')));
    return false;
  });
  for (const file of skipped) {
    const message = `The files that ${file} lists are taken not to be deployed, and were skipped.`;
    messages.assumed.push({ code: 'not-used', message, origin: { file, line: 1 } });
  }
  return kept;
}
