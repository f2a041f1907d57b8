import { awaitReopening, type Gate, type Window } from '../model/graph.ts';
import type { Fault } from './fault.ts';
import { needsAll, type GateIndex } from './gate-index.ts';
import type { OrderQuestion, Precedence } from './precedence.ts';
import { Replayer } from './replay.ts';

/**
 * Finds writes that a deployer may send before the cluster would accept them. Each is a race if the deployer then gives
 * up, and otherwise a retry.
 */
export function earlyWrites(network: GateIndex, precedence: Precedence, risky: readonly Window[]): Fault[] {
  const constraints: (Gate | Window)[] = [
    // A gate that needs more than one of several inputs would take a search over subsets, so it counts as a plain wait.
    ...network.gates.filter((gate) => gate.unmet && (gate.on.length === 1 || (gate.count === 1 && !needsAll(gate)))),
    ...risky.filter((window) => window.unmet && window.unless.length > 0),
  ];
  const tooEarly = (constraint: Gate | Window): OrderQuestion => {
    const sent = network.gatesOf(constraint.event).filter((gate) => !gate.unmet);
    return 'closedBy' in constraint
      ? { without: [...constraint.unless, constraint.event], gates: [{ on: [constraint.closedBy], count: 1 }, ...sent] }
      : { without: constraint.on, gates: sent };
  };

  const possible = [...precedence.possible(constraints, tooEarly).keys()];
  const replayer = new Replayer(network, risky);
  const fatal = possible.filter((constraint) => constraint.unmet === 'fail');
  const witnesses = precedence.possible(fatal, tooEarly, (withheld) => replayer.run(withheld));

  return possible.map((constraint) => {
    const gate = 'closedBy' in constraint ? awaitReopening(constraint) : constraint;
    const witness = witnesses.get(constraint)?.schedule;
    return {
      kind: constraint.unmet === 'retry' ? 'retry' : witness ? 'race' : 'unproven',
      waits: [{ gate, on: gate.on[0]! }],
      unordered: { early: gate.event, late: gate.on[0]! },
      witness,
    };
  });
}
