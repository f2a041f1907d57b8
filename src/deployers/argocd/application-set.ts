import type { ObjectLifecycle } from '../../graph/lifecycle.ts';
import type { Plan } from '../../graph/plan.ts';
import { ascending, Sequence } from '../../graph/sequence.ts';
import { APPLICATION_SET } from '../../kube/gitops-types.ts';
import { matchesLabelSelector } from '../../kube/label-selector.ts';
import { orderReason, type EventId, type Reason } from '../../model/graph.ts';
import { listAt, textAt, valueAt, type Json } from '../../model/json.ts';
import { nameOf, type KubeObject } from '../../model/object.ts';
import type { Stack } from '../../model/stack.ts';
import type { OwnerReadiness } from '../contract/deployer.ts';

const AT_ONCE = 'An ApplicationSet creates and deletes all its Applications at once, whatever their waves.';
const ROLLING = 'RollingSync syncs a step when every Application of the one before is Synced and Healthy.';
const REVERSE = 'With deletionOrder Reverse, the Applications of the last step are deleted first.';
const STEPS = ['spec', 'strategy', 'rollingSync', 'steps'];

/** The step of a RollingSync that each Application's sync waits for. */
const turns = new WeakMap<ObjectLifecycle, { barrier: EventId; reason: Reason }>();

type GeneratedStack = Stack & { owner: KubeObject };

export function isGenerated(stack: Stack): stack is GeneratedStack {
  return stack.owner?.type === APPLICATION_SET;
}

export function generateApplications(plan: Plan, stack: GeneratedStack, start: EventId): OwnerReadiness {
  const { owner, objects, removed } = stack;
  const sequence = new Sequence(plan, 'Argo CD', start, owner);
  sequence.step({ label: 'the generation of Applications', because: AT_ONCE });
  const lifecycles = objects.map((object) => sequence.write(object));
  sequence.await(lifecycles.map(({ applied }) => applied));
  const policy = textAt(owner.body, 'spec', 'syncPolicy', 'applicationsSync');
  const deletes = policy !== 'create-only' && policy !== 'create-update';
  for (const object of deletes ? (removed?.objects ?? []) : []) sequence.remove(plan.addExisting(object));

  for (const [index, members] of inSteps(owner, lifecycles)) {
    if (index < 0) {
      noteUnselected(plan, owner, members);
      continue;
    }
    const barrier = sequence.step({ label: `RollingSync step ${index + 1}`, because: ROLLING });
    const reason = { ...sequence.reason, at: { object: owner, path: [...STEPS, index] } };
    for (const lifecycle of members) {
      turns.set(lifecycle, { barrier, reason });
      plan.wait(plan.ready(lifecycle), [barrier], reason);
    }
    sequence.await(members.map((lifecycle) => plan.ready(lifecycle)));
    noteLimit(plan, owner, index);
  }
  const because = 'An ApplicationSet is Healthy when its Applications exist and no rollout is under way.';
  return { events: [sequence.finish('the end of the rollout')], reason: orderReason('Argo CD', because) };
}

export function awaitTurn(plan: Plan, { owner }: Stack, start: EventId): void {
  for (const lifecycle of owner ? plan.lifecyclesOf(owner) : []) {
    const turn = lifecycle.object === owner && turns.get(lifecycle);
    if (turn) plan.wait(start, [turn.barrier], turn.reason);
  }
}

export function deleteApplications(plan: Plan, { owner, objects }: GeneratedStack, start: EventId): EventId {
  const sequence = new Sequence(plan, 'Argo CD', start, owner);
  const lifecycles = objects.map((object) => plan.addExisting(object));
  const isReverse = textAt(owner.body, 'spec', 'strategy', 'deletionOrder')?.toLowerCase() === 'reverse';
  const steps = isReverse ? inSteps(owner, lifecycles).reverse() : [];
  for (const [index, members] of steps.length > 0 ? steps : [[-1, lifecycles] as const]) {
    sequence.step(
      index < 0
        ? { label: 'the deletion of Applications', because: AT_ONCE }
        : { label: `RollingSync step ${index + 1}`, because: REVERSE },
    );
    sequence.await(members.map((lifecycle) => sequence.remove(lifecycle).gone));
  }
  return sequence.finish('the end of the deletion');
}

export function isRollingSync({ type, body }: KubeObject): boolean {
  return type === APPLICATION_SET && textAt(body, 'spec', 'strategy', 'type') === 'RollingSync';
}

function stepsOf(set: KubeObject): readonly Json[] {
  return isRollingSync(set) ? listAt(set.body, ...STEPS) : [];
}

/** Groups Applications by the first RollingSync step that selects them, or -1 if none does. */
function inSteps(set: KubeObject, lifecycles: readonly ObjectLifecycle[]): [number, ObjectLifecycle[]][] {
  const steps = stepsOf(set);
  if (steps.length === 0) return [];
  return ascending(lifecycles, ({ object }) => steps.findIndex((step) => matchesLabelSelector(step, object.labels)));
}

function noteUnselected(plan: Plan, set: KubeObject, lifecycles: readonly ObjectLifecycle[]): void {
  for (const { object } of lifecycles) {
    const message = `No step of ${nameOf(set)} selects ${nameOf(object)}, which is taken to be synced by hand.`;
    plan.assumed.push({ code: 'manual-approval', message, object });
  }
}

function noteLimit(plan: Plan, set: KubeObject, index: number): void {
  const limit = valueAt(stepsOf(set)[index], 'maxUpdate');
  if (limit === undefined || limit === '100%') return;
  const step = `step ${index + 1} of ${nameOf(set)}`;
  const [code, message] = [0, '0', '0%'].includes(limit as string)
    ? ['manual-approval', `With maxUpdate 0, ${step} is taken to be synced by hand.`]
    : ['rollout-limit', `The maxUpdate of ${step} is taken not to hold back an Application that another waits for.`];
  plan.assumed.push({ code, message, object: set });
}
