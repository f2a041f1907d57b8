import { dirname, sep } from 'node:path';
import { groupBy } from '../../model/collections.ts';
import { InputError } from '../../model/problem.ts';
import type { Reading } from '../context/load-context.ts';
import { folderAt, isInside, STANDARD_INPUT, upwardsFrom } from '../files/files.ts';
import { withoutManifests, type Content } from '../result/content.ts';
import { Surroundings } from '../sources/source.ts';
import { allBranches, branchesOf, filesOf, type Branch } from '../tree/follow-sources.ts';
import { isPart, type Candidate } from './find-candidates.ts';
import { readCandidate } from './read-candidate.ts';

/** A source may be declared in a stack that was itself read only thanks to another. */
const MOST_PASSES = 8;

/** A file, chart or overlay that no source points at, with the tree under it. */
export interface Entry extends Candidate, Content {
  readonly branches: readonly Branch[];
  /** It is in its own source, as the Kustomization of a Flux bootstrap is. */
  readonly holdsItself: boolean;
  /** It lies in the folder of an overlay or a source, which does not use it. */
  readonly isLeftOut: boolean;
}

interface Tree extends Omit<Entry, 'isLeftOut'> {
  readonly claims: ReadonlySet<string>;
}

export async function readEntries(candidates: readonly Candidate[], reading: Reading): Promise<Entry[]> {
  let surroundings = new Surroundings([]);
  for (let pass = 1; ; pass++) {
    const trees = await unclaimedTrees(candidates, reading, surroundings);
    const next = new Surroundings(
      trees.flatMap(({ path, manifests, branches }) =>
        [
          { manifests, namespace: reading.options.namespace },
          ...allBranches(branches).flatMap(({ source, declares }) => source ?? declares ?? []),
        ].map((level) => ({ ...level, start: startOf(path, reading) })),
      ),
    );
    const isSettled = !surroundings.differsFrom(next);
    if (!isSettled && pass === MOST_PASSES && reading.options.live && reading.options.follow) {
      throw new InputError(
        `stacks take sources or values from each other in a circle, or more than ${MOST_PASSES} deep`,
      );
    }
    if (isSettled || pass === MOST_PASSES) return toEntries(trees, candidates);
    surroundings = next;
  }
}

async function unclaimedTrees(
  candidates: readonly Candidate[],
  reading: Reading,
  surroundings: Surroundings,
): Promise<Tree[]> {
  const trees = new Map<string, Tree>();
  const claimed = new Set<string>();
  for (const round of inRounds(candidates)) {
    const open = round.filter(({ marker }) => !claimed.has(marker));
    for (const tree of await Promise.all(
      open.map((candidate) => readTree(candidate, reading, surroundings, candidates.length > 1)),
    )) {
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

/** What is likely to point at others goes first, so that little is rendered in vain. */
function inRounds(candidates: readonly Candidate[]): Candidate[][] {
  const overlays = new Set(candidates.filter(({ kind }) => kind === 'kustomize').map(({ path }) => path));
  const rankOf = ({ kind, path }: Candidate): number => {
    const isInOverlay = overlays.size > 0 && upwardsFrom(dirname(path)).some((folder) => overlays.has(folder));
    const tier =
      kind === 'file' ? (isInOverlay ? 3 : 0) : kind === 'kustomize' ? (/[\\/]bases?\b/.test(path) ? 2 : 1) : 4;
    return tier * 1000 + path.split(sep).length;
  };
  return [...groupBy(candidates, rankOf)].sort(([a], [b]) => a - b).map(([, round]) => round);
}

async function readTree(
  candidate: Candidate,
  reading: Reading,
  surroundings: Surroundings,
  hasRivals: boolean,
): Promise<Tree> {
  const { namespace, follow } = reading.options;
  const content = isPart(candidate) ? withoutManifests([candidate.path]) : await readCandidate(candidate, reading);
  const site = {
    reading: follow || !reading.options.live ? reading : reading.offline(),
    namespace,
    surroundings,
    start: startOf(candidate.path, reading),
    above: [{ ...content, namespace }],
    repositories: [],
  };
  // Sources that are not to be followed still own their files.
  const all = follow || hasRivals ? await branchesOf(content.manifests, site) : [];
  const holder = all.find((branch) => filesOf([branch]).has(candidate.marker));
  const claims = filesOf(follow ? all : all.filter((branch) => branch !== holder));
  for (const file of content.files) claims.add(file);
  const tree = { ...candidate, ...content, branches: follow ? all : [], claims, holdsItself: false };
  const isReadAgain = holder && allBranches([holder]).some(({ source }) => source?.files.includes(candidate.marker));
  return follow && isReadAgain ? { ...tree, manifests: [holder.owner], branches: [holder], holdsItself: true } : tree;
}

function startOf(path: string, reading: Reading): string {
  return path === STANDARD_INPUT || path.includes('://') ? reading.base : folderAt(path);
}

function toEntries(trees: readonly Tree[], candidates: readonly Candidate[]): Entry[] {
  const claimed = new Set(trees.flatMap((tree) => [...tree.claims]));
  const byPath = new Map(trees.map((tree) => [tree.path, tree]));
  return candidates.flatMap(({ path, foundIn }) => {
    const tree = byPath.get(path);
    if (!tree) return [];
    const isOthers = (folder: string): boolean =>
      claimed.has(folder) && !tree.claims.has(folder) && isInside(foundIn!, folder) && folder !== foundIn;
    return { ...tree, isLeftOut: foundIn !== undefined && upwardsFrom(dirname(path)).some(isOthers) };
  });
}
