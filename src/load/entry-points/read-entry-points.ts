import { dirname, sep } from 'node:path';
import { groupBy } from '../../model/collections.ts';
import { InputError } from '../../model/problem.ts';
import type { LoadContext } from '../context/load-context.ts';
import { ancestorsOf, folderAt, isInside, STANDARD_INPUT } from '../files/files.ts';
import { withoutManifests, type Content } from '../result/result.ts';
import { ReferenceIndex } from '../sources/source.ts';
import { allNodes, filesOf, followSources, type SourceNode } from '../tree/follow-sources.ts';
import { isComponent, type Candidate } from './candidates.ts';
import { readCandidate } from './read-candidate.ts';

/**
 * A GitRepository or ConfigMap may be declared in a stack that loads only once another is known, so loading repeats.
 */
const MOST_PASSES = 8;

/** A file, chart or overlay that no source refers to, with the sources loaded under it. */
export interface EntryPoint extends Candidate, Content {
  readonly nodes: readonly SourceNode[];
  /** Its own source contains it, as with the Kustomization of a Flux bootstrap. */
  readonly holdsItself: boolean;
  /** It is in the folder of an overlay or a source that does not use it. */
  readonly isLeftOut: boolean;
}

interface Tree extends Omit<EntryPoint, 'isLeftOut'> {
  readonly claims: ReadonlySet<string>;
}

export async function readEntryPoints(candidates: readonly Candidate[], context: LoadContext): Promise<EntryPoint[]> {
  let references = new ReferenceIndex([]);
  for (let pass = 1; ; pass++) {
    const trees = await unclaimedTrees(candidates, context, references);
    const next = new ReferenceIndex(
      trees.flatMap(({ path, manifests, nodes }) =>
        [
          { manifests, namespace: context.options.namespace },
          ...allNodes(nodes).flatMap(({ source, declares }) => source ?? declares ?? []),
        ].map((level) => ({ ...level, start: startOf(path, context) })),
      ),
    );
    const isSettled = !references.differsFrom(next);
    if (!isSettled && pass === MOST_PASSES && context.options.live && context.options.follow) {
      throw new InputError(
        `stacks take sources or values from each other in a cycle, or more than ${MOST_PASSES} deep`,
      );
    }
    if (isSettled || pass === MOST_PASSES) return toEntries(trees, candidates);
    references = next;
  }
}

async function unclaimedTrees(
  candidates: readonly Candidate[],
  context: LoadContext,
  references: ReferenceIndex,
): Promise<Tree[]> {
  const trees = new Map<string, Tree>();
  const claimed = new Set<string>();
  for (const round of inRounds(candidates)) {
    const open = round.filter(({ marker }) => !claimed.has(marker));
    const reads = open.map((candidate) => readTree(candidate, context, references, candidates.length > 1));
    for (const tree of await Promise.all(reads)) {
      if (claimed.has(tree.marker)) continue;
      for (const file of tree.claims) {
        claimed.add(file);
        trees.delete(file);
      }
      trees.set(tree.marker, tree);
    }
  }
  return [...trees.values()];
}

/** Orders candidates so that those likely to refer to others load first, which avoids needless renders. */
function inRounds(candidates: readonly Candidate[]): Candidate[][] {
  const overlays = new Set(candidates.filter(({ kind }) => kind === 'kustomize').map(({ path }) => path));
  const rankOf = ({ kind, path }: Candidate): number => {
    const isInOverlay = overlays.size > 0 && ancestorsOf(dirname(path)).some((folder) => overlays.has(folder));
    const tier =
      kind === 'file' ? (isInOverlay ? 3 : 0) : kind === 'kustomize' ? (/[\\/]bases?\b/.test(path) ? 2 : 1) : 4;
    return tier * 1000 + path.split(sep).length;
  };
  return [...groupBy(candidates, rankOf)].sort(([a], [b]) => a - b).map(([, round]) => round);
}

async function readTree(
  candidate: Candidate,
  context: LoadContext,
  references: ReferenceIndex,
  hasOtherCandidates: boolean,
): Promise<Tree> {
  const { namespace } = context.options;
  const follow = context.options.follow || candidate.kind === 'helmfile';
  const content = isComponent(candidate) ? withoutManifests([candidate.path]) : await readCandidate(candidate, context);
  const parent = {
    context: follow || !context.options.live ? context : context.offline(),
    namespace,
    references,
    start: startOf(candidate.path, context),
    above: [{ ...content, namespace }],
    repositories: [],
  };
  // Without `follow`, sources are still read, to learn which files are theirs.
  const all = follow || hasOtherCandidates ? await followSources(content.manifests, parent) : [];
  const ownSource = all.find((node) => filesOf([node]).has(candidate.marker));
  const claims = filesOf(follow ? all : all.filter((node) => node !== ownSource));
  for (const file of content.files) claims.add(file);
  const tree = { ...candidate, ...content, nodes: follow ? all : [], claims, holdsItself: false };
  const isReadAgain = ownSource && allNodes([ownSource]).some(({ source }) => source?.files.includes(candidate.marker));
  return follow && isReadAgain
    ? { ...tree, manifests: [ownSource.owner], nodes: [ownSource], holdsItself: true }
    : tree;
}

function startOf(path: string, context: LoadContext): string {
  return path === STANDARD_INPUT || path.includes('://') ? context.base : folderAt(path);
}

function toEntries(trees: readonly Tree[], candidates: readonly Candidate[]): EntryPoint[] {
  const claimed = new Set(trees.flatMap((tree) => [...tree.claims]));
  const byPath = new Map(trees.map((tree) => [tree.path, tree]));
  return candidates.flatMap(({ path, foundIn }) => {
    const tree = byPath.get(path);
    if (!tree) return [];
    const isOwnedByOther = (folder: string): boolean =>
      claimed.has(folder) && !tree.claims.has(folder) && isInside(foundIn!, folder) && folder !== foundIn;
    return { ...tree, isLeftOut: foundIn !== undefined && ancestorsOf(dirname(path)).some(isOwnedByOther) };
  });
}
