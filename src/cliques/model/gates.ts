import { cached, groupBy, pushTo } from '../../model/collections.ts';
import { DropOrder, type EventId, type Gate, type Reason } from '../../model/graph.ts';
import { breakCycles } from '../../prove/break-cycles.ts';
import { GateIndex } from '../../prove/gate-index.ts';
import { reach, type Progress } from '../../prove/progress.ts';
import type { CliquePod } from './pod.ts';
import type { Clique, Replica } from './replica.ts';

const ORDER: Reason = { kind: 'order', because: 'it starts after its parents', imposedBy: 'author' };
const QUORUM: Reason = { kind: 'need', because: 'it counts once minAvailable pods do', imposedBy: 'author' };
const GANG: Reason = { kind: 'need', because: 'a gang is placed as a whole', imposedBy: 'Tideway' };

/**
 * A graph of gates in which whatever is not yet true on the cluster is a withheld event, so that the prover can say
 * what may go ahead now. Start-up, scheduling, update and stop order are all built on it.
 */
export class CliqueGraph<Subject> {
  readonly gates: Gate[] = [];
  readonly withheld = new Set<EventId>();
  /** The event that lets each subject go ahead. */
  readonly goAhead = new Map<Subject, EventId>();
  /** The PodClique whose quorum an event stands for. */
  readonly quorumOf = new Map<EventId, string>();
  size = 0;

  fact(holds: boolean): EventId {
    if (!holds) this.withheld.add(this.size);
    return this.size++;
  }

  after(on: readonly EventId[], count: number, reason: Reason): EventId {
    this.gates.push({ event: this.size, on, count, reason });
    return this.size++;
  }

  quorum({ name, pods }: Clique, count: number, counts: (pod: CliquePod) => boolean): EventId {
    const event = this.after(
      pods.map((pod) => this.fact(counts(pod))),
      count,
      QUORUM,
    );
    this.quorumOf.set(event, name);
    return event;
  }
}

/** A clique starts when `minAvailable` pods of each parent are Ready. */
export function startGraph({ cliques }: Replica): CliqueGraph<Clique> {
  const graph = new CliqueGraph<Clique>();
  const quorums = new Map(
    cliques.map((clique) => [clique.name, graph.quorum(clique, clique.minAvailable, (pod) => pod.isReady)]),
  );
  const missing = (name: string): EventId => {
    const event = graph.fact(false);
    graph.quorumOf.set(event, name);
    return event;
  };
  for (const clique of cliques) {
    const parents = clique.parents.map((name) => cached(quorums, name, () => missing(name)));
    graph.goAhead.set(clique, graph.after(parents, parents.length, ORDER));
  }
  return graph;
}

/**
 * A gang is released to the scheduler once its pods are known to pass admission; a scaled gang also waits until the
 * base gang is scheduled. Under a ResourceQuota, `minAvailable` pods of each clique must exist. Otherwise one of each
 * is enough, and later pods are created without a scheduling gate.
 */
export function placementGraph({ cliques }: Replica, { hasQuota }: { hasQuota: boolean }): CliqueGraph<string> {
  const graph = new CliqueGraph<string>();
  // A clique that was scaled below its quorum must not keep the others off their nodes.
  const quorum = (clique: Clique, count: number, counts: (pod: CliquePod) => boolean): EventId =>
    graph.quorum(clique, Math.min(count, clique.replicas), counts);
  const base = cliques
    .filter((clique) => !clique.isScaled)
    .map((clique) => quorum(clique, clique.minAvailable, (pod) => pod.isScheduled));
  const baseScheduled = graph.after(base, base.length, GANG);
  for (const [gang, members] of groupBy(cliques, (clique) => clique.gang)) {
    const on = members.map((clique) => quorum(clique, hasQuota ? clique.minAvailable : 1, () => true));
    if (members[0]!.isScaled) on.push(baseScheduled);
    graph.goAhead.set(gang, graph.after(on, on.length, GANG));
  }
  return graph;
}

export interface CliqueStep {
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
    done.set(step.name, graph.after([begun, graph.fact(step.isDone)], 2, ORDER));
  }
  for (const [step, event] of graph.goAhead) {
    const dropOrder = step.yields ? DropOrder.impliedOrder : undefined;
    for (const name of step.after)
      if (done.has(name)) graph.gates.push({ event, on: [done.get(name)!], count: 1, reason: ORDER, dropOrder });
  }
  return graph;
}

export function reversedSteps<S extends CliqueStep>(steps: readonly S[]): S[] {
  const dependents = new Map<string, string[]>();
  for (const { name, after } of steps) for (const earlier of after) pushTo(dependents, earlier, name);
  return steps.map((step) => ({ ...step, after: dependents.get(step.name) ?? [] }));
}

export function progressOf(graph: CliqueGraph<unknown>): Progress {
  return reach(new GateIndex(graph.size, graph.gates), graph.withheld);
}

export function opened<Subject>(graph: CliqueGraph<Subject>, progress = progressOf(graph)): Set<Subject> {
  return new Set([...graph.goAhead].filter(([, event]) => progress.has(event)).map(([subject]) => subject));
}

/** Returns the steps that may run now. Cycles are broken, so that an update or a stop always ends. */
export function dueSteps<S extends CliqueStep>(steps: readonly S[]): Set<S> {
  const graph = stepGraph(steps);
  const { network } = breakCycles(new GateIndex(graph.size, graph.gates), [...graph.goAhead.values()]).progress;
  return opened(graph, reach(network, graph.withheld));
}
