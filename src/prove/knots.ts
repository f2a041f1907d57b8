import { pushTo } from '../model/collections.ts';
import type { EventId, Gate } from '../model/graph.ts';
import type { Progress } from './progress.ts';

/** One wait: `gate.event` waits for `on`. With no `on`, it waits for something that will never happen. */
export interface Wait {
  readonly gate: Gate;
  readonly on?: EventId;
}

/**
 * The root causes that keep a run from its goal, each as a shortest loop of waits, or as one wait that has no end.
 * There is one for each suspect gate on a loop, shortest first. What merely waits for a root cause is left out.
 */
export function rootCauses(progress: Progress, goal: readonly EventId[], isSuspect: (gate: Gate) => boolean): Wait[][] {
  const waits = new Map<EventId, Wait[]>();
  const waitsOf = (event: EventId): Wait[] => {
    let known = waits.get(event);
    if (!known) waits.set(event, (known = unmetWaits(progress, event)));
    return known;
  };
  const unreached = goal.filter((event) => !progress.has(event));
  return knotsOf(unreached, waitsOf)
    .flatMap((knot) => causesIn(knot.flatMap(waitsOf), isSuspect))
    .sort((a, b) => a.length - b.length);
}

export function unmetWaits(progress: Progress, event: EventId): Wait[] {
  return progress.closedGatesOf(event).flatMap((gate): Wait[] => {
    if (gate.on.length < gate.count) return [{ gate }];
    return gate.on.filter((input) => !progress.has(input)).map((on) => ({ gate, on }));
  });
}

/** The strongly connected components that wait for nothing outside themselves (Tarjan's, without recursion). */
function knotsOf(roots: readonly EventId[], waitsOf: (event: EventId) => Wait[]): EventId[][] {
  interface Visit {
    readonly event: EventId;
    readonly index: number;
    low: number;
    next: number;
    done: boolean;
    leaks: boolean;
  }
  const visits = new Map<EventId, Visit>();
  const unassigned: Visit[] = [];
  const path: Visit[] = [];
  const knots: EventId[][] = [];
  const enter = (event: EventId): void => {
    const visit = { event, index: visits.size, low: visits.size, next: 0, done: false, leaks: false };
    visits.set(event, visit);
    unassigned.push(visit);
    path.push(visit);
  };

  for (const root of roots) {
    if (!visits.has(root)) enter(root);
    for (let visit = path.at(-1); visit; visit = path.at(-1)) {
      const wait = waitsOf(visit.event)[visit.next];
      if (wait) {
        const target = wait.on === undefined ? visit : visits.get(wait.on);
        if (!target) {
          enter(wait.on!);
          continue;
        }
        if (target.done) visit.leaks = true;
        else visit.low = Math.min(visit.low, target.low);
        visit.next++;
        continue;
      }
      path.pop();
      if (visit.low !== visit.index) continue;
      const members = unassigned.splice(unassigned.lastIndexOf(visit));
      for (const member of members) member.done = true;
      if (!members.some((member) => member.leaks)) knots.push(members.map((member) => member.event));
    }
  }
  return knots;
}

function causesIn(waits: readonly Wait[], isSuspect: (gate: Gate) => boolean): Wait[][] {
  const endless = waits.filter((wait) => wait.on === undefined);
  if (endless.length > 0) return endless.map((wait) => [wait]);

  const outgoing = new Map<EventId, Wait[]>();
  const incoming = new Map<EventId, Wait[]>();
  for (const wait of waits) {
    pushTo(outgoing, wait.gate.event, wait);
    pushTo(incoming, wait.on!, wait);
  }
  const suspects = waits.filter((wait) => isSuspect(wait.gate));
  const seeds = suspects.length > 0 ? suspects : waits.slice(0, MOST_SEEDS_WITHOUT_NEEDS);
  return seeds.map((seed) => shortestLoop(seed, outgoing, incoming));
}

/** A knot of order alone is one tangle, and any loop in it shows the fault. */
const MOST_SEEDS_WITHOUT_NEEDS = 64;

/** Searches from both ends, always on the side with fewer edges, so that a wide wave is crossed without a scan. */
function shortestLoop(seed: Wait, outgoing: Map<EventId, Wait[]>, incoming: Map<EventId, Wait[]>): Wait[] {
  const side = (start: EventId, edges: Map<EventId, Wait[]>, far: (wait: Wait) => EventId) => ({
    reachedBy: new Map<EventId, Wait | undefined>([[start, undefined]]),
    frontier: [start],
    edges,
    far,
  });
  const ahead = side(seed.on!, outgoing, (wait) => wait.on!);
  const behind = side(seed.gate.event, incoming, (wait) => wait.gate.event);
  const width = ({ frontier, edges }: typeof ahead): number =>
    frontier.reduce((sum, event) => sum + edges.get(event)!.length, 0);

  let meeting = seed.on === seed.gate.event ? seed.on : undefined;
  while (meeting === undefined) {
    const [near, other] = width(ahead) <= width(behind) ? [ahead, behind] : [behind, ahead];
    const edges = near.frontier.flatMap((event) => near.edges.get(event)!);
    near.frontier = [];
    for (const wait of edges) {
      const event = near.far(wait);
      if (near.reachedBy.has(event)) continue;
      near.reachedBy.set(event, wait);
      near.frontier.push(event);
      if (other.reachedBy.has(event)) meeting ??= event;
    }
  }

  const out: Wait[] = [];
  for (let wait = ahead.reachedBy.get(meeting); wait; wait = ahead.reachedBy.get(wait.gate.event)) out.push(wait);
  const loop = [seed, ...out.reverse()];
  for (let wait = behind.reachedBy.get(meeting); wait; wait = behind.reachedBy.get(wait.on!)) loop.push(wait);
  return loop;
}
