// The `needs` among the releases of one file.
import { distinctBy } from '../../../model/collections.ts';
import { didYouMean } from '../../../model/spelling.ts';
import { invalid } from './fault.ts';
import { AT } from './parse-state.ts';
import type { Release } from './resolve-release.ts';

export interface ReleaseNode {
  /** How many groups helmfile runs before the release's own. */
  readonly group: number;
  /** The wanted releases that it needs, directly or through others that are not, each with its entry of `needs`. */
  readonly needs: readonly { readonly release: Release; readonly index: number }[];
}

/** A release's name in `needs`: NAME, NAMESPACE/NAME or CONTEXT/NAMESPACE/NAME. */
function idOf({ kubeContext, namespace, name }: Pick<Release, 'kubeContext' | 'namespace' | 'name'>): string {
  return [...(kubeContext ? [kubeContext] : []), ...(kubeContext || namespace ? [namespace ?? ''] : []), name].join(
    '/',
  );
}

/** What an entry leaves out is the release's own. A context may have slashes in it. */
function neededBy({ kubeContext, namespace }: Release, written: string): string {
  const parts = written.split('/');
  return idOf({
    name: parts.pop()!,
    namespace: parts.pop() ?? namespace,
    kubeContext: parts.length > 0 ? parts.join('/') : kubeContext,
  });
}

/** Returns a node for each wanted release. It throws for what helmfile refuses: an unknown need or a cycle. */
export function releaseGraphOf(all: readonly Release[], wanted: ReadonlySet<Release>): Map<Release, ReleaseNode> {
  const byId = new Map([...all, ...wanted].map((release) => [idOf(release), release]));
  const nodes = new Map<Release, ReleaseNode>();
  const visit = (release: Release, chain: readonly Release[]): ReleaseNode => {
    const known = nodes.get(release);
    if (known) return known;
    const below = (release.needs ?? []).map((written, index) => {
      const id = neededBy(release, written);
      const needed = byId.get(id);
      if (!needed) {
        const namesake = all.find(({ name }) => name === written.split('/').at(-1));
        const hint = namesake ? `; did you mean ${idOf(namesake)}?` : didYouMean(id, [...byId.keys()]);
        throw invalid(
          release[AT]('needs', index),
          `${release.name} needs ${id}, which is no release of this file${hint}`,
        );
      }
      const path = [...chain, release];
      if (path.includes(needed)) {
        const names = [...path.slice(path.indexOf(needed)), needed].map(({ name }) => name);
        throw invalid(release[AT]('needs', index), `releases need each other in a cycle: ${names.join(' needs ')}`);
      }
      const { group, needs } = visit(needed, path);
      return { group, needs: (wanted.has(needed) ? [{ release: needed }] : needs).map((one) => ({ ...one, index })) };
    });
    const needs = distinctBy(
      below.flatMap((one) => one.needs),
      (one) => one.release,
    );
    const node = { group: Math.max(0, ...below.map(({ group }) => group + 1)), needs };
    nodes.set(release, node);
    return node;
  };
  return new Map([...wanted].map((release) => [release, visit(release, [])]));
}
