// Turns the `needs` of a rule into plain selectors for one object.
import { isRecord, textAt, type Json } from '../../model/json.ts';
import { splitApiVersion, type KubeObject } from '../../model/object.ts';
import type { Rule, Selector } from './rule.ts';
import { namesFrom, selects, selectsType, valuesFrom } from './selector.ts';

type RuleNeeds = NonNullable<Rule['needs']>;

/** Gives one selector for each object that is named. `operators` are the objects that `namespaceOf` may select. */
export function targetSelectorsOf(needs: RuleNeeds, subject: KubeObject, operators: readonly KubeObject[]): Selector[] {
  const { nameFrom, namespaceFrom, namespaceOf = [], referencesFrom, served, servedFrom } = needs;
  if (served ?? servedFrom) return [];
  const [namespace = needs.namespace] = [
    ...(namespaceFrom ? namesFrom(namespaceFrom, subject) : []),
    ...namespaceOf.flatMap((entry) =>
      operators
        .filter((operator) => operator.cluster === subject.cluster && selects(entry, operator))
        .flatMap((operator) => namesFrom(entry.namespaceFrom, operator)),
    ),
  ];
  const base: Selector = { ...needs, namespace };
  if (!referencesFrom) return nameFrom ? namesFrom(nameFrom, subject).map((name) => ({ ...base, name })) : [base];
  const selectors = valuesFrom(referencesFrom, subject).flatMap((reference) => referredTo(reference as Json, base));
  return [...new Map(selectors.map((selector) => [JSON.stringify(selector), selector])).values()];
}

/** The selector fills in what the reference leaves out, and a reference to a type that it does not select is skipped. */
function referredTo(reference: Json, base: Selector): Selector | [] {
  const name = isRecord(reference) && textAt(reference, 'name');
  if (!name) return [];
  const apiVersion = textAt(reference, 'apiVersion');
  const ownGroup = apiVersion ? splitApiVersion(apiVersion).group : textAt(reference, 'apiGroup');
  const [group, kind] = [ownGroup ?? textAt(reference, 'group'), textAt(reference, 'kind')];
  const stated = { group: group === undefined ? undefined : base.group, kind: kind && base.kind };
  if (!selectsType(stated, { group: group ?? '', kind: kind ?? '' })) return [];
  const namespace = textAt(reference, 'namespace') || base.namespace;
  return { ...base, name, namespace, group: group ?? base.group, kind: kind ?? base.kind };
}
