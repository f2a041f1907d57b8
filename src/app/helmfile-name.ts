import { readdirSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import type { Ledger } from '../engine/ledger/read-ledger.ts';
import type { ApplyRequest } from '../engine/prepare/prepare-apply.ts';
import { isHelmfileRelease } from '../kube/helmfile-release.ts';
import { hasHelmfileName, isHelmfile } from '../load/sources/helmfile/find-helmfiles.ts';
import { attempt, InputError } from '../model/problem.ts';
import { declaredIn } from '../revision/entry.ts';

/**
 * The name of the stack that a helmfile stands for, if the path is one or has one: its folder's name, then its own
 * unless that is the usual one, then the environment unless that is the default.
 */
export function stackNameFor(given: string, environment = process.env.HELMFILE_ENVIRONMENT): string | undefined {
  const path = resolve(given);
  const inside = (): string[] => readdirSync(path).map((name) => join(path, name));
  const file = isHelmfile(path) ? path : attempt(inside)?.find((each) => hasHelmfileName(each) && isHelmfile(each));
  if (!file) return undefined;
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
