import { awaitReopening, type Gate, type Graph } from '../model/graph.ts';
import { untangle } from './break-cycles.ts';
import { Network } from './gate-index.ts';
import { canHappenWithout, Precedence } from './precedence.ts';

/**
 * Drops each droppable gate that is on a cycle and makes the others firm, so that the prover sees only firm gates. Such
 * gates model a deployer that carries on after a rejected write, whether an unmet need rejects it or a window that is
 * sure to close.
 */
export function settleYielding({ events, gates, windows, goal }: Graph): Graph {
  if (!gates.some((gate) => gate.dropOrder)) return { events, gates, windows, goal };
  const { progress, yielded } = untangle(new Network(events.length, gates), goal);
  const reopening = windows.filter((window) => !window.doubt && window.unless.length > 0);
  if (reopening.length > 0) {
    const passes = new Precedence(progress).possible(reopening, (one) => canHappenWithout(one.event, [one.closedBy]));
    const closed = reopening.filter((window) => !passes.has(window)).map(awaitReopening);
    for (const one of untangle(progress.network.with(closed), goal).yielded) yielded.push(one);
  }
  const dropped = new Set(yielded.map(({ gate }) => gate));
  const firm = (gate: Gate): Gate =>
    gate.dropOrder ? { event: gate.event, on: gate.on, count: gate.count, reason: gate.reason } : gate;
  return { events, gates: gates.filter((gate) => !dropped.has(gate)).map(firm), windows, goal };
}
