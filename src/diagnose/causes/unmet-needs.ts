import type { Need } from '../../model/need.ts';
import { annotationList, typeOf } from '../../model/object.ts';
import type { NeedByName } from '../../needs/builder/needs-builder.ts';
import { findNeeds } from '../../needs/find-needs.ts';
import type { Rule, Selector } from '../../needs/rules/rule.ts';
import { isExact, rulesAbout, selects, selectsType } from '../../needs/rules/selector.ts';
import { targetSelectorsOf } from '../../needs/rules/targets.ts';
import { NEEDS_ANNOTATIONS } from '../../needs/stated/needs-annotations.ts';
import { parseTarget } from '../../needs/stated/target-list.ts';
import type { CachedReader } from '../live/cached-reader.ts';
import { unmet } from '../live/object-state.ts';
import { isPresent, withSubjectFirst, type ExistingObject, type ReadResult } from '../live/observed-object.ts';
import { until, type StuckCause } from './cause.ts';

const HELD: Readonly<Record<Need['to'], string>> = {
  apply: 'is not applied',
  admit: 'gets no pods',
  ready: 'is not ready',
  delete: 'does not go away',
};

export interface NeedCause extends StuckCause {
  readonly need: Need;
}

/** Finds an object's unmet needs, whether they come from Kubernetes, rules or annotations. */
export async function unmetNeeds(
  subject: ExistingObject,
  purposes: Need['to'][],
  reader: CachedReader,
  matters: (reference: NeedByName) => boolean = () => true,
): Promise<NeedCause[]> {
  const needs = await liveNeedsOf(subject, purposes, reader, matters);
  return (await Promise.all(needs.map((need) => causesOf(need, reader)))).flat();
}

async function causesOf(need: Need, reader: CachedReader): Promise<NeedCause[]> {
  const { targets, count, state, to } = need;
  if (state === 'admitted') return [];
  const lacking = await unmet(targets, state, reader);
  if (targets.length - lacking.length >= count) return [];
  const { because, imposedBy, at } = need.reason;
  const quorum = count < targets.length ? ` (${count} of ${targets.length})` : '';
  return lacking.map((next) => {
    const cause = until(HELD[to], next, { because, imposedBy, at });
    return { ...cause, text: cause.text + quorum, need };
  });
}

/** The kubelet ignores a missing pull secret, so such a need matters only after a pull has failed. */
export function isPullSecret({ need: { reason } }: NeedCause): boolean {
  return reason.at !== undefined && 'path' in reason.at && reason.at.path.includes('imagePullSecrets');
}

/**
 * Finds what an object needs among the live objects. An object that it names and that does not exist is added as an
 * absent one, so the need on it is found like any other.
 */
async function liveNeedsOf(
  subject: ExistingObject,
  purposes: readonly Need['to'][],
  reader: CachedReader,
  matters: (reference: NeedByName) => boolean,
): Promise<Need[]> {
  const { rules } = reader;
  const operators = await operatorsOf(subject, reader);
  const references: NeedByName[] = [];
  const onMissing = (reference: NeedByName): void => {
    if (reference.subject === subject) references.push(reference);
  };
  findNeeds([subject, ...operators], { rules, onMissing });
  const wanted = references.filter(({ to, doubt }) => !doubt && purposes.includes(to)).filter(matters);
  const found = await Promise.all([
    ...wanted.map(({ type, name, namespace = subject.home }) => reader.get(type, name, namespace)),
    ...selectorsOf(subject, purposes, rules, operators).map((selector) => selected(selector, subject, reader)),
  ]);
  const { needs } = findNeeds(withSubjectFirst(subject, [...found.flat(), ...operators]), { rules });
  return needs.filter((need) => need.subject === subject && !need.doubt && !need.once && purposes.includes(need.to));
}

/** Reads the operators whose settings say in which namespace the subject's needs are. Only labelled ones are listed. */
async function operatorsOf(subject: ExistingObject, reader: CachedReader): Promise<ExistingObject[]> {
  const selectors = rulesAbout(subject, reader.rules).flatMap(({ needs }) => needs?.namespaceOf ?? []);
  const lists = selectors
    .filter(({ labels }) => labels)
    .map(async (selector) => reader.listAll(await typesSelected(selector, reader), { labels: selector.labels }));
  return (await Promise.all(lists)).flat();
}

/** Collects the selectors with which rules and annotations state the subject's needs. */
function selectorsOf(
  subject: ExistingObject,
  purposes: readonly Need['to'][],
  rules: readonly Rule[],
  operators: readonly ExistingObject[],
): Selector[] {
  // An object's apply-needs must also hold until it is deleted.
  const counts = (to: Need['to']): boolean => purposes.includes(to === 'apply' ? 'delete' : to);
  const ruled = rulesAbout(subject, rules).flatMap(({ needs, to }) =>
    // What is checked at one moment, on a write or as a pod is created, leaves no wait to explain.
    needs && to && to !== 'write' && to !== 'start' && counts(to) ? targetSelectorsOf(needs, subject, operators) : [],
  );
  const annotated = Object.entries(NEEDS_ANNOTATIONS)
    .flatMap(([annotation, to]) => (counts(to) ? annotationList(subject, annotation) : []))
    .flatMap((entry) => parseTarget(entry) ?? []);
  return [...ruled, ...annotated];
}

async function selected(selector: Selector, subject: ExistingObject, reader: CachedReader): Promise<ReadResult[]> {
  const [name, namespace] = [exact(selector.name), exact(selector.namespace ?? subject.home)];
  const types = await typesSelected(selector, reader);
  if (name === undefined || namespace === undefined)
    return reader.listAll(types, { namespace, labels: selector.labels });
  const found = await Promise.all(types.map((type) => reader.get(type, name, namespace)));
  const matches = found.filter((other) => other && selects({ ...selector, namespace: undefined }, other, subject));
  if (matches.some(isPresent)) return matches.filter(isPresent);
  // If the selector fits several kinds, we cannot tell which of them is missing.
  return matches.length === 1 && !found.includes(undefined) ? [matches[0]!] : [];
}

export async function typesSelected(selector: Selector, reader: CachedReader): Promise<string[]> {
  const [group, kind] = [exact(selector.group), exact(selector.kind)];
  if (group !== undefined && kind !== undefined) return [typeOf({ group, kind })];
  const { types } = await reader.discover();
  return types.filter((type) => type.verbs.includes('list') && selectsType(selector, type)).map(typeOf);
}

function exact(globs: string | readonly string[] | undefined): string | undefined {
  return isExact(globs) ? globs : undefined;
}
