import { basename, dirname, resolve } from 'node:path';
import { hasHelmfileName, helmfilesIn, isHelmfile } from '../load/sources/helmfile/find-helmfiles.ts';

/** The helmfile that a path is, or has at its top. */
export function helmfileAt(path: string): string | undefined {
  return isHelmfile(path) ? path : helmfilesIn(path)[0];
}

/** The name of a helmfile's stack: its folder's, then its own and the environment's unless they are the usual ones. */
export function stackNameFor(helmfile: string, environment = process.env.HELMFILE_ENVIRONMENT): string {
  const file = resolve(helmfile);
  const own = hasHelmfileName(file) ? '' : basename(file).replace(/\.ya?ml(\.gotmpl)?$/, '');
  const text = [basename(dirname(file)), own, environment === 'default' ? '' : environment].join('-');
  return (
    text
      .toLowerCase()
      .match(/[a-z0-9]+/g)
      ?.join('-') ?? 'helmfile'
  );
}
