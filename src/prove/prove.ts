import { awaitReopening, type EventId, type Graph, type Window } from '../model/graph.ts';
import { breakCycles } from './break-cycles.ts';
import { earlyWrites } from './early-writes.ts';
import type { Fault } from './fault.ts';
import { GateIndex } from './gate-index.ts';
import { Precedence } from './precedence.ts';
import { reach, type Progress } from './progress.ts';
import { riskyWindows, windowFaults } from './window-faults.ts';

export interface Proof {
  readonly faults: readonly Fault[];
  /** The gates that remain once each deadlock is broken. Explanations are made from them. */
  readonly network: GateIndex;
}

/**
 * Finds every way in which a phase can fail to finish. It always finishes if no fault is a `deadlock`, a `race` or
 * `unproven`.
 */
export function prove(graph: Graph): Proof {
  const { progress: acyclic, causes } = breakCycles(new GateIndex(graph.events.length, graph.gates), graph.goal);
  const { progress, windows } = withoutImpossible(acyclic, graph.windows);
  const { network } = progress;
  const precedence = new Precedence(progress);
  const risky = riskyWindows(precedence, windows);
  const certain = risky.filter((window) => !window.doubt);

  const fromWindows = windowFaults(network, certain, graph.goal);
  const reported = new Set(
    fromWindows
      .filter((fault) => fault.kind !== 'unproven')
      .flatMap((fault) => fault.waits.map((wait) => wait.gate.window)),
  );
  const remaining = certain.filter((window) => !reported.has(window));
  const faults: Fault[] = [
    ...causes.map((waits): Fault => ({ kind: 'deadlock', waits })),
    ...fromWindows,
    ...earlyWrites(network, precedence, remaining),
    ...risky
      .filter((window) => window.doubt)
      .map((window): Fault => ({
        kind: 'unproven',
        waits: [{ gate: awaitReopening(window) }],
        unordered: { early: window.closedBy, late: window.event },
      })),
  ];
  return { faults, network };
}

/** Drops the alternatives that can never happen, so that no later explanation blames one of them. */
function withoutImpossible(
  progress: Progress,
  windows: readonly Window[],
): { progress: Progress; windows: readonly Window[] } {
  const { size, gates } = progress.network;
  if (progress.schedule.length === size) return { progress, windows };
  const possible = (event: EventId): boolean => progress.has(event);
  const pruned = gates.map((gate) => (gate.on.every(possible) ? gate : { ...gate, on: gate.on.filter(possible) }));
  return {
    progress: reach(new GateIndex(size, pruned)),
    windows: windows
      .filter((window) => possible(window.event))
      .map((window) => ({ ...window, unless: window.unless.filter(possible) })),
  };
}
