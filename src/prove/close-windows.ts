import { awaitReopening, holdOpen, Yields, type Gate, type Graph, type Window } from '../model/graph.ts';
import { untangle, type Untangled } from './break-cycles.ts';
import { Network } from './gate-index.ts';

/**
 * Turns every window into a gate. The result has no races: it finishes in every schedule, or in none. A harmless window
 * needs no special case, because its gate only repeats what the order already requires.
 */
export function closeWindows(graph: Graph): Untangled {
  const gates = graph.gates.concat(graph.windows.map(closingGate));
  return untangle(new Network(graph.events.length, gates), graph.goal);
}

function closingGate(window: Window): Gate {
  const gate = holdOpen(window);
  if (window.doubt) return { ...gate, dropOrder: window.dropOrder ?? Yields.asPrecaution };
  if (window.unless.length === 0) return gate;
  return { ...gate, dropOrder: Yields.toItsFallback, fallback: () => awaitReopening(window) };
}
