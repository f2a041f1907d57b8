import { treeOrderOf } from '../../deployers/index.ts';
import { planPhase } from '../../deployers/plan-phase.ts';
import type { Plan, PlanInput } from '../../graph/plan.ts';
import type { Graph, Phase, Wait } from '../../model/graph.ts';
import type { KubeObject } from '../../model/object.ts';
import type { Settings } from '../../model/settings.ts';
import { allStacks, objectsIn, type Stack } from '../../model/stack.ts';
import { withoutBootstrap } from '../../needs/bootstrap.ts';
import { findNeeds } from '../../needs/find-needs.ts';
import type { Rule } from '../../needs/rules/rule.ts';
import type { Fault } from '../../prove/fault.ts';
import type { GateIndex } from '../../prove/gate-index.ts';
import { declaredEntries } from '../../revision/entries-of-stack.ts';
import type { Entry } from '../../revision/entry.ts';
import { keptObjects } from '../../revision/kept-objects.ts';
import { nextRevisionOf } from '../../revision/next-revision.ts';
import { treeOf, type Desired } from '../../revision/revision.ts';
import { proveDespiteGuesses } from './guesses.ts';

export interface CheckedTree extends Omit<PlanInput, 'phase' | 'settings'> {
  readonly root: Stack;
  /** For a deployer of whole trees: the entries that `apply` would record, tombstones included. */
  readonly entries?: readonly Entry[];
}

/** With `before`, it describes the update from that revision. */
export function checkedTreeOf(after: Stack, rules: readonly Rule[], before?: Stack): CheckedTree {
  const { root, entries } = treeOrderOf(after)
    ? asRevision(after, before)
    : { root: before ? withRemoved(before, after) : after, entries: undefined };
  const former = before && new Map(objectsIn([before]).map((object) => [object.key, object]));
  const existing = former && new Set(former.keys());
  const stacks = allStacks([root]);
  const objects = stacks.flatMap((stack) => stack.objects);
  const leaving = new Set(objectsIn(stacks.flatMap(({ removed }) => removed ?? [])));
  const namespaces = new Set(stacks.map(({ namespace }) => namespace));
  const knowledge = withoutBootstrap(findNeeds(objects, { rules, leaving, namespaces, former }), root);
  return { root, objects, knowledge, existing, former, entries };
}

/** Takes the tombstones from the code that `apply` runs, so that the two agree on what an update removes. */
function asRevision(root: Stack, before: Stack | undefined): { root: Stack; entries: readonly Entry[] } {
  const follow = root.children.length > 0 || (before?.children.length ?? 0) > 0;
  const desiredOf = (tree: Stack): Desired => ({
    entries: declaredEntries(tree, follow),
    rules: [],
    order: 'declared',
  });
  const { entries } = nextRevisionOf(before && nextRevisionOf(undefined, desiredOf(before)), desiredOf(root));
  if (!before) return { root, entries };
  return { root: { ...root, removed: treeOf(root, entries, ({ tombstone }) => tombstone === true) }, entries };
}

/** Gives each stack the objects that it no longer declares, since other deployers prune stack by stack. */
function withRemoved(before: Stack, after: Stack): Stack {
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
    // The deployer that prunes is the present one. It differs where a change adds the first Application.
    const removed = former && { ...leavingPart(former), deployer: stack.deployer };
    return { ...stack, children: stack.children.map(updated), removed };
  };
  return updated(after);
}

export interface PhaseAnalysis {
  readonly root: Stack;
  readonly phase: Phase;
  readonly plan: Plan;
  readonly graph: Graph;
  /** The gates that remain after each deadlock's cycle is broken. */
  readonly network: GateIndex;
  readonly faults: readonly Fault[];
  /** Under Tideway: the cycles in which a need overrode the reversed install order. */
  readonly overruled: readonly (readonly Wait[])[];
}

const OPERATIONS = { install: 'install', update: 'upgrade', teardown: 'delete' } as const;

export function analyse(subject: CheckedTree, phase: Phase, settings: Settings): PhaseAnalysis {
  const { root, entries, knowledge } = subject;
  const input = { ...subject, phase, settings };
  const order = treeOrderOf(root);
  if (!order || !entries) {
    const { plan, graph } = planPhase(root, input);
    return { root, phase, plan, graph, ...proveDespiteGuesses(graph), overruled: [] };
  }
  const cause = phase === 'teardown' ? 'teardown' : 'prune';
  const kept = keptObjects({ stack: root, entries, cause, containments: knowledge.containments });
  const own = order.planTree(root, input, { operation: OPERATIONS[phase], order: 'declared', kept });
  const { plan, network } = own;
  const faults = own.deadlocks.map((waits): Fault => ({ kind: 'deadlock', waits }));
  return { root, phase, plan, graph: plan, network, faults, overruled: own.overruled.map(({ loop }) => loop) };
}
