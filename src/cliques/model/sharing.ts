// Reads and validates `resourceClaimTemplates` and `resourceSharing`.
import { cached } from '../../model/collections.ts';
import { listAt, recordAt, textAt, textsAt, valueAt, type JsonObject, type Path } from '../../model/json.ts';
import { TEMPLATE_PATH, templateOf, type CliqueTemplate, type Scalable, type SetTemplate } from './template.ts';

export const SCOPES = ['AllReplicas', 'PerReplica'];
export const MOST_SHARED = 32;

/** An entry of `resourceClaimTemplates`. */
export interface InlineTemplate {
  readonly name: string;
  readonly path: Path;
  /** As the `spec` of a ResourceClaimTemplate. */
  readonly templateSpec: Readonly<JsonObject>;
}

/** An entry of `resourceSharing`. */
export interface Sharing {
  readonly name: string;
  readonly namespace?: string;
  readonly scope: string;
  readonly path: Path;
  /** The clique or the group that has the entry. It is absent for the set's own. */
  readonly holder?: Scalable;
  readonly filter?: { readonly childCliqueNames: string[]; readonly childScalingGroupNames: string[] };
  /** Absent if the entry names a ResourceClaimTemplate object. */
  readonly inline?: InlineTemplate;
}

export function inlineTemplatesOf(set: JsonObject): InlineTemplate[] {
  const path = [...TEMPLATE_PATH, 'resourceClaimTemplates'];
  return listAt(set, ...path).map((entry, index) => ({
    name: textAt(entry, 'name') ?? '',
    path: [...path, index],
    templateSpec: recordAt(entry, 'templateSpec'),
  }));
}

const entries = new WeakMap<SetTemplate, Sharing[]>();

/** Lists the entries of the set, then those of its groups and of its cliques. */
export function sharingOf(set: JsonObject): readonly Sharing[] {
  const template = templateOf(set);
  return cached(entries, template, () => {
    const inline = inlineTemplatesOf(set);
    return [undefined, ...template.groups, ...template.cliques].flatMap((holder) => {
      const path = [...(holder?.path ?? TEMPLATE_PATH), 'resourceSharing'];
      return listAt(set, ...path).map((entry, index): Sharing => {
        const [name, namespace] = [textAt(entry, 'name') ?? '', textAt(entry, 'namespace') || undefined];
        const filter = valueAt(entry, 'filter') ?? undefined;
        return {
          name,
          namespace,
          holder,
          path: [...path, index],
          scope: textAt(entry, 'scope') ?? '',
          filter:
            filter === undefined
              ? undefined
              : {
                  childCliqueNames: textsAt(filter, 'childCliqueNames'),
                  childScalingGroupNames: textsAt(filter, 'childScalingGroupNames'),
                },
          inline: namespace ? undefined : inline.find((one) => one.name === name),
        };
      });
    });
  });
}

/** Whether the pods of a clique get the entry's claims. */
export function reaches({ holder, filter }: Sharing, clique: CliqueTemplate): boolean {
  const { name, group } = clique;
  if (holder && holder !== clique && holder !== group) return false;
  if (!filter || filter.childCliqueNames.includes(name)) return true;
  return group !== undefined && filter.childScalingGroupNames.includes(group.name);
}
