import type { ObjectLifecycle, Preflight } from '../../graph/lifecycle.ts';
import type { Plan } from '../../graph/plan.ts';
import { runsOf, Sequence } from '../../graph/sequence.ts';
import { CRD, typeDefinedBy } from '../../kube/crd.ts';
import { DropOrder, type BarrierName, type EventId } from '../../model/graph.ts';
import { keyOf, type KubeObject } from '../../model/object.ts';
import type { Stack } from '../../model/stack.ts';
import type { OwnerReadiness } from '../contract/deployer.ts';
import {
  ARGO_POLICY,
  hookTypesOf,
  isSkipped,
  ORDER_ANNOTATIONS,
  policiesOf,
  retriesOf,
  syncOption,
  waveOf,
} from './annotations.ts';
import { isAtLeast, whenHealthy } from './health.ts';
import { PHASES, tasksOf, type Task } from './tasks.ts';

const WAVES = 'Argo CD starts a wave when the one before is Healthy, and runs PreSync, Sync and PostSync in turn.';
const BATCHES = 'Within a wave, Argo CD applies kinds in a fixed order.';

export class Sync {
  readonly #plan: Plan;
  readonly #stack: Stack;
  readonly #sequence: Sequence;
  readonly #hooks: ObjectLifecycle[] = [];
  readonly #healthy: EventId[] = [];

  constructor(plan: Plan, stack: Stack, start: EventId) {
    this.#plan = plan;
    this.#stack = stack;
    this.#sequence = new Sequence(plan, 'Argo CD', start, stack.owner);
  }

  run(): OwnerReadiness {
    const { objects } = this.#stack;
    const tasks = tasksOf(this.#stack, this.#plan.input.settings.argocd);
    for (const object of objects) this.#accountForUnapplied(object);
    const preflight = this.#validate();
    this.#createNamespace();

    const steps = runsOf(tasks, ({ phase, wave }) => `${phase}|${wave}`);
    const multiStep = steps.length > 1 || objects.some((object) => hookTypesOf(object)?.includes('SyncFail'));
    steps.forEach((step, index) => {
      const hasHook = step.some((task) => task.does === 'hook');
      const waitsForAll = index < steps.length - 1 || (hasHook && multiStep);
      this.#step(step, preflight, waitsForAll);
    });
    this.#cleanUp();
    const because = 'An Application is Healthy when all its objects are, hooks aside.';
    return { events: this.#healthy, reason: { kind: 'order', because, imposedBy: 'Argo CD' } };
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
    const key = keyOf({ cluster: objects[0]?.cluster, group: '', kind: 'Namespace', namespace: '', name });
    const declared = this.#plan.objectWithKey(key);
    if (!declared || !(syncOption('CreateNamespace', undefined, owner) === 'true' || objects.includes(declared)))
      return;
    this.#sequence.step({ label: 'the creation of the destination', because: 'Argo CD creates it first.' });
    this.#sequence.await([this.#sequence.write(declared).applied]);
  }

  #step(tasks: readonly Task[], preflight: Preflight, waitsForAll: boolean): void {
    const [plan, sequence] = [this.#plan, this.#sequence];
    const { owner } = this.#stack;
    const label = labelOf(tasks[0]!);
    const unmet = retriesOf(owner);
    const batches = new Sequence(
      plan,
      'Argo CD',
      sequence.step({ label, because: WAVES, annotations: ORDER_ANNOTATIONS }),
      owner,
    );
    const awaited: EventId[] = [];
    const lives: ObjectLifecycle[] = [];

    for (const batch of runsOf(tasks, ({ does, object }) => (does === 'prune' ? '' : object.kind))) {
      batches.step({ label, because: BATCHES, annotations: ORDER_ANNOTATIONS, continues: true });
      for (const { object, does, phase } of batch) {
        if (does === 'prune') {
          const { deleting, gone } = batches.remove(plan.addExisting(object), unmet);
          batches.await([deleting], DropOrder.impliedOrder);
          awaited.push(waitsForAll ? gone : deleting);
          this.#noteConfirmation(object);
          continue;
        }
        const hook = does === 'hook' ? PHASES[phase] : undefined;
        const life = this.#write(batches, object, { unmet, preflight, hook });
        // A refused write does not hold up the rest of its wave. A retry makes it later.
        const sent = object.type === CRD ? plan.ready(life) : life.applied;
        batches.await([sent], unmet === 'fail' ? undefined : DropOrder.impliedOrder);
        const healthy = whenHealthy(plan, life);
        awaited.push(waitsForAll || hook ? healthy : life.applied);
        lives.push(life);
        if (hook) this.#hooks.push(life);
        else this.#healthy.push(object.annotations[IGNORE_HEALTH] === 'true' ? life.applied : healthy);
      }
    }
    sequence.await(awaited);
    if (!waitsForAll || !isAtLeast(plan.input.settings.argocd, 3, 4)) return;
    const siblings = new Set(lives.filter((life) => life.ready !== undefined).map((life) => life.object));
    for (const life of lives) plan.awaitedBeforeRetry.set(life.applied, siblings);
  }

  #write(batches: Sequence, object: KubeObject, writing: Parameters<Plan['write']>[1]): ObjectLifecycle {
    const replaces = writing?.hook && policiesOf(object).includes('BeforeHookCreation');
    const former = replaces ? this.#hooks.find((life) => life.object.key === object.key && !life.removal) : undefined;
    const life = batches.write(object, writing);
    if (former) this.#plan.wait(life.applied, [batches.remove(former).gone], batches.reason);
    return life;
  }

  #noteConfirmation(object: KubeObject): void {
    if (syncOption('Prune', object, this.#stack.owner) !== 'confirm') return;
    const message = 'With Prune=confirm its whole wave waits for approval, which is taken to be given.';
    this.#plan.assumed.push({ code: 'manual-approval', message, object });
  }

  #cleanUp(): void {
    const because = 'HookSucceeded deletes a hook when the whole sync has succeeded.';
    this.#sequence.step({ label: 'the clean-up after the sync', because, annotations: [ARGO_POLICY] });
    for (const life of this.#hooks) {
      if (!life.removal && policiesOf(life.object).includes('HookSucceeded')) this.#sequence.remove(life);
    }
    this.#sequence.finish('the end of the sync');
  }
}

const IGNORE_HEALTH = 'argocd.argoproj.io/ignore-healthcheck';

function labelOf({ phase, wave, does, object }: Task): BarrierName {
  if (does === 'prune' && !Number.isInteger(wave)) return { code: 'prune', of: `wave ${waveOf(object)}` };
  return PHASES[phase] === 'Sync' ? `wave ${wave}` : `${PHASES[phase]} wave ${wave}`;
}
