import { isGenerator, isOwner } from '../../kube/gitops-types.ts';
import { isHelmfileRelease } from '../../kube/helmfile-release.ts';
import { keyAt } from '../../kube/placement.ts';
import { nameOf, type Manifest } from '../../model/object.ts';
import { InvalidSource, UnreadSource } from '../result/result.ts';
import type { LoadedSource, ParentStack, StackManifests } from '../sources/source.ts';

const DEEPEST_TREE = 32;
const MOST_STACKS = 20_000;

/** An Application, ApplicationSet, Kustomization or HelmRelease, with its loaded source or why it was not read. */
export type SourceNode = {
  readonly owner: Manifest;
  /** The Flux objects that an offline load finds under a source that was not read. Other stacks may refer to them. */
  readonly declares?: readonly StackManifests[];
} & (
  | { readonly source: LoadedSource; readonly nodes: readonly SourceNode[]; readonly unread?: never }
  | { readonly unread: UnreadSource; readonly source?: never; readonly nodes?: never }
);

interface Ancestor {
  readonly key: string;
  readonly owner: Manifest;
  readonly siblings: ReadonlySet<string>;
}

interface Traversal {
  readonly ancestors: readonly Ancestor[];
  /** Shared by the whole tree. */
  readonly count: { stacks: number };
}

export function followSources(
  manifests: readonly Manifest[],
  parent: ParentStack,
  traversal: Traversal = { ancestors: [], count: { stacks: 0 } },
): Promise<SourceNode[]> {
  // A deploy writes a ResourceSet as it is, and leaves its objects to the Flux Operator.
  const { lenient } = parent.context.options;
  const owners = manifests.filter((manifest) => isOwner(manifest) || (lenient && isGenerator(manifest)));
  const siblings = new Set(owners.map((owner) => keyAt(owner, parent)));
  return Promise.all(owners.map((owner) => follow({ key: keyAt(owner, parent), owner, siblings }, parent, traversal)));
}

async function follow(step: Ancestor, parent: ParentStack, { ancestors, count }: Traversal): Promise<SourceNode> {
  const { key, owner } = step;
  try {
    refuseCycle(step, ancestors);
    if (++count.stacks > MOST_STACKS)
      throw new InvalidSource('source-cycle', `the tree has more than ${MOST_STACKS} stacks`);
    const { readSource } = await import('./read-source.ts');
    const whole = await readSource(owner, parent);
    const isItself = (manifest: Manifest): boolean =>
      manifest === owner || (manifest.kind === owner.kind && keyAt(manifest, whole) === key);
    const source = { ...whole, manifests: whole.manifests.filter((manifest) => !isItself(manifest)) };
    const { namespace, cluster, manifests } = source;
    const repositories = [...(source.repositories ?? []), ...parent.repositories];
    const below = { ...parent, namespace, cluster, above: [source, ...parent.above], repositories };
    const traversal = { ancestors: [...ancestors, step], count };
    // The releases of a helmfile are read without `follow` too, but not the sources that their charts declare.
    const isLast = isHelmfileRelease(owner) && !parent.context.options.follow;
    return { owner, source, nodes: isLast ? [] : await followSources(manifests, below, traversal) };
  } catch (error) {
    if (!(error instanceof UnreadSource)) throw error;
    const { context } = parent;
    if (!context.options.live || error instanceof InvalidSource || isHelmfileRelease(owner))
      return { owner, unread: error };
    // A source that a deploy skips keeps the files of its whole tree, or they would be applied as loose objects.
    const offline = await context.once(['offline'], () => Promise.resolve(context.offline()));
    const tree = [await follow(step, { ...parent, context: offline }, { ancestors, count })];
    for (const file of filesOf(tree)) error.files.add(file);
    const declares = allNodes(tree).flatMap(({ source }) =>
      source ? { ...source, manifests: source.manifests.filter(({ group }) => group.endsWith('.fluxcd.io')) } : [],
    );
    return { owner, unread: error, declares };
  }
}

function refuseCycle({ key, owner }: Ancestor, ancestors: readonly Ancestor[]): void {
  const start = ancestors.findIndex((ancestor) => ancestor.key === key);
  if (start >= 0) {
    const names = [...ancestors.slice(start).map((ancestor) => ancestor.owner), owner].map(nameOf);
    throw new InvalidSource('source-cycle', `it is in a cycle: ${names.join(' holds ')}`);
  }
  // Owners that all point at their common folder would otherwise be followed in every order.
  const sibling = ancestors.find(({ siblings }, depth) => depth > 0 && siblings.has(key));
  if (sibling)
    throw new UnreadSource(
      'source-cycle',
      `it is declared both beside ${nameOf(sibling.owner)} and under it; keep one`,
    );
  // A chart can give each generation a new name.
  if (ancestors.length >= DEEPEST_TREE)
    throw new InvalidSource('source-cycle', `it is nested more than ${DEEPEST_TREE} deep`);
}

export function allNodes(nodes: readonly SourceNode[]): SourceNode[] {
  return nodes.flatMap((node) => [node, ...allNodes(node.nodes ?? [])]);
}

export function filesOf(nodes: readonly SourceNode[]): Set<string> {
  return new Set(allNodes(nodes).flatMap(({ source, unread }) => [...(source ?? unread).files]));
}
