import { orderReason } from '../model/graph.ts';
import type { Need } from '../model/need.ts';
import { START } from './lifecycle.ts';
import type { Plan } from './plan.ts';

export const AT_ANY_TIME = orderReason('the cluster', 'Whoever made it may delete it at any time.');

/** Returns what bystanders need in order to go, where the phase deletes it. */
export function needsAtRisk(plan: Plan): Need[] {
  const { bystanders, needs } = plan.input.knowledge;
  if (!bystanders) return [];
  const others = new Set(bystanders);
  return needs.filter(
    ({ subject, targets, count }) =>
      others.has(subject) && targets.filter((target) => !plan.existing(target)?.removal).length < count,
  );
}

/** A bystander that nothing in the phase deletes is stuck whenever somebody does, so that may be at any time. */
export function deleteBystanders(plan: Plan): void {
  for (const { subject } of needsAtRisk(plan)) {
    const lifecycle = plan.existing(subject)!;
    if (!lifecycle.removal) plan.remove(lifecycle, START, AT_ANY_TIME);
  }
}
