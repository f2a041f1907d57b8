import { START, type ObjectLifecycle } from '../../graph/lifecycle.ts';
import { Plan, type PlanInput } from '../../graph/plan.ts';
import { ascending, Sequence } from '../../graph/sequence.ts';
import { compareText } from '../../model/collections.ts';
import { DropOrder, orderReason, type EventId } from '../../model/graph.ts';
import type { KubeObject } from '../../model/object.ts';
import type { Stack } from '../../model/stack.ts';
import { runsAsHook } from '../../model/workload.ts';
import { closeWindows } from '../../prove/break-cycles.ts';
import { FAILED_WHEN, READY_WHEN } from '../../readiness/policy.ts';
import { ARGO_WAVE, ORDER_ANNOTATIONS, waveOf } from '../argocd/annotations.ts';
import type { Operation, TidewayPlan } from '../contract/deployer.ts';
import { HELM_WEIGHT } from '../helm/annotations.ts';
import { disablesHooks } from '../helm/settings.ts';
import { hasPolicy, isArgoHook, stagesOf, type HookStage } from './hook-annotations.ts';

export const BY_TIDEWAY = 'Tideway';

const STAGE_NAMES: Partial<Record<HookStage, string>> = { pre: 'pre-apply', post: 'post-apply', fail: 'failure' };
const IN_TURN = 'Hooks run before or after the other objects, and among themselves in their declared order.';

export function hooksOf(stack: Stack, stage: HookStage, operation: Operation): KubeObject[] {
  if (disablesHooks(stack.owner, operation)) return [];
  return stack.objects.filter((object) => stagesOf(object, operation).includes(stage));
}

export function whenHookIsDone(plan: Plan, lifecycle: ObjectLifecycle): EventId {
  const { object } = lifecycle;
  const statesItsEnd =
    [READY_WHEN, FAILED_WHEN].some((annotation) => annotation in object.annotations) ||
    plan.input.knowledge.rulesAbout.get(object)?.some((rule) => !rule.source && (rule.readyWhen ?? rule.failedWhen));
  return isArgoHook(object) || runsAsHook(object) || statesItsEnd ? plan.ready(lifecycle) : lifecycle.applied;
}

/** Adds a run of a hook, or an ordinary write. If a hook of its name is deleted first, it waits until that is gone. */
export function writeAfterHook(plan: Plan, object: KubeObject, hook?: HookStage): ObjectLifecycle {
  const former = plan.lifecyclesOf(object).at(-1);
  const lifecycle = plan.write(object, hook && { hook });
  const because = 'Its earlier run has to be gone first.';
  if (former?.removal && (hook ?? former.hook))
    plan.wait(lifecycle.applied, [former.removal.gone], orderReason(BY_TIDEWAY, because));
  return lifecycle;
}

/** Runs the hooks of one stage, lowest wave or weight first. `hold` holds a write back until its step. */
export function runStage(
  sequence: Sequence,
  hooks: readonly KubeObject[],
  stage: HookStage,
  hold = (lifecycle: ObjectLifecycle): void => sequence.hold(lifecycle.applied),
): ObjectLifecycle[] {
  const { plan } = sequence;
  const name = STAGE_NAMES[stage] ?? stage;
  const lifecycles = ascending(hooks, waveOf).flatMap(([wave, objects]) => {
    const label = hookStepLabel(name, wave, objects);
    sequence.step({ label, because: IN_TURN, annotations: ORDER_ANNOTATIONS });
    const written = objects.map((object) => writeAfterHook(plan, object, stage));
    written.forEach((lifecycle) => hold(lifecycle));
    sequence.await(written.map((lifecycle) => whenHookIsDone(plan, lifecycle)));
    runHelmJobsByName(plan, written);
    return written;
  });
  const helmHooks = lifecycles.filter(({ object }) => !isArgoHook(object));
  cleanUp(sequence, helmHooks);
  return lifecycles;
}

/** Names a step of hooks by the wave or the weight that they declare, if any. */
function hookStepLabel(stage: string, number: number, hooks: readonly KubeObject[]): string {
  const declares = (annotation: string): boolean => hooks.some(({ annotations }) => annotation in annotations);
  if (declares(ARGO_WAVE)) return `${stage} wave ${number}`;
  return declares(HELM_WEIGHT) ? `${stage} hook weight ${number}` : `the ${stage} step`;
}

/** Charts rely on Helm's name order, so it is kept unless a need contradicts it. */
function runHelmJobsByName(plan: Plan, lifecycles: readonly ObjectLifecycle[]): void {
  const jobs = lifecycles
    .filter(({ object }) => runsAsHook(object) && !isArgoHook(object))
    .sort((a, b) => compareText(a.object.name, b.object.name));
  const reason = orderReason('Helm', 'Hooks of one weight run in name order.');
  jobs.slice(1).forEach((job, index) => {
    plan.wait(job.applied, [plan.ready(jobs[index]!)], reason, { dropOrder: DropOrder.impliedOrder });
  });
}

/** Deletes the hooks whose policy is HookSucceeded, in a new step. Later steps do not wait for them to go. */
export function cleanUp(sequence: Sequence, lifecycles: readonly ObjectLifecycle[]): void {
  const done = lifecycles.filter(
    (lifecycle) =>
      hasPolicy(lifecycle.object, 'HookSucceeded') && sequence.plan.survivorOf(lifecycle.object) === lifecycle,
  );
  if (done.length === 0) return;
  sequence.step({ label: 'the clean-up of hooks', because: 'Its delete policy removes it after success.' });
  for (const lifecycle of done) sequence.remove(lifecycle);
}

/** Plans what follows a failed run: its failure hooks, and the deletion of the hooks whose policy asks for that. */
export function planFailure(
  input: PlanInput,
  hooks: readonly KubeObject[],
  discarded: readonly KubeObject[],
): TidewayPlan {
  const plan = new Plan(input);
  const sequence = new Sequence(plan, BY_TIDEWAY, START);
  for (const object of discarded) sequence.remove(plan.addExisting(object));
  const others = hooks.filter((hook) => !discarded.includes(hook));
  cleanUp(sequence, runStage(sequence, others, 'fail'));
  sequence.finish('the end of the failure hooks');
  return finishedHookPlan(plan);
}

/** Completes a plan that only runs hooks. It has no needs, and so no cycle. */
export function finishedHookPlan(plan: Plan): TidewayPlan {
  plan.linkCauses();
  return { plan, network: closeWindows(plan).progress.network, deadlocks: [], overruled: [], blocked: [] };
}
