import { treeOrderOf } from '../../deployers/index.ts';
import { isInstalled, planPhase } from '../../deployers/plan-phase.ts';
import type { Plan, PlanInput } from '../../graph/plan.ts';
import type { Snapshot } from '../../kube/snapshot/snapshot.ts';
import { STORAGE_CLASS } from '../../kube/volumes.ts';
import { groupBy } from '../../model/collections.ts';
import type { Graph, Phase, Wait } from '../../model/graph.ts';
import { namespaceKey } from '../../model/object.ts';
import type { Settings } from '../../model/settings.ts';
import { allStacks, declarationsIn, objectsIn, type Declaration, type Stack } from '../../model/stack.ts';
import { withoutBootstrap } from '../../needs/bootstrap.ts';
import { withBystanders } from '../../needs/bystanders.ts';
import { findNeeds } from '../../needs/find-needs.ts';
import type { Rule } from '../../needs/rules/rule.ts';
import type { Fault } from '../../prove/fault.ts';
import type { GateIndex } from '../../prove/gate-index.ts';
import { declaredEntries } from '../../revision/entries-of-stack.ts';
import type { Entry } from '../../revision/entry.ts';
import { keptObjects } from '../../revision/kept-objects.ts';
import { nextRevisionOf } from '../../revision/next-revision.ts';
import { treeOf, type Desired, type OrderMode } from '../../revision/revision.ts';
import { departuresOf } from './departures.ts';
import { proveDespiteGuesses } from './guesses.ts';

export interface CheckedTree extends Omit<PlanInput, 'phase' | 'settings'> {
  readonly root: Stack;
  /** For a deployer of whole trees: the entries that `apply` would record, tombstones included. */
  readonly entries?: readonly Entry[];
}

export interface CheckedTreeOptions {
  /** The shipped rules, and then the user's. */
  readonly rules: readonly Rule[];
  readonly before?: Stack;
  /** What the cluster has. */
  readonly snapshot?: Snapshot;
}

/** With `earlier`, it describes the update from that revision. */
export function checkedTreeOf(
  after: Stack,
  { rules, snapshot, before: stated }: CheckedTreeOptions,
  earlier?: Stack,
): CheckedTree {
  // The deployer that prunes is the present one. It differs where a change adds the first Application.
  const before = earlier && { ...earlier, deployer: after.deployer };
  const isTree = treeOrderOf(after) !== undefined;
  const departures = before && !isTree ? departuresOf(before, after) : undefined;
  const { root, entries } = isTree
    ? asRevision(after, before)
    : { root: departures?.root ?? after, entries: undefined };
  const former = before && new Map(objectsIn([before]).map((object) => [object.key, object]));
  const installed = departures && groupBy(declarationsIn(before!).filter(isInstalled), ({ object }) => object.key);
  const existing = former && new Set(installed ? [...installed.keys(), ...namespacesOf(installed)] : former.keys());
  const moves = departures && groupBy(departures.moves, ({ to }) => to.object.key);
  const stacks = allStacks([root]);
  const objects = stacks.flatMap((stack) => stack.objects).filter((object) => !departures?.copies.has(object));
  const leaving = new Set(objectsIn(stacks.flatMap(({ removed }) => removed ?? [])));
  const namespaces = new Set(stacks.map(({ namespace }) => namespace));
  const read = new Set(stacks.flatMap(({ owner, objects }) => (owner && objects.length > 0 ? owner : [])));
  const options = { rules, leaving, read, namespaces, former, storageClasses: snapshot?.ofType(STORAGE_CLASS) };
  const own = findNeeds(objects, { ...options, snapshot });
  const found = snapshot
    ? withBystanders(own, objects, {
        ...options,
        snapshot,
        declared: objectsIn(stated ? [after, stated] : [after]),
        knowsEarlier: stated !== undefined,
        awaitsDependents: root.deployer === 'argocd',
      })
    : own;
  const knowledge = withoutBootstrap(found, root);
  return { root, objects, knowledge, existing, former, installed, moves, entries };
}

/** Returns the keys of the Namespaces that hold the objects. They exist, even if no manifest has declared them. */
function namespacesOf(installed: ReadonlyMap<string, readonly Declaration[]>): string[] {
  return [...installed.values()]
    .flat()
    .flatMap(({ object: { cluster, namespace: name } }) => (name ? namespaceKey(name, cluster) : []));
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

export function analyse(
  subject: CheckedTree,
  phase: Phase,
  settings: Settings,
  mode: OrderMode = 'declared',
): PhaseAnalysis {
  const { root, entries, knowledge } = subject;
  const input = { ...subject, phase, settings };
  const order = treeOrderOf(root);
  if (!order || !entries) {
    const { plan, graph } = planPhase(root, input);
    return { root, phase, plan, graph, ...proveDespiteGuesses(graph), overruled: [] };
  }
  const cause = phase === 'teardown' ? 'teardown' : 'prune';
  // Tideway keeps a container for its own objects, and not for bystanders.
  const bystanders = new Set(knowledge.bystanders);
  const containments = knowledge.containments.filter(({ members }) => !bystanders.has(members[0]!));
  const kept = keptObjects({ stack: root, entries, cause, containments });
  const own = order.planTree(root, input, { operation: OPERATIONS[phase], order: mode, kept });
  const { plan, network } = own;
  const faults = [...own.deadlocks, ...own.blocked].map((waits): Fault => ({ kind: 'deadlock', waits }));
  return { root, phase, plan, graph: plan, network, faults, overruled: own.overruled.map(({ loop }) => loop) };
}
