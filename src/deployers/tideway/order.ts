import { START } from '../../graph/lifecycle.ts';
import { linkCauses } from '../../graph/link-deletions.ts';
import { linkGuards } from '../../graph/link-guards.ts';
import { linkNeeds } from '../../graph/link-needs.ts';
import { Plan, type Scene } from '../../graph/plan.ts';
import type { KubeObject } from '../../model/object.ts';
import { isHome, type Stack } from '../../model/stack.ts';
import { closeWindows } from '../../prove/close-windows.ts';
import type { Course, OwnPlan } from '../contract/deployer.ts';
import { READINESS_GROUP } from '../eno/annotations.ts';
import { linkDependsOn } from '../flux/depends-on.ts';
import { BringUp } from './apply-order.ts';
import { MIRRORED, TakeDown } from './delete-order.ts';
import { AFTER_ROLLOUT, linkHolders, steeringNeeds } from './needs-order.ts';
import { linkPatches, linkStatedOrder } from './stated-order.ts';

/** Builds the graph of one phase under Tideway, which obeys both the declared order and the needs. */
export function planOwn(root: Stack, scene: Scene, options: Course): OwnPlan {
  const plan = new Plan(scene);
  const home = scene.objects.find((object) => isHome(object, root));
  const deleteOrder = new TakeDown(plan, options);
  if (scene.phase === 'teardown') {
    deleteOrder.settle(root);
    deleteOrder.stack(withoutHome(root, home), START);
    const life = home && !options.kept.has(home) ? plan.livesOf(home)[0] : undefined;
    if (life) plan.remove(life, START, AFTER_ROLLOUT.reason);
  } else {
    addRollout(plan, root, options, deleteOrder, home);
  }
  linkStatedOrder(plan);
  linkPatches(plan);
  linkNeeds(plan, steeringNeeds(scene.knowledge), true);
  linkGuards(plan, true);
  linkHolders(plan, home);
  linkCauses(plan);

  const { progress, causes, yielded } = closeWindows(plan);
  const overruled = yielded.filter(
    ({ gate, loop }) => gate.reason.code === MIRRORED && loop.some((wait) => wait.gate.reason.kind === 'need'),
  );
  return { plan, network: progress.network, deadlocks: causes, overruled };
}

function withoutHome(stack: Stack, home: KubeObject | undefined): Stack {
  if (!home) return stack;
  const objects = stack.objects.filter((object) => object !== home);
  return { ...stack, objects, children: stack.children.map((child) => withoutHome(child, home)) };
}

function addRollout(
  plan: Plan,
  root: Stack,
  options: Course,
  deleteOrder: TakeDown,
  home: KubeObject | undefined,
): void {
  const { removed } = root;
  if (removed) deleteOrder.settle(removed);
  const tombstones = removed ? deleteOrder.toDelete(removed) : [];
  const keepsPlace = (object: KubeObject): boolean =>
    options.order === 'declared' && READINESS_GROUP in object.annotations;

  const applyOrder = new BringUp(plan, options, home);
  const end = applyOrder.stack(
    root,
    START,
    tombstones.filter(({ object }) => keepsPlace(object)),
  );
  if (root.children.length > 0) linkDependsOn(plan, applyOrder.starts);
  const rest = tombstones.filter(({ object }) => !keepsPlace(object));
  for (const life of rest) {
    const { deleting } = plan.remove(life, START, AFTER_ROLLOUT.reason);
    plan.wait(deleting, [end], AFTER_ROLLOUT.reason, AFTER_ROLLOUT.options);
  }
  if (removed) deleteOrder.order(removed, rest, START);
}
