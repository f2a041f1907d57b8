import { DropOrder, type EventId, type Gate, type Reason } from '../../model/graph.ts';
import { breakCycles } from '../../prove/break-cycles.ts';
import { GateIndex } from '../../prove/gate-index.ts';
import { reach } from '../../prove/progress.ts';
import { scheduledPods, type Clique, type Replica } from './replica.ts';

const ORDER: Reason = { kind: 'order', because: 'it starts after its parents', imposedBy: 'author' };

/**
 * A graph of gates in which whatever is not yet true on the cluster is a withheld event, so that the prover can say
 * what may go ahead now. Start-up, update and stop order are all built on it.
 */
class CliqueGraph<Subject> {
  readonly gates: Gate[] = [];
  readonly withheld = new Set<EventId>();
  /** The event that lets each subject go ahead. */
  readonly goAhead = new Map<Subject, EventId>();
  size = 0;

  fact(holds: boolean): EventId {
    if (!holds) this.withheld.add(this.size);
    return this.size++;
  }

  after(on: readonly EventId[], count: number): EventId {
    this.gates.push({ event: this.size, on, count, reason: ORDER });
    return this.size++;
  }
}

/** A clique starts when `minAvailable` pods of each parent are Ready. */
export function startableCliques({ cliques }: Replica): Clique[] {
  const graph = new CliqueGraph<Clique>();
  const quorumOf = ({ pods, minAvailable }: Clique): EventId =>
    graph.after(
      pods.map((pod) => graph.fact(pod.isReady)),
      minAvailable,
    );
  const quorums = new Map(cliques.map((clique) => [clique.name, quorumOf(clique)]));
  for (const clique of cliques) {
    const parents = clique.parents.map((name) => quorums.get(name) ?? graph.fact(false));
    graph.goAhead.set(clique, graph.after(parents, parents.length));
  }
  return [...opened(graph)];
}

/**
 * A gang is released to the scheduler once its pods are known to pass admission; a scaled gang also waits until the
 * base gang is scheduled. Under a ResourceQuota, `minAvailable` pods of each clique must exist. Otherwise one of each
 * is enough, and later pods are created without a scheduling gate.
 */
export function placeableGangs({ cliques }: Replica, hasQuota: boolean): Set<string> {
  // A clique that was scaled below its quorum must not keep the others off their nodes.
  const quorumOf = ({ minAvailable, replicas }: Clique): number => Math.min(minAvailable, replicas);
  const isBaseScheduled = cliques.every((clique) => clique.isScaled || scheduledPods(clique) >= quorumOf(clique));
  const isAdmitted = (clique: Clique): boolean =>
    clique.pods.length >= (hasQuota ? quorumOf(clique) : Math.min(1, clique.replicas));
  const held = cliques.filter((clique) => !isAdmitted(clique) || (clique.isScaled && !isBaseScheduled));
  const gangs = new Set(cliques.map(({ gang }) => gang));
  for (const { gang } of held) gangs.delete(gang);
  return gangs;
}

interface CliqueStep {
  readonly name: string;
  /** The steps that come first. Unknown names are ignored. */
  readonly after: readonly string[];
  readonly isDone: boolean;
  /** On a cycle, this step goes first. */
  readonly yields?: boolean;
}

/** A step goes ahead once all of its predecessors, direct or not, are done. */
export function stepGraph<S extends CliqueStep>(steps: readonly S[]): CliqueGraph<S> {
  const graph = new CliqueGraph<S>();
  const done = new Map<string, EventId>();
  for (const step of steps) {
    const begun = graph.fact(true);
    graph.goAhead.set(step, begun);
    done.set(step.name, graph.after([begun, graph.fact(step.isDone)], 2));
  }
  for (const [step, event] of graph.goAhead) {
    const dropOrder = step.yields ? DropOrder.impliedOrder : undefined;
    for (const name of step.after)
      if (done.has(name)) graph.gates.push({ event, on: [done.get(name)!], count: 1, reason: ORDER, dropOrder });
  }
  return graph;
}

export function opened<Subject>(
  graph: CliqueGraph<Subject>,
  index = new GateIndex(graph.size, graph.gates),
): Set<Subject> {
  const progress = reach(index, graph.withheld);
  return new Set([...graph.goAhead].filter(([, event]) => progress.has(event)).map(([subject]) => subject));
}

/** Returns the steps that may run now. Cycles are broken, so that an update or a stop always ends. */
export function dueSteps<S extends CliqueStep>(steps: readonly S[]): Set<S> {
  const graph = stepGraph(steps);
  const { network } = breakCycles(new GateIndex(graph.size, graph.gates), [...graph.goAhead.values()]).progress;
  return opened(graph, network);
}
