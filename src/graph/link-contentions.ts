import { isCustom } from '../kube/group-kind.ts';
import { deletesClaims } from '../kube/stateful-set.ts';
import { CLAIM } from '../kube/volumes.ts';
import { groupBy } from '../model/collections.ts';
import { DropOrder, type EventId, type Gate, type Reason } from '../model/graph.ts';
import { textAt } from '../model/json.ts';
import type { Contention } from '../model/need.ts';
import { nameOf, type KubeObject } from '../model/object.ts';
import { makesPods, workloadOf } from '../model/workload.ts';
import { isPreexisting, START, type ObjectLifecycle } from './lifecycle.ts';
import type { Plan } from './plan.ts';

/**
 * Makes each object wait until the holders of what it wants have let go. With `steering` every such gate may be
 * dropped, so it moves a prune forward where that helps, and never refuses a run.
 */
export function linkContentions(plan: Plan, steering: boolean): void {
  const { phase, knowledge } = plan.input;
  if (phase === 'teardown' || knowledge.contentions.length === 0) return;
  const earlier = groupBy(plan.gates, ({ event }) => event);
  for (const contention of knowledge.contentions) {
    if (contention.reason.contested?.podsToStop && plan.recreated.has(contention.subject)) continue;
    for (const lifecycle of plan.lifecyclesOf(contention.subject)) {
      const hasRun = lifecycle.existed && isTask(lifecycle.object);
      if (isPreexisting(lifecycle) || hasRun || (lifecycle.existed && plan.notUpdated.has(lifecycle.object))) continue;
      const gate = link(plan, contention, lifecycle, steering);
      if (gate?.dropOrder === DropOrder.doubtful) pruneNoSooner(plan, gate, lifecycle, earlier.get(gate.event) ?? []);
    }
  }
}

function link(plan: Plan, contention: Contention, lifecycle: ObjectLifecycle, steering: boolean): Gate | undefined {
  const { to, reason } = contention;
  const { applied, preflight } = lifecycle;
  const isDryRun = to === 'apply' && contention.failsDryRun && preflight?.callsWebhooks;
  const own = to === 'apply' ? applied : to === 'admit' ? plan.admitted(lifecycle) : plan.ready(lifecycle);
  const event = isDryRun ? preflight.at : own;
  const unmet = to === 'apply' ? lifecycle.unmet : undefined;

  const [next] = contention.isKept && isTask(lifecycle.object) ? plan.lifecyclesOf(contention.holders[0]!) : [];
  if (next && !next.existed) {
    // A task is safe if it ends before the holder starts. Tideway does not choose that order, since it may need the holder.
    if (!steering) plan.windows.push({ event, closedBy: next.applied, unless: [], reason });
    if (!steering || lifecycle.hook !== 'post') return undefined;
  }

  const holders = steering ? contention.holders.toSorted((a, b) => +holdsData(a) - +holdsData(b)) : contention.holders;
  const releases = holders.map((holder) => releaseOf(plan, contention, holder, lifecycle, steering));
  const count = contention.count - releases.filter((release) => release === START).length;
  if (count <= 0) return undefined;
  const pending = releases.filter((release) => release !== undefined && release !== START) as EventId[];
  const on = pending.length < count ? [] : steering ? pending.slice(0, count) : pending;
  const stays = holders.find((holder, at) => releases[at] === undefined && plan.existing(holder));
  const explained = [
    reason.because,
    isDryRun && on.length > 0 && preflight.because,
    on.length === 0 && stays && !contention.isKept && `Nothing deletes ${nameOf(stays)}.`,
    reason.contested?.dependsOn && `The outcome depends on ${reason.contested.dependsOn}.`,
  ];
  const full: Reason = { ...reason, because: explained.filter(Boolean).join(' ') };
  // Nothing is deleted early on a guess, and data never is.
  const mayPrune = !reason.guess && !on.some((input) => holdsData(plan.events[input]!.object!));
  const dropOrder = !steering ? undefined : mayPrune ? DropOrder.doubtful : DropOrder.hint;
  const gate: Gate = { event, on, count: on.length > 0 ? count : 1, reason: full, unmet, dropOrder };
  plan.gates.push(gate);
  // An update whose new pods never start has not happened, even if the deployer does not wait for them.
  if (!reason.guess) plan.goal.push(event);
  return gate;
}

/** Returns the event at which a holder lets go: the start if it is not there, and nothing if it never does. */
function releaseOf(
  plan: Plan,
  { to, isKept }: Contention,
  holder: KubeObject,
  taker: ObjectLifecycle,
  steering: boolean,
): EventId | undefined {
  const [first] = plan.lifecyclesOf(holder);
  if (!first || first.hook || (!first.existed && !isKept)) return START;
  if (isPreexisting(first)) {
    // An object with no finalizer is gone when the request to delete it returns.
    const lingers = to !== 'apply' || holder.type === CLAIM || textAt(holder.body, 'spec', 'type') === 'LoadBalancer';
    return lingers || steering ? first.removal?.gone : first.removal?.deleting;
  }
  if (isKept || plan.notUpdated.has(first.object)) return undefined;
  if (makesPods(holder.type)) return plan.ready(first);
  const isAhead = first.serialBatch !== undefined && first.serialBatch === taker.serialBatch;
  return isAhead && first.applied < taker.applied ? START : first.applied;
}

/** A prune that moves forward waits for all else that its successor waits for, so that the gap is short. */
function pruneNoSooner(plan: Plan, { event, on }: Gate, taker: ObjectLifecycle, waits: readonly Gate[]): void {
  const because = `It is pruned only when ${nameOf(taker.object)} is due.`;
  const reason: Reason = { kind: 'order', because, imposedBy: 'Tideway' };
  const inputs = event === taker.applied ? waits : [{ on: [taker.applied], count: 1 }];
  for (const input of on) {
    const deleting = plan.existing(plan.events[input]!.object!)?.removal?.deleting;
    if (deleting === undefined) continue;
    for (const { on, count } of inputs)
      plan.gates.push({ event: deleting, on, count, reason, dropOrder: DropOrder.hint });
  }
}

function isTask(object: KubeObject): boolean {
  return workloadOf(object)?.runs === 'task';
}

/** It is not known what goes with a custom resource. */
function holdsData(object: KubeObject): boolean {
  const { type, body } = object;
  return (
    type === CLAIM || type === 'Secret' || deletesClaims(body, 'whenDeleted') || (isCustom(object) && !makesPods(type))
  );
}
