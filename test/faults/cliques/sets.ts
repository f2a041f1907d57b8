import { clique, EXPLICIT, set } from '../../cliques/sets.ts';
import type { seeded } from '../../seeded.ts';

/** A random PodCliqueSet `p`, in the simulation's own terms. Its last clique may be in the scaling group `g`. */
export interface Shape {
  cliques: { name: string; replicas: number; minAvailable: number; startsAfter: string[]; image: string }[];
  /** Replicas of the group, of which the first is in the base gang. */
  groupReplicas: number;
  replicas: number;
  terminationDelay: string;
}

/** One PodClique that a shape asks for. */
export interface Member {
  name: string;
  replicas: number;
  image: string;
  /** What must have held before a pod is let start, and before it is let be scheduled. */
  toStart: Quorum[];
  toPlace: Quorum[];
}

export type Quorum = { count: number; of: string; are: 'made' | 'scheduled' | 'ready' };

export function randomShape({ between, pick, chance }: ReturnType<typeof seeded>): Shape {
  const names = ['a', 'b', 'c'].slice(0, between(2, 3));
  const cliques = names.map((name, index) => {
    const replicas = between(1, 3);
    const startsAfter = names.slice(0, index).filter(() => chance(70));
    return { name, replicas, minAvailable: between(1, replicas), startsAfter, image: 'app:0' };
  });
  return { cliques, groupReplicas: between(0, 2), replicas: pick([1, 1, 2]), terminationDelay: pick(['4h', '8s']) };
}

export function manifestOf({ cliques, groupReplicas, replicas, terminationDelay }: Shape) {
  const group = { name: 'g', cliqueNames: [cliques.at(-1)!.name], replicas: groupReplicas, minAvailable: 1 };
  return set(
    cliques.map(({ name, replicas, image, ...spec }) =>
      clique(name, replicas, spec, { containers: [{ name: 'main', image }] }),
    ),
    { ...EXPLICIT, terminationDelay, podCliqueScalingGroups: groupReplicas > 0 ? [group] : [] },
    { replicas },
  );
}

export function membersOf({ cliques, groupReplicas }: Shape, replicas: number): Member[] {
  const isGrouped = (name: string) => groupReplicas > 0 && name === cliques.at(-1)!.name;
  return Array.from({ length: replicas }).flatMap((_, index) => {
    const nameOf = (name: string, copy = 0) => `p-${index}-${isGrouped(name) ? `g-${copy}-` : ''}${name}`;
    const quorums = (are: Quorum['are'], among = cliques) =>
      among.map(({ name, minAvailable }) => ({ count: are === 'made' ? 1 : minAvailable, of: nameOf(name), are }));
    return cliques.flatMap(({ name, replicas, image, startsAfter }) => {
      const parents = cliques.filter((parent) => startsAfter.includes(parent.name));
      return Array.from({ length: isGrouped(name) ? groupReplicas : 1 }, (_, copy) => ({
        ...{ name: nameOf(name, copy), replicas, image },
        toStart: quorums('ready', parents),
        toPlace: quorums(copy > 0 ? 'scheduled' : 'made'),
      }));
    });
  });
}
