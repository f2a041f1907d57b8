import { enoProblems } from '../../cel/eno-problems.ts';
import { DELETION_STRATEGY } from '../../model/eno/annotations.ts';
import { expressionProblems } from '../../readiness/policy.ts';
import { orderNumberRule } from '../contract/annotation-rule.ts';
import { hasAnnotationPrefix, type Deployer } from '../contract/deployer.ts';
import { annotate, type Edit } from '../contract/edit.ts';
import type { CommonStack, Numbering, RemedyInput } from '../contract/remedy.ts';
import { DELETION_GROUP, deletionGroupOf, READINESS_GROUP, readinessGroupOf, strategyOf } from './annotations.ts';
import { enoOrder } from './order.ts';

export const READINESS_NUMBERING: Numbering = {
  annotation: READINESS_GROUP,
  numberOf: readinessGroupOf,
  applies: (_, phase) => phase !== 'teardown',
};

export const eno: Deployer = {
  name: 'eno',
  title: 'Eno',
  readyWord: 'done',
  detect: { exclusive: (manifests) => hasAnnotationPrefix(manifests, 'eno.azure.io/') },
  validation: {
    annotations: [orderNumberRule(READINESS_GROUP), orderNumberRule(DELETION_GROUP)],
    refusesBadAnnotations: true,
    refusesDuplicates: false,
    problems: (object) => [...expressionProblems(object), ...enoProblems(object)],
  },
  order: enoOrder,
  keep: (object) => annotate(object, DELETION_STRATEGY, 'orphan'),
  avoidsPatch: ({ annotations }) => annotations['eno.azure.io/disable-updates'] === 'true',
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
