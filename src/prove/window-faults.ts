import { awaitReopening, holdOpen, type EventId, type Gate, type Window } from '../model/graph.ts';
import { breakCycles } from './break-cycles.ts';
import type { Fault, FaultKind } from './fault.ts';
import { needsAll, type GateIndex } from './gate-index.ts';
import { canHappenWithout, Precedence } from './precedence.ts';
import { reach, type Progress } from './progress.ts';
import { canFinish, Replayer } from './replay.ts';

/** Limits the searches that take more than linear time, in events visited. Only contrived graphs need them. */
const SEARCH_WORK = 2_000_000;
const MOST_SEARCH_RUNS = 400;

/** Returns the windows that can be closed while their event has yet to happen. The others are harmless. */
export function riskyWindows(precedence: Precedence, windows: readonly Window[]): Window[] {
  const risky = precedence.possible(windows, (window) =>
    canHappenWithout(window.closedBy, [window.event, ...window.unless]),
  );
  return windows.filter((window) => risky.has(window));
}

/** Finds the deadlocks and races that windows cause. The gates alone must be able to reach the goal. */
export function windowFaults(network: GateIndex, risky: readonly Window[], goal: readonly EventId[]): Fault[] {
  const faults: Fault[] = [];
  for (let windows = risky; ;) {
    const worstCase = reach(network.with(windows.map(awaitReopening)));
    if (worstCase.hasAll(goal)) return faults;

    const suspects = windows.filter((window) => !worstCase.has(window.event));
    const forced = forcedDeadlocks(network, suspects, goal);
    const found = forced.length > 0 ? forced : stuckSchedules(network, windows, suspects, goal);
    const cured = new Set(found.flatMap((fault) => fault.waits.map((wait) => wait.gate.window)));
    windows = windows.filter((window) => !cured.has(window));
    for (const fault of found) faults.push(fault);
  }
}

/** Adds the gates that every finishing schedule respects, and reports the loops that they close. */
function forcedDeadlocks(network: GateIndex, suspects: readonly Window[], goal: readonly EventId[]): Fault[] {
  const precedence = new Precedence(reach(network));
  const required = requiredEvents(network, goal);
  const reopensInTime = precedence.possible(suspects, (window) => ({
    without: [window.event],
    gates: [{ on: window.unless, count: 1 }],
  }));
  const mustBeHeld = (window: Window): boolean => required.has(window.event) && !reopensInTime.has(window);
  const others = suspects.filter((window) => !mustBeHeld(window));
  const passesEarly = precedence.possible(others, (window) => canHappenWithout(window.event, [window.closedBy]));
  const forced: Gate[] = [
    ...suspects.filter(mustBeHeld).map((window) => ({ ...holdOpen(window), on: [window.event] })),
    ...others.filter((window) => !passesEarly.has(window)).map(awaitReopening),
  ];
  return breakCycles(network.with(forced), goal, isForWindow).causes.map((waits) => ({ kind: 'deadlock', waits }));
}

function isForWindow(gate: Gate): boolean {
  return gate.window !== undefined;
}

/** The events without which the goal cannot be reached. */
function requiredEvents(network: GateIndex, goal: readonly EventId[]): Set<EventId> {
  const required = new Set(goal);
  for (const event of required) {
    for (const gate of network.gatesOf(event)) if (needsAll(gate)) for (const input of gate.on) required.add(input);
  }
  return required;
}

function stuckSchedules(
  network: GateIndex,
  windows: readonly Window[],
  suspects: readonly Window[],
  goal: readonly EventId[],
): Fault[] {
  const budget = Math.min(MOST_SEARCH_RUNS, Math.ceil(SEARCH_WORK / network.size) + 8);
  const replayer = new Replayer(network, windows);
  for (const progress of candidateSchedules(replayer, suspects, network.size, budget)) {
    if (progress.hasAll(goal)) continue;
    const kind = canFinish(network, windows, goal, budget) === false ? 'deadlock' : 'race';
    return faultsOfShut(network, replayer.blocking(progress), goal, kind, progress.schedule);
  }
  return faultsOfShut(network, windows, goal, 'unproven');
}

function* candidateSchedules(
  replayer: Replayer,
  suspects: readonly Window[],
  size: number,
  budget: number,
): Generator<Progress> {
  yield replayer.runDelaying(suspects.map((window) => window.event));
  for (const window of suspects.slice(0, budget)) {
    yield replayer.runDelaying([window.event]);
    if (window.unless.length > 0) yield replayer.runDelaying([window.event, ...window.unless]);
  }
  // The generator (Park and Miller's) has a fixed seed, so that the same input always gives the same findings.
  let state = 1;
  const choose = (count: number): number => (state = (state * 48271) % 2147483647) % count;
  for (let run = Math.min(budget, Math.floor(SEARCH_WORK / size ** 2)); run > 0; run--) {
    yield replayer.runChoosing(choose);
  }
}

function faultsOfShut(
  network: GateIndex,
  shut: readonly Window[],
  goal: readonly EventId[],
  kind: FaultKind,
  witness?: readonly EventId[],
): Fault[] {
  return breakCycles(network.with(shut.map(awaitReopening)), goal, isForWindow).causes.map((waits) => {
    const window = waits[0]!.gate.window!;
    return { kind, waits, unordered: { early: window.closedBy, late: window.event }, witness };
  });
}
