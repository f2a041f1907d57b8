import { planPhase } from '../../deployers/plan-phase.ts';
import { planOwn } from '../../deployers/tideway/order.ts';
import type { Plan } from '../../graph/plan.ts';
import type { Graph, Phase, Wait } from '../../model/graph.ts';
import type { KubeObject } from '../../model/object.ts';
import type { Settings } from '../../model/settings.ts';
import { allStacks, type Stack } from '../../model/stack.ts';
import { withoutBootstrap } from '../../needs/bootstrap.ts';
import { findNeeds, type Knowledge } from '../../needs/find-needs.ts';
import type { Rule } from '../../needs/rules/rule.ts';
import type { Fault } from '../../prove/fault.ts';
import type { Network } from '../../prove/gate-index.ts';
import { prove } from '../../prove/prove.ts';
import { keptObjects } from '../../revision/kept-objects.ts';

/** A tree of stacks, and what its objects need. */
export interface Subject {
  readonly root: Stack;
  readonly objects: readonly KubeObject[];
  readonly knowledge: Knowledge;
  /** In an update: the keys of the objects that are there already. */
  readonly existing?: ReadonlySet<string>;
}

export function objectsIn(stacks: readonly Stack[]): KubeObject[] {
  return allStacks(stacks).flatMap((stack) => stack.objects);
}

export function subjectOf(root: Stack, rules: readonly Rule[], existing?: ReadonlySet<string>): Subject {
  const stacks = allStacks([root]);
  const objects = stacks.flatMap((stack) => stack.objects);
  const leaving = new Set(objectsIn(stacks.flatMap(({ removed }) => removed ?? [])));
  const namespaces = new Set(stacks.map(({ namespace }) => namespace));
  return {
    root,
    objects,
    knowledge: withoutBootstrap(findNeeds(objects, { rules, leaving, namespaces }), root),
    existing,
  };
}

/** One phase, planned and proved. */
export interface Analysis {
  readonly phase: Phase;
  readonly plan: Plan;
  readonly graph: Graph;
  /** The gates that are left once the deadlocks are taken as cured. */
  readonly network: Network;
  readonly faults: readonly Fault[];
  /** Under Tideway's own deployer: the loops in which a mirrored order gave way. */
  readonly overruled: readonly (readonly Wait[])[];
}

const OPERATIONS = { install: 'install', update: 'upgrade', teardown: 'delete' } as const;

export function analyse({ root, objects, knowledge, existing }: Subject, phase: Phase, settings: Settings): Analysis {
  const scene = { phase, objects, knowledge, settings, existing };
  if (root.deployer !== 'tideway') {
    const { plan, graph } = planPhase(root, scene);
    return { phase, plan, graph, ...prove(graph), overruled: [] };
  }
  const leaving = new Set(objectsIn(root.removed ? [root.removed] : []));
  const kept = keptObjects({
    entries: objects.map((object) => ({ object, tombstone: leaving.has(object) })),
    cause: phase === 'teardown' ? 'teardown' : 'prune',
    containments: knowledge.containments,
  });
  const own = planOwn(root, scene, { operation: OPERATIONS[phase], order: 'declared', kept });
  const { plan, network } = own;
  const faults = own.deadlocks.map((waits): Fault => ({ kind: 'deadlock', waits }));
  return { phase, plan, graph: plan, network, faults, overruled: own.overruled.map(({ loop }) => loop) };
}
