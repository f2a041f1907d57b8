import { readdirSync, readFileSync, realpathSync, statSync, type Dirent } from 'node:fs';
import { devNull } from 'node:os';
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from 'node:path';
import { cached, compareText } from '../../model/collections.ts';
import { attempt, messageOf } from '../../model/problem.ts';
import { UnreadSource, type LoadMessages } from '../result/result.ts';
import { remembered } from '../memo/remembered.ts';
import { heldAt, type Held } from './held-files.ts';

export const LARGEST_FILE = 256 * 2 ** 20;
export const STANDARD_INPUT = '-';
export const MANIFEST_FILE = /\.(ya?ml|json)$/i;

/** Formats a path for messages: relative to the working folder if it is inside it. */
export function displayPath(path: string, base = process.cwd()): string {
  return isInside(base, path) ? relativePath(base, path) || '.' : path;
}

/** A relative path with forward slashes, as globs and repositories have them. */
export function relativePath(folder: string, path: string): string {
  return plainlyUnder(folder, path) ?? relative(folder, path).split(sep).join('/');
}

/** What follows the folder in a path that needs no normalising. Most are such, and `relative` is slow. */
function plainlyUnder(folder: string, path: string): string | undefined {
  if (sep !== '/' || folder === '' || path[folder.length] !== '/' || !path.startsWith(folder)) return undefined;
  const rest = path.slice(folder.length + 1);
  return /(^|\/)\.{0,2}(\/|$)/.test(rest) ? undefined : rest;
}

export function isInside(folder: string, path: string): boolean {
  const way = plainlyUnder(folder, path) ?? relative(folder, path);
  return way !== '..' && !way.startsWith(`..${sep}`) && !isAbsolute(way);
}

const statsOf = remembered((path) => attempt(() => statSync(path, { throwIfNoEntry: false })));

/** Resolves symlinks. Throws if nothing is there. */
export const resolveLinks = remembered((path) => (heldAt(path) ? resolve(path) : realpathSync.native(path)));

export function kindOfPath(path: string): 'file' | 'folder' | undefined {
  const held = heldAt(path);
  if (held !== undefined) return held ? (Buffer.isBuffer(held) ? 'file' : 'folder') : undefined;
  const stats = statsOf(path);
  return stats && (stats.isDirectory() ? 'folder' : 'file');
}

/** Whether it is a file on a disk, and not a folder, a pipe or a device. */
export function isRegularFile(path: string): boolean {
  return Buffer.isBuffer(heldAt(path)) || (statsOf(path)?.isFile() ?? false);
}

/** Resolves symlinks. The part of the path that does not exist is left as written. */
export function realPathOf(path: string): string {
  if (dirname(path) === path) return path;
  if (heldAt(path)) return resolve(path);
  return attempt(() => realpathSync(path)) ?? join(realPathOf(dirname(path)), basename(path));
}

/** A chart is rendered more than once, and a pipe would be empty the second time. */
const pipes = new Map<string, Buffer>();

export const readBytes = remembered((path): Buffer => {
  const held = heldAt(path);
  if (held) return heldContent(held);
  const stats = statsOf(path) ?? statSync(path);
  if (stats.isCharacterDevice() && path !== devNull) throw new Error('it is a device, and a file is needed');
  if (stats.size > LARGEST_FILE) throw new Error(TOO_LARGE);
  return stats.isFIFO() ? cached(pipes, path, () => readFileSync(path)) : readFileSync(path);
});

function heldContent(held: Held): Buffer {
  if (!Buffer.isBuffer(held)) throw new Error(CAUSES.EISDIR);
  if (held.length > LARGEST_FILE) throw new Error(TOO_LARGE);
  return held;
}

const decodedText = remembered((path) => UTF_8.decode(readBytes(path)));

export function readText(path: string, messages?: LoadMessages, file = displayPath(path)): string | undefined {
  try {
    return decodedText(path);
  } catch (error) {
    return void messages?.problems.push({ file, message: whyUnreadable(error) });
  }
}

