import { renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { attempt, InputError } from '../../model/problem.ts';
import { displayPath, whyUnreadable } from './files.ts';

/** Writes a file whole or not at all, and keeps its permissions. A link at that path is replaced, not followed. */
export function replaceFile(path: string, text: string): void {
  const draft = `${path}.${process.pid}.tmp`;
  try {
    writeFileSync(draft, text, { flag: 'wx', mode: attempt(() => statSync(path).mode) });
    renameSync(draft, path);
  } catch (error) {
    attempt(() => rmSync(draft));
    throw new InputError([{ file: displayPath(path), message: `cannot write it: ${whyUnreadable(error)}` }]);
  }
}
