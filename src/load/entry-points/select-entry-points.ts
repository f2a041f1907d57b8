// Decides which entry points are deployed, and which of them are deployed together.
import { basename, dirname, join, relative, sep } from 'node:path';
import { distinct, groupBy } from '../../model/collections.ts';
import { keyOf } from '../../model/object.ts';
import type { LoadContext } from '../context/load-context.ts';
import { checkoutOf, commonFolder, kindOfPath } from '../files/files.ts';
import type { LoadMessages } from '../result/result.ts';
import { allNodes } from '../tree/follow-sources.ts';
import type { EntryPoint } from './read-entry-points.ts';
import { isSample, isUnusedPatch, usesTool, withInvalidFile } from './stray-files.ts';

/**
 * Keeps the entry points that are meant to be deployed, and notes why each other one is dropped. With `separately`,
 * each is checked alone, so an unused overlay, chart or owner can be kept without affecting the others.
 */
export function selectEntryPoints(
  entries: readonly EntryPoint[],
  context: LoadContext,
  messages: LoadMessages,
  separately: boolean,
): EntryPoint[] {
  // A folder of manifests must be all valid. A repository also holds templates, patches and other tools' files.
  const hasTools = entries.some(usesTool);
  const isRepository =
    hasTools ||
    distinct(entries.map(({ foundIn }) => foundIn)).some((folder) => folder && kindOfPath(join(folder, '.git')));
  return entries.flatMap((entry) => {
    if (!entry.foundIn) return entry;
    const file = context.show(entry.marker);
    const origin = { file, line: 1 };
    if (context.options.lenient && isUnusedPatch(entry)) {
      messages.assumed.push({
        code: 'not-used',
        message: `${file} seems to be a patch that nothing uses, and was skipped.`,
        origin,
      });
      return [];
    }
    if (entry.isLeftOut && !(separately && usesTool(entry))) {
      const message = `${file} lies in the folder of an overlay or a source that does not use it, and was skipped.`;
      if (entry.manifests.length > 0) messages.assumed.push({ code: 'not-used', message, origin });
      return [];
    }
    const [problem] = entry.messages.problems;
    if (problem && entry.kind === 'file' && context.options.lenient && (isRepository || isSample(entry))) {
      return withInvalidFile(entry, problem, { file, entries, hasTools }, messages);
    }
    if (entry.manifests.length > 0 || (entry.kind !== 'file' && entry.messages.unread.length > 0)) return entry;
    messages.add(entry.messages);
    return [];
  });
}

/** By convention each folder inside one of these is deployed apart from the others. */
const ALTERNATIVES = new Set(['clusters', 'environments', 'envs', 'overlays']);

interface EntryGroup {
  /** Absent if the group is the user's paths as a whole. */
  readonly path?: string;
  readonly entries: readonly EntryPoint[];
}

/** Splits a repository's entry points into its separate clusters, overlays and charts. */
export function groupEntryPoints(entries: readonly EntryPoint[]): EntryGroup[] {
  const named = entries.filter(({ foundIn }) => !foundIn);
  const tools = named.filter(({ kind }) => kind !== 'file');
  const isOverlapping = overlap(tools.map((entry) => [entry]));
  // helmfile deploys nothing but its own releases.
  const conflicting = new Set(tools.filter(({ kind }) => isOverlapping || (kind === 'helmfile' && entries.length > 1)));
  const standsAlone = (entry: EntryPoint): boolean =>
    entry.foundIn ? entry.kind !== 'file' || entry.holdsItself || entry.isLeftOut : conflicting.has(entry);
  const files = entries.filter((entry) => entry.foundIn && !standsAlone(entry));
  const top = files.length > 0 ? commonFolder(distinct(files.map(({ foundIn }) => foundIn!))) : '';
  const unrelated = unrelatedFiles(files, top);
  const related = files.filter((entry) => !unrelated.has(entry));
  const folders = related.length > 0 ? byFolder(related, top) : [];
  const together = new Set([
    ...named.filter((entry) => !conflicting.has(entry)),
    ...(folders.length === 1 ? related : []),
  ]);
  return [
    ...(together.size > 0 ? [{ entries: entries.filter((entry) => together.has(entry)) }] : []),
    ...(folders.length > 1 ? folders : []),
    ...[...groupBy(unrelated, ({ path }) => dirname(path))].flatMap(([path, part]) => asAlternatives(path, part)),
    ...entries.filter(standsAlone).map((entry) => ({ path: entry.path, entries: [entry] })),
  ];
}

/**
 * Finds the files to keep out of the stack of the Applications or Kustomizations next to them: those in folders with no
 * such object, if a whole repository was given or if they may belong to an unread source.
 */
function unrelatedFiles(files: readonly EntryPoint[], top: string): Set<EntryPoint> {
  const withOwners = files.filter(({ nodes }) => nodes.length > 0);
  const hasUnread = allNodes(withOwners.flatMap(({ nodes }) => nodes)).some(({ unread }) => unread);
  if (withOwners.length === 0 || !(hasUnread || checkoutOf(top) === top)) return new Set();
  const folders = new Set([top, ...withOwners.map(({ path }) => dirname(path))]);
  return new Set(files.filter(({ path }) => !folders.has(dirname(path))));
}

/** Samples in one folder often declare the same object in several ways, and each is then checked alone. */
function asAlternatives(path: string, files: readonly EntryPoint[]): EntryGroup[] {
  const alone = files.map((entry) => ({ path: entry.path, entries: [entry] }));
  return files.every(isSample) && overlap(alone.map(({ entries }) => entries)) ? alone : [{ path, entries: files }];
}

function byFolder(entries: readonly EntryPoint[], path: string): EntryGroup[] {
  const parts = groupBy(entries, (entry) => {
    const [first, ...rest] = relative(path, entry.path).split(sep);
    return rest.length > 0 ? first! : '';
  });
  const groups = [...parts].flatMap(([name, part]) =>
    name ? byFolder(part, join(path, name)) : asAlternatives(path, part),
  );
  const isSplit = groups.length > parts.size || ALTERNATIVES.has(basename(path)) || overlap([...parts.values()]);
  return isSplit ? groups : [{ path, entries }];
}

/** Whether two parts declare the same object, or are overlays of one base. */
function overlap(parts: readonly (readonly EntryPoint[])[]): boolean {
  if (parts.length < 2) return false;
  const seen = new Set<string>();
  return parts.some((part) => {
    const keys = new Set(
      part.flatMap(({ kind, manifests, files }) => [...manifests.map(keyOf), ...(kind === 'kustomize' ? files : [])]),
    );
    return [...keys].some((key) => seen.size === seen.add(key).size);
  });
}
