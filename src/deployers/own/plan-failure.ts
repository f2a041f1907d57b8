import type { KubeObject } from '../../model/object.ts';
import { closeWindows } from '../../prove/close-windows.ts';
import { START } from '../plan/life.ts';
import { linkCauses } from '../plan/link-deletions.ts';
import { Plan, type Scene } from '../plan/plan.ts';
import { Sequence } from '../plan/sequence.ts';
import { BY_TIDEWAY } from './course.ts';
import { cleanUp, runStage } from './hooks.ts';
import type { OwnPlan } from './plan-own.ts';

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
