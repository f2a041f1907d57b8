import type { CliqueTemplate, GroupTemplate, SetTemplate } from './template.ts';

/** The place of one PodClique in one replica of a set. */
export interface Slot {
  readonly name: string;
  /** The name without the replica's, as explanations give it. */
  readonly shortName: string;
  readonly template: CliqueTemplate;
  /** For a member of a scaling group, the replica of the group. */
  readonly groupIndex?: number;
  readonly gang: string;
  readonly isScaled: boolean;
  /** The PodCliques that it starts after. */
  readonly parents: readonly string[];
}

/** Also the name of the replica's base gang and headless Service. */
export function replicaName({ name }: SetTemplate, index: number): string {
  return `${name}-${index}`;
}

/** The PodCliques of one replica, the base gang's first. */
export function layoutOf(set: SetTemplate, index: number, replicasOf: (group: GroupTemplate) => number): Slot[] {
  const replica = replicaName(set, index);
  const byName = new Map(set.cliques.map((clique) => [clique.name, clique]));
  const shortNameOf = ({ name, group }: CliqueTemplate, groupIndex?: number): string =>
    group ? `${group.name}-${groupIndex}-${name}` : name;

  const slot = (template: CliqueTemplate, groupIndex?: number): Slot => {
    const { group } = template;
    const beyondBase = group ? groupIndex! - group.minAvailable : -1;
    const parents = template.parents.flatMap((name) => {
      const parent = byName.get(name);
      if (!parent?.group) return name;
      if (beyondBase >= 0 && parent.group === group) return shortNameOf(parent, groupIndex);
      return upTo(parent.group.minAvailable).map((base) => shortNameOf(parent, base));
    });
    const shortName = shortNameOf(template, groupIndex);
    return {
      name: `${replica}-${shortName}`,
      shortName,
      template,
      groupIndex,
      gang: beyondBase >= 0 ? `${replica}-${group!.name}-${beyondBase}` : replica,
      isScaled: beyondBase >= 0,
      parents: parents.map((parent) => `${replica}-${parent}`),
    };
  };
  return set.cliques
    .flatMap((clique) => (clique.group ? upTo(replicasOf(clique.group)).map((j) => slot(clique, j)) : slot(clique)))
    .sort((a, b) => Number(a.isScaled) - Number(b.isScaled) || (a.groupIndex ?? 0) - (b.groupIndex ?? 0));
}

export function upTo(count: number): number[] {
  return Array.from({ length: count }, (_, index) => index);
}
