import { enoProblems } from '../../cel/eno-problems.ts';
import { ascending, Sequence } from '../../graph/sequence.ts';
import {
  DELETION_STRATEGY,
  DISABLE_RECONCILIATION,
  DISABLE_UPDATES,
  ENO_PREFIX,
  failsOpen,
  isOn,
} from '../../model/eno/annotations.ts';
import { isPatch } from '../../model/eno/patch.ts';
import { DropOrder } from '../../model/graph.ts';
import type { KubeObject } from '../../model/object.ts';
import { expressionProblems } from '../../readiness/policy.ts';
import { orderNumberRule } from '../contract/annotation-rule.ts';
import {
  hasAnnotationPrefix,
  type CommonStack,
  type Deployer,
  type Numbering,
  type RemedyInput,
  type StackOrder,
} from '../contract/deployer.ts';
import { annotate, type Edit } from '../contract/edit.ts';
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

const enoOrder: StackOrder = {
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
        const lifecycle = sequence.write(object);
        if (isOn(object, DISABLE_UPDATES)) plan.notUpdated.set(object, `has ${DISABLE_UPDATES}`);
        if (hasReadinessCheck(object)) return plan.ready(lifecycle);
        if (!failsOpen(object)) return lifecycle.applied;
        // A refused write counts as reconciled.
        sequence.await([lifecycle.applied], DropOrder.impliedOrder);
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

export const READINESS_NUMBERING: Numbering = {
  annotation: READINESS_GROUP,
  numberOf: readinessGroupOf,
  applies: (_, phase) => phase !== 'teardown',
};

export const eno: Deployer = {
  name: 'eno',
  title: 'Eno',
  readyWord: 'done',
  detect: { exclusive: (manifests) => hasAnnotationPrefix(manifests, ENO_PREFIX) },
  validation: {
    annotations: [orderNumberRule(READINESS_GROUP), orderNumberRule(DELETION_GROUP)],
    refusesBadAnnotations: true,
    refusesDuplicates: false,
    problems: (object) => [...expressionProblems(object), ...enoProblems(object)],
  },
  order: enoOrder,
  keep: (object) => annotate(object, DELETION_STRATEGY, 'orphan'),
  avoidsPatch: (object) => isOn(object, DISABLE_UPDATES),
  recreateAnnotation: undefined,
  remedies: { numberings: [READINESS_NUMBERING], renumber: [deleteNeederFirst] },
};

/** Eno waits for a deletion to finish only with the foreground strategy. */
function deleteNeederFirst({ common, phase }: RemedyInput): Edit[] {
  if (phase !== 'teardown' || common?.stack.deployer !== 'eno') return [];
  const { needer } = common;
  const wait = strategyOf(needer) === 'foreground' ? [] : [annotate(needer, DELETION_STRATEGY, 'foreground')];
  return [...deletionGroupEdits(common), ...wait];
}

/** Puts the needer in an earlier deletion group than what it needs. */
export function deletionGroupEdits({ needer, needed }: CommonStack): Edit[] {
  const last = deletionGroupOf(needed) ?? (deletionGroupOf(needer) ?? 0) + 1;
  const first = Math.min(deletionGroupOf(needer) ?? 0, last - 1);
  return [
    ...(deletionGroupOf(needer) === first ? [] : [annotate(needer, DELETION_GROUP, first)]),
    ...(deletionGroupOf(needed) === last ? [] : [annotate(needed, DELETION_GROUP, last)]),
  ];
}
