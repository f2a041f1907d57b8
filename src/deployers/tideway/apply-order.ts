import { START, type ObjectLifecycle } from '../../graph/lifecycle.ts';
import type { Plan } from '../../graph/plan.ts';
import { ascending, Sequence } from '../../graph/sequence.ts';
import { CRD } from '../../kube/crd.ts';
import { DropOrder, type EventId, type Gate, type Reason } from '../../model/graph.ts';
import { nameOf, type KubeObject } from '../../model/object.ts';
import type { Stack } from '../../model/stack.ts';
import { ARGO_WAVE } from '../argocd/annotations.ts';
import { parseInteger } from '../contract/annotation-rule.ts';
import type { TreeOptions } from '../contract/deployer.ts';
import { hasReadinessCheck, READINESS_GROUP, readinessGroupOf } from '../eno/annotations.ts';
import { READINESS_STEPS } from '../eno/order.ts';
import { disablesHooks } from '../helm/release.ts';
import { isHook, isWritten, stagesOf, type HookStage } from './hook-annotations.ts';
import { BY_TIDEWAY, cleanUp, runStage, whenHookIsDone, writeHook } from './hook-order.ts';

const WAVES = { because: 'A wave starts when the one before is ready.', annotations: [ARGO_WAVE] };

export function syncWaveOf({ annotations }: KubeObject): number {
  return parseInteger(annotations[ARGO_WAVE]) ?? 0;
}

/** Adds the install or update of a tree of stacks to a plan: hooks, waves and readiness groups. */
export class ApplyOrder {
  readonly starts = new Map<KubeObject, EventId>();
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
    const operation = isNew ? 'install' : this.#options.operation;
    const hooksOf = (stage: HookStage): KubeObject[] =>
      disablesHooks(owner, operation) ? [] : objects.filter((object) => stagesOf(object, operation).includes(stage));
    const sequence = new Sequence(plan, BY_TIDEWAY, start, owner);
    const earlier: EventId[] = [start];
    const hold = (life: ObjectLifecycle): void => this.#hold(sequence, life, earlier);

    const hooks = runStage(sequence, hooksOf('pre'), 'pre', hold);
    const ordinary = objects
      .filter((object) => isWritten(object) && !isHook(object))
      .map((object) => plan.write(object));
    const main = [...ordinary, ...hooksOf('sync').map((object) => writeHook(plan, object, 'sync'))];
    const numbered = this.#options.order === 'declared';
    const mainStart = sequence.step({ label: 'the main objects', because: 'They follow the hooks that run first.' });
    for (const [wave, lives] of ascending(main, ({ object }) => (numbered ? syncWaveOf(object) : 0))) {
      earlier.push(sequence.barrier);
      sequence.step({ label: numbered ? `wave ${wave}` : { code: 'step', name: 'main' }, ...WAVES });
      lives.forEach(hold);
      sequence.await(lives.map((life) => (life.hook ? whenHookIsDone(plan, life) : plan.ready(life))));
    }
    if (numbered) this.#readinessGroups(new Sequence(plan, BY_TIDEWAY, mainStart, owner), ordinary, placed);
    hooks.push(...main.filter(({ hook }) => hook), ...runStage(sequence, hooksOf('post'), 'post', hold));
    cleanUp(sequence, hooks);
    for (const object of objects) if (plan.lifecyclesOf(object).length === 0) this.#addUnwritten(object);

    const ends = stack.children.map((child) => this.#child(child));
    const because = 'It stands for its objects, and is ready when they are.';
    const ownerLife = owner && plan.survivorOf(owner);
    const ready = ordinary.map((life) => plan.ready(life));
    if (ownerLife) plan.wait(plan.ready(ownerLife), ready, { kind: 'order', because, imposedBy: BY_TIDEWAY });
    sequence.await(ends);
    return sequence.finish(owner ? `the end of ${nameOf(owner)}` : 'the end of the rollout');
  }

  #child(child: Stack): EventId {
    const plan = this.#plan;
    const owner = child.owner!;
    const start = plan.barrier({ code: 'start', owner }, owner);
    const because = `It is in the source of ${nameOf(owner)}.`;
    const applied = plan
      .lifecyclesOf(owner)
      .slice(0, 1)
      .map((life) => life.applied);
    plan.wait(start, applied, { kind: 'order', because, imposedBy: BY_TIDEWAY });
    this.starts.set(owner, start);
    return this.stack(child, start);
  }

  #addUnwritten(object: KubeObject): void {
    const isThere = !isHook(object) || (this.#options.isPresent?.(object) ?? false);
    if (isThere) this.#plan.addExisting(object);
    else this.#plan.absences.set(object, 'is a hook that does not run now');
  }

  /** Holds a write until its step. As under Argo CD, a Namespace or a CRD moves to an earlier step that needs it. */
  #hold(sequence: Sequence, life: ObjectLifecycle, earlier: readonly EventId[]): void {
    const { object, applied } = life;
    if (object === this.#home) return;
    if (object.type !== 'Namespace' && object.type !== CRD) return sequence.hold(applied);
    this.#plan.gates.push(gateWithEarlierFallbacks(applied, [...earlier, sequence.barrier], sequence.reason)!);
  }

  #readinessGroups(
    sequence: Sequence,
    lives: readonly ObjectLifecycle[],
    tombstones: readonly ObjectLifecycle[],
  ): void {
    const plan = this.#plan;
    const isStated = ({ object }: ObjectLifecycle): boolean => READINESS_GROUP in object.annotations;
    if (tombstones.length === 0 && !lives.some(isStated)) return;
    for (const [group, members] of ascending([...lives, ...tombstones], ({ object }) => readinessGroupOf(object))) {
      sequence.step({ label: `readiness group ${group}`, ...READINESS_STEPS });
      for (const life of members) {
        if (life.applied === START) {
          sequence.await([sequence.remove(life).gone]);
          continue;
        }
        this.#hold(sequence, life, []);
        if (isStated(life) || group === 0) sequence.await([plan.ready(life)]);
        // Eno's default group is only a convenience, so any stated order or need overrides it.
        else sequence.await([hasReadinessCheck(life.object) ? plan.ready(life) : life.applied], DropOrder.impliedOrder);
      }
    }
  }
}

function gateWithEarlierFallbacks(event: EventId, barriers: readonly EventId[], reason: Reason): Gate | undefined {
  if (barriers.length === 0) return undefined;
  const fallback = (): Gate | undefined => gateWithEarlierFallbacks(event, barriers.slice(0, -1), reason);
  return { event, on: barriers.slice(-1), count: 1, reason, dropOrder: DropOrder.impliedOrder, fallback };
}
