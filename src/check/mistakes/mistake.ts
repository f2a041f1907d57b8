import type { Snapshot } from '../../kube/snapshot/snapshot.ts';
import type { Code } from '../../model/finding-codes.ts';
import type { Guess } from '../../model/graph.ts';
import type { Note } from '../../model/need.ts';
import type { KubeObject, Origin } from '../../model/object.ts';
import { allStacks, objectsIn, type Stack } from '../../model/stack.ts';

/** One entry point in one revision, with what was not read of it. */
export interface LoadedTree {
  readonly root: Stack;
  readonly messages: { readonly unread: readonly Note[] };
  /** The repositories that its sources were read from. */
  readonly repositories: ReadonlySet<string>;
  /** It was found in a whole repository or it holds itself, so it is no mere part of what a cluster runs. */
  readonly isWhole: boolean;
  /** It is a chart that was given no values, so what is deployed from it may differ. */
  readonly usesDefaults: boolean;
  readonly snapshot?: Snapshot;
}

export interface LoadedRevision {
  /** The entry point that is checked. An earlier revision may not have it. */
  readonly tree?: LoadedTree;
  /** All entry points, with that one. */
  readonly all: readonly LoadedTree[];
}

/** A name or a path that leads nowhere, or a build that fails. */
export interface Mistake {
  readonly code: Code;
  readonly object: KubeObject;
  /** What follows for the object, such as `cannot be built`. */
  readonly outcome: string;
  /** Mistakes with the same cause and origin are one finding. */
  readonly cause: string;
  readonly origin: Origin;
  readonly because: string;
  /** The author, by default. */
  readonly imposedBy?: string;
  /** Set unless the mistake is known. It says what is taken for granted, and how to settle that. */
  readonly guess?: Guess;
  readonly help: string;
  readonly signature: string;
  readonly wasThere: boolean;
}

/** The guess behind a mistake that no change is known to have brought in. */
export const ONLY_THESE_FILES: Guess = {
  claim: 'It takes it that no pipeline or other tool adds to these files.',
  settle: 'If none does, set this code to error under `severity` in tideway.yaml.',
};

/** The trees of the earlier revision that an entry point is compared with: its own, or all if it is new. */
export function treesOf(before: LoadedRevision | undefined): readonly LoadedTree[] {
  return before?.tree ? [before.tree] : (before?.all ?? []);
}

/** The keys of the objects of which no part of the source was read. */
export function whollyUnread(trees: readonly LoadedTree[]): Set<string> {
  const read = new Set(allStacks(trees.map(({ root }) => root)).map(({ owner }) => owner?.key));
  const keys = trees.flatMap(({ messages }) => messages.unread.flatMap(({ object }) => object?.key ?? []));
  return new Set(keys.filter((key) => !read.has(key)));
}

/** The objects that the earlier revision may have had as they are now, in a source that was not read then. */
export function hiddenBefore(root: Stack, before: LoadedRevision | undefined): Set<KubeObject> {
  if (before?.tree?.root.objects.length === 0 && before.tree.messages.unread.length > 0) {
    return new Set(objectsIn([root]));
  }
  const unread = whollyUnread(treesOf(before));
  return new Set(objectsIn(allStacks([root]).filter(({ owner }) => owner && unread.has(owner.key))));
}
