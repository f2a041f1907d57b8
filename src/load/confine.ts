import { realpathSync } from 'node:fs';
import { join } from 'node:path';
import { Broken } from './content.ts';
import { isInside, kindOfPath, wayTo } from './files.ts';

/** Returns a path, unless `..` or a link leads it out of its repository. */
export function confined(repository: string, path: string): string {
  if (isInside(repository, path) && (!kindOfPath(path) || isInside(realpathSync(repository), realpathSync(path)))) {
    return path;
  }
  throw new Broken('source-escapes', `the path ${wayTo(repository, path)} leads out of its repository`);
}

/** As in Argo CD and Flux, a leading slash stands for the root of the repository. */
export function within(repository: string, ...steps: string[]): string {
  return confined(repository, join(repository, ...steps));
}
