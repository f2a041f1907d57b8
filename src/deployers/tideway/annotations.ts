import { annotationList, annotationPlace, originOf, type KubeObject } from '../../model/object.ts';
import { problemAt, type Problem } from '../../model/problem.ts';
import { didYouMean } from '../../model/spelling.ts';
import { NEEDS_ANNOTATIONS } from '../../needs/stated/stated-needs.ts';
import { ARGO_HOOK, ARGO_POLICY, ARGO_WAVE, DELETE_TYPES, POLICIES, SYNC_TYPES } from '../argocd/annotations.ts';
import { DELETION_GROUP, READINESS_GROUP } from '../eno/order.ts';
import { HELM_EVENTS, HELM_HOOK, HELM_POLICIES, HELM_POLICY, HELM_WEIGHT, parseInteger } from '../helm/annotations.ts';
import { ruleProblems } from '../kapp/rules.ts';
import { finalizerReleaseOf, RECREATE, RELEASE_FINALIZERS } from './deletion-annotations.ts';
import { dependenciesOf, DEPENDS_ON, DEPENDS_ON_SYNTAX } from './depends-on.ts';
import { KEEP } from './keep-annotations.ts';

const OWN_PREFIX = 'tideway.dev/';
const OWN_ANNOTATIONS = [
  ...Object.keys(NEEDS_ANNOTATIONS),
  ...['ready-when', 'failed-when', 'stack', 'hook-run'].map((name) => OWN_PREFIX + name),
  KEEP,
  RECREATE,
  RELEASE_FINALIZERS,
];
const NUMBERS = [ARGO_WAVE, HELM_WEIGHT, READINESS_GROUP, DELETION_GROUP];
const CHOICES = new Map<string, readonly string[]>([
  [KEEP, ['true', 'false']],
  [RECREATE, ['true', 'false']],
  [ARGO_HOOK, [...SYNC_TYPES, ...DELETE_TYPES, 'Skip']],
  [ARGO_POLICY, POLICIES],
  [HELM_HOOK, [...HELM_EVENTS, 'test-failure', 'crd-install']],
  [HELM_POLICY, HELM_POLICIES],
]);

/** Annotations that cannot be obeyed. Other tools pass over most of these in silence, and then deploy in another order. */
export function markProblems(object: KubeObject, isDeclared: (key: string) => boolean): Problem[] {
  const problems = ruleProblems(object);
  for (const key in object.annotations) {
    for (const fault of faultsOf(object, key, isDeclared)) {
      problems.push(problemAt(originOf(annotationPlace(object, key)), `${key}: ${fault}`));
    }
  }
  return problems;
}

/** The faults of Tideway's own annotations alone, which matter under any deployer. */
export function ownMarkProblems(object: KubeObject): Problem[] {
  const hasAny = Object.keys(object.annotations).some((key) => key.startsWith(OWN_PREFIX));
  return hasAny ? markProblems(object, () => true).filter(({ message }) => message.startsWith(OWN_PREFIX)) : [];
}

function faultsOf(object: KubeObject, key: string, isDeclared: (key: string) => boolean): string[] {
  const value = object.annotations[key]!;
  const choices = CHOICES.get(key);
  if (choices) {
    const unknown = annotationList(object, key).filter((entry) => !choices.includes(entry));
    return unknown.map(
      (entry) => `unknown value "${entry}"${didYouMean(entry, choices) || `; write ${choices.join(', ')}`}`,
    );
  }
  if (NUMBERS.includes(key)) return parseInteger(value) === undefined ? [`"${value}" is not a whole number`] : [];
  if (key === RELEASE_FINALIZERS) return finalizerReleaseOf(object) ? [] : ['write NAME[, NAME] after DURATION'];
  if (key === DEPENDS_ON) {
    return dependenciesOf(object).flatMap(({ text, key: target }) => {
      if (!target) return `cannot read "${text}"; write ${DEPENDS_ON_SYNTAX}`;
      return isDeclared(target) ? [] : `"${text}" is not in the input`;
    });
  }
  const isUnknown = key.startsWith(OWN_PREFIX) && !OWN_ANNOTATIONS.includes(key);
  return isUnknown ? [`unknown annotation${didYouMean(key, OWN_ANNOTATIONS)}`] : [];
}
