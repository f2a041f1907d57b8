// Grove's rules for shared claims and NVLink groups.
import { distinctBy } from '../../model/collections.ts';
import { listAt, valueAt, type JsonObject } from '../../model/json.ts';
import { didYouMean } from '../../model/spelling.ts';
import { mnnvlGroupKey } from './compute-domains.ts';
import type { CliqueFault } from './fault.ts';
import { DNS_LABEL } from './labels.ts';
import { inlineTemplatesOf, MOST_SHARED, SCOPES, sharingOf, type Sharing } from './sharing.ts';
import { templateOf, type SetTemplate } from './template.ts';

export function* deviceFaults(set: JsonObject): Iterable<CliqueFault> {
  const template = templateOf(set);
  const [inline, entries] = [inlineTemplatesOf(set), sharingOf(set)];
  const lists = [
    inline,
    ...[undefined, ...template.groups, ...template.cliques].map((holder) =>
      entries.filter((entry) => entry.holder === holder),
    ),
  ];
  for (const list of lists) {
    if (list.length > MOST_SHARED) {
      yield { path: list[0]!.path.slice(0, -1), message: `it has more than ${MOST_SHARED} entries` };
      return;
    }
    const firsts = new Set(distinctBy<{ name: string }>(list, ({ name }) => name));
    for (const entry of list) {
      const [{ name }, path] = [entry, [...entry.path, 'name']];
      if (!name.split('.').every((part) => DNS_LABEL.test(part)))
        yield { path, message: `"${name}" is part of a claim's name, so it must be a DNS subdomain` };
      else if (!firsts.has(entry)) yield { path, message: `template ${name} is listed twice` };
    }
  }
  for (const { name, path, templateSpec } of inline) {
    if (listAt(templateSpec, 'spec', 'devices', 'requests').length === 0)
      yield { path: [...path, 'templateSpec'], message: `template ${name} needs an entry in spec.devices.requests` };
  }
  for (const entry of entries) {
    const { name, namespace, scope, path } = entry;
    if (!SCOPES.includes(scope)) yield { path: [...path, 'scope'], message: `scope must be ${SCOPES.join(' or ')}` };
    if (namespace && !DNS_LABEL.test(namespace))
      yield { path: [...path, 'namespace'], message: `"${namespace}" is not the name of a namespace` };
    else if (namespace && inline.some((one) => one.name === name))
      yield { path: [...path, 'namespace'], message: `template ${name} is in this set, so it takes no namespace` };
    yield* filterFaults(entry, template);
  }
  for (const holder of [['metadata'], ...[...template.groups, ...template.cliques].map(({ path }) => path)]) {
    const path = [...holder, 'annotations', mnnvlGroupKey(template.api)];
    const name = valueAt(set, ...path);
    if (name !== undefined && !(typeof name === 'string' && DNS_LABEL.test(name) && name.length <= 63))
      yield { path, message: 'the name of an NVLink group must be a DNS label, or none' };
  }
}

function* filterFaults({ filter, holder, path }: Sharing, { cliques, groups }: SetTemplate): Iterable<CliqueFault> {
  if (!filter) return;
  const at = [...path, 'filter'];
  const group = groups.find((one) => one === holder);
  if (holder && !group) {
    yield { path: at, message: "a clique's entry takes no filter" };
    return;
  }
  if (filter.childCliqueNames.length + filter.childScalingGroupNames.length === 0)
    yield { path: at, message: `a filter must name a clique${group ? '' : ' or a scaling group'}` };
  const children = [
    ['childCliqueNames', 'clique', group?.cliqueNames ?? cliques.map(({ name }) => name)],
    ['childScalingGroupNames', 'scaling group', group ? [] : groups.map(({ name }) => name)],
  ] as const;
  for (const [field, noun, known] of children) {
    for (const [index, name] of filter[field].entries()) {
      if (known.includes(name)) continue;
      const message = `${name} is not a ${noun} of ${group ? `group ${group.name}` : 'this set'}`;
      yield { path: [...at, field, index], message: message + didYouMean(name, known) };
    }
  }
}
