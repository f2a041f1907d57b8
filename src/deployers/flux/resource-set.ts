// The order of a ResourceSet, from internal/controller/resourceset_controller.go of controlplaneio-fluxcd/flux-operator.
import { whenCurrent } from '../../graph/kstatus.ts';
import { ascending, Sequence } from '../../graph/sequence.ts';
import { isOwner, RESOURCE_SET } from '../../kube/gitops-types.ts';
import type { EventId } from '../../model/graph.ts';
import { listAt, textAt, valueAt } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import type { Stack } from '../../model/stack.ts';
import type { StackOrder } from '../contract/deployer.ts';
import { applyStages } from './stages.ts';

const OPERATOR = 'Flux Operator';
export const RESOURCE_SET_PRUNE = 'fluxcd.controlplane.io/prune';
const STEPS = 'A ResourceSet applies a step when the objects of the one before are ready.';
const DELETION =
  'A ResourceSet deletes its Kustomizations and HelmReleases, waits for them, and then deletes the rest.';

export function isResourceSet({ owner }: Stack): boolean {
  return owner?.type === RESOURCE_SET;
}

export const resourceSetOrder: StackOrder = {
  apply(plan, { owner, objects, removed }, start) {
    const sequence = new Sequence(plan, OPERATOR, start, owner);
    const steps = listAt(owner!.body, 'spec', 'steps');
    let lastStep: EventId[] = [];
    for (const [index, members] of ascending(objects, ({ step = 0 }) => step)) {
      const current = applyStages(sequence, members).map((lifecycle) => whenCurrent(plan, lifecycle, { jobs: true }));
      if (index < steps.length - 1) {
        sequence.step({ label: `step ${textAt(steps[index], 'name') ?? index + 1}`, because: STEPS });
        sequence.await(current);
      } else lastStep = current;
    }
    if (removed) deleteInStages(sequence, removed.objects);
    const because = 'With wait: true, a ResourceSet is Ready when its objects are.';
    sequence.step({ label: 'the health check', because });
    const { reason } = sequence;
    if (valueAt(owner!.body, 'spec', 'wait') === true) sequence.await(lastStep);
    return { events: [sequence.finish('the end of the reconciliation')], reason };
  },

  delete(plan, { owner, objects }, start) {
    const sequence = new Sequence(plan, OPERATOR, start, owner);
    deleteInStages(sequence, objects);
    return sequence.finish('the end of the deletion');
  },
};

function deleteInStages(sequence: Sequence, objects: readonly KubeObject[]): void {
  const deleted = objects.filter(
    ({ annotations, labels }) => (annotations[RESOURCE_SET_PRUNE] ?? labels[RESOURCE_SET_PRUNE]) !== 'disabled',
  );
  const goesFirst = (object: KubeObject): boolean => isOwner(object) && object.group.endsWith('.fluxcd.io');
  for (const [stage, members] of ascending(deleted, (object) => (goesFirst(object) ? 0 : 1))) {
    sequence.step({ label: stage === 0 ? "the deletion of Flux's objects" : 'the deletion', because: DELETION });
    const removals = members.map((object) => sequence.remove(sequence.plan.addExisting(object)));
    sequence.await(removals.map(({ gone, deleting }) => (stage === 0 ? gone : deleting)));
  }
}
