import { Sequence } from '../../graph/sequence.ts';
import { DropOrder } from '../../model/graph.ts';
import type { Stack } from '../../model/stack.ts';
import { unavailableGuardOf, type Deployer, type RemedyInput, type StackOrder } from '../contract/deployer.ts';
import type { Edit } from '../contract/edit.ts';

const IN_TURN = {
  because: 'kubectl takes objects in the order of the input, and waits for none of them.',
  series: 'in the order of the input',
};

const kubectlOrder: StackOrder = {
  apply(plan, { objects }, start) {
    const sequence = new Sequence(plan, 'kubectl', start);
    objects.forEach((object, index) => {
      sequence.step({ label: `place ${index + 1} of the input`, ...IN_TURN });
      // An error does not stop it, and a second run makes the write that failed.
      sequence.await([sequence.write(object, { unmet: 'retry' }).applied], DropOrder.impliedOrder);
    });
    sequence.finish('the end of the apply');
    return undefined;
  },

  delete(plan, { objects }, start) {
    const sequence = new Sequence(plan, 'kubectl', start);
    objects.forEach((object, index) => {
      sequence.step({ label: `place ${index + 1} of the input`, ...IN_TURN });
      sequence.await([sequence.remove(plan.addExisting(object), 'retry').deleting], DropOrder.impliedOrder);
    });
    return sequence.finish('the end of the deletion');
  },
};

export const kubectl: Deployer = {
  name: 'kubectl',
  title: 'kubectl',
  readyWord: 'done',
  detect: {},
  validation: { annotations: [], refusesBadAnnotations: false, refusesDuplicates: false },
  order: kubectlOrder,
  keep: () => undefined,
  avoidsPatch: () => false,
  recreateAnnotation: undefined,
  remedies: { addOrder: [lastInInput], split: [deleteFirst] },
};

function lastInInput({ common, code }: RemedyInput): Edit[] {
  if (common?.stack.deployer !== 'kubectl' || code !== 'webhook-unavailable') return [];
  const restack: Edit['restack'] = (stack, object) => ({
    ...stack,
    objects: [...stack.objects.filter((other) => other !== object), object],
  });
  return [{ object: common.needed, field: 'place', says: 'move % to the end of the input', restack }];
}

function deleteFirst(input: RemedyInput): Edit[] {
  const { needer, phase, stackOf } = input;
  const object = unavailableGuardOf(input) ?? needer;
  if (phase !== 'teardown' || stackOf(object).deployer !== 'kubectl') return [];
  const restack = (stack: Stack): Stack => ({ ...stack, objects: stack.objects.filter((other) => other !== object) });
  return [{ object, field: 'stack', says: 'delete % first, with a kubectl delete of its own, which waits', restack }];
}
