import { posix } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { Parser, type ReadEntry } from 'tar';
import { LARGEST_FILE, readBytes, whyUnreadable } from './files.ts';
import { remembered } from '../memo/remembered.ts';
import { sourceMissing } from '../result/result.ts';

interface ArchiveEntry {
  /** As Helm reads it: with forward slashes, and with no `.` or `..` inside. */
  readonly path: string;
  readonly isFile: boolean;
  readonly content: Buffer;
}

const entriesAt = remembered(async (path) => entriesOfArchive(readBytes(path)));

/** The files of a packed chart, without its top folder. */
export async function filesInArchive(path: string, name: string): Promise<Map<string, Buffer>> {
  try {
    const files = (await entriesAt(path)).filter(({ isFile }) => isFile);
    return new Map(files.map((file) => [file.path.replace(/^[^/]*\//, ''), file.content]));
  } catch (error) {
    throw sourceMissing(`${name} cannot be unpacked: ${whyUnreadable(error)}`);
  }
}

export async function entriesOfArchive(archive: Buffer): Promise<ArchiveEntry[]> {
  const entries: ArchiveEntry[] = [];
  const packed = gunzipSync(archive, { maxOutputLength: LARGEST_FILE });
  await new Promise((resolve, reject) => {
    const parser = new Parser({ strict: true });
    parser.on('entry', (entry: ReadEntry) => {
      const chunks: Buffer[] = [];
      const path = normalized(entry.path);
      entry.on('data', (chunk: Buffer) => chunks.push(chunk));
      entry.on('end', () => entries.push({ path, isFile: entry.type === 'File', content: Buffer.concat(chunks) }));
    });
    parser.on('ignoredEntry', () => reject(new Error('it holds an entry of an unknown type')));
    parser.on('error', reject).on('end', resolve).end(packed);
  });
  return entries;
}

/** Normalises the path within the chart's top folder, which stays first. */
function normalized(path: string): string {
  const [top, ...rest] = path.replaceAll('\\', '/').replace(/^\.\//, '').split('/');
  return rest.length > 0 ? `${top}/${posix.join('.', ...rest)}` : top!;
}
