import { realpathSync } from 'node:fs';
import { join } from 'node:path';
import { Broken } from './content.ts';
import { isInside, kindOfPath, wayTo } from './files.ts';

/** Whether `..` or a link leads a path out of its repository. */
export function leadsOut(repository: string, path: string): boolean {
  if (!isInside(repository, path)) return true;
  return kindOfPath(path) !== undefined && !isInside(realpathSync(repository), realpathSync(path));
}

export function confined(repository: string, path: string): string {
  if (!leadsOut(repository, path)) return path;
  throw new Broken('source-escapes', `the path ${wayTo(repository, path)} leads out of its repository`);
}

/** As in Argo CD and Flux, a leading slash stands for the root of the repository. */
export function within(repository: string, ...steps: string[]): string {
  return confined(repository, join(repository, ...steps));
}
