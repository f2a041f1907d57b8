import type { JsonObject, Path } from '../../model/json.ts';
import { didYouMean } from '../../model/spelling.ts';
import { findCycles } from '../../prove/find-cycles.ts';
import { EXPLICIT, templateOf, type CliqueTemplate, type Scalable, type SetTemplate } from './template.ts';

export interface CliqueFault {
  readonly path: Path;
  readonly message: string;
}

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
    ...template.cliques.flatMap((clique) => quorumFaults(clique, 'clique', [...clique.path, 'spec'])),
    ...template.groups.flatMap((group) => quorumFaults(group, 'group', group.path)),
  ];
}

export function parentPath(clique: CliqueTemplate, index: number): Path {
  return [...clique.path, 'spec', 'startsAfter', index];
}

function unknownNames({ cliques, groups }: SetTemplate): OrderFault[] {
  const names = new Set(cliques.map(({ name }) => name));
  const groupNames = new Set(groups.map(({ name }) => name));
  const references = [
    ...cliques.flatMap((clique) =>
      clique.parents.map((name, i) => ({
        name,
        path: parentPath(clique, i),
        by: `clique ${clique.name} starts after`,
      })),
    ),
    ...groups.flatMap((group) =>
      group.cliqueNames.map((name, i) => ({
        name,
        path: [...group.path, 'cliqueNames', i],
        by: `group ${group.name} holds`,
      })),
    ),
  ];
  return references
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
  return findCycles(cliques, ({ parents }) => parents.flatMap((name) => byName.get(name) ?? [])).map((cycle) =>
    cycleFault(
      cycle.map((clique, i) => ({ clique, index: clique.parents.indexOf(cycle[(i + 1) % cycle.length]!.name) })),
    ),
  );
}

function cycleFault(waits: readonly { clique: CliqueTemplate; index: number }[]): OrderFault {
  const loop = waits.map(({ clique, index }) => ({
    path: parentPath(clique, index),
    message: `clique ${clique.name} starts after ${clique.parents[index]}`,
  }));
  const [first, ...others] = waits.map(({ clique }) => clique.name);
  const rest = others.length === 0 ? 'itself' : [...others, first].join(', which starts after ');
  return { code: 'clique-cycle', path: loop[0]!.path, message: `clique ${first} starts after ${rest}`, loop };
}

function quorumFaults(subject: Scalable, noun: 'clique' | 'group', spec: Path): OrderFault[] {
  const { name, replicas, minAvailable, autoscaling } = subject;
  const wants = `${noun} ${name} needs ${minAvailable} ${noun === 'clique' ? 'ready pods' : 'available replicas'}`;
  const fault = (message: string, ...field: Path): OrderFault[] => [
    { code: 'unreachable-quorum', path: [...spec, ...field], message },
  ];
  if (minAvailable > replicas) return fault(`${wants}, but has only ${replicas}`, 'minAvailable');
  if (!autoscaling || autoscaling.minReplicas >= minAvailable) return [];
  const config = noun === 'clique' ? 'autoScalingConfig' : 'scaleConfig';
  return fault(`${wants}, but its autoscaler may leave it ${autoscaling.minReplicas}`, config, 'minReplicas');
}
