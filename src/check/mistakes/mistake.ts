import type { Code } from '../../model/finding-codes.ts';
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
}

export interface Revision {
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
  /** How it is known, or what is not known. */
  readonly because: string;
  readonly help: string;
  readonly signature: string;
  readonly isKnown: boolean;
  readonly wasThere: boolean;
}

/** The trees of the earlier revision that an entry point is compared with: its own, or all if it is new. */
export function treesOf(before: Revision | undefined): readonly LoadedTree[] {
  return before?.tree ? [before.tree] : (before?.all ?? []);
}

/** The keys of the objects of which no part of the source was read. */
export function whollyUnread(trees: readonly LoadedTree[]): Set<string> {
  const read = new Set(allStacks(trees.map(({ root }) => root)).map(({ owner }) => owner?.key));
  const keys = trees.flatMap(({ messages }) => messages.unread.flatMap(({ object }) => object?.key ?? []));
  return new Set(keys.filter((key) => !read.has(key)));
}

/** The objects that the earlier revision may have had as they are now, in a source that was not read then. */
export function hiddenBefore(root: Stack, before: Revision | undefined): Set<KubeObject> {
  if (before?.tree?.root.objects.length === 0 && before.tree.messages.unread.length > 0) {
    return new Set(objectsIn([root]));
  }
  const unread = whollyUnread(treesOf(before));
  return new Set(objectsIn(allStacks([root]).filter(({ owner }) => owner && unread.has(owner.key))));
}
