import { statSync } from 'node:fs';
import { cached } from '../../../model/collections.ts';
import { programPath, runProgram } from '../../programs/run-program.ts';

const versions = new Map<string, Promise<string>>();

/** What `helm version --short` prints. Each program is asked once. */
export function helmVersion(): Promise<string> {
  const helm = programPath('helm');
  const key = `${helm} ${statSync(helm).mtimeMs}`;
  return cached(versions, key, () => {
    const version = runProgram(helm, ['version', '--short']).then(String);
    version.catch(() => versions.delete(key));
    return version;
  });
}
