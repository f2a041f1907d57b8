import type { Edit } from '../../deployers/contract/edit.ts';
import type { Phase, Reason } from '../../model/graph.ts';
import type { KubeObject } from '../../model/object.ts';
import { allStacks, type Stack } from '../../model/stack.ts';
import { reasonOf } from '../../prove/describe-waits.ts';
import type { Symptom } from '../phases/symptoms.ts';

/** A symptom as a remedy sees it. */
export interface Situation {
  readonly symptom: Symptom;
  readonly phase: Phase;
  readonly reason: Reason;
  readonly needer: KubeObject;
  readonly needed: KubeObject;
  readonly stackOf: (object: KubeObject) => Stack;
  /** The lowest stack that holds both, and what stands for each there: itself, or the Application above it. */
  readonly common?: { readonly stack: Stack; readonly needer: KubeObject; readonly needed: KubeObject };
}

/** One way of curing a symptom. It gives no edits where it does not apply. */
export interface Remedy {
  /** Lower tiers are tried first: 0 reorders, 1 adds to the stacks, and 2 gives something up. */
  readonly tier: 0 | 1 | 2;
  /** Set if it only changes a number that orders both phases. */
  readonly movesWave?: boolean;
  readonly edits: (situation: Situation) => readonly Edit[];
}

const indexes = new WeakMap<Stack, Map<KubeObject, Stack>>();

/** The stack that declares each object of a tree. */
export function stacksByObject(root: Stack): ReadonlyMap<KubeObject, Stack> {
  if (!indexes.has(root)) {
    indexes.set(root, new Map(allStacks([root]).flatMap((stack) => stack.objects.map((object) => [object, stack]))));
  }
  return indexes.get(root)!;
}

/** Gives no situation for a symptom whose objects are not in the tree, as pruned ones are not. */
export function situationsIn(root: Stack): (symptom: Symptom) => Situation | undefined {
  const stacks = stacksByObject(root);
  const stackOf = (object: KubeObject): Stack => stacks.get(object) ?? root;
  const lineage = (object: KubeObject): KubeObject[] => {
    const { owner } = stackOf(object);
    return owner ? [object, ...lineage(owner)] : [object];
  };
  return (symptom) => {
    const {
      needer,
      needed: [needed = needer],
      analysis: { phase },
      fault,
    } = symptom;
    if (!stacks.has(needer) || !stacks.has(needed)) return undefined;
    const others = lineage(needed);
    const [common] = lineage(needer).flatMap((own) => {
      const other = others.find((candidate) => stackOf(candidate) === stackOf(own));
      return other ? { stack: stackOf(own), needer: own, needed: other } : [];
    });
    const reason = reasonOf(fault.waits[0]!);
    return {
      symptom,
      phase,
      reason,
      needer,
      needed,
      stackOf,
      common: common?.needer === common?.needed ? undefined : common,
    };
  };
}
