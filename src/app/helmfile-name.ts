import { basename, dirname, resolve } from 'node:path';
import type { Ledger } from '../engine/ledger/read-ledger.ts';
import type { ApplyRequest } from '../engine/prepare/prepare-apply.ts';
import { isHelmfileRelease } from '../kube/helmfile-release.ts';
import { hasHelmfileName, helmfilesIn, isHelmfile } from '../load/sources/helmfile/find-helmfiles.ts';
import { InputError } from '../model/problem.ts';
import { declaredIn } from '../revision/entry.ts';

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

/** Two folders may have one name, and one helmfile must not prune the other's releases for that. */
export function requireOwnStack(ledger: Ledger | undefined, { id, desired, allowEmpty }: ApplyRequest): void {
  const recorded = declaredIn(ledger?.revision.entries ?? []);
  const keys = new Set(
    desired.entries
      .map(({ object }) => object)
      .filter(isHelmfileRelease)
      .map(({ key }) => key),
  );
  if (recorded.length === 0 || (allowEmpty && keys.size === 0) || recorded.some(({ key }) => keys.has(key))) return;
  throw new InputError(
    `Stack ${id.name} in namespace ${id.namespace} has none of this helmfile's releases, and may be another's. ` +
      `Give a name: a new one, or ${id.name} to replace what it has.`,
  );
}
