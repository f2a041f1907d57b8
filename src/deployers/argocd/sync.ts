import { isPreexisting, type ObjectLifecycle, type Preflight, type WriteSettings } from '../../graph/lifecycle.ts';
import type { Plan } from '../../graph/plan.ts';
import { runsOf, Sequence } from '../../graph/sequence.ts';
import { CRD, typeDefinedBy } from '../../kube/crd.ts';
import { DropOrder, orderReason, type EventId } from '../../model/graph.ts';
import { namespaceKey, type KubeObject } from '../../model/object.ts';
import type { Stack } from '../../model/stack.ts';
import type { OwnerReadiness } from '../contract/deployer.ts';
import {
  ARGO_POLICY,
  hookTypesOf,
  isSkipped,
  ORDER_ANNOTATIONS,
  PHASES,
  policiesOf,
  retriesOf,
  syncOption,
} from './annotations.ts';
import { isAtLeast, partialHealthOf, whenHealthy } from './health.ts';
import { convertedToHooks, refuseShared } from './ownership.ts';
import { labelOf, tasksOf, type Task } from './sync-tasks.ts';
const IGNORE_HEALTH = 'argocd.argoproj.io/ignore-healthcheck';
const WAVES = 'Argo CD starts a wave when the one before is Healthy, and runs PreSync, Sync and PostSync in turn.';
const BATCHES = 'Within a wave, Argo CD applies kinds in a fixed order.';
const REPLACES = 'BeforeHookCreation, the default policy, deletes an object of that name before the hook is created.';

export class Sync {
  readonly #plan: Plan;
  readonly #stack: Stack;
  readonly #sequence: Sequence;
  readonly #hooks: ObjectLifecycle[] = [];
  readonly #members: { lifecycle: ObjectLifecycle; healthy: EventId }[] = [];

  constructor(plan: Plan, stack: Stack, start: EventId) {
    this.#plan = plan;
    this.#stack = stack;
    this.#sequence = new Sequence(plan, 'Argo CD', start, stack.owner);
  }

