// What each stack gives up in an update: the objects that go, and those that another stack takes over.
import { isOwner } from '../../kube/gitops-types.ts';
import { groupBy } from '../../model/collections.ts';
import type { KubeObject } from '../../model/object.ts';
import { allStacks, declarationsIn, type Move, type Stack } from '../../model/stack.ts';

interface Departures {
  readonly root: Stack;
  readonly moves: readonly Move[];
  /** The objects in `removed` that only stand for what a former owner does. Nothing needs them. */
  readonly copies: ReadonlySet<KubeObject>;
}

/**
 * Gives each stack the objects that it no longer declares, since other deployers prune stack by stack.
 *
 * Whether the former owner deletes an object that moves can depend on which stack is first. So it gets a copy under a
 * key of its own, which its deployer prunes like any object, and lost-objects.ts reads off the graph what that does.
 */
export function departuresOf(before: Stack, after: Stack): Departures {
  const declared = groupBy(declarationsIn(after), ({ object }) => object.key);
  const formerStacks = new Map(allStacks([before]).map((stack) => [stack.owner?.key, stack]));
  const moves: Move[] = [];
  const copies = new Set<KubeObject>();

  const leavingPart = (stack: Stack, successor?: Stack, within?: Move): Stack => {
    const staying = new Set(successor?.objects.map(({ key }) => key));
    // A first Application only takes over the loose objects, which nothing has been pruning.
    const handsOver = stack !== before || before.objects.some(isOwner);
    const leaving = new Map<string, { object: KubeObject; move?: Move }>();
    const objects = stack.objects.flatMap((earlier) => {
      const [to] = declared.get(earlier.key) ?? [];
      if (staying.has(earlier.key) || (to && !handsOver)) return [];
      const object = to || within ? { ...earlier, key: `${earlier.key} in ${stack.owner?.key ?? ''}` } : earlier;
      const move = to && { from: { object, stack: successor ?? stack }, to, within };
      if (object !== earlier) copies.add(object);
      if (move) moves.push(move);
      leaving.set(earlier.key, { object, move });
      return object;
    });
    const children = stack.children.flatMap((child) => {
      const owner = leaving.get(child.owner!.key);
      return owner ? leavingPart({ ...child, owner: owner.object }, undefined, within ?? owner.move) : [];
    });
    return { ...stack, objects, children };
  };
  const updated = (stack: Stack): Stack => {
    // An entry point that the change adds is installed, and so gets its crds/ and its install hooks.
    const former = before.objects.length > 0 ? formerStacks.get(stack.owner?.key) : undefined;
    return { ...stack, children: stack.children.map(updated), removed: former && leavingPart(former, stack) };
  };
  return { root: updated(after), moves, copies };
}
