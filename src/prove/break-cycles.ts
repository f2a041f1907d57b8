import type { EventId, Gate, Wait } from '../model/graph.ts';
import { rootCauses } from './cycles.ts';
import { Network } from './gate-index.ts';
import { reach, type Progress } from './progress.ts';

export interface Untangled {
  /** A full run through what is left, which reaches the goal. */
  readonly progress: Progress;
  /** Loops and dead ends in which nothing would give way. Each was then taken as cured, so that it hides no other. */
  readonly causes: Wait[][];
  /** The gates that gave way, each with the loop that made it. */
  readonly yielded: { readonly gate: Gate; readonly loop: readonly Wait[] }[];
}

/** Removes gates until the goal is reachable: those that yield if there are any on a loop, and else its suspects. */
export function untangle(start: Network, goal: readonly EventId[], isSuspect = isNeed): Untangled {
  const causes: Untangled['causes'] = [];
  const yielded: Untangled['yielded'] = [];
  for (let network = start; ;) {
    const progress = reach(network);
    if (progress.hasAll(goal)) return { progress, causes, yielded };

    const removed = new Set<Gate>();
    const added: Gate[] = [];
    const loops = rootCauses(progress, goal, isSuspect);
    // A loop through a k-of-n gate is a fault only once the other ways through that gate have been cleared.
    const anyYields = loops.some((loop) => weakestGate(loop));
    for (const loop of loops) {
      if (loop.some((wait) => removed.has(wait.gate))) continue;
      const weakest = weakestGate(loop);
      if (weakest) {
        removed.add(weakest);
        yielded.push({ gate: weakest, loop });
        const fallback = weakest.fallback?.();
        if (fallback) added.push(fallback);
      } else if (!anyYields) {
        causes.push(loop);
        for (const gate of culpritsOf(loop, isSuspect)) removed.add(gate);
      }
    }
    network = new Network(network.size, network.gates.filter((gate) => !removed.has(gate)).concat(added));
  }
}

function weakestGate(loop: readonly Wait[]): Gate | undefined {
  let weakest: Gate | undefined;
  for (const { gate } of loop) if (gate.yields && gate.yields < (weakest?.yields ?? Infinity)) weakest = gate;
  return weakest;
}

function isNeed(gate: Gate): boolean {
  return gate.reason.kind === 'need';
}

function culpritsOf(loop: readonly Wait[], isSuspect: (gate: Gate) => boolean): Gate[] {
  const gates = loop.map((wait) => wait.gate);
  const suspects = gates.filter(isSuspect);
  if (suspects.length > 0) return suspects;
  return [gates.find((gate) => gate.reason.imposedBy === 'author') ?? gates[0]!];
}
