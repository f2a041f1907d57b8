import { chmodSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { create } from 'tar';

/** Packs contents, by their paths, under one folder. The archive has no owner, date or umask of the machine. */
export function writeArchive(file, folder, contents) {
  const cwd = mkdtempSync(join(tmpdir(), 'tideway-archive-'));
  const paths = Object.keys(contents).sort();
  for (const path of paths) {
    mkdirSync(dirname(join(cwd, path)), { recursive: true });
    writeFileSync(join(cwd, path), contents[path]);
    chmodSync(join(cwd, path), contents[path].slice(0, 2).toString() === '#!' ? 0o755 : 0o644);
  }
  create({ file, cwd, prefix: folder, gzip: true, portable: true, mtime: new Date('2000-01-01'), sync: true }, paths);
  rmSync(cwd, { recursive: true });
}