export async function readStandardInput(messages: LoadMessages): Promise<string | undefined> {
  try {
    if (!pipes.has(STANDARD_INPUT)) pipes.set(STANDARD_INPUT, await readStream(process.stdin, TOO_LARGE));
    return UTF_8.decode(pipes.get(STANDARD_INPUT));
  } catch (error) {
    return void messages.problems.push({ file: STANDARD_INPUT, message: whyUnreadable(error) });
  }
}

const UTF_8 = new TextDecoder('utf-8', { fatal: true });
const TOO_LARGE = `it is larger than ${LARGEST_FILE / 2 ** 20} MiB`;
const CAUSES: Readonly<Record<string, string>> = {
  ENOENT: 'no such file or folder',
  EACCES: 'permission denied',
  EISDIR: 'it is a folder, and a file is needed',
  ERR_ENCODING_INVALID_ENCODED_DATA: 'it is not UTF-8 text; save it as UTF-8',
};

export async function readStream(stream: AsyncIterable<Uint8Array>, tooLarge: string): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of stream) {
    if ((size += chunk.length) > LARGEST_FILE) throw new Error(tooLarge);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

export function whyUnreadable(error: unknown): string {
  return CAUSES[(error as NodeJS.ErrnoException).code ?? ''] ?? messageOf(error);
}

/** The entries of a folder, in name order. Throws if it cannot be listed. */
const entriesIn = remembered((folder): readonly { readonly name: string; readonly isFolder: boolean }[] => {
  const held = heldAt(folder);
  const isFolderAt = (name: string): boolean => kindOfPath(join(folder, name)) === 'folder';
  const isFolder = (entry: Dirent): boolean =>
    entry.isDirectory() || (entry.isSymbolicLink() && isFolderAt(entry.name));
  const entries =
    held && !Buffer.isBuffer(held)
      ? held.map((name) => ({ name, isFolder: isFolderAt(name) }))
      : readdirSync(folder, { withFileTypes: true }).map((entry) => ({ name: entry.name, isFolder: isFolder(entry) }));
  return entries.sort((a, b) => compareText(a.name, b.name));
});

/** The names in a folder, in order. There are none if it cannot be listed. */
export function namesIn(folder: string): string[] {
  return attempt(() => entriesIn(folder))?.map(({ name }) => name) ?? [];
}

interface WalkOptions {
  readonly messages?: LoadMessages;
  readonly enter?: (folder: string) => boolean;
  /** Whether to leave out an entry with this name. By default, hidden entries and node_modules are left out. */
  readonly skip?: (name: string) => boolean;
}

/** The files under a folder, in name order. */
export function filesUnder(folder: string, options: WalkOptions = {}): string[] {
  const { messages, enter = () => true, skip = (name) => name.startsWith('.') || name === 'node_modules' } = options;
  const files: string[] = [];
  const seen = new Set<string>();
  const walk = (current: string): void => {
    try {
      // Links can lead in a circle.
      if (seen.size === seen.add(resolveLinks(current)).size) return;
      for (const entry of entriesIn(current)) {
        if (skip(entry.name)) continue;
        const path = join(current, entry.name);
        if (!entry.isFolder) files.push(path);
        else if (enter(path)) walk(path);
      }
    } catch (error) {
      // `enter` has refused a folder, and the caller must not go on with the other files alone.
      if (error instanceof UnreadSource) throw error;
      messages?.problems.push({ file: displayPath(current), message: whyUnreadable(error) });
    }
  };
  walk(folder);
  return files;
}

export function ancestorsOf(folder: string): string[] {
  const parent = dirname(folder);
  return parent === folder ? [folder] : [folder, ...ancestorsOf(parent)];
}

export function checkoutOf(folder: string): string | undefined {
  return ancestorsOf(folder).find((candidate) => kindOfPath(join(candidate, '.git')));
}

export function commonFolder(paths: readonly string[]): string {
  const above = ancestorsOf(folderAt(paths[0]!));
  return above.find((folder) => paths.every((path) => isInside(folder, path))) ?? above.at(-1)!;
}

export function folderAt(path: string): string {
  return kindOfPath(path) === 'folder' ? path : dirname(path);
}
