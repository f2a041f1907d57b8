import type { EventId, Gate, Wait } from '../model/graph.ts';
import { rootCauses } from './cycles.ts';
import { GateIndex } from './gate-index.ts';
import { reach, type Progress } from './progress.ts';

export interface BrokenCycles {
  /** A full run through the remaining gates, which reaches the goal. */
  readonly progress: Progress;
  /** The cycles and dead ends that had no droppable gate. Each was then broken anyway, so that it hides no other. */
  readonly causes: Wait[][];
  /** The gates that were dropped, each with the cycle that it was on. */
  readonly dropped: { readonly gate: Gate; readonly loop: readonly Wait[] }[];
}

/**
 * Removes gates until the goal is reachable. It takes a cycle's droppable gate if it has one, and otherwise its suspect
 * gates.
 */
export function breakCycles(start: GateIndex, goal: readonly EventId[], isSuspect = isNeed): BrokenCycles {
  const causes: BrokenCycles['causes'] = [];
  const yielded: BrokenCycles['dropped'] = [];
  for (let network = start; ;) {
    const progress = reach(network);
    if (progress.hasAll(goal)) return { progress, causes, dropped: yielded };

    const removed = new Set<Gate>();
    const added: Gate[] = [];
    const loops = rootCauses(progress, goal, isSuspect);
    // A cycle through a k-of-n gate is a fault only if it remains after all droppable gates on other cycles are gone.
    const anyDroppable = loops.some((loop) => gateToDrop(loop));
    for (const loop of loops) {
      if (loop.some((wait) => removed.has(wait.gate))) continue;
      const weakest = gateToDrop(loop);
      if (weakest) {
        removed.add(weakest);
        yielded.push({ gate: weakest, loop });
        const fallback = weakest.fallback?.();
        if (fallback) added.push(fallback);
      } else if (!anyDroppable) {
        causes.push(loop);
        for (const gate of gatesToBlame(loop, isSuspect)) removed.add(gate);
      }
    }
    network = new GateIndex(network.size, network.gates.filter((gate) => !removed.has(gate)).concat(added));
  }
}

function gateToDrop(loop: readonly Wait[]): Gate | undefined {
  let weakest: Gate | undefined;
  for (const { gate } of loop) if (gate.dropOrder && gate.dropOrder < (weakest?.dropOrder ?? Infinity)) weakest = gate;
  return weakest;
}

function isNeed(gate: Gate): boolean {
  return gate.reason.kind === 'need';
}

function gatesToBlame(loop: readonly Wait[], isSuspect: (gate: Gate) => boolean): Gate[] {
  const gates = loop.map((wait) => wait.gate);
  const suspects = gates.filter(isSuspect);
  if (suspects.length > 0) return suspects;
  return [gates.find((gate) => gate.reason.imposedBy === 'author') ?? gates[0]!];
}
