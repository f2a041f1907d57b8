// The `replicas` in a set's template apply only to what is created afterwards.
import type { JsonObject } from '../../model/json.ts';
import { templateOf, type CliqueTemplate, type GroupTemplate } from './template.ts';

type Resizable = CliqueTemplate | GroupTemplate;

/** Returns the cliques and groups whose `replicas` differ between two versions of a set that has replicas in both. */
export function resizedTemplates(before: JsonObject, after: JsonObject): Resizable[] {
  const [old, next] = [templateOf(before), templateOf(after)];
  if (old.replicas === 0 || next.replicas === 0) return [];
  const resized = (earlier: readonly Resizable[], later: readonly Resizable[]): Resizable[] =>
    later.filter(({ name, replicas }) => earlier.some((one) => one.name === name && one.replicas !== replicas));
  return [...resized(old.cliques, next.cliques), ...resized(old.groups, next.groups)];
}

export function ignoredResizeText(set: JsonObject, subject: Resizable): string {
  const { name, api } = templateOf(set);
  const [noun, kind] = 'cliqueNames' in subject ? ['group', 'PodCliqueScalingGroup'] : ['clique', 'PodClique'];
  const group = 'group' in subject && subject.group ? `${subject.group.name}-0-` : '';
  const target = `${kind.toLowerCase()}.${api.group}/${name}-0-${group}${subject.name}`;
  return (
    `replicas: ${subject.replicas} of ${noun} ${subject.name} has no effect on a ${kind} that exists. ` +
    `Scale each one instead, as with \`kubectl scale ${target} --replicas=${subject.replicas}\``
  );
}
