// Keeps the files of a folder in memory, since writing a revision out and deleting it takes longer than reading it.
import { basename, dirname, join, resolve, sep } from 'node:path';

/** A file's content, or the names in a folder. */
export type Held = Buffer | readonly string[];

interface HeldFolder {
  readonly top: string;
  readonly entries: ReadonlyMap<string, Held>;
  writeOut?: () => void;
}

const IRREGULAR = /\/\.{0,2}(\/|$)|\\/;

const folders: HeldFolder[] = [];

/**
 * While `work` runs, `files.ts` answers for the empty folder `top` as if it had these files, an empty `.git` and no
 * links. Names are relative and normalised. `writeOut` must put the same on disk.
 */
export async function holdingFiles<T>(
  top: string,
  files: Iterable<{ readonly name: string; readonly content: Buffer }>,
  writeOut: () => void,
  work: () => Promise<T>,
): Promise<T> {
  const entries = new Map<string, Buffer | string[]>([[top, []]]);
  const add = (path: string, entry: Buffer | string[]): void => {
    if (!entries.has(dirname(path))) add(dirname(path), []);
    const names = entries.get(dirname(path));
    if (Array.isArray(names)) names.push(basename(path));
    entries.set(path, entry);
  };
  for (const { name, content } of files) add(join(top, name), content);
  add(join(top, '.git'), []);
  const folder = { top, entries, writeOut };
  folders.push(folder);
  try {
    return await work();
  } finally {
    folders.splice(folders.indexOf(folder), 1);
  }
}

function folderHolding(path: string): HeldFolder | undefined {
  return folders.find(({ top }) => path.startsWith(top) && (path[top.length] ?? sep) === sep);
}

/** Returns null if a held folder has nothing at that path, and `undefined` if the disk must be asked. */
export function heldAt(path: string): Held | null | undefined {
  const entries = folderHolding(path)?.entries;
  if (!entries) return undefined;
  const entry = entries.get(path) ?? (IRREGULAR.test(path) ? entries.get(resolve(path)) : undefined) ?? null;
  return Buffer.isBuffer(entry) && path.endsWith(sep) ? null : entry;
}

/** Call it before another program reads the files at or around a path. */
export function putOnDisk(path: string): void {
  const folder = folderHolding(path);
  folder?.writeOut?.();
  if (folder) folder.writeOut = undefined;
}
