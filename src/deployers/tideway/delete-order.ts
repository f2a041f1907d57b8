import type { ObjectLifecycle, Removal } from '../../graph/lifecycle.ts';
import type { Plan } from '../../graph/plan.ts';
import { ascending, Sequence } from '../../graph/sequence.ts';
import { DropOrder, orderReason, type EventId } from '../../model/graph.ts';
import { nameOf, type KubeObject } from '../../model/object.ts';
import type { Stack } from '../../model/stack.ts';
import { ARGO_WAVE } from '../argocd/annotations.ts';
import type { TreeOptions } from '../contract/deployer.ts';
import { DELETION_GROUP, deletionGroupOf, READINESS_GROUP, readinessGroupOf } from '../eno/annotations.ts';
import { DELETION_STEPS } from '../eno/eno.ts';
import { disablesHooks } from '../helm/settings.ts';
import { syncWaveOf } from './apply-order.ts';
import { hasPolicy, isHook, isWritten, ordinaryKeysOf, stagesOf, type HookStage } from './hook-annotations.ts';
import { BY_TIDEWAY, cleanUp, hooksOf, runStage } from './hook-order.ts';

/** Marks a teardown order that only reverses the install. The user is warned when a need overrides it. */
export const REVERSED_ORDER = 'mirrored-order';

type Deleted = ObjectLifecycle & { readonly removal: Removal };

/** Adds the deletion of a tree of stacks, or of an update's tombstones, to a plan. */
export class DeleteOrder {
  readonly #plan: Plan;
  readonly #options: TreeOptions;

  constructor(plan: Plan, options: TreeOptions) {
    this.#plan = plan;
    this.#options = options;
  }

  addExisting({ objects, children, owner }: Stack): void {
    const ordinary = ordinaryKeysOf(objects);
    for (const object of objects) {
      if (isHook(object) && ordinary.has(object.key)) continue;
      const isThere =
        !isHook(object) ||
        (this.#options.isPresent?.(object) ?? (survivesInstall(object) && !disablesHooks(owner, 'install')));
      if (isThere) this.#plan.addExisting(object);
      else this.#plan.absences.set(object, 'is a hook that has not run, or was deleted by its policy');
    }
    for (const child of children) this.addExisting(child);
  }

  toDelete({ objects }: Stack): ObjectLifecycle[] {
    const due = objects.filter((object) => isWritten(object) && !this.#options.kept.has(object));
    return due.flatMap((object) => {
      const existing = this.#plan.existing(object);
      return existing?.object === object ? existing : [];
    });
  }

  stack(stack: Stack, start: EventId): EventId {
    const plan = this.#plan;
    const due = (stage: HookStage): KubeObject[] =>
      hooksOf(stack, stage, 'delete').filter((hook) => !this.#options.skipsHook?.(hook));
    const [first, last] = [due('pre-delete'), due('post-delete')];
    const rerun = new Set([...first, ...last].map(({ key }) => key));
    const lifecycles = this.toDelete(stack).filter(({ object }) => !rerun.has(object.key));

    const sequence = new Sequence(plan, BY_TIDEWAY, start, stack.owner);
    const hooks = runStage(sequence, first, 'pre-delete');
    const because = 'Post-delete hooks run when the other objects are gone.';
    sequence.step({ label: { code: 'step', name: 'main' }, because });
    const gone = lifecycles.map((lifecycle) => sequence.remove(lifecycle).gone);
    this.order(stack, lifecycles, sequence.barrier);
    // What a post-delete hook needs stays until the hook has run.
    sequence.await(gone, last.length > 0 ? DropOrder.impliedOrder : undefined);
    hooks.push(...runStage(sequence, last, 'post-delete'));
    cleanUp(sequence, hooks);
    return sequence.finish(stack.owner ? `the end of ${nameOf(stack.owner)}` : 'the end of the teardown');
  }

  /** Orders deletions that are already in the plan, and adds those of the stacks that they own. */
  order(stack: Stack, lifecycles: readonly ObjectLifecycle[], start: EventId): void {
    const deleted = lifecycles.filter((lifecycle): lifecycle is Deleted => lifecycle.removal !== undefined);
    const sequence = (): Sequence => new Sequence(this.#plan, BY_TIDEWAY, start, stack.owner);
    const uses = (annotation: string): boolean =>
      this.#options.order === 'declared' && deleted.some(({ object }) => annotation in object.annotations);
    if (uses(ARGO_WAVE)) reverseOrder(sequence(), deleted, ARGO_WAVE);
    if (uses(DELETION_GROUP) && this.#plan.input.phase === 'teardown') deletionGroups(sequence(), deleted);
    else if (uses(READINESS_GROUP)) reverseOrder(sequence(), deleted, READINESS_GROUP);
    for (const child of stack.children) this.#child(child);
  }

  #child(child: Stack): void {
    const plan = this.#plan;
    const owner = child.owner!;
    const removal = plan.lifecyclesOf(owner)[0]?.removal;
    if (!removal) return;
    const reason = orderReason(BY_TIDEWAY, `${nameOf(owner)} stands for its objects, and is gone when they are.`);
    const start = plan.barrier({ code: 'deletion', owner }, owner);
    plan.wait(start, [removal.deleting], reason);
    plan.wait(removal.gone, [this.stack(child, start)], reason, { dropOrder: DropOrder.impliedOrder });
  }
}

function survivesInstall(object: KubeObject): boolean {
  return stagesOf(object, 'install').some((stage) => stage !== 'fail') && !hasPolicy(object, 'HookSucceeded');
}

function reverseOrder(sequence: Sequence, lifecycles: readonly Deleted[], annotation: string): void {
  const [noun, numberOf] = annotation === ARGO_WAVE ? ['wave', syncWaveOf] : ['readiness group', readinessGroupOf];
  const because = `Teardown takes the highest ${noun} first.`;
  for (const [number, members] of ascending(lifecycles, ({ object }) => numberOf(object)).reverse()) {
    const isDeclared = members.some(({ object }) => annotation in object.annotations);
    sequence.step({
      label: isDeclared ? `${noun} ${number}` : 'the main step',
      because,
      annotations: [annotation],
      code: REVERSED_ORDER,
    });
    for (const { removal } of members) sequence.hold(removal.deleting);
    const gone = members.map(({ removal }) => removal.gone);
    sequence.await(gone, DropOrder.impliedOrder);
  }
}

function deletionGroups(sequence: Sequence, lifecycles: readonly Deleted[]): void {
  const grouped = lifecycles.filter(({ object }) => deletionGroupOf(object) !== undefined);
  for (const [group, members] of ascending(grouped, ({ object }) => deletionGroupOf(object)!)) {
    sequence.step({ label: `deletion group ${group}`, ...DELETION_STEPS });
    for (const { object, removal } of members) {
      const dropOrder = DELETION_GROUP in object.annotations ? undefined : DropOrder.impliedOrder;
      sequence.plan.wait(removal.deleting, [sequence.barrier], sequence.reason, { dropOrder });
      sequence.await([removal.gone], dropOrder);
    }
  }
}
