import { cached } from '../model/collections.ts';
import { DropOrder, type EventId, type Unmet, type Window } from '../model/graph.ts';
import type { Guard, NeedCondition } from '../model/need.ts';
import { gateInputsOf, identitiesOf, lossesOf, reasonWithContent } from './conditions.ts';
import { FirmOrder } from './firm-order.ts';
import { isPreexisting, type ObjectLifecycle } from './lifecycle.ts';
import type { Plan } from './plan.ts';

/** Beyond this many requests, it pays to ask the order which of them an outage can meet at all. */
const MANY_REQUESTS = 100;

interface Request {
  readonly event: EventId;
  readonly unmet?: Unmet;
}

/** A time in which a guard refuses requests. Without `closedBy`, it has begun before the phase. */
interface Outage extends Pick<Window, 'unless'> {
  readonly closedBy?: EventId;
  /** Set if the backend's own deletion begins it. */
  readonly isLoss?: boolean;
  requests: number;
  isOutside?: (event: EventId) => boolean;
}

/** A webhook or an APIService blocks requests from its creation until its backend is ready, and after that is gone. */
export function linkGuards(plan: Plan, steering: boolean): void {
  // The guards of one webhook share their backend, and so their outages.
  const outages = new Map<NeedCondition, Map<ObjectLifecycle, Map<Guard['revision'], Outage[]>>>();
  const outagesOf = (guard: Guard, lifecycle: ObjectLifecycle): Outage[] => {
    const ofBackend = cached(
      outages,
      guard.backend,
      () => new Map<ObjectLifecycle, Map<Guard['revision'], Outage[]>>(),
    );
    const ofLifecycle = cached(ofBackend, lifecycle, () => new Map<Guard['revision'], Outage[]>());
    return cached(ofLifecycle, guard.revision, () => findOutages(plan, guard, lifecycle, steering));
  };
  let order: FirmOrder | undefined;
  const windows: { window: Window; outage: Outage }[] = [];
  const link = (guard: Guard, outage: Outage, { event, unmet }: Request): void => {
    const { closedBy, unless } = outage;
    // The backend still answers the request that deletes it.
    if (outage.isLoss && closedBy === event) return;
    // Tideway may yet drop some of its order, so it keeps every window.
    if (closedBy !== undefined && !steering && ++outage.requests > MANY_REQUESTS) {
      outage.isOutside ??= (order ??= new FirmOrder(plan)).outsideOf(closedBy, unless);
      if (outage.isOutside(event)) return;
    }
    const reason = reasonWithContent(guard.reason, guard.backend);
    if (closedBy !== undefined)
      windows.push({ window: { event, closedBy, unless, reason, unmet, doubt: guard.doubt }, outage });
    else
      plan.gates.push({ event, on: unless, count: 1, reason, unmet, dropOrder: steering ? DropOrder.hint : undefined });
  };

  for (const guard of plan.input.knowledge.guards) {
    if (guard.doubt && !steering) continue;
    // A guess is no reason to hold back a NetworkPolicy.
    if (steering && guard.blocks === 'ready' && guard.reason.guess) continue;
    for (const subject of plan.lifecyclesDeclaredBy(guard.subject)) {
      for (const request of requestsOf(plan, guard, subject)) {
        for (const lifecycle of plan.lifecyclesDeclaredBy(guard.guard)) {
          for (const outage of outagesOf(guard, lifecycle)) link(guard, outage, request);
        }
      }
    }
  }
  // The first requests came before the order was asked.
  for (const { window, outage } of windows) if (!outage.isOutside?.(window.event)) plan.windows.push(window);
}

function findOutages(
  plan: Plan,
  { backend, revision }: Guard,
  lifecycle: ObjectLifecycle,
  steering: boolean,
): Outage[] {
  const isWritten = !isPreexisting(lifecycle) && !plan.notUpdated.has(lifecycle.object);
  if (revision === 'old' ? !lifecycle.existed : revision === 'new' && lifecycle.existed && !isWritten) return [];
  const isInForce = lifecycle.existed && revision !== 'new';
  const lifted = lifecycle.removal ? [lifecycle.removal.deleting] : [];
  if (revision === 'old' && isWritten) lifted.push(lifecycle.applied);
  const outages: Outage[] = [];
  const onset = gateInputsOf(plan, backend, true);
  if (onset.count > 0 && revision !== 'old')
    outages.push({
      closedBy: isInForce ? undefined : lifecycle.applied,
      unless: [...onset.on, ...lifted],
      requests: 0,
    });
  if (!lifecycle.existed) return outages;
  const targets = steering ? identitiesOf(backend).slice(0, 1) : identitiesOf(backend);
  for (const { closedBy, unless } of lossesOf(plan, backend, targets))
    outages.push({ closedBy, unless: [...unless, ...lifted], isLoss: true, requests: 0 });
  return outages;
}

function requestsOf(plan: Plan, { blocks }: Guard, lifecycle: ObjectLifecycle): Request[] {
  const { removal, preflight } = lifecycle;
  if (blocks === 'delete') return removal ? [{ event: removal.deleting, unmet: removal.unmet }] : [];
  if (blocks === 'release') return removal ? [{ event: removal.gone }] : [];
  if (isPreexisting(lifecycle)) return [];
  if (blocks !== 'apply' && lifecycle.hasRun) return [];
  if (blocks === 'ready') return [{ event: plan.ready(lifecycle) }];
  if (blocks === 'admit') return [{ event: plan.admitted(lifecycle) }];
  const unmet = lifecycle.webhookUnmet ?? lifecycle.unmet;
  return [lifecycle.applied, ...(preflight?.callsWebhooks ? [preflight.at] : [])].map((event) => ({ event, unmet }));
}
