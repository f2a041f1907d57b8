import { gunzipSync } from 'node:zlib';
import { Parser, type ReadEntry } from 'tar';
import { Broken } from '../content.ts';
import { LARGEST_FILE, readBytes, whyUnreadable } from '../files.ts';
import type { Reading } from '../reading.ts';

/** The files of a packed chart, by their names within the chart's folder. */
export async function filesInArchive(path: string, reading: Reading): Promise<Map<string, Buffer>> {
  const files = new Map<string, Buffer>();
  try {
    const packed = gunzipSync(readBytes(path), { maxOutputLength: LARGEST_FILE });
    await new Promise((resolve, reject) => {
      const parser = new Parser({ strict: true });
      parser.on('entry', (entry: ReadEntry) => {
        const chunks: Buffer[] = [];
        const name = entry.path.replace(/^(\.\/)?[^/]*\//, '');
        entry.on('data', (chunk: Buffer) => chunks.push(chunk));
        entry.on('end', () => entry.type === 'File' && files.set(name, Buffer.concat(chunks)));
      });
      parser.on('error', reject).on('end', resolve).end(packed);
    });
  } catch (error) {
    throw new Broken('source-missing', `${reading.show(path)} cannot be unpacked: ${whyUnreadable(error)}`);
  }
  return files;
}
