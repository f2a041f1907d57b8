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

export interface CommittedFile {
  readonly name: string;
  /** Of a link, its target. */
  readonly content: Buffer;
  readonly isLink: boolean;
}

/** Reads the files of a commit. A checkout or an archive would run the filters that .gitattributes names. */
export async function filesOfCommit(gitFolder: string, commit: string): Promise<CommittedFile[]> {
  const listing = (await git(gitFolder, ['ls-tree', '-r', '-z', '--full-tree', commit])).toString();
  const entries = [...listing.matchAll(/(\d+) blob (\w+)\t([^\0]+)\0/g)];
  const blobs = await git(gitFolder, ['cat-file', '--batch', '--buffer'], {
    input: entries.map((entry) => `${entry[2]}\n`).join(''),
  });
  let at = 0;
  return entries.flatMap(([, mode, , name]) => {
    const start = blobs.indexOf('\n', at) + 1;
    const size = Number(blobs.toString('latin1', at, start).split(' ')[2]);
    // A partial clone may lack a file.
    at = Number.isNaN(size) ? start : start + size + 1;
    if (Number.isNaN(size) || /(^|\/)\.git(\/|$)/i.test(name!)) return [];
    return { name: name!, content: blobs.subarray(start, start + size), isLink: mode === LINK_MODE };
  });
}

export function writeCommittedFiles(files: readonly CommittedFile[], folder: string): void {
  const links: [target: string, path: string][] = [];
  const folders = new Set<string>();
  for (const { name, content, isLink } of files) {
    const path = joinConfined(folder, name);
    if (folders.size < folders.add(dirname(path)).size) mkdirSync(dirname(path), { recursive: true });
    if (isLink) links.push([content.toString(), path]);
    else writeFileSync(path, content);
  }
  // Links come last, so that nothing is written through one.
  for (const [target, path] of links) symlinkSync(target, path);
  // An empty .git marks the repository's root, where the search for a source's path ends.
  mkdirSync(join(folder, '.git'), { recursive: true });
}

export async function exportCommit(gitFolder: string, commit: string, folder: string): Promise<void> {
  writeCommittedFiles(await filesOfCommit(gitFolder, commit), folder);
}
