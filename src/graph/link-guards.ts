import { Yields, type EventId, type Unmet } from '../model/graph.ts';
import type { Guard } from '../model/need.ts';
import { identitiesOf, lapsesOf, onsetOf } from './conditions.ts';
import { stands, type Life } from './lifecycle.ts';
import { livesDeclaredBy } from './link-needs.ts';
import type { Plan } from './plan.ts';

/** A webhook or an APIService blocks requests from its creation until its backend is ready, and after that is gone. */
export function linkGuards(plan: Plan, steering: boolean): void {
  for (const guard of plan.scene.knowledge.guards) {
    if (guard.doubt && !steering) continue;
    for (const life of livesDeclaredBy(plan, guard.subject)) {
      for (const request of requestsOf(plan, guard, life)) {
        for (const guardLife of livesDeclaredBy(plan, guard.guard)) link(plan, guard, guardLife, request, steering);
      }
    }
  }
}

interface Request {
  readonly event: EventId;
  readonly unmet?: Unmet;
}

function requestsOf(plan: Plan, { blocks }: Guard, life: Life): Request[] {
  const { removal, preflight } = life;
  if (blocks === 'delete') return removal ? [{ event: removal.deleting, unmet: removal.unmet }] : [];
  if (blocks === 'release') return removal ? [{ event: removal.gone }] : [];
  if (stands(life)) return [];
  if (blocks === 'admit') return [{ event: plan.admitted(life) }];
  const unmet = life.webhookUnmet ?? life.unmet;
  return [life.applied, ...(preflight?.callsWebhooks ? [preflight.at] : [])].map((event) => ({ event, unmet }));
}

function link(plan: Plan, guard: Guard, guardLife: Life, { event, unmet }: Request, steering: boolean): void {
  const { backend, reason } = guard;
  const { doubt } = guard;
  const lifted = guardLife.removal ? [guardLife.removal.deleting] : [];
  const onset = onsetOf(plan, backend, true);
  if (onset.count > 0) {
    const unless = [...onset.on, ...lifted];
    if (!guardLife.existed) plan.windows.push({ event, closedBy: guardLife.applied, unless, reason, unmet, doubt });
    else plan.gates.push({ event, on: unless, count: 1, reason, unmet, yields: steering ? Yields.asHint : undefined });
  }
  if (!guardLife.existed) return;
  const targets = steering ? identitiesOf(backend).slice(0, 1) : identitiesOf(backend);
  for (const { closedBy, unless } of lapsesOf(plan, backend, targets)) {
    // The backend still answers the request that deletes it.
    if (closedBy !== event)
      plan.windows.push({ event, closedBy, unless: [...unless, ...lifted], reason, unmet, doubt });
  }
}
