import { Network } from '../../prove/network.ts';
import { reach, type Progress } from '../../prove/progress.ts';
import { untangle } from '../../prove/untangle.ts';
import { stepGraph, type CliqueGraph, type Step } from '../model/gates.ts';

export function progressOf(graph: CliqueGraph<unknown>): Progress {
  return reach(new Network(graph.size, graph.gates), graph.withheld);
}

/** The subjects whose gates are open. */
export function opened<Subject>(graph: CliqueGraph<Subject>, progress = progressOf(graph)): Set<Subject> {
  return new Set([...graph.goAhead].filter(([, event]) => progress.has(event)).map(([subject]) => subject));
}

/** The steps whose turn has come. A cycle is broken, since the work has to end. */
export function dueSteps<S extends Step>(steps: readonly S[]): Set<S> {
  const graph = stepGraph(steps);
  const { network } = untangle(new Network(graph.size, graph.gates), [...graph.goAhead.values()]).progress;
  return opened(graph, reach(network, graph.withheld));
}
