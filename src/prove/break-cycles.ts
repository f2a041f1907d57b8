import {
  awaitReopening,
  DropOrder,
  holdOpen,
  type EventId,
  type Gate,
  type Graph,
  type Wait,
  type Window,
} from '../model/graph.ts';
import { rootCauses } from './cycles.ts';
import { GateIndex } from './gate-index.ts';
import { canHappenWithout, Precedence } from './precedence.ts';
import { reach, type Progress } from './progress.ts';

interface BrokenCycles {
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
  const dropped: BrokenCycles['dropped'] = [];
  for (let network = start; ;) {
    const progress = reach(network);
    if (progress.hasAll(goal)) return { progress, causes, dropped };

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
        dropped.push({ gate: weakest, loop });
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

/**
 * Drops each droppable gate that is on a cycle and makes the others firm, so that the prover sees only firm gates. Such
 * gates model a deployer that carries on after a rejected write, whether an unmet need rejects it or a window that is
 * sure to close.
 */
export function resolveDroppableGates({ events, gates, windows, goal }: Graph): Graph {
  if (!gates.some((gate) => gate.dropOrder)) return { events, gates, windows, goal };
  const { progress, dropped } = breakCycles(new GateIndex(events.length, gates), goal);
  const reopening = windows.filter((window) => !window.doubt && window.unless.length > 0);
  if (reopening.length > 0) {
    const passes = new Precedence(progress).possible(reopening, (one) => canHappenWithout(one.event, [one.closedBy]));
    const closed = reopening.filter((window) => !passes.has(window)).map(awaitReopening);
    for (const one of breakCycles(progress.network.with(closed), goal).dropped) dropped.push(one);
  }
  const removed = new Set(dropped.map(({ gate }) => gate));
  const firm = (gate: Gate): Gate =>
    gate.dropOrder ? { event: gate.event, on: gate.on, count: gate.count, reason: gate.reason } : gate;
  return { events, gates: gates.filter((gate) => !removed.has(gate)).map(firm), windows, goal };
}
