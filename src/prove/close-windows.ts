import { awaitReopening, DropOrder, holdOpen, type Gate, type Graph, type Window } from '../model/graph.ts';
import { breakCycles, type BrokenCycles } from './break-cycles.ts';
import { GateIndex } from './gate-index.ts';

/**
 * Turns every window into a gate. The result has no races: it finishes in every schedule, or in none. A harmless window
 * needs no special case, because its gate only repeats what the order already requires.
 */
export function closeWindows(graph: Graph): BrokenCycles {
  const gates = graph.gates.concat(graph.windows.map(closingGate));
  return breakCycles(new GateIndex(graph.events.length, gates), graph.goal);
}

function closingGate(window: Window): Gate {
  const gate = holdOpen(window);
  if (window.doubt) return { ...gate, dropOrder: window.dropOrder ?? DropOrder.doubtful };
  if (window.unless.length === 0) return gate;
  return { ...gate, dropOrder: DropOrder.hasFallback, fallback: () => awaitReopening(window) };
}
