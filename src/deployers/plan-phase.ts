import { isPreexisting, START } from '../graph/lifecycle.ts';
import { addCascades, linkCauses } from '../graph/link-deletions.ts';
import { linkGuards, linkNeeds } from '../graph/link-needs.ts';
import { Plan, type PlanInput } from '../graph/plan.ts';
import type { EventId, Graph } from '../model/graph.ts';
import { nameOf, type KubeObject } from '../model/object.ts';
import { allStacks, type Stack } from '../model/stack.ts';
import { resolveDroppableGates } from '../prove/resolve-droppable-gates.ts';
import type { StackOrder } from './contract/deployer.ts';
import { linkDependsOn } from './flux/depends-on.ts';
import { DEPLOYERS } from './index.ts';

function orderOf({ deployer }: Stack): StackOrder {
  const { order, title } = DEPLOYERS[deployer];
  if ('planTree' in order) throw new Error(`${title} plans whole trees, so it cannot deploy a child stack`);
  return order;
}

export function planPhase(root: Stack, scene: PlanInput): { plan: Plan; graph: Graph } {
  const plan = new Plan(scene);
  const starts = new Map<KubeObject, EventId>();
  if (scene.phase === 'teardown') {
    for (const stack of allStacks([root])) addInstalled(plan, stack);
    orderOf(root).delete(plan, root, START);
    deleteChildren(plan, root);
  } else {
    const leaving = allStacks([root]).flatMap(({ removed }) => removed ?? []);
    for (const stack of allStacks(leaving)) addInstalled(plan, stack);
    applyTree(plan, root, START, starts);
    for (const stack of leaving) deleteChildren(plan, stack);
    linkDependsOn(plan, starts);
    linkIdleClaims(plan);
  }
  for (const work of plan.deferred) work();
  addCascades(plan);
  linkNeeds(plan, scene.knowledge.needs, false);
  linkGuards(plan, false);
  linkCauses(plan);
  return { plan, graph: resolveDroppableGates(plan) };
}

function addInstalled(plan: Plan, stack: Stack): void {
  for (const object of stack.objects) {
    const absence = orderOf(stack).absenceOf?.(object, stack);
    if (absence) plan.absences.set(object, absence);
    else plan.addExisting(object);
  }
}

function applyTree(plan: Plan, stack: Stack, start: EventId, starts: Map<KubeObject, EventId>): void {
  const health = orderOf(stack).apply(plan, stack, start);
  const owner = stack.owner && plan.lifecyclesOf(stack.owner).find((life) => life.object === stack.owner);
  if (owner && health && !isPreexisting(owner)) plan.wait(plan.ready(owner), health.events, health.reason);

  for (const child of stack.children) {
    const life = plan.lifecyclesOf(child.owner!).find(({ object }) => object === child.owner);
    if (!life) continue;
    const childStart = plan.barrier({ code: 'start', owner: life.object }, life.object);
    const because = `It is in the source of ${nameOf(life.object)}.`;
    const imposedBy = DEPLOYERS[child.deployer].title;
    // A child that already exists syncs from its own source, whatever its parent is doing.
    if (!life.existed) plan.wait(childStart, [life.applied], { kind: 'order', because, imposedBy });
    starts.set(life.object, childStart);
    applyTree(plan, child, childStart, starts);
  }
}

function deleteChildren(plan: Plan, stack: Stack): void {
  for (const child of stack.children) {
    const owner = child.owner!;
    const removal = plan.lifecyclesOf(owner).find(isPreexisting)?.removal;
    if (!removal) continue;
    const imposedBy = DEPLOYERS[child.deployer].title;
    const start = plan.barrier({ code: 'deletion', owner }, owner);
    plan.wait(start, [removal.deleting], {
      kind: 'order',
      because: `It is in the source of ${nameOf(owner)}.`,
      imposedBy,
    });
    const end = orderOf(child).delete(plan, child, start);
    plan.wait(removal.gone, [end], { kind: 'order', because: 'Its finalizer holds it until then.', imposedBy });
    deleteChildren(plan, child);
  }
}

/** A WaitForFirstConsumer claim never binds if only CronJobs and workloads without replicas use it. */
function linkIdleClaims(plan: Plan): void {
  for (const [claim, users] of plan.input.knowledge.idleClaims) {
    if (users.length === 0) continue;
    const because = `It binds only for its first consumer, and ${users.map(nameOf).join(' or ')} starts no pod now.`;
    const reason = {
      kind: 'need',
      because,
      imposedBy: 'Kubernetes',
      objects: [claim, ...users],
      code: 'never-ready',
    } as const;
    for (const life of plan.lifecyclesOf(claim)) if (!life.existed) plan.never(plan.ready(life), reason);
  }
}
