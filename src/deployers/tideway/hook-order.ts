import { START, type ObjectLifecycle } from '../../graph/lifecycle.ts';
import { linkCauses } from '../../graph/link-deletions.ts';
import { Plan, type PlanInput } from '../../graph/plan.ts';
import { ascending, Sequence } from '../../graph/sequence.ts';
import { compareText } from '../../model/collections.ts';
import { DropOrder, type EventId } from '../../model/graph.ts';
import type { KubeObject } from '../../model/object.ts';
import { runsAsHook } from '../../model/workload.ts';
import { closeWindows } from '../../prove/close-windows.ts';
import { ORDER_ANNOTATIONS, waveOf } from '../argocd/annotations.ts';
import type { TidewayPlan } from '../contract/deployer.ts';
import { hasPolicy, isArgoHook, type HookStage } from './hook-annotations.ts';

export const BY_TIDEWAY = 'Tideway';

const STAGE_NAMES = { pre: 'pre-apply', sync: 'sync', post: 'post-apply', fail: 'failure' } as const;
const IN_TURN = 'Hooks run before or after the other objects, and among themselves by wave or weight.';

export function whenHookIsDone(plan: Plan, life: ObjectLifecycle): EventId {
  return isArgoHook(life.object) || runsAsHook(life.object) ? plan.ready(life) : life.applied;
}

/** Adds a run of a hook. If the previous run is deleted, this one waits until it is gone. */
export function writeHook(plan: Plan, object: KubeObject, hook: HookStage): ObjectLifecycle {
  const former = plan.lifecyclesOf(object).at(-1);
  const life = plan.write(object, { hook });
  const because = 'Its earlier run has to be gone first.';
  if (former?.removal)
    plan.wait(life.applied, [former.removal.gone], { kind: 'order', because, imposedBy: BY_TIDEWAY });
  return life;
}

/** Runs the hooks of one stage, lowest wave or weight first. `hold` holds a write back until its step. */
export function runStage(
  sequence: Sequence,
  hooks: readonly KubeObject[],
  stage: HookStage,
  hold = (life: ObjectLifecycle): void => sequence.hold(life.applied),
): ObjectLifecycle[] {
  const { plan } = sequence;
  const name = stage in STAGE_NAMES ? STAGE_NAMES[stage as keyof typeof STAGE_NAMES] : stage;
  const lives = ascending(hooks, waveOf).flatMap(([wave, objects]) => {
    sequence.step({ label: `${name} wave ${wave}`, because: IN_TURN, annotations: ORDER_ANNOTATIONS });
    const written = objects.map((object) => writeHook(plan, object, stage));
    written.forEach((life) => hold(life));
    sequence.await(written.map((life) => whenHookIsDone(plan, life)));
    runHelmJobsByName(plan, written);
    return written;
  });
  cleanUp(
    sequence,
    lives.filter(({ object }) => !isArgoHook(object)),
  );
  return lives;
}

/** Charts rely on Helm's name order, so it is kept unless a need contradicts it. */
function runHelmJobsByName(plan: Plan, lives: readonly ObjectLifecycle[]): void {
  const jobs = lives
    .filter(({ object }) => runsAsHook(object) && !isArgoHook(object))
    .sort((a, b) => compareText(a.object.name, b.object.name));
  const reason = { kind: 'order', because: 'Hooks of one weight run in name order.', imposedBy: 'Helm' } as const;
  jobs.slice(1).forEach((job, index) => {
    plan.wait(job.applied, [plan.ready(jobs[index]!)], reason, { dropOrder: DropOrder.impliedOrder });
  });
}

/** Deletes the hooks whose policy is HookSucceeded, in a new step. Later steps do not wait for them to go. */
export function cleanUp(sequence: Sequence, lives: readonly ObjectLifecycle[]): void {
  const done = lives.filter(
    (life) => hasPolicy(life.object, 'HookSucceeded') && sequence.plan.survivorOf(life.object) === life,
  );
  if (done.length === 0) return;
  sequence.step({ label: 'the clean-up of hooks', because: 'Its delete policy removes it after success.' });
  for (const life of done) sequence.remove(life);
}

/** Plans what follows a failed run: its failure hooks, and the deletion of the hooks whose policy asks for that. */
export function planFailure(
  scene: PlanInput,
  hooks: readonly KubeObject[],
  discarded: readonly KubeObject[],
): TidewayPlan {
  const plan = new Plan(scene);
  const sequence = new Sequence(plan, BY_TIDEWAY, START);
  for (const object of discarded) sequence.remove(plan.addExisting(object));
  const others = hooks.filter((hook) => !discarded.includes(hook));
  cleanUp(sequence, runStage(sequence, others, 'fail'));
  sequence.finish('the end of the failure hooks');
  linkCauses(plan);
  return { plan, network: closeWindows(plan).progress.network, deadlocks: [], overruled: [] };
}
