import { isSyncedByHand } from '../../deployers/argocd/annotations.ts';
import { isRollingSync } from '../../deployers/argocd/application-set.ts';
import type { Plan } from '../../graph/plan.ts';
import type { Contested, Graph, Guess, Reason } from '../../model/graph.ts';
import { nameOf, type KubeObject } from '../../model/object.ts';
import { allStacks, stacksByObject, type Stack } from '../../model/stack.ts';
import { reasonOf } from '../../prove/describe-waits.ts';
import type { Fault } from '../../prove/fault.ts';
import { prove, type Proof } from '../../prove/prove.ts';

export function guessBehind({ waits }: Fault): Guess | undefined {
  return waits.map((wait) => reasonOf(wait).guess).find(Boolean);
}

export function contestedIn({ waits }: Fault): Contested | undefined {
  return waits.map((wait) => reasonOf(wait).contested).find(Boolean);
}

function isUncertain({ guess, contested }: Reason): boolean {
  return guess !== undefined || contested?.dependsOn !== undefined;
}

/**
 * The prover breaks each cycle that it finds, so one that rests on a guess or on chance could hide one that does not. If there is
 * such a cycle, the deadlocks that count are found again without the guesses.
 */
export function proveDespiteGuesses(graph: Graph): Proof {
  const proof = prove(graph);
  const isDeadlock = ({ kind }: Fault): boolean => kind === 'deadlock';
  const isUnsure = ({ waits }: Fault): boolean => waits.some((wait) => isUncertain(reasonOf(wait)));
  if (!proof.faults.some((fault) => isDeadlock(fault) && isUnsure(fault))) return proof;
  const known = prove({
    ...graph,
    gates: graph.gates.filter(({ reason }) => !isUncertain(reason)),
    windows: graph.windows.filter(({ reason }) => !isUncertain(reason)),
  });
  const others = proof.faults.filter((fault) => !isDeadlock(fault) || isUnsure(fault));
  return { ...proof, faults: [...known.faults.filter(isDeadlock), ...others] };
}

/** Nothing shows in which order a person syncs two Applications, so a fault of timing between them is only a guess. */
export function manualSyncBetween(root: Stack, needer: KubeObject, needed: readonly KubeObject[]): Guess | undefined {
  const stacks = stacksByObject(root);
  const own = stacks.get(needer);
  if (needed.every((object) => stacks.get(object) === own)) return undefined;
  const application = own?.owner;
  if (!application || !isSyncedByHand(application)) return undefined;
  // An ApplicationSet with RollingSync starts the syncs itself.
  const generator = stacks.get(application)?.owner;
  if (generator && isRollingSync(generator)) return undefined;
  return {
    claim: `${nameOf(application)} has no syncPolicy.automated, so it may be synced before what it needs.`,
    settle: 'Whoever syncs it picks the order, and can sync it again. If nobody does, give it that policy.',
  };
}

/** Whoever syncs an Application by hand also chooses whether to prune. */
export function manualPruneOf(root: Stack, plan: Plan, holder: KubeObject | undefined): Guess | undefined {
  const from = allStacks([root]).find(({ removed }) => holder && removed?.objects.includes(holder))?.owner;
  if (!from || !isSyncedByHand(from) || plan.existing(holder!)?.removal) return undefined;
  return {
    claim: `${nameOf(from)} has no syncPolicy.automated, so it may be synced without pruning.`,
    settle: 'Sync it with --prune.',
  };
}
