// A bcrypt hash differs in each render and hides its password. A render in which the chart's hash functions print
// their password instead shows whether that has changed. Such a render is never applied.
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { writeInside } from '../../files/confine.ts';
import { filesUnder } from '../../files/files.ts';

const ACTION = /\{\{[^]*?(?:\}\}|$)/g;
const STRING_OR_CALL = /"(?:\\.|[^"\\])*"|`[^`]*`|(?<![\w.$])(htpasswd|bcrypt)\b/g;
const PACKED_SUBCHART = /[\\/]charts[\\/][^\\/]+\.tgz$/;
const DEEPEST_SUBCHART = 5;
/** Raw strings, since a values file may have the call between double quotes. */
const REPLACEMENTS: Record<string, string> = {
  htpasswd: 'printf `%s:$2a$10$password.%x.`',
  bcrypt: 'printf `$2a$10$password.%x.`',
};

export async function revealPasswordsIn(folder: string, depth = 0): Promise<void> {
  for (const file of filesUnder(folder, { skip: () => false })) {
    if (PACKED_SUBCHART.test(file) && depth < DEEPEST_SUBCHART) {
      await revealPasswordsIn(await unpack(file), depth + 1);
      continue;
    }
    const text = readFileSync(file, 'latin1');
    if (!/htpasswd|bcrypt/.test(text)) continue;
    const rewritten = text.replace(ACTION, (action) =>
      action.replace(STRING_OR_CALL, (found, name?: string) => (name ? REPLACEMENTS[name]! : found)),
    );
    writeFileSync(file, rewritten, 'latin1');
  }
}

/** The passwords that a text of such a render has in place of hashes, as Latin-1 bytes. */
export function revealedPasswords(text: string): string[] {
  return [...text.matchAll(/\$password\.([0-9a-f]*)\./g)].map(([, hex]) => Buffer.from(hex!, 'hex').toString('latin1'));
}

async function unpack(archive: string): Promise<string> {
  const { filesInArchive } = await import('../../files/archive.ts');
  const folder = archive.slice(0, -'.tgz'.length);
  const files = await filesInArchive(archive, basename(archive));
  for (const [name, content] of files) writeInside(dirname(archive), join(basename(folder), name), content);
  rmSync(archive);
  return folder;
}
