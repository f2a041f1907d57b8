import { Sequence } from '../../graph/sequence.ts';
import { Yields } from '../../model/graph.ts';
import type { Deployer } from '../contract/deployer.ts';

const IN_TURN = 'kubectl takes objects in the order of the input, and waits for none of them.';

export const kubectl: Deployer = {
  bringUp(plan, { objects }, start) {
    const sequence = new Sequence(plan, 'kubectl', start);
    objects.forEach((object, index) => {
      sequence.step({ label: `place ${index + 1} of the input`, because: IN_TURN });
      // An error does not stop it, and a second run makes the write that failed.
      sequence.await([sequence.write(object, { unmet: 'retry' }).applied], Yields.asImpliedOrder);
    });
    sequence.finish('the end of the apply');
    return undefined;
  },

  settle: (plan, stack) => stack.objects.forEach((object) => plan.stand(object)),

  tearDown(plan, { objects }, start) {
    const sequence = new Sequence(plan, 'kubectl', start);
    objects.forEach((object, index) => {
      sequence.step({ label: `place ${index + 1} of the input`, because: IN_TURN });
      sequence.await([sequence.remove(plan.stand(object), 'retry').deleting], Yields.asImpliedOrder);
    });
    return sequence.finish('the end of the deletion');
  },
};
