import { realpathSync } from 'node:fs';
import { join } from 'node:path';
import { InvalidSource } from '../result/errors.ts';
import { ancestorsOf, isInside, kindOfPath, relativePath } from './files.ts';

/** Whether `..` or a link leads a path out of its repository's files. */
export function leadsOut(repository: string, path: string): boolean {
  const escapes = (top: string, inner: string): boolean => !isInside(top, inner) || isInGitFolder(top, inner);
  if (escapes(repository, path)) return true;
  return kindOfPath(path) !== undefined && escapes(realpathSync(repository), realpathSync(path));
}

/** Git's own folder is no part of a repository's files, and in CI it often holds a token. */
export function isInGitFolder(from: string, path: string): boolean {
  return /(^|\/)\.git(\/|$)/i.test(relativePath(from, path));
}

export function confined(repository: string, path: string): string {
  if (!leadsOut(repository, path)) return path;
  // What follows a link may be the name of a file outside, which a glob has found.
  const link = ancestorsOf(path).findLast((step) => isInside(repository, step) && leadsOut(repository, step));
  throw new InvalidSource(
    'source-escapes',
    `the path ${relativePath(repository, link ?? path)} leads out of its repository`,
  );
}

/** As in Argo CD and Flux, a leading slash stands for the root of the repository. */
export function joinConfined(repository: string, ...steps: string[]): string {
  return confined(repository, join(repository, ...steps));
}

export interface Folder {
  readonly path: string;
  /** Nothing that the folder refers to may be outside this one. */
  readonly repository: string;
}
