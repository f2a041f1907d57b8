import type { KubeObject } from '../../model/object.ts';
import { allStacks, type Stack } from '../../model/stack.ts';
import { objectsIn } from '../phases/analysis.ts';

/** The new revision, in which each stack that was there before also has what it no longer declares. */
export function updateTree(before: Stack, after: Stack): Stack {
  const staying = new Set(objectsIn([after]).map(({ key }) => key));
  const formerStacks = new Map(allStacks([before]).map((stack) => [stack.owner?.key, stack]));
  // An object that moves to another stack is taken over there.
  const leaves = ({ key }: KubeObject): boolean => !staying.has(key);
  const leavingPart = (stack: Stack): Stack => ({
    ...stack,
    objects: stack.objects.filter(leaves),
    children: stack.children.filter((child) => leaves(child.owner!)).map(leavingPart),
  });
  const updated = (stack: Stack): Stack => {
    const former = formerStacks.get(stack.owner?.key);
    return { ...stack, children: stack.children.map(updated), removed: former && leavingPart(former) };
  };
  return updated(after);
}
