// The order among a helmfile and those that it includes.
import { distinct } from '../../../model/collections.ts';
import { relativePath } from '../../files/files.ts';
import type { RepositoryEntry } from './parse-state.ts';
import type { State } from './read-state.ts';
import type { DeclaredRelease } from './release-owners.ts';

/** A file that has been read, with the entries of its `helmfiles`, each of which may stand for a folder of files. */
export interface Tree {
  readonly state: State;
  readonly nested: readonly (readonly Tree[])[];
  readonly releases: readonly Omit<DeclaredRelease, 'file' | 'after' | 'repositories'>[];
}

/** helmfile takes the entries of `helmfiles` in turn and then the file's own releases, and a folder's files at once. */
export function releasesInOrder(top: readonly Tree[], folder: string): DeclaredRelease[] {
  const all: DeclaredRelease[] = [];
  const counts = new Map<string, number>();
  // Helm remembers a repository that an earlier file has added.
  const known = new Map<string, RepositoryEntry>();
  const addAll = (trees: readonly Tree[], after: string[]): string[] => {
    const last = distinct(trees.flatMap((tree) => add(tree, after)));
    const own = last.filter((file) => !after.includes(file));
    return own.length > 0 ? own : after;
  };
  const add = ({ state, nested, releases }: Tree, before: string[]): string[] => {
    const addRepositories = (): void => state.fields.repositories?.forEach((entry) => known.set(entry.name, entry));
    addRepositories();
    const after = nested.reduce((earlier, trees) => addAll(trees, earlier), before);
    addRepositories();
    const name = relativePath(folder, state.path);
    const count = counts.set(name, (counts.get(name) ?? 0) + 1).get(name)!;
    const [file, repositories] = [count > 1 ? `${name} (${count})` : name, new Map(known)];
    all.push(...releases.map((release) => ({ ...release, file, after, repositories })));
    return releases.some(({ skipped }) => !skipped) ? [file] : after;
  };
  addAll(top, []);
  return all;
}
