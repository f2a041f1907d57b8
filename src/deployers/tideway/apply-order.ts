import { isPreexisting, type ObjectLifecycle } from '../../graph/lifecycle.ts';
import type { Plan } from '../../graph/plan.ts';
import { ascending, Sequence } from '../../graph/sequence.ts';
import { CRD } from '../../kube/crd.ts';
import { DropOrder, orderReason, type EventId, type Gate, type Reason } from '../../model/graph.ts';
import { nameOf, type KubeObject } from '../../model/object.ts';
import type { Stack } from '../../model/stack.ts';
import { ARGO_WAVE } from '../argocd/annotations.ts';
import { parseInteger } from '../contract/annotation-rule.ts';
import type { TreeOptions } from '../contract/deployer.ts';
import { hasReadinessCheck, READINESS_GROUP, readinessGroupOf } from '../eno/annotations.ts';
import { READINESS_STEPS } from '../eno/eno.ts';
import { isHook, isWritten, type HookStage } from './hook-annotations.ts';
import { BY_TIDEWAY, cleanUp, hooksOf, runStage, whenHookIsDone, writeAfterHook } from './hook-order.ts';

const WAVES = { because: 'A wave starts when the one before is ready.', annotations: [ARGO_WAVE] };

const AFTER_HOOKS = orderReason('Helm', 'A release is ready once its last hook has run.');

/** The step of the objects that declare no wave. */
const MAIN_STEP = {
  label: { code: 'step', name: 'main' },
  because: 'Later steps start when the main objects are ready.',
} as const;

function hasWave({ object }: ObjectLifecycle): boolean {
  return ARGO_WAVE in object.annotations;
}

export function syncWaveOf({ annotations }: KubeObject): number {
  return parseInteger(annotations[ARGO_WAVE]) ?? 0;
}

/** Adds the install or update of a tree of stacks to a plan: hooks, waves and readiness groups. */
export class ApplyOrder {
  readonly starts = new Map<KubeObject, EventId>();
  readonly ends = new Map<KubeObject, EventId>();
  readonly #plan: Plan;
  readonly #options: TreeOptions;
  readonly #home: KubeObject | undefined;

  constructor(plan: Plan, options: TreeOptions, home: KubeObject | undefined) {
    this.#plan = plan;
    this.#options = options;
    this.#home = home;
  }