  run(): OwnerReadiness {
    const { objects } = this.#stack;
    const converted = convertedToHooks(this.#plan, this.#stack);
    const tasks = tasksOf(this.#stack, converted, this.#plan.input.settings.argocd);
    const isReplaced = (object: KubeObject): boolean =>
      converted.has(object) || (this.#plan.isForeign(object) && hookTypesOf(object) !== undefined);
    for (const object of objects.filter(isReplaced)) this.#plan.addExisting(object);
    for (const object of objects) this.#accountForUnapplied(object);
    const preflight = this.#validate();
    refuseShared(this.#plan, this.#stack, preflight.at);
    this.#createNamespace();

    const steps = runsOf(tasks, ({ phase, wave }) => `${phase}|${wave}`);
    const multiStep = steps.length > 1 || objects.some((object) => hookTypesOf(object)?.includes('SyncFail'));
    steps.forEach((step, index) => {
      const hasHook = step.some((task) => task.does === 'hook');
      const waitsForAll = index < steps.length - 1 || (hasHook && multiStep);
      this.#step(step, preflight, waitsForAll);
    });
    const cleanUp = 'HookSucceeded deletes a hook when the whole sync has succeeded.';
    removeSucceeded(this.#sequence, this.#hooks, 'the clean-up after the sync', cleanUp);
    this.#sequence.finish('the end of the sync');
    const because = 'An Application is Healthy when all its objects are, hooks aside.';
    const partial = partialHealthOf(this.#plan.input.settings.argocd, this.#members);
    return { events: this.#members.map(({ healthy }) => healthy), reason: orderReason('Argo CD', because), partial };
  }

  #accountForUnapplied(object: KubeObject): void {
    const types = hookTypesOf(object);
    if (!types || types.some((type) => PHASES.includes(type))) return;
    if (isSkipped(object)) this.#plan.addExisting(object);
    else if (types.length > 0) this.#plan.absences.set(object, `is a ${types.join(' and ')} hook`);
    else this.#plan.absences.set(object, 'is a hook of a type that Argo CD never runs');
  }

  #validate(): Preflight {
    const { objects, owner } = this.#stack;
    const defined = new Set(objects.filter(({ type }) => type === CRD).map(typeDefinedBy));
    const because = 'Argo CD looks up every kind of an Application before it applies anything.';
    return {
      at: this.#sequence.step({ label: 'the dry run', because }),
      because,
      covers: ({ role, subject }) =>
        role === 'kind' &&
        !defined.has(subject.type) &&
        syncOption('SkipDryRunOnMissingResource', subject, owner) !== 'true',
    };
  }

  #createNamespace(): void {
    const { objects, owner, namespace: name } = this.#stack;
    const declared = this.#plan.objectWithKey(namespaceKey(name, objects[0]?.cluster));
    // A Namespace that is being pruned is there already, so CreateNamespace does nothing for it.
    if (!declared || this.#plan.existing(declared)) return;
    if (!(syncOption('CreateNamespace', undefined, owner) === 'true' || objects.includes(declared))) return;
    this.#sequence.step({ label: 'the creation of the destination', because: 'Argo CD creates it first.' });
    this.#sequence.await([this.#sequence.write(declared).applied]);
  }

  #step(tasks: readonly Task[], preflight: Preflight, waitsForAll: boolean): void {
    const [plan, sequence] = [this.#plan, this.#sequence];
    const { owner } = this.#stack;
    const label = labelOf(tasks[0]!);
    const unmet = retriesOf(owner);
    const start = sequence.step({ label, because: WAVES, annotations: ORDER_ANNOTATIONS });
    const batches = new Sequence(plan, 'Argo CD', start, owner);
    const awaited: EventId[] = [];
    const lifecycles: ObjectLifecycle[] = [];

    for (const batch of runsOf(tasks, ({ does, object }) => (does === 'prune' ? '' : object.kind))) {
      batches.step({ label, because: BATCHES, annotations: ORDER_ANNOTATIONS, continues: true });
      for (const { object, does, phase } of batch) {
        if (does === 'prune') {
          // An object that has become a hook is safe from the prune once that hook has been applied.
          if (plan.lifecyclesOf(object).some(({ hook }) => hook)) continue;
          const { deleting, gone } = batches.remove(plan.addExisting(object), unmet);
          batches.await([deleting], DropOrder.impliedOrder);
          awaited.push(waitsForAll ? gone : deleting);
          this.#noteConfirmation(object);
          continue;
        }
        const hook = does === 'hook' ? PHASES[phase] : undefined;
        const lifecycle = this.#write(batches, object, { unmet, preflight, hook });
        // A refused write does not hold up the rest of its wave. A retry makes it later.
        const sent = object.type === CRD ? plan.ready(lifecycle) : lifecycle.applied;
        batches.await([sent], unmet === 'fail' ? undefined : DropOrder.impliedOrder);
        const healthy = whenHealthy(plan, lifecycle);
        awaited.push(waitsForAll || hook ? healthy : lifecycle.applied);
        lifecycles.push(lifecycle);
        if (hook) this.#hooks.push(lifecycle);
        else
          this.#members.push({
            lifecycle,
            healthy: object.annotations[IGNORE_HEALTH] === 'true' ? lifecycle.applied : healthy,
          });
      }
    }
    sequence.await(awaited);
    if (!waitsForAll || !isAtLeast(plan.input.settings.argocd, 3, 4)) return;
    const siblings = new Set(
      lifecycles.filter((lifecycle) => lifecycle.ready !== undefined).map(({ object }) => object),
    );
    for (const lifecycle of lifecycles) plan.awaitedBeforeRetry.set(lifecycle.applied, siblings);
  }

  #write(batches: Sequence, object: KubeObject, settings: WriteSettings): ObjectLifecycle {
    const plan = this.#plan;
    const isOwn = (lifecycle: ObjectLifecycle): boolean => isPreexisting(lifecycle) || this.#hooks.includes(lifecycle);
    const former = settings.hook ? plan.lifecyclesOf(object).findLast((one) => !one.removal && isOwn(one)) : undefined;
    const lifecycle = batches.write(object, settings);
    if (['Replace', 'Force'].every((option) => syncOption(option, object, this.#stack.owner) === 'true'))
      plan.recreated.add(object);
    if (former && policiesOf(object).includes('BeforeHookCreation')) {
      const { gone } = plan.remove(former, batches.barrier, { ...batches.reason, because: REPLACES });
      plan.wait(lifecycle.applied, [gone], batches.reason);
    } else if (former) former.isOverwritten = true;
    return lifecycle;
  }

  #noteConfirmation(object: KubeObject): void {
    if (syncOption('Prune', object, this.#stack.owner) !== 'confirm') return;
    const message = 'With Prune=confirm its whole wave waits for approval, which is taken to be given.';
    this.#plan.assumed.push({ code: 'manual-approval', message, object });
  }
}

/** Deletes the hooks whose policy is HookSucceeded, in a new step. */
export function removeSucceeded(sequence: Sequence, hooks: ObjectLifecycle[], label: string, because: string): void {
  sequence.step({ label, because, annotations: [ARGO_POLICY] });
  for (const hook of hooks)
    if (!hook.removal && policiesOf(hook.object).includes('HookSucceeded')) sequence.remove(hook);
}
