import { orderReason, type EventId, type Reason, type Wait } from '../model/graph.ts';
import { componentsOf, edgesOf } from './cycles.ts';
import { shortestCycles } from './shortest-cycles.ts';

const EDGE: Reason = orderReason('author', '');

/**
 * Finds the cycles that can be reached from `roots` in a plain directed graph. In each cycle every node depends on
 * the next, and the last on the first. No node is in two cycles, and one that only leads to a cycle is in none.
 */
export function findCycles<Node>(roots: Iterable<Node>, dependenciesOf: (node: Node) => readonly Node[]): Node[][] {
  const nodes = [...new Set(roots)];
  const ids = new Map(nodes.map((node, id) => [node, id]));
  const waits: Required<Wait>[][] = [];
  for (const [event, node] of nodes.entries()) {
    waits[event] = dependenciesOf(node).map((dependency) => {
      const on = ids.get(dependency) ?? nodes.push(dependency) - 1;
      ids.set(dependency, on);
      return { gate: { event, on: [on], count: 1, reason: EDGE }, on };
    });
  }
  const waitsAmong = (events: readonly EventId[]): Map<EventId, Wait[]> => {
    const members = new Set(events);
    return new Map(events.map((event) => [event, waits[event]!.filter(({ on }) => members.has(on))]));
  };

  const cycles: Node[][] = [];
  const unsearched = [[...nodes.keys()]];
  for (const part of unsearched) {
    const edges = waitsAmong(part);
    for (const { events } of componentsOf(part, (event) => edges.get(event)!)) {
      const inner = [...waitsAmong(events).values()].flat();
      for (const loop of shortestCycles(inner.slice(0, 1), ...edgesOf(inner))) {
        const cycle = new Set(loop.map(({ gate }) => gate.event));
        cycles.push([...cycle].map((event) => nodes[event]!));
        unsearched.push(events.filter((event) => !cycle.has(event)));
      }
    }
  }
  return cycles;
}
