// The oracle: visits every state of a small graph, and shares no code with the prover.

const has = (state, event) => (state & (1 << event)) !== 0;
const isOpen = (state, gate) => gate.on.filter((input) => has(state, input)).length >= gate.count;
const isShut = (state, window) => has(state, window.closedBy) && !window.unless.some((event) => has(state, event));

export function canFire(graph, state, event) {
  return (
    !has(state, event) &&
    graph.gates.every((gate) => gate.event !== event || isOpen(state, gate)) &&
    graph.windows.every((window) => window.event !== event || !isShut(state, window))
  );
}

/** Whether the deployer can send, in this state, a write that is refused and never tried again. */
function canFail(graph, state) {
  const isSent = (event) =>
    !has(state, event) && graph.gates.every((gate) => gate.event !== event || gate.unmet || isOpen(state, gate));
  return (
    graph.gates.some((gate) => gate.unmet === 'fail' && isSent(gate.event) && !isOpen(state, gate)) ||
    graph.windows.some((window) => window.unmet === 'fail' && isSent(window.event) && isShut(state, window))
  );
}

const isFinished = (graph, state) => graph.goal.every((event) => has(state, event));

export function isStuck(graph, state) {
  if (isFinished(graph, state)) return false;
  return canFail(graph, state) || !graph.events.some((_, event) => canFire(graph, state, event));
}

export function explore(graph) {
  const states = new Set([0]);
  let finishes = false;
  let sticks = false;
  for (const state of states) {
    finishes ||= isFinished(graph, state);
    sticks ||= isStuck(graph, state);
    graph.events.forEach((_, event) => canFire(graph, state, event) && states.add(state | (1 << event)));
  }
  return !finishes ? 'deadlock' : sticks ? 'race' : 'ok';
}
