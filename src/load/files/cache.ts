import { createHash } from 'node:crypto';
import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { join, resolve } from 'node:path';

export function cacheFolder(): string {
  const { TIDEWAY_CACHE, XDG_CACHE_HOME } = process.env;
  return resolve(TIDEWAY_CACHE || join(XDG_CACHE_HOME || join(homedir(), '.cache'), 'tideway'));
}

export function cachePath(
  section: 'rendered' | 'charts' | 'git' | 'artifacts' | 'files',
  key: Iterable<string | Buffer>,
): string {
  const hash = createHash('sha256');
  for (const part of key) hash.update(`${Buffer.byteLength(part)}:`).update(part);
  return join(cacheFolder(), section, hash.digest('hex').slice(0, 32));
}

export async function inTemporaryFolder<T>(work: (folder: string) => Promise<T>, parent = tmpdir()): Promise<T> {
  const folder = realpathSync.native(mkdtempSync(join(parent, 'tideway-')));
  try {
    return await work(folder);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
