import { createHash, randomUUID } from 'node:crypto';
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { basename, dirname, join, resolve } from 'node:path';
import { cached } from '../../model/collections.ts';
import { attempt } from '../../model/problem.ts';

export function cacheFolder(): string {
  const { TIDEWAY_CACHE, XDG_CACHE_HOME } = process.env;
  return resolve(TIDEWAY_CACHE || join(XDG_CACHE_HOME || join(homedir(), '.cache'), 'tideway'));
}

export function cachePath(
  section: 'rendered' | 'checked' | 'charts' | 'git' | 'artifacts' | 'files',
  key: Iterable<string | Buffer>,
): string {
  const hash = createHash('sha256');
  for (const part of key) hash.update(`${Buffer.byteLength(part)}:`).update(part);
  return join(cacheFolder(), section, hash.digest('hex').slice(0, 32));
}

/** The releases of one chart share its files' buffers. */
const digests = new WeakMap<Buffer, string>();

export function digestOfContent(content: Buffer): string {
  return cached(digests, content, () => createHash('sha256').update(content).digest('base64'));
}

/** The first line of an entry. It ties the rest to the entry's name. */
function checksumOf(file: string, content: Buffer): string {
  return `# ${createHash('sha256').update(basename(file)).update(content).digest('hex')}\n`;
}

/** Returns nothing if the entry is absent, or is not as it was written. */
export function readFromCache(file: string): string | undefined {
  const bytes = attempt(() => readFileSync(file));
  if (!bytes) return undefined;
  const content = bytes.subarray(bytes.indexOf('\n') + 1);
  const checksum = bytes.toString('latin1', 0, bytes.length - content.length);
  return checksum === checksumOf(file, content) ? content.toString() : undefined;
}

export function writeToCache(file: string, content: Buffer): void {
  try {
    // Rendered output may hold Secrets, and another run may be reading.
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    const draft = `${file}.${randomUUID()}`;
    writeFileSync(draft, Buffer.concat([Buffer.from(checksumOf(file, content)), content]), { mode: 0o600 });
    renameSync(draft, file);
  } catch {
    // A cache that cannot be written only makes the next run slower.
  }
}

export async function inTemporaryFolder<T>(work: (folder: string) => Promise<T>, parent = tmpdir()): Promise<T> {
  const folder = realpathSync.native(mkdtempSync(join(parent, 'tideway-')));
  try {
    return await work(folder);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