  /** Returns the event at which the stack has finished. `placed` are the tombstones with a readiness group. */
  stack(stack: Stack, start: EventId, placed: readonly ObjectLifecycle[] = []): EventId {
    const plan = this.#plan;
    const { owner, objects } = stack;
    const isNew = owner !== undefined && !plan.input.existing?.has(owner.key);
    const release = owner && this.#options.releases?.get(owner);
    const operation = release ?? (isNew ? 'install' : this.#options.operation);
    const due = (stage: HookStage): KubeObject[] =>
      operation === 'adopt' ? [] : hooksOf(stack, stage, operation).filter((hook) => !this.#options.skipsHook?.(hook));
    const sequence = new Sequence(plan, BY_TIDEWAY, start, owner);
    const earlier: EventId[] = [start];
    const hold = (lifecycle: ObjectLifecycle): void => this.#hold(sequence, lifecycle, earlier);

    const hooks = runStage(sequence, due('pre'), 'pre', hold);
    const ordinary = objects
      .filter((object) => isWritten(object) && !isHook(object))
      .map((object) => writeAfterHook(plan, object));
    const main = [...ordinary, ...due('sync').map((object) => writeAfterHook(plan, object, 'sync'))];
    const numbered = this.#options.order === 'declared';
    const hasWaves = numbered && main.some(hasWave);
    const mainStart = sequence.step({ label: 'the main objects', because: 'They follow the hooks that run first.' });
    for (const [wave, lifecycles] of ascending(main, ({ object }) => (numbered ? syncWaveOf(object) : 0))) {
      earlier.push(sequence.barrier);
      const isDeclared = numbered && lifecycles.some(hasWave);
      sequence.step(isDeclared ? { label: `wave ${wave}`, ...WAVES } : { ...MAIN_STEP, ...(hasWaves && WAVES) });
      lifecycles.forEach(hold);
      sequence.await(
        lifecycles.map((lifecycle) => (lifecycle.hook ? whenHookIsDone(plan, lifecycle) : plan.ready(lifecycle))),
      );
    }
    if (numbered) this.#readinessGroups(new Sequence(plan, BY_TIDEWAY, mainStart, owner), ordinary, placed);
    hooks.push(...main.filter(({ hook }) => hook), ...runStage(sequence, due('post'), 'post', hold));
    cleanUp(sequence, hooks);
    for (const object of objects) if (plan.lifecyclesOf(object).length === 0) this.#addUnwritten(object);

    const ends = stack.children.map((child) => this.#child(child));
    const because = 'It stands for its objects, and is ready when they are.';
    const ownerLifecycle = owner && plan.survivorOf(owner);
    const ready = ordinary.map((lifecycle) => plan.ready(lifecycle));
    if (ownerLifecycle) plan.wait(plan.ready(ownerLifecycle), ready, orderReason(BY_TIDEWAY, because));
    sequence.await(ends);
    const end = sequence.finish(owner ? `the end of ${nameOf(owner)}` : 'the end of the rollout');
    if (ownerLifecycle && release) plan.wait(plan.ready(ownerLifecycle), [end], AFTER_HOOKS);
    return end;
  }

  #child(child: Stack): EventId {
    const plan = this.#plan;
    const owner = child.owner!;
    const start = plan.barrier({ code: 'start', owner }, owner);
    const because = `It is in the source of ${nameOf(owner)}.`;
    const [first] = plan.lifecyclesOf(owner);
    if (first) plan.wait(start, [first.applied], orderReason(BY_TIDEWAY, because));
    this.starts.set(owner, start);
    const end = this.stack(child, start);
    this.ends.set(owner, end);
    return end;
  }

  #addUnwritten(object: KubeObject): void {
    const { isPresent, skipsHook } = this.#options;
    // Whoever leaves a hook out has seen to what it would provide.
    const isThere = !isHook(object) || isPresent?.(object) || skipsHook?.(object);
    if (isThere) this.#plan.addExisting(object);
    else this.#plan.absences.set(object, 'is a hook that does not run now');
  }

  /** Holds a write until its step. As under Argo CD, a Namespace or a CRD moves to an earlier step that needs it. */
  #hold(sequence: Sequence, lifecycle: ObjectLifecycle, earlier: readonly EventId[]): void {
    const { object, applied } = lifecycle;
    if (object === this.#home) return;
    if (object.type !== 'Namespace' && object.type !== CRD) return sequence.hold(applied);
    this.#plan.gates.push(gateWithEarlierFallbacks(applied, [...earlier, sequence.barrier], sequence.reason)!);
  }

  #readinessGroups(sequence: Sequence, lifecycles: ObjectLifecycle[], tombstones: readonly ObjectLifecycle[]): void {
    const plan = this.#plan;
    const isStated = ({ object }: ObjectLifecycle): boolean => READINESS_GROUP in object.annotations;
    if (tombstones.length === 0 && !lifecycles.some(isStated)) return;
    for (const [group, members] of ascending([...lifecycles, ...tombstones], ({ object }) =>
      readinessGroupOf(object),
    )) {
      sequence.step({ label: `readiness group ${group}`, ...READINESS_STEPS });
      for (const lifecycle of members) {
        if (isPreexisting(lifecycle)) {
          sequence.await([sequence.remove(lifecycle).gone]);
          continue;
        }
        this.#hold(sequence, lifecycle, []);
        if (isStated(lifecycle) || group === 0) sequence.await([plan.ready(lifecycle)]);
        // Eno's default group is only a convenience, so any stated order or need overrides it.
        else
          sequence.await(
            [hasReadinessCheck(lifecycle.object) ? plan.ready(lifecycle) : lifecycle.applied],
            DropOrder.impliedOrder,
          );
      }
    }
  }
}

function gateWithEarlierFallbacks(event: EventId, barriers: readonly EventId[], reason: Reason): Gate | undefined {
  if (barriers.length === 0) return undefined;
  const fallback = (): Gate | undefined => gateWithEarlierFallbacks(event, barriers.slice(0, -1), reason);
  return { event, on: barriers.slice(-1), count: 1, reason, dropOrder: DropOrder.impliedOrder, fallback };
}
