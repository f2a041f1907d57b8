// Holds what rules say that an object brings, or needs in order to be ready, against the objects that are ready.
import type { ExistingObject } from '../../diagnose/live/observed-object.ts';
import { CRD, kindDefinedBy } from '../../kube/crd.ts';
import { imposedByRule } from '../../model/graph.ts';
import { distinct, distinctBy, groupBy } from '../../model/collections.ts';
import { fullNameOf, typeOf } from '../../model/object.ts';
import { listed } from '../../model/phrases.ts';
import { destinationOf } from '../../needs/rules/installers.ts';
import type { Rule } from '../../needs/rules/rule.ts';
import { groupsProvidedBy, matchesAny, namesFrom, unseenValues } from '../../needs/rules/selector.ts';
import { statedNeeds } from '../../needs/stated/stated-needs.ts';
import type { Observations } from './observations.ts';
import type { ObservedCluster } from './observed-cluster.ts';

interface Contradiction {
  readonly rule: Rule;
  readonly text: string;
}

/** It gives one example for each rule. */
export function findContradictions(cluster: ObservedCluster, seen: Observations): void {
  const groups = distinct(cluster.ofType(CRD).map(({ live }) => kindDefinedBy(live).group));
  statedNeeds(cluster.known);
  const missing = groupBy(cluster.missing, ({ subject }) => subject);
  const all = cluster.objects.flatMap((object): Contradiction[] => {
    const rules = cluster.rulesAbout(object).filter((rule) => unseenValues(rule.match, object).length === 0);
    if (rules.length === 0 || destinationOf(object) !== '' || !cluster.isSettled(object)) return [];
    const unmet = (missing.get(object) ?? []).flatMap(({ to, state, type, name, reason }) => {
      const rule = rules.find((one) => imposedByRule(one) === reason.imposedBy);
      if (!rule || to !== 'ready' || state === 'gone' || !cluster.hasAll(type)) return [];
      return { rule, text: `says that ${fullNameOf(object)} needs ${type} ${name}, but it is ready without that.` };
    });
    return [
      ...unmet,
      ...rules.flatMap((rule) => unmadeObjects(object, rule, cluster)),
      ...(cluster.hasAll(CRD) ? unservedGroups(object, rules, groups) : []),
    ];
  });
  for (const { rule, text } of distinctBy(all, (one) => one.rule)) seen.contradict(rule, text);
}

function unmadeObjects(provider: ExistingObject, rule: Rule, cluster: ObservedCluster): Contradiction[] {
  const { group = '', kind, nameFrom, namespaceFrom, withPodsOf } = rule.provides ?? {};
  if (!kind || withPodsOf || !cluster.hasAll(typeOf({ group, kind }))) return [];
  const [namespace = provider.namespace] = namespaceFrom ? namesFrom(namespaceFrom, provider) : [];
  const type = typeOf({ group, kind });
  // A cluster-scoped provider that names no namespace may put the object in any.
  const exists = (name: string): boolean =>
    namespace === ''
      ? cluster.ofType(type).some((object) => object.name === name)
      : cluster.known.index.find(provider, type, name, namespace).length > 0;
  return (nameFrom ? namesFrom(nameFrom, provider) : [provider.name])
    .filter((name) => !exists(name))
    .map((name) => ({
      rule,
      text: `says that ${fullNameOf(provider)} makes ${kind} ${name}, but it is ready without that.`,
    }));
}

/** Rules list every group that a project may have, so they are wrong only if the cluster has none of them. */
function unservedGroups(provider: ExistingObject, rules: readonly Rule[], served: readonly string[]): Contradiction[] {
  const claimed = rules.flatMap((rule) => groupsProvidedBy(provider, rule));
  const rule = rules.find((one) => groupsProvidedBy(provider, one).length > 0);
  if (!rule || served.some((group) => matchesAny(claimed, group))) return [];
  const groups = listed(groupsProvidedBy(provider, rule).slice(0, 3), 'or');
  return [
    { rule, text: `says that ${fullNameOf(provider)} brings kinds of ${groups}, but the cluster has no such CRD.` },
  ];
}
