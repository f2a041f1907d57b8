import { basename, join, relative, sep } from 'node:path';
import { groupBy } from '../model/collections.ts';
import { keyOf } from '../model/object.ts';
import type { Entry } from './entries.ts';
import { commonFolder } from './files.ts';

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
  const folders =
    files.length > 0 ? byFolder(files, commonFolder([...new Set(files.map(({ foundIn }) => foundIn!))])) : [];
  const together = new Set([...named.filter((entry) => !rivals.has(entry)), ...(folders.length === 1 ? files : [])]);
  return [
    ...(together.size > 0 ? [{ entries: entries.filter((entry) => together.has(entry)) }] : []),
    ...(folders.length > 1 ? folders : []),
    ...entries.filter(standsAlone).map((entry) => ({ path: entry.path, entries: [entry] })),
  ];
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
