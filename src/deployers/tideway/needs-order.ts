import { stands } from '../../graph/lifecycle.ts';
import type { Plan } from '../../graph/plan.ts';
import { Yields } from '../../model/graph.ts';
import type { Need } from '../../model/need.ts';
import type { KubeObject } from '../../model/object.ts';
import type { Knowledge } from '../../needs/find-needs.ts';
import { whenHookIsDone } from './hook-order.ts';

/**
 * Returns the needs that Tideway orders by. It adds hints to apply what pods refer to before them and delete it after
 * them, so that they start at the first attempt and stop cleanly.
 */
export function steeringNeeds({ needs, effects }: Knowledge): Need[] {
  const deletes = new Set(effects.filter(({ does }) => does === 'delete').map(({ actor }) => actor));
  return needs.flatMap((need): Need[] => {
    // A hook that deletes something itself does not wait for Tideway to do so.
    if (need.state === 'gone' && deletes.has(need.subject)) return [];
    // Approximate needs can form a cycle that the install did not have, which must not block a deletion for ever.
    if (need.approximate) return [{ ...need, doubt: 'doubtful' }];
    if (need.role === 'status') return [{ ...need, doubt: 'hint' }];
    if (need.role !== 'pods') return [need];
    const state = need.survives === undefined ? 'exists' : need.state;
    const hint = { ...need, state, doubt: 'hint' } as const;
    return [...(need.doubt ? [] : [need]), { ...hint, to: 'apply' }, { ...hint, to: 'delete', survives: false }];
  });
}

/** Deletes a Namespace or a CRD only after our objects in it are gone, and the ledger's Namespace last of all. */
export function linkHolders(plan: Plan, home: KubeObject | undefined): void {
  for (const { holder, members, reason } of plan.scene.knowledge.containments) {
    const removal = plan.livesOf(holder).find(stands)?.removal;
    if (!removal) continue;
    const emptied = members
      .flatMap((member) => plan.livesOf(member))
      .flatMap((life) => life.removal?.gone ?? (stands(life) ? [] : whenHookIsDone(plan, life)));
    plan.wait(removal.deleting, emptied, reason);
  }
  const last = home && plan.livesOf(home).find(stands)?.removal;
  if (!last) return;
  const because = "It holds the stack's ledger, so it goes last.";
  const others = plan.lives.flatMap((life) => {
    if (life.object === home) return [];
    return life.removal?.gone ?? (stands(life) ? [] : whenHookIsDone(plan, life));
  });
  plan.wait(last.deleting, others, { kind: 'need', because, imposedBy: 'Tideway' });
}

/** A tombstone goes once the rollout has succeeded, unless something in the rollout needs it gone. */
export const AFTER_ROLLOUT = {
  reason: { kind: 'order', because: 'What was removed is pruned when the rest is ready.', imposedBy: 'Tideway' },
  options: { yields: Yields.asImpliedOrder },
} as const;
