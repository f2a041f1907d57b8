// Keeps paths, and the links in them, inside their repository.
import { spawnSync } from 'node:child_process';
import { lstatSync, mkdirSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { attempt } from '../../model/problem.ts';
import { programPath } from '../programs/run-program.ts';
import { InvalidSource } from '../result/result.ts';
import { ancestorsOf, checkoutOf, isInside, kindOfPath, realPathOf, relativePath, resolveLinks } from './files.ts';
import { heldAt } from './held-files.ts';

/** Whether `..` or a link leads a path out of its repository's files. */
export function leadsOut(repository: string, path: string): boolean {
  const escapes = (top: string, inner: string): boolean => !isInside(top, inner) || isInGitFolder(top, inner);
  if (escapes(repository, path)) return true;
  if (!kindOfPath(path)) return false;
  const [top, real] = [resolveLinks(repository), resolveLinks(path)];
  return (top !== repository || real !== path) && escapes(top, real);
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

/** Writes a file, with the folders above it. Throws if its name leads out of `folder`. */
export function writeInside(folder: string, name: string, content: Buffer): void {
  const path = joinConfined(folder, name);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
}

export interface Folder {
  readonly path: string;
  /** Nothing that the folder refers to may be outside this one. */
  readonly repository: string;
}

const LONGEST_GIT_RUN = 10_000;

/**
 * Whether a path is a link that leads out of the git checkout that it lies in, and out of each of `roots` that holds
 * it. A link that git ignores cannot have come with a commit, so it may lead anywhere.
 */
export function isEscapingLink(path: string, roots: readonly string[]): boolean {
  if (heldAt(path) || !attempt(() => lstatSync(path).isSymbolicLink())) return false;
  const link = join(realPathOf(dirname(path)), basename(path));
  const checkout = checkoutOf(dirname(link));
  const bounds = [...(checkout ? [checkout] : []), ...roots.map(realPathOf).filter((root) => isInside(root, link))];
  return (
    bounds.length > 0 && bounds.every((bound) => leadsOut(bound, link)) && !(checkout && isIgnored(checkout, link))
  );
}

/** Returns an error message if a path that the user named passes through such a link. */
export function escapingLinkError(
  path: string,
  roots: readonly string[],
  show: (path: string) => string,
): string | undefined {
  const link = ancestorsOf(path).findLast((step) => isEscapingLink(step, roots));
  return link && `the link ${show(link)} leads out of its repository; to read what it leads to, name that path`;
}

/** Git never calls a tracked file ignored, whatever .gitignore says. */
function isIgnored(checkout: string, path: string): boolean {
  const args = [`--git-dir=${join(checkout, '.git')}`, `--work-tree=${checkout}`, 'check-ignore', '--quiet', '--'];
  const name = relativePath(checkout, path);
  // Git would take such a name for a pattern when it looks for it among the tracked files.
  if (/[*?[\\]/.test(name)) return false;
  const git = attempt(() => programPath('git'));
  const options = { cwd: checkout, stdio: 'ignore', timeout: LONGEST_GIT_RUN } as const;
  return git !== undefined && spawnSync(git, [...args, `./${name}`], options).status === 0;
}
