import { START } from '../../graph/lifecycle.ts';
import { linkCauses } from '../../graph/link-deletions.ts';
import { Plan, type Scene } from '../../graph/plan.ts';
import { Sequence } from '../../graph/sequence.ts';
import type { KubeObject } from '../../model/object.ts';
import { closeWindows } from '../../prove/close-windows.ts';
import { cleanUp, runStage } from './hook-order.ts';
import type { OwnPlan } from './order.ts';
import { BY_TIDEWAY } from './plan-options.ts';

/** What follows a failed run: its failure hooks, and then the deletion of the hooks that asked for it. */
export function planFailure(scene: Scene, hooks: readonly KubeObject[], discarded: readonly KubeObject[]): OwnPlan {
  const plan = new Plan(scene);
  const sequence = new Sequence(plan, BY_TIDEWAY, START);
  for (const object of discarded) sequence.remove(plan.stand(object));
  const others = hooks.filter((hook) => !discarded.includes(hook));
  cleanUp(sequence, runStage(sequence, others, 'fail'));
  sequence.finish('the end of the failure hooks');
  linkCauses(plan);
  return { plan, network: closeWindows(plan).progress.network, deadlocks: [], overruled: [] };
}
