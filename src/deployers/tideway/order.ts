import { deleteBystanders } from '../../graph/bystanders.ts';
import { isPreexisting, START, type ObjectLifecycle } from '../../graph/lifecycle.ts';
import { linkContentions } from '../../graph/link-contentions.ts';
import { linkNeeds } from '../../graph/link-needs.ts';
import { Plan, type PlanInput } from '../../graph/plan.ts';
import { DropOrder, orderReason, type EventId } from '../../model/graph.ts';
import type { Need } from '../../model/need.ts';
import type { KubeObject } from '../../model/object.ts';
import { isHome, type Stack } from '../../model/stack.ts';
import type { Needs } from '../../needs/find-needs.ts';
import { closeWindows } from '../../prove/break-cycles.ts';
import type { TidewayPlan, TreeOptions } from '../contract/deployer.ts';
import { READINESS_GROUP } from '../eno/annotations.ts';
import { linkDependsOn } from '../flux/depends-on.ts';
import { linkReleaseDeletions, linkReleases } from '../helmfile/needs.ts';
import { ApplyOrder } from './apply-order.ts';
import { DeleteOrder, REVERSED_ORDER } from './delete-order.ts';
import { isHook } from './hook-annotations.ts';
import { BY_TIDEWAY, whenHookIsDone } from './hook-order.ts';
import { linkPatches, linkStatedOrder } from './stated-order.ts';

/** Builds the graph of one phase under Tideway, which obeys both the declared order and the needs. */
export function planTideway(root: Stack, input: PlanInput, options: TreeOptions): TidewayPlan {
  const plan = new Plan(input);
  const home = input.objects.find((object) => isHome(object, root));
  if (input.phase === 'teardown') addTeardown(plan, root, options, home);
  else addRollout(plan, root, options, home);
  linkStatedOrder(plan);
  linkReleaseDeletions(plan, REVERSED_ORDER);
  linkPatches(plan);
  const matters = ({ to, subject }: Need): boolean =>
    options.wait !== false || to === 'apply' || to === 'delete' || isHook(subject);
  linkNeeds(plan, steeringNeeds(input.knowledge).filter(matters), true);
  linkContainers(plan, home);
  linkContentions(plan, true);
  // This comes after the needs, since Tideway's order cannot wait for what it does not delete.
  deleteBystanders(plan);
  plan.linkCauses();

  const { progress, causes, dropped } = closeWindows(plan);
  const overruled = dropped.filter(
    ({ gate, loop }) => gate.reason.code === REVERSED_ORDER && loop.some((wait) => wait.gate.reason.kind === 'need'),
  );
  const blocked = dropped.filter(({ gate }) => gate.reason.contested).map(({ loop }) => loop);
  return { plan, network: progress.network, deadlocks: causes, overruled, blocked };
}

function addTeardown(plan: Plan, root: Stack, options: TreeOptions, home: KubeObject | undefined): void {
  const deleteOrder = new DeleteOrder(plan, options);
  deleteOrder.addExisting(root);
  deleteOrder.stack(withoutHome(root, home), START);
  const lifecycle = home && !options.kept.has(home) ? plan.lifecyclesOf(home)[0] : undefined;
  if (lifecycle) plan.remove(lifecycle, START, AFTER_ROLLOUT);
}

function withoutHome(stack: Stack, home: KubeObject | undefined): Stack {
  if (!home) return stack;
  const objects = stack.objects.filter((object) => object !== home);
  return { ...stack, objects, children: stack.children.map((child) => withoutHome(child, home)) };
}

function addRollout(plan: Plan, root: Stack, options: TreeOptions, home: KubeObject | undefined): void {
  const deleteOrder = new DeleteOrder(plan, options);
  const { removed } = root;
  if (removed) deleteOrder.addExisting(removed);
  const tombstones = removed ? deleteOrder.toDelete(removed) : [];
  const keepsPlace = (object: KubeObject): boolean =>
    options.order === 'declared' && READINESS_GROUP in object.annotations;

  const applyOrder = new ApplyOrder(plan, options, home);
  const placed = tombstones.filter(({ object }) => keepsPlace(object));
  const end = applyOrder.stack(root, START, placed);
  if (root.children.length > 0) linkDependsOn(plan, applyOrder.starts);
  linkReleases(plan, applyOrder.starts, applyOrder.ends);
  const rest = tombstones.filter(({ object }) => !keepsPlace(object));
  for (const lifecycle of rest) {
    const { deleting } = plan.remove(lifecycle, START, AFTER_ROLLOUT);
    plan.wait(deleting, [end], AFTER_ROLLOUT, { dropOrder: DropOrder.impliedOrder });
  }
  if (removed) deleteOrder.order(removed, rest, START);
}

/**
 * Returns the needs that Tideway orders by. It adds hints to apply what pods refer to before them and delete it after
 * them, so that they start at the first attempt and stop cleanly.
 */
function steeringNeeds({ needs, effects }: Needs): Need[] {
  const deletes = new Set(effects.filter(({ does }) => does === 'delete').map(({ actor }) => actor));
  return needs.flatMap((need): Need[] => {
    // A hook that deletes something itself does not wait for Tideway to do so.
    if (need.state === 'gone' && deletes.has(need.subject)) return [];
    // Approximate needs can form a cycle that the install did not have, which must not block a deletion for ever.
    if (need.approximate) return [{ ...need, doubt: 'doubtful' }];
    // Tideway cannot hold back pods, so it holds back what makes them.
    if (need.once) return [{ ...need, to: 'apply', once: false, doubt: need.reason.guess && 'hint' }];
    if (need.role === 'status') return [{ ...need, doubt: 'hint' }];
    if (need.reason.guess && !need.doubt && need.role !== 'pods') return [{ ...need, doubt: 'doubtful' }];
    if (need.role !== 'pods') return [need];
    const state = need.survives === undefined ? 'exists' : need.state;
    const hint = { ...need, state, doubt: 'hint' } as const;
    return [...(need.doubt ? [] : [need]), { ...hint, to: 'apply' }, { ...hint, to: 'delete', survives: false }];
  });
}

/** Deletes a Namespace or a CRD only after our objects in it are gone, and the ledger's Namespace last of all. */
function linkContainers(plan: Plan, home: KubeObject | undefined): void {
  const endOf = (lifecycle: ObjectLifecycle): EventId | EventId[] =>
    lifecycle.removal?.gone ?? (isPreexisting(lifecycle) ? [] : whenHookIsDone(plan, lifecycle));
  for (const { container, members, reason } of plan.input.knowledge.containments) {
    const removal = plan.existing(container)?.removal;
    if (removal)
      plan.wait(removal.deleting, members.flatMap((member) => plan.lifecyclesOf(member)).flatMap(endOf), reason);
  }
  const last = home && plan.existing(home)?.removal;
  if (!last) return;
  const because = "It holds the stack's ledger, so it goes last.";
  const others = plan.lifecycles.filter(({ object }) => object !== home).flatMap(endOf);
  plan.wait(last.deleting, others, { kind: 'need', because, imposedBy: BY_TIDEWAY });
}

/** A tombstone goes once the rollout has succeeded, unless something in the rollout needs it gone. */
const AFTER_ROLLOUT = orderReason(BY_TIDEWAY, 'What was removed is pruned when the rest is ready.');
