import { basename, dirname, join, relative, sep } from 'node:path';
import { distinct, groupBy } from '../../model/collections.ts';
import { keyOf } from '../../model/object.ts';
import { checkoutOf, commonFolder } from '../files/files.ts';
import { allNodes } from '../tree/follow-sources.ts';
import type { EntryPoint } from './read-entry-points.ts';

/** By convention each folder inside one of these is deployed apart from the others. */
const ALTERNATIVES = new Set(['clusters', 'environments', 'envs', 'overlays']);

export interface EntryGroup {
  /** Absent if the group is the user's paths as a whole. */
  readonly path?: string;
  readonly entries: readonly EntryPoint[];
}

/** Splits a repository's entry points into its separate clusters, overlays and charts. */
export function groupEntryPoints(entries: readonly EntryPoint[]): EntryGroup[] {
  const named = entries.filter(({ foundIn }) => !foundIn);
  const tools = named.filter(({ kind }) => kind !== 'file');
  const conflicting = new Set(overlap(tools.map((entry) => [entry])) ? tools : []);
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
    ...[...groupBy(unrelated, ({ path }) => dirname(path))].map(([path, part]) => ({ path, entries: part })),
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

function byFolder(entries: readonly EntryPoint[], path: string): EntryGroup[] {
  const parts = groupBy(entries, (entry) => {
    const [first, ...rest] = relative(path, entry.path).split(sep);
    return rest.length > 0 ? first! : '';
  });
  const groups = [...parts].flatMap(([name, part]) =>
    name ? byFolder(part, join(path, name)) : { path, entries: part },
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
