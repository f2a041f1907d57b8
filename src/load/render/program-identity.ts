import { closeSync, openSync, readSync, realpathSync, statSync } from 'node:fs';
import { basename } from 'node:path';
import { attempt } from '../../model/problem.ts';
import { inTemporaryFolder } from '../files/cache.ts';
import { runProgram } from '../programs/run-program.ts';

/**
 * Returns a text that changes when Helm or Kustomize is replaced. The shim of a version manager stays as it is, so a
 * script, or a link to a program of another name, is also asked for its version.
 */
export async function identityOfProgram(program: string): Promise<string> {
  const real = realpathSync(program);
  const { size, mtimeMs } = statSync(real);
  const isShim = basename(real) !== basename(program) || attempt(() => isScript(real));
  const args = basename(program).startsWith('kubectl') ? ['version', '--client'] : ['version'];
  // A shim may choose by the working folder, and a render runs in a temporary one.
  const version = isShim && (await inTemporaryFolder((cwd) => runProgram(program, args, { cwd })).catch(() => ''));
  return [real, size, mtimeMs, String(version)].join(' ');
}

function isScript(path: string): boolean {
  const [file, start] = [openSync(path, 'r'), Buffer.alloc(2)];
  try {
    readSync(file, start);
    return start.toString() === '#!';
  } finally {
    closeSync(file);
  }
}
