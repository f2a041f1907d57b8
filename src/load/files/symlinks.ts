import { spawnSync } from 'node:child_process';
import { lstatSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { programPath } from '../programs/run-program.ts';
import { UnreadSource } from '../result/errors.ts';
import { leadsOut } from './confine.ts';
import { ancestorsOf, checkoutOf, isInside, realPathOf, relativePath } from './files.ts';

const LONGEST_GIT_RUN = 10_000;

/**
 * Whether a path is a link that leads out of the git checkout that it lies in, and out of each of `roots` that holds
 * it. A link that git ignores cannot have come with a commit, so it may lead anywhere.
 */
export function isEscapingLink(path: string, roots: readonly string[]): boolean {
  if (!isLink(path)) return false;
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

function isLink(path: string): boolean {
  try {
    return lstatSync(path).isSymbolicLink();
  } catch {
    return false;
  }
}

/** Git never calls a tracked file ignored, whatever .gitignore says. */
function isIgnored(checkout: string, path: string): boolean {
  const args = [`--git-dir=${join(checkout, '.git')}`, `--work-tree=${checkout}`, 'check-ignore', '--quiet', '--'];
  const name = relativePath(checkout, path);
  // Git would take such a name for a pattern when it looks for it among the tracked files.
  if (/[*?[\\]/.test(name)) return false;
  try {
    const options = { cwd: checkout, stdio: 'ignore', timeout: LONGEST_GIT_RUN } as const;
    return spawnSync(programPath('git'), [...args, `./${name}`], options).status === 0;
  } catch (error) {
    if (error instanceof UnreadSource) return false;
    throw error;
  }
}
