import { distinct } from '../../model/collections.ts';
import { filesUnder, isRegularFile, kindOfPath, readBytes } from '../files/files.ts';
import { originalOf, pathInCopy, type BaseRevision } from './base-revision.ts';

/** Returns the files at or under a path of either revision that were added, removed or edited, as the user's paths. */
export function changedFilesAt(path: string, copy: BaseRevision): string[] {
  const original = originalOf(path, copy);
  const filesAt = (at: string): string[] => (kindOfPath(at) === 'folder' ? filesUnder(at).filter(isNoProse) : [at]);
  const files = [original, pathInCopy(original, copy)].flatMap(filesAt).map((file) => originalOf(file, copy));
  return distinct(files).filter((file) => contentOf(file) !== contentOf(pathInCopy(file, copy)));
}

function isNoProse(file: string): boolean {
  return !/\.md$/i.test(file);
}

/** A checkout may have other line endings than its commit. */
function contentOf(file: string): string | undefined {
  try {
    return isRegularFile(file) ? readBytes(file).toString('latin1').replaceAll('\r\n', '\n') : undefined;
  } catch {
    return undefined;
  }
}
