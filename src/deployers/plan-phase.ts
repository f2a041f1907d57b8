import { deleteBystanders } from '../graph/bystanders.ts';
import { isPreexisting, START } from '../graph/lifecycle.ts';
import { linkContentions } from '../graph/link-contentions.ts';
import { linkNeeds } from '../graph/link-needs.ts';
import { readyWithoutMissing } from '../graph/missing-objects.ts';
import { Plan, type PlanInput } from '../graph/plan.ts';
import { orderReason, type EventId, type Graph } from '../model/graph.ts';
import { valueAt } from '../model/json.ts';
import { nameOf, type KubeObject } from '../model/object.ts';
import { allStacks, type Declaration, type Stack } from '../model/stack.ts';
import { byKubernetes } from '../needs/builder/needs-builder.ts';
import { resolveDroppableGates } from '../prove/break-cycles.ts';
import type { Ownership, StackOrder } from './contract/deployer.ts';
import { linkDependsOn, linkResourceSets } from './flux/depends-on.ts';
import { DEPLOYERS } from './index.ts';

function orderOf({ deployer }: Stack): StackOrder {
  const { order, title } = DEPLOYERS[deployer];
  if ('planTree' in order) throw new Error(`${title} plans whole trees, so it cannot deploy a child stack`);
  return order;
}

export function ownershipOf(stack: Stack): Ownership | undefined {
  return orderOf(stack).ownership;
}

/** Whether a finished install leaves the object on the cluster. */
export function isInstalled({ object, stack }: Declaration): boolean {
  return orderOf(stack).absenceOf?.(object, stack) === undefined;
}

export function planPhase(root: Stack, input: PlanInput): { plan: Plan; graph: Graph } {
  const plan = new Plan(input);
  const starts = new Map<KubeObject, EventId>();
  if (input.phase === 'teardown') {
    for (const stack of allStacks([root])) addInstalled(plan, stack);
    orderOf(root).delete(plan, root, START);
    deleteChildren(plan, root);
  } else {
    const leaving = allStacks([root]).flatMap(({ removed }) => removed ?? []);
    for (const stack of allStacks(leaving)) addInstalled(plan, stack);
    applyTree(plan, root, START, starts);
    for (const stack of leaving) deleteChildren(plan, stack);
    linkDependsOn(plan, starts);
    linkResourceSets(plan, starts);
    linkIdleClaims(plan);
  }
  for (const work of plan.deferred) work();
  addCascades(plan);
  deleteBystanders(plan);
  linkNeverReady(plan);
  linkNeeds(plan, input.knowledge.needs, false);
  linkContentions(plan, false);
  plan.linkCauses();
  return { plan, graph: readyWithoutMissing(resolveDroppableGates(plan), plan.partialHealths) };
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
  markFinishedJobs(plan, stack);
  const owner = stack.owner && plan.lifecyclesOf(stack.owner).find((lifecycle) => lifecycle.object === stack.owner);
  if (owner && health && !isPreexisting(owner)) plan.wait(plan.ready(owner), health.events, health.reason);
  if (health?.partial) plan.partialHealths.set(health.reason, health.partial);

  for (const child of stack.children) {
    const lifecycle = plan.lifecyclesOf(child.owner!).find(({ object }) => object === child.owner);
    if (!lifecycle) continue;
    const childStart = plan.barrier({ code: 'start', owner: lifecycle.object }, lifecycle.object);
    const because = `It is in the source of ${nameOf(lifecycle.object)}.`;
    const imposedBy = DEPLOYERS[child.deployer].title;
    // A child that already exists syncs from its own source, whatever its parent is doing.
    if (!lifecycle.existed || orderOf(stack).startsChildren)
      plan.wait(childStart, [lifecycle.applied], orderReason(imposedBy, because));
    starts.set(lifecycle.object, childStart);
    applyTree(plan, child, childStart, starts);
  }
}

/** An ordinary Job runs again only if its TTL has deleted it, or if the deployer replaces it. */
function markFinishedJobs(plan: Plan, { objects, owner, deployer }: Stack): void {
  for (const object of objects.filter(({ type }) => type === 'Job.batch')) {
    const spec = plan.input.former?.get(object.key)?.body.spec;
    const mayRun = valueAt(spec, 'ttlSecondsAfterFinished') !== undefined || valueAt(spec, 'suspend') === true;
    if (mayRun || DEPLOYERS[deployer].avoidsPatch(object, owner)) continue;
    for (const lifecycle of plan.lifecyclesOf(object)) lifecycle.hasRun = lifecycle.existed;
  }
}

function deleteChildren(plan: Plan, stack: Stack): void {
  for (const child of stack.children) {
    const owner = child.owner!;
    const removal = plan.existing(owner)?.removal;
    if (!removal) continue;
    const imposedBy = DEPLOYERS[child.deployer].title;
    const start = plan.barrier({ code: 'deletion', owner }, owner);
    plan.wait(start, [removal.deleting], orderReason(imposedBy, `It is in the source of ${nameOf(owner)}.`));
    const end = orderOf(child).delete(plan, child, start);
    plan.wait(removal.gone, [end], orderReason(imposedBy, 'Its finalizer holds it until then.'));
    deleteChildren(plan, child);
  }
}

/** A WaitForFirstConsumer claim never binds if only CronJobs and workloads without replicas use it. */
function linkIdleClaims(plan: Plan): void {
  for (const [claim, users] of plan.input.knowledge.idleClaims) {
    if (users.length === 0) continue;
    const because = `It binds only for its first consumer, and ${users.map(nameOf).join(' or ')} starts no pod now.`;
    const reason = { ...byKubernetes(because, undefined, [claim, ...users]), code: 'never-ready' };
    for (const lifecycle of plan.lifecyclesOf(claim)) if (!lifecycle.existed) plan.never(plan.ready(lifecycle), reason);
  }
}

function linkNeverReady(plan: Plan): void {
  for (const [object, reason] of plan.input.knowledge.neverReady) {
    for (const lifecycle of plan.lifecyclesOf(object)) {
      if (!lifecycle.existed) plan.never(plan.ready(lifecycle), { ...reason, code: 'never-ready' });
    }
  }
}

/** Adds the deletions that no deployer sends: those by a hook's command, and by deleting a Namespace or a CRD. */
function addCascades(plan: Plan): void {
  const { effects, containments } = plan.input.knowledge;
  for (const { actor, does, target, reason } of plan.input.phase === 'teardown' ? effects : []) {
    const lifecycle = plan.existing(target);
    if (!lifecycle || does !== 'delete') continue;
    for (const run of plan.lifecyclesOf(actor)) {
      if (!isPreexisting(run)) plan.remove(lifecycle, plan.admitted(run), { ...reason, kind: 'order' });
    }
  }
  for (const { container, members, reason } of containments) {
    const removal = plan.existing(container)?.removal;
    if (!removal) continue;
    const cascade = { ...reason, kind: 'order' } as const;
    const lifecycles = members.flatMap((member) => plan.existing(member) ?? []);
    const gone = lifecycles.map((lifecycle) => plan.remove(lifecycle, removal.deleting, cascade).gone);
    plan.wait(removal.gone, gone, { ...cascade, because: `A ${container.kind} is not gone until it is empty.` });
  }
}
