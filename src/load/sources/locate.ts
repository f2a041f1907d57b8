import { realpathSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import type { Manifest } from '../../model/object.ts';
import { Broken, Unread } from '../content.ts';
import { checkoutOf, isInside, kindOfPath, upwardsFrom } from '../files.ts';
import type { Site } from './source.ts';

/** The root of the repository in which an owner's path is found. */
export function repositoryOf(owner: Manifest, path: string, { reading }: Site): string {
  const file = reading.pathOf(owner);
  const start = file ? dirname(file) : process.cwd();
  const top = checkoutOf(start);
  const { root } = reading.options;
  const candidates = root ? [resolve(root)] : upwardsFrom(start).filter((folder) => !top || isInside(top, folder));
  const found = candidates.find((folder) => kindOfPath(join(folder, path)));
  if (found) return found;
  throw new Unread('source-missing', `its path ${path} was not found; give the repository's folder with --root`);
}

/** A path in a repository, which neither `..` nor a link may lead out of. */
export function within(repository: string, ...steps: string[]): string {
  const path = join(repository, ...steps);
  if (isInside(repository, path) && (!kindOfPath(path) || isInside(realpathSync(repository), realpathSync(path)))) {
    return path;
  }
  throw new Broken('source-escapes', `its path ${join(...steps)} leads out of its repository`);
}
