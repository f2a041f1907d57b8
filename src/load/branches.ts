import { keyOf, nameOf, type Manifest } from '../model/object.ts';
import { Broken, Unread } from './content.ts';
import { isOwner } from './owners.ts';
import type { Site, Source } from './sources/source.ts';

const DEEPEST_TREE = 32;

/** An owner, and what following it gave. */
export type Branch = { readonly owner: Manifest } & (
  | { readonly source: Source; readonly branches: readonly Branch[]; readonly unread?: never }
  | { readonly unread: Unread; readonly source?: never; readonly branches?: never }
);

interface Ancestor {
  readonly key: string;
  readonly owner: Manifest;
}

/** Follows the owners among some manifests, to any depth. */
export function branchesOf(
  manifests: readonly Manifest[],
  site: Site,
  above: readonly Ancestor[] = [],
): Promise<Branch[]> {
  return Promise.all(manifests.filter(isOwner).map((owner) => follow(owner, site, above)));
}

async function follow(owner: Manifest, site: Site, above: readonly Ancestor[]): Promise<Branch> {
  const key = keyAt(owner, site);
  try {
    refuseCycle(key, owner, above);
    const { readSource } = await import('./sources/read-source.ts');
    const whole = await readSource(owner, site);
    const isItself = (manifest: Manifest): boolean =>
      manifest === owner || (isOwner(manifest) && keyAt(manifest, whole) === key);
    const source = { ...whole, manifests: whole.manifests.filter((manifest) => !isItself(manifest)) };
    const { namespace, cluster, manifests } = source;
    const below = { ...site, namespace, cluster, around: [manifests, ...site.around] };
    return { owner, source, branches: await branchesOf(manifests, below, [...above, { key, owner }]) };
  } catch (error) {
    if (error instanceof Unread) return { owner, unread: error };
    throw error;
  }
}

function keyAt({ group, kind, name, namespace }: Manifest, where: Pick<Site, 'namespace' | 'cluster'>): string {
  return keyOf({ cluster: where.cluster, group, kind, name, namespace: namespace || where.namespace });
}

function refuseCycle(key: string, owner: Manifest, above: readonly Ancestor[]): void {
  const start = above.findIndex((ancestor) => ancestor.key === key);
  if (start >= 0) {
    const names = [...above.slice(start).map((ancestor) => ancestor.owner), owner].map(nameOf);
    throw new Broken('source-cycle', `it is in a cycle: ${names.join(' holds ')}`);
  }
  // A chart can give each generation a new name.
  if (above.length >= DEEPEST_TREE) throw new Broken('source-cycle', `it is nested more than ${DEEPEST_TREE} deep`);
}

export function allBranches(branches: readonly Branch[]): Branch[] {
  return branches.flatMap((branch) => [branch, ...allBranches(branch.branches ?? [])]);
}

/** The files that belong to these branches or to those below. */
export function filesOf(branches: readonly Branch[]): Set<string> {
  return new Set(allBranches(branches).flatMap(({ source, unread }) => [...(source ?? unread).files]));
}
