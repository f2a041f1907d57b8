import { basename, dirname, join } from 'node:path';
import { isRegularFile, kindOfPath, namesIn, readText } from '../../files/files.ts';

const HELMFILE_FOLDER = 'helmfile.d';
const DEFAULT_NAME = /^helmfile\.ya?ml(\.gotmpl)?$/;
const STATE_FILE = /\.ya?ml(\.gotmpl)?$/;

/** Whether helmfile would look for a file or a folder of this name. */
export function hasHelmfileName(path: string): boolean {
  return kindOfPath(path) === 'folder' ? basename(path) === HELMFILE_FOLDER : DEFAULT_NAME.test(basename(path));
}

/** Whether a path that the user named is a helmfile, by its name or by its top-level keys. */
export function isHelmfile(path: string): boolean {
  if (!isRegularFile(path) || !STATE_FILE.test(path.toLowerCase()))
    return kindOfPath(path) === 'folder' && hasHelmfileName(path);
  const text = readText(path) ?? '';
  return !/^kind:/m.test(text) && (hasHelmfileName(path) || /^(releases|helmfiles):/m.test(text));
}

/** What helmfile would read if it were run in the folder. */
export function helmfilesIn(folder: string): string[] {
  const paths = namesIn(folder).map((name) => join(folder, name));
  return paths.filter((path) => hasHelmfileName(path) && isHelmfile(path));
}

/** The helmfile that a file found in a folder is, or is a part of. */
export function helmfileWith(file: string): string | undefined {
  if (basename(dirname(file)) === HELMFILE_FOLDER) return STATE_FILE.test(file) ? dirname(file) : undefined;
  // Other tools' files have `releases` too.
  const isLikely =
    DEFAULT_NAME.test(basename(file)) ||
    (STATE_FILE.test(file) && isRegularFile(file) && readText(file)?.includes('helmDefaults:'));
  return isLikely && isHelmfile(file) ? file : undefined;
}

/** The files that a path stands for: itself, or those directly in a folder. */
export function stateFilesAt(path: string): string[] {
  if (kindOfPath(path) !== 'folder') return [path];
  const names = namesIn(path).filter((name) => STATE_FILE.test(name));
  return names.map((name) => join(path, name));
}
