import { cached, groupBy } from '../model/collections.ts';
import type { EventId, Gate, Wait } from '../model/graph.ts';
import type { Progress } from './progress.ts';
import { shortestCycles } from './shortest-cycles.ts';

/**
 * Finds the root causes that keep a run from its goal, shortest first. Each is a shortest cycle through a suspect gate,
 * or a single wait that can never be met. Events that only wait for a root cause are left out.
 */
export function rootCauses(progress: Progress, goal: readonly EventId[], isSuspect: (gate: Gate) => boolean): Wait[][] {
  const waits = new Map<EventId, Wait[]>();
  const waitsOf = (event: EventId): Wait[] => cached(waits, event, () => unmetWaits(progress, event));
  const unreached = goal.filter((event) => !progress.has(event));
  return componentsOf(unreached, waitsOf)
    .flatMap(({ events, waitsOutside }) => (waitsOutside ? [] : causesIn(events.flatMap(waitsOf), isSuspect)))
    .sort((a, b) => a.length - b.length);
}

export function unmetWaits(progress: Progress, event: EventId): Wait[] {
  return progress.closedGatesOf(event).flatMap((gate): Wait[] => {
    if (gate.on.length < gate.count) return [{ gate }];
    return gate.on.filter((input) => !progress.has(input)).map((on) => ({ gate, on }));
  });
}

interface Component {
  readonly events: readonly EventId[];
  /** A member waits for an event of another component. */
  readonly waitsOutside: boolean;
}

/** Finds the strongly connected components that `roots` lead to, by Tarjan's algorithm without recursion. */
export function componentsOf(roots: readonly EventId[], waitsOf: (event: EventId) => Wait[]): Component[] {
  interface Visit {
    readonly event: EventId;
    readonly index: number;
    low: number;
    next: number;
    done: boolean;
    waitsOutside: boolean;
  }
  const visits = new Map<EventId, Visit>();
  const unassigned: Visit[] = [];
  const path: Visit[] = [];
  const components: Component[] = [];
  const enter = (event: EventId): void => {
    const visit = { event, index: visits.size, low: visits.size, next: 0, done: false, waitsOutside: false };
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
        if (target.done) visit.waitsOutside = true;
        else visit.low = Math.min(visit.low, target.low);
        visit.next++;
        continue;
      }
      path.pop();
      if (visit.low !== visit.index) continue;
      const members = unassigned.splice(unassigned.lastIndexOf(visit));
      for (const member of members) member.done = true;
      components.push({
        events: members.map(({ event }) => event),
        waitsOutside: members.some(({ waitsOutside }) => waitsOutside),
      });
    }
  }
  return components;
}

/** Indexes waits by the event that waits, and by the event waited for. */
export function edgesOf(waits: readonly Wait[]): [outgoing: Map<EventId, Wait[]>, incoming: Map<EventId, Wait[]>] {
  return [groupBy(waits, ({ gate }) => gate.event), groupBy(waits, ({ on }) => on!)];
}

function causesIn(waits: readonly Wait[], isSuspect: (gate: Gate) => boolean): Wait[][] {
  const endless = waits.filter((wait) => wait.on === undefined);
  if (endless.length > 0) return endless.map((wait) => [wait]);

  const [outgoing, incoming] = edgesOf(waits);
  const suspects = waits.filter((wait) => isSuspect(wait.gate));
  const against = needsAgainstOrder(suspects, outgoing, incoming);
  const seeds =
    against.length > 0 ? against : (suspects.length > 0 ? suspects : waits).slice(0, MOST_SEEDS_WITHOUT_NEEDS);
  return shortestCycles(seeds, outgoing, incoming);
}

/**
 * Finds the needs that point against the deployer's order in one strongly connected component. With A in wave 1, B in
 * wave 2 and A needing B, it returns A→B.
 *
 * The component also holds sound needs that lie between the two ends of a fault. To skip those, this runs the
 * component, and whenever it stops, releases the events that only suspects hold back. The waits so overruled are the
 * result.
 */
function needsAgainstOrder(
  suspects: readonly Wait[],
  outgoing: Map<EventId, Wait[]>,
  incoming: Map<EventId, Wait[]>,
): Wait[] {
  const isSuspect = new Set(suspects);
  const left = new Map(
    [...outgoing].map(([event, waits]) => [
      event,
      { all: waits.length, firm: waits.filter((wait) => !isSuspect.has(wait)).length },
    ]),
  );
  const seeds = new Set<Wait>();
  let held = [...left].flatMap(([event, { firm }]) => (firm === 0 ? event : []));
  while (held.length > 0) {
    const passing = held.filter((event) => left.has(event));
    held = [];
    for (const event of passing) for (const wait of outgoing.get(event)!) if (left.has(wait.on!)) seeds.add(wait);
    for (const event of passing) left.delete(event);
    for (const event of passing) {
      for (const wait of incoming.get(event)!) {
        const counts = left.get(wait.gate.event);
        if (!counts) continue;
        if (!isSuspect.has(wait) && --counts.firm === 0) held.push(wait.gate.event);
        if (--counts.all === 0 && left.delete(wait.gate.event)) passing.push(wait.gate.event);
      }
    }
  }
  return suspects.filter((wait) => seeds.has(wait));
}

/** A component with no need in it is a single fault of order, and any of its cycles shows that fault. */
const MOST_SEEDS_WITHOUT_NEEDS = 64;
