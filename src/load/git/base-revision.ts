import { basename, dirname, join, relative, resolve } from 'node:path';
import { InputError } from '../../model/problem.ts';
import { inTemporaryFolder } from '../files/cache.ts';
import { ancestorsOf, checkoutOf, commonFolder, isInside, kindOfPath } from '../files/files.ts';
import { holdingFiles } from '../files/held-files.ts';
import { UnreadSource } from '../result/result.ts';
import { commitOf, filesOfCommit, writeCommittedFiles, type CommittedFile } from './commands.ts';

/** A copy of another revision of the user's files, as `--against` names it. */
export interface BaseRevision {
  readonly folder: string;
  /** The user's folder that it is a copy of. */
  readonly original: string;
  /** Present if it was exported from git. */
  readonly commit?: string;
}

export function originalOf(path: string, copy: BaseRevision | undefined): string {
  return copy && isInside(copy.folder, path) ? join(copy.original, relative(copy.folder, path)) : path;
}

export function pathInCopy(path: string, copy: BaseRevision): string {
  return isInside(copy.original, path) ? join(copy.folder, relative(copy.original, path)) : path;
}

/** Runs `work` with a copy of `paths` at `ref`: a git ref, a folder or a file. */
export async function withBaseRevision<T>(
  ref: string,
  paths: readonly string[],
  base: string,
  work: (copy: BaseRevision) => Promise<T>,
): Promise<T> {
  const original = checkoutOf(commonFolder(paths));
  const commit = original && (await commitOf(join(original, '.git'), ref));
  // A branch may well have the name of a folder; `./NAME` is never a ref.
  if (!commit && kindOfPath(resolve(base, ref))) return work(copyAt(resolve(base, ref), paths));
  if (!original) throw new InputError(`${ref} is not a folder, and the input is not in a git checkout`);
  if (!commit) throw new InputError(`${ref} is neither a folder nor a revision that git knows; has it been fetched?`);
  return inTemporaryFolder(async (folder) => {
    const read = async (): Promise<CommittedFile[] | undefined> => {
      const files = await filesOfCommit(join(original, '.git'), commit);
      return canBeHeld(files, folder) ? files : void writeCommittedFiles(files, folder);
    };
    const held = await read().catch((error: unknown) => {
      throw error instanceof UnreadSource ? new InputError(`${ref} cannot be read: ${error.message}`) : error;
    });
    const run = (): Promise<T> => work({ folder, original, commit });
    return held ? holdingFiles(folder, held, () => writeCommittedFiles(held, folder), run) : run();
  });
}

/** Links, names such as `..` and a disk that ignores the case of names are left to the file system. */
function canBeHeld(files: readonly CommittedFile[], folder: string): boolean {
  const ignoresCase = kindOfPath(join(dirname(folder), basename(folder).toUpperCase())) !== undefined;
  return !ignoresCase && files.every(({ name, isLink }) => !isLink && !/(^|\/)\.{0,2}(\/|$)|\\/.test(name));
}

/** A copy may be of the very path that was given, or of a folder above it, such as the whole repository. */
function copyAt(given: string, paths: readonly string[]): BaseRevision {
  const isFile = kindOfPath(given) === 'file';
  if (isFile && paths.length > 1) throw new InputError('a file can stand for one path only; give a folder');
  const nearest = isFile ? paths[0]! : commonFolder(paths);
  const holdsAll = (original: string): boolean =>
    paths.every((path) => kindOfPath(pathInCopy(path, { folder: given, original })));
  let folder = given;
  let original = basename(given) === basename(nearest) ? nearest : (ancestorsOf(nearest).findLast(holdsAll) ?? nearest);
  while (basename(folder) === basename(original) && folder !== original) {
    [folder, original] = [dirname(folder), dirname(original)];
  }
  return { folder, original };
}
