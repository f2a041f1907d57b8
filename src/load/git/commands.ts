import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { joinConfined } from '../files/confine.ts';
import { programPath, runProgram, type ProgramOptions } from '../programs/run-program.ts';
import { UnreadSource } from '../result/result.ts';

const LINK_MODE = '120000';

export async function git(gitFolder: string, args: readonly string[], options?: ProgramOptions): Promise<Buffer> {
  return runProgram(programPath('git'), [`--git-dir=${gitFolder}`, ...args], options);
}

export async function tryGit(gitFolder: string, ...args: string[]): Promise<string | undefined> {
  try {
    return (await git(gitFolder, args)).toString().trim();
  } catch (error) {
    if (error instanceof UnreadSource) return undefined;
    throw error;
  }
}

export async function commitOf(gitFolder: string, ref: string): Promise<string | undefined> {
  return ref.startsWith('-') ? undefined : tryGit(gitFolder, 'rev-parse', '--verify', '--quiet', `${ref}^{commit}`);
}

/** Writes out the files of a commit. A checkout or an archive would run the filters that .gitattributes names. */
export async function exportCommit(gitFolder: string, commit: string, folder: string): Promise<void> {
  const listing = (await git(gitFolder, ['ls-tree', '-r', '-z', '--full-tree', commit])).toString();
  const entries = [...listing.matchAll(/(\d+) blob (\w+)\t([^\0]+)\0/g)];
  const blobs = await git(gitFolder, ['cat-file', '--batch'], {
    input: entries.map((entry) => `${entry[2]}\n`).join(''),
  });
  const links: [target: string, path: string][] = [];
  const folders = new Set<string>();
  let at = 0;
  for (const [, mode, , name] of entries) {
    const start = blobs.indexOf('\n', at) + 1;
    const size = Number(blobs.toString('latin1', at, start).split(' ')[2]);
    // A partial clone may lack a file.
    at = Number.isNaN(size) ? start : start + size + 1;
    if (Number.isNaN(size) || /(^|\/)\.git(\/|$)/i.test(name!)) continue;
    const path = joinConfined(folder, name!);
    if (folders.size < folders.add(dirname(path)).size) mkdirSync(dirname(path), { recursive: true });
    if (mode === LINK_MODE) links.push([blobs.toString('utf8', start, start + size), path]);
    else writeFileSync(path, blobs.subarray(start, start + size));
  }
  // Links come last, so that nothing is written through one.
  for (const [target, path] of links) symlinkSync(target, path);
  // An empty .git marks the repository's root, where the search for a source's path ends.
  mkdirSync(join(folder, '.git'), { recursive: true });
}
