import { groupBy } from '../../model/collections.ts';
import type { StringMap } from '../../model/object.ts';
import type { Clique, Replica } from './replica.ts';
import type { Scalable } from './template.ts';
import { packOf, type Level, type Pack, type Topology } from './topology.ts';

/** Pods that one constraint packs together: a gang, a replica of a group within a base gang, or a clique. */
export interface PackScope extends Pack<Level> {
  readonly name: string;
  /** Such as `replica 1 of group x`. */
  readonly title: string;
  /** The clique or the group that it is made from. */
  readonly template?: Scalable;
  /** Selects its pods. */
  readonly labels: StringMap;
  readonly cliques: readonly Clique[];
  /** Empty for a clique. */
  readonly children: readonly PackScope[];
}

/**
 * Returns the scope of the gang that has these cliques. As in Grove, a base gang takes the set's constraint, and a
 * scaled gang that of its group or else the set's.
 */
export function gangScope(replica: Replica, cliques: readonly Clique[], topology: Topology | undefined): PackScope {
  const { labels } = replica.template.api;
  const packFor = (subject?: Scalable): Pack<Level> => (topology ? packOf(topology, subject) : {});
  const isPacked = ({ template: { group } }: Clique): boolean => !!group && !!topology?.constraints.has(group);
  const titleOf = ({ groupIndex, template }: Clique): string =>
    `replica ${groupIndex} of group ${template.group!.name}`;
  const cliqueScope = (clique: Clique): PackScope => {
    const { name, shortName, template } = clique;
    const own = { name, title: `clique ${shortName}`, template, labels: { [labels.clique]: name } };
    return { ...own, ...packFor(template), cliques: [clique], children: [] };
  };
  const groupScope = (members: readonly Clique[]): PackScope => {
    const { template, groupIndex } = members[0]!;
    const group = `${replica.name}-${template.group!.name}`;
    return {
      name: `${group}-${groupIndex}`,
      title: titleOf(members[0]!),
      template: template.group,
      labels: { [labels.group]: group, [labels.groupIndex]: String(groupIndex) },
      ...packFor(template.group),
      cliques: members,
      children: members.map(cliqueScope),
    };
  };

  const first = cliques[0]!;
  const gang = { name: first.gang, labels: { [labels.gang]: first.gang }, cliques };
  if (first.isScaled) {
    const pack = packFor(isPacked(first) ? first.template.group : undefined);
    return { ...gang, ...pack, title: titleOf(first), children: cliques.map(cliqueScope) };
  }
  const children = [
    ...[...groupBy(cliques.filter(isPacked), titleOf).values()].map(groupScope),
    ...cliques.filter((clique) => !isPacked(clique)).map(cliqueScope),
  ];
  return { ...gang, ...packFor(), title: `gang ${first.gang}`, children };
}

const known = new WeakMap<Replica, { binding: Topology['binding']; scopes: Map<string, PackScope> }>();

/** Returns the scope of each gang by its name, the base gang first. */
export function gangScopes(replica: Replica, topology: Topology): ReadonlyMap<string, PackScope> {
  const earlier = known.get(replica);
  // A binding can be edited while the replica stays as it is.
  if (earlier && earlier.binding === topology.binding) return earlier.scopes;
  const gangs = [...groupBy(replica.cliques, ({ gang }) => gang)];
  const scopes = new Map(gangs.map(([gang, cliques]) => [gang, gangScope(replica, cliques, topology)]));
  known.set(replica, { binding: topology.binding, scopes });
  return scopes;
}

/** Lists a scope and all within it, parents first. */
export function scopesIn(scope: PackScope): PackScope[] {
  return [scope, ...scope.children.flatMap(scopesIn)];
}

/** Lists the scopes that hold a clique, the outermost first. */
export function scopesAround(scope: PackScope, clique: Clique): PackScope[] {
  const child = scope.children.find(({ cliques }) => cliques.includes(clique));
  return child ? [scope, ...scopesAround(child, clique)] : [scope];
}

export type RequiredScope = PackScope & { readonly required: Level };

export const isRequired = (scope: PackScope): scope is RequiredScope => scope.required !== undefined;
