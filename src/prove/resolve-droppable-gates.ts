import { awaitReopening, type Gate, type Graph } from '../model/graph.ts';
import { breakCycles } from './break-cycles.ts';
import { GateIndex } from './gate-index.ts';
import { canHappenWithout, Precedence } from './precedence.ts';

/**
 * Drops each droppable gate that is on a cycle and makes the others firm, so that the prover sees only firm gates. Such
 * gates model a deployer that carries on after a rejected write, whether an unmet need rejects it or a window that is
 * sure to close.
 */
export function resolveDroppableGates({ events, gates, windows, goal }: Graph): Graph {
  if (!gates.some((gate) => gate.dropOrder)) return { events, gates, windows, goal };
  const { progress, dropped: yielded } = breakCycles(new GateIndex(events.length, gates), goal);
  const reopening = windows.filter((window) => !window.doubt && window.unless.length > 0);
  if (reopening.length > 0) {
    const passes = new Precedence(progress).possible(reopening, (one) => canHappenWithout(one.event, [one.closedBy]));
    const closed = reopening.filter((window) => !passes.has(window)).map(awaitReopening);
    for (const one of breakCycles(progress.network.with(closed), goal).dropped) yielded.push(one);
  }
  const dropped = new Set(yielded.map(({ gate }) => gate));
  const firm = (gate: Gate): Gate =>
    gate.dropOrder ? { event: gate.event, on: gate.on, count: gate.count, reason: gate.reason } : gate;
  return { events, gates: gates.filter((gate) => !dropped.has(gate)).map(firm), windows, goal };
}
