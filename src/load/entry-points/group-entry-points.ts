import { basename, dirname, join, relative, sep } from 'node:path';
import { distinct, groupBy } from '../../model/collections.ts';
import { keyOf } from '../../model/object.ts';
import { checkoutOf, commonFolder } from '../files/files.ts';
import { allBranches } from '../tree/follow-sources.ts';
import type { Entry } from './read-entry-points.ts';

/** By convention each folder inside one of these is deployed apart from the others. */
const ALTERNATIVES = new Set(['clusters', 'environments', 'envs', 'overlays']);

/** Entries that are deployed together. */
export interface Group {
  /** Absent for the group that stands for the user's paths as a whole. */
  readonly path?: string;
  readonly entries: readonly Entry[];
}

/** Tells the separate clusters, overlays and charts of a repository apart. */
export function groupsOf(entries: readonly Entry[]): Group[] {
  const named = entries.filter(({ foundIn }) => !foundIn);
  const tools = named.filter(({ kind }) => kind !== 'file');
  const rivals = new Set(clash(tools.map((entry) => [entry])) ? tools : []);
  const standsAlone = (entry: Entry): boolean =>
    entry.foundIn ? entry.kind !== 'file' || entry.holdsItself || entry.isLeftOut : rivals.has(entry);
  const files = entries.filter((entry) => entry.foundIn && !standsAlone(entry));
  const top = files.length > 0 ? commonFolder(distinct(files.map(({ foundIn }) => foundIn!))) : '';
  const strays = straysAmong(files, top);
  const held = files.filter((entry) => !strays.has(entry));
  const folders = held.length > 0 ? byFolder(held, top) : [];
  const together = new Set([...named.filter((entry) => !rivals.has(entry)), ...(folders.length === 1 ? held : [])]);
  return [
    ...(together.size > 0 ? [{ entries: entries.filter((entry) => together.has(entry)) }] : []),
    ...(folders.length > 1 ? folders : []),
    ...[...groupBy(strays, ({ path }) => dirname(path))].map(([path, part]) => ({ path, entries: part })),
    ...entries.filter(standsAlone).map((entry) => ({ path: entry.path, entries: [entry] })),
  ];
}

/**
 * Beside Applications or Kustomizations, a folder that has none is not part of their stack if the whole repository was
 * given, or if it may be a source that could not be told.
 */
function straysAmong(files: readonly Entry[], top: string): Set<Entry> {
  const withOwners = files.filter(({ branches }) => branches.length > 0);
  const hasUnread = allBranches(withOwners.flatMap(({ branches }) => branches)).some(({ unread }) => unread);
  if (withOwners.length === 0 || !(hasUnread || checkoutOf(top) === top)) return new Set();
  const folders = new Set([top, ...withOwners.map(({ path }) => dirname(path))]);
  return new Set(files.filter(({ path }) => !folders.has(dirname(path))));
}

function byFolder(entries: readonly Entry[], path: string): Group[] {
  const parts = groupBy(entries, (entry) => {
    const [first, ...rest] = relative(path, entry.path).split(sep);
    return rest.length > 0 ? first! : '';
  });
  const groups = [...parts].flatMap(([name, part]) =>
    name ? byFolder(part, join(path, name)) : { path, entries: part },
  );
  const isSplit = groups.length > parts.size || ALTERNATIVES.has(basename(path)) || clash([...parts.values()]);
  return isSplit ? groups : [{ path, entries }];
}

/** Whether two of the parts declare the same object, or are overlays of one base. */
function clash(parts: readonly (readonly Entry[])[]): boolean {
  if (parts.length < 2) return false;
  const seen = new Set<string>();
  return parts.some((part) => {
    const marks = new Set(
      part.flatMap(({ kind, manifests, files }) => [...manifests.map(keyOf), ...(kind === 'kustomize' ? files : [])]),
    );
    return [...marks].some((mark) => seen.size === seen.add(mark).size);
  });
}
