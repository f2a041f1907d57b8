// Finds the cliques that can never start: unknown names, cycles and quorums out of reach.
import type { JsonObject, Path } from '../../model/json.ts';
import { didYouMean } from '../../model/spelling.ts';
import { findCycles } from '../../prove/find-cycles.ts';
import type { CliqueFault } from './fault.ts';
import {
  EXPLICIT,
  templateOf,
  type CliqueTemplate,
  type GroupTemplate,
  type Scalable,
  type SetTemplate,
} from './template.ts';

/** A reason why a clique of a PodCliqueSet, ours or Grove's, can never start. */
export interface OrderFault extends CliqueFault {
  readonly code: 'clique-cycle' | 'unknown-clique' | 'unreachable-quorum';
  readonly loop?: readonly CliqueFault[];
}

/** Limits spelling suggestions, since each one compares against every name. */
const MOST_SUGGESTIONS = 20;

export function orderFaults(set: JsonObject): OrderFault[] {
  const template = templateOf(set);
  return [
    ...unknownNames(template),
    ...(template.startupType === EXPLICIT ? cycles(template.cliques) : []),
    ...[...template.cliques, ...template.groups].flatMap(quorumFaults),
  ];
}

/** A field that names a clique. `by` says who names it, and as what. */
interface CliqueReference {
  readonly name: string;
  readonly path: Path;
  readonly by: string;
}

export function parentsOf({ name: own, path, parents }: CliqueTemplate): CliqueReference[] {
  return parents.map((name, i) => ({
    name,
    path: [...path, 'spec', 'startsAfter', i],
    by: `clique ${own} starts after`,
  }));
}

export function membersOf({ name: own, path, cliqueNames }: GroupTemplate): CliqueReference[] {
  return cliqueNames.map((name, i) => ({ name, path: [...path, 'cliqueNames', i], by: `group ${own} holds` }));
}

function unknownNames({ cliques, groups }: SetTemplate): OrderFault[] {
  const names = new Set(cliques.map(({ name }) => name));
  const groupNames = new Set(groups.map(({ name }) => name));
  return [...cliques.flatMap(parentsOf), ...groups.flatMap(membersOf)]
    .filter(({ name }) => !names.has(name))
    .map(({ name, path, by }, index) => {
      const suggestion = index < MOST_SUGGESTIONS ? didYouMean(name, [...names]) : '';
      const what = groupNames.has(name) ? 'a scaling group and not a clique' : `not a clique of this set${suggestion}`;
      return { code: 'unknown-clique', path, message: `${by} ${name || '""'}, which is ${what}` };
    });
}

/** Reports each cycle once. A clique that only waits behind a cycle is not reported. */
function cycles(cliques: readonly CliqueTemplate[]): OrderFault[] {
  const byName = new Map(cliques.map((clique) => [clique.name, clique]));
  return findCycles(cliques, ({ parents }) => parents.flatMap((name) => byName.get(name) ?? [])).map((cycle) => {
    const waits = cycle.map((clique, i) =>
      parentsOf(clique).find(({ name }) => name === cycle[(i + 1) % cycle.length]!.name)!,
    );
    const loop = waits.map(({ name, path, by }) => ({ path, message: `${by} ${name}` }));
    const rest = cycle.length === 1 ? 'itself' : waits.map(({ name }) => name).join(', which starts after ');
    return { code: 'clique-cycle', path: waits[0]!.path, message: `${waits[0]!.by} ${rest}`, loop };
  });
}

export function quorumPath(subject: Scalable): Path {
  return [...subject.path, ...('cliqueNames' in subject ? [] : ['spec']), 'minAvailable'];
}

function quorumFaults(subject: Scalable): OrderFault[] {
  const { name, replicas, minAvailable, autoscaling } = subject;
  const [noun, units] = 'cliqueNames' in subject ? ['group', 'available replicas'] : ['clique', 'ready pods'];
  const fault = (path: Path, but: string): OrderFault[] => [
    { code: 'unreachable-quorum', path, message: `${noun} ${name} needs ${minAvailable} ${units}, but ${but}` },
  ];
  if (minAvailable > replicas) return fault(quorumPath(subject), `has only ${replicas}`);
  if (!autoscaling || autoscaling.minReplicas >= minAvailable) return [];
  return fault([...autoscaling.path, 'minReplicas'], `its autoscaler may leave it ${autoscaling.minReplicas}`);
}
