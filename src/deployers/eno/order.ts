import { ascending, Sequence } from '../../graph/sequence.ts';
import { DISABLE_RECONCILIATION, failsOpen, isOn } from '../../model/eno/annotations.ts';
import { isPatch } from '../../model/eno/patch.ts';
import { DropOrder } from '../../model/graph.ts';
import type { KubeObject } from '../../model/object.ts';
import type { StackOrder } from '../contract/deployer.ts';
import {
  DELETION_GROUP,
  deletionGroupOf,
  hasReadinessCheck,
  READINESS_GROUP,
  readinessGroupOf,
  strategyOf,
} from './annotations.ts';

export const READINESS_STEPS = {
  because: 'A readiness group starts when the one below it is ready.',
  annotations: [READINESS_GROUP],
};
export const DELETION_STEPS = {
  because: 'A deletion group starts when the one below it is deleted.',
  annotations: [DELETION_GROUP],
};

function isReconciled(object: KubeObject): boolean {
  return !isOn(object, DISABLE_RECONCILIATION) && !isPatch(object);
}

export const enoOrder: StackOrder = {
  apply(plan, { objects, removed, owner }, start) {
    const sequence = new Sequence(plan, 'Eno', start, owner);
    const tombstones = new Set(removed?.objects);
    for (const [group, members] of ascending([...objects, ...tombstones], readinessGroupOf)) {
      sequence.step({ label: `readiness group ${group}`, ...READINESS_STEPS });
      const done = members.flatMap((object) => {
        if (!isReconciled(object)) return plan.addExisting(object).applied;
        if (tombstones.has(object)) {
          const { deleting, gone } = sequence.remove(plan.addExisting(object));
          return strategyOf(object) === 'foreground' ? gone : deleting;
        }
        const life = sequence.write(object);
        if (hasReadinessCheck(object)) return plan.ready(life);
        if (!failsOpen(object)) return life.applied;
        // A refused write counts as reconciled.
        sequence.await([life.applied], DropOrder.impliedOrder);
        return [];
      });
      sequence.await(done);
    }
    sequence.finish('the readiness of the Composition');
    return undefined;
  },

  delete(plan, { objects, owner }, start) {
    const sequence = new Sequence(plan, 'Eno', start, owner);
    const deleted = objects.filter((object) => isReconciled(object) && strategyOf(object) !== 'orphan');
    for (const [group, members] of ascending(deleted, (object) => deletionGroupOf(object) ?? -Infinity)) {
      const because = 'Eno deletes objects with no deletion group at once, and nothing waits for them.';
      const isGroup = Number.isFinite(group);
      sequence.step(
        isGroup ? { label: `deletion group ${group}`, ...DELETION_STEPS } : { label: 'the first round', because },
      );
      for (const object of members) {
        const { deleting, gone } = sequence.remove(plan.addExisting(object));
        if (isGroup) sequence.await([strategyOf(object) === 'foreground' ? gone : deleting]);
      }
    }
    return sequence.finish('the end of the deletion');
  },
};
