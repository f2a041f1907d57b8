import { parseGroupKind } from '../../kube/group-kind.ts';
import type { Need } from '../../model/need.ts';
import { annotationList, type KubeObject } from '../../model/object.ts';
import type { NeedByName } from '../../needs/builder/needs-builder.ts';
import { findNeeds } from '../../needs/find-needs.ts';
import type { Rule, Selector } from '../../needs/rules/rule.ts';
import { isExact, namesFrom, RuleIndex, selects, selectsType } from '../../needs/rules/selector.ts';
import { NEEDS_ANNOTATIONS } from '../../needs/stated/stated-needs.ts';
import { parseTarget } from '../../needs/stated/target-list.ts';
import type { CachedReader } from './cached-reader.ts';
import { isPresent, type ExistingObject, type ReadResult } from './observed-object.ts';

/**
 * Finds what an object needs among the live objects. An object that it names and that does not exist is added as an
 * absent one, so the need on it is found like any other.
 */
export async function liveNeedsOf(
  subject: ExistingObject,
  purposes: readonly Need['to'][],
  reader: CachedReader,
): Promise<Need[]> {
  const { rules } = reader;
  const references: NeedByName[] = [];
  findNeeds([subject], { rules, onMissing: (reference) => references.push(reference) });
  const wanted = references.filter(({ to, doubt }) => !doubt && purposes.includes(to));
  const found = await Promise.all([
    ...wanted.map(({ type, name, namespace = subject.home }) =>
      reader.find({ ...parseGroupKind(type), name, namespace }),
    ),
    ...selectorsOf(subject, purposes, rules).map((selector) => selected(selector, subject, reader)),
  ]);
  const { needs } = findNeeds(withSubjectFirst(subject, found.flat()), { rules });
  return needs.filter((need) => need.subject === subject && !need.doubt && purposes.includes(need.to));
}

/** Lists the subject first, and then every other object once. */
export function withSubjectFirst(subject: KubeObject, others: readonly (KubeObject | undefined)[]): KubeObject[] {
  const byKey = new Map([[subject.key, subject]]);
  for (const other of others) if (other && !byKey.has(other.key)) byKey.set(other.key, other);
  return [...byKey.values()];
}

/** Collects the selectors with which rules and annotations state the subject's needs. */
function selectorsOf(subject: ExistingObject, purposes: readonly Need['to'][], rules: readonly Rule[]): Selector[] {
  // An object's apply-needs must also hold until it is deleted.
  const counts = (to: Need['to']): boolean => purposes.includes(to === 'apply' ? 'delete' : to);
  const ruled = new RuleIndex(rules).about(subject).flatMap(({ needs, to }) => {
    if (!needs || !to || !counts(to)) return [];
    const [namespace = needs.namespace] = needs.namespaceFrom ? namesFrom(needs.namespaceFrom, subject) : [];
    const names = needs.nameFrom ? namesFrom(needs.nameFrom, subject) : [needs.name];
    return names.map((name) => ({ ...needs, name, namespace }));
  });
  const annotated = Object.entries(NEEDS_ANNOTATIONS)
    .flatMap(([annotation, to]) => (counts(to) ? annotationList(subject, annotation) : []))
    .flatMap((entry) => parseTarget(entry) ?? []);
  return [...ruled, ...annotated];
}

async function selected(selector: Selector, subject: ExistingObject, reader: CachedReader): Promise<ReadResult[]> {
  const [name, namespace] = [exact(selector.name), exact(selector.namespace ?? subject.home)];
  const kinds = await kindsSelected(selector, reader);
  if (name === undefined || namespace === undefined) {
    const lists = await Promise.all(kinds.map((kind) => reader.list(kind, { namespace, labels: selector.labels })));
    return lists.flatMap((list) => list ?? []);
  }
  const found = await Promise.all(kinds.map(({ group, kind }) => reader.find({ group, kind, namespace, name })));
  const matches = found.filter((other) => other && selects({ ...selector, namespace: undefined }, other, subject));
  if (matches.some(isPresent)) return matches.filter(isPresent);
  // If the selector fits several kinds, we cannot tell which of them is missing.
  return matches.length === 1 && !found.includes(undefined) ? [matches[0]!] : [];
}

export async function kindsSelected(
  selector: Selector,
  reader: CachedReader,
): Promise<{ group: string; kind: string }[]> {
  const [group, kind] = [exact(selector.group), exact(selector.kind)];
  if (group !== undefined && kind !== undefined) return [{ group, kind }];
  const { types } = await reader.discover();
  return types.filter((type) => type.verbs.includes('list') && selectsType(selector, type));
}

function exact(globs: string | readonly string[] | undefined): string | undefined {
  return isExact(globs) ? globs : undefined;
}
