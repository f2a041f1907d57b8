import type { EventId, Graph, Reason } from '../model/graph.ts';
import { GateIndex } from '../prove/gate-index.ts';
import { reach, type Progress } from '../prove/progress.ts';

/** The health of a stack whose deployer leaves out some objects for as long as they are missing. */
export interface PartialHealth {
  readonly members: readonly {
    readonly applied: EventId;
    readonly healthy: EventId;
    /** Whether the stack is unhealthy while this object is missing. */
    readonly mustExist: boolean;
  }[];
  /** Whether the stack is unhealthy while all its objects are missing. */
  readonly needsOne: boolean;
}

/**
 * A stack is taken to be ready once all its objects are. Where that would never be, but only because objects are
 * missing that its deployer leaves out, this lets it be ready without them. `healths` goes by the gate's reason.
 */
export function readyWithoutMissing(graph: Graph, healths: ReadonlyMap<Reason, PartialHealth>): Graph {
  for (let { gates } = graph; healths.size > 0;) {
    const progress = reach(new GateIndex(graph.events.length, gates));
    const relaxed = gates.map((gate) => {
      const health = healths.get(gate.reason);
      const on = health && !progress.has(gate.event) && presentMembers(health, progress);
      return on && on.length < gate.on.length ? { ...gate, on, count: on.length } : gate;
    });
    if (relaxed.every((gate, index) => gate === gates[index])) return { ...graph, gates };
    gates = relaxed;
  }
  return graph;
}

/** Returns the health events of the objects that get applied, if the stack is healthy with those alone. */
function presentMembers({ members, needsOne }: PartialHealth, progress: Progress): EventId[] | undefined {
  const counted = members.filter(({ applied, mustExist }) => mustExist || progress.has(applied));
  const events = counted.map(({ healthy }) => healthy);
  return events.every((event) => progress.has(event)) && (events.length > 0 || !needsOne) ? events : undefined;
}
