import { CRD } from '../../kube/crd.ts';
import { annotationList, type KubeObject } from '../../model/object.ts';
import { choiceRule, orderNumberRule, parseInteger, type AnnotationRule } from '../contract/annotation-rule.ts';

export const HELM_HOOK = 'helm.sh/hook';
export const HELM_WEIGHT = 'helm.sh/hook-weight';
export const HELM_POLICY = 'helm.sh/hook-delete-policy';
export const HELM_KEEP = 'helm.sh/resource-policy';
export const HELM_POLICIES = ['before-hook-creation', 'hook-succeeded', 'hook-failed'];

const HELM_EVENTS = [
  ...['install', 'upgrade', 'rollback', 'delete'].flatMap((operation) => [`pre-${operation}`, `post-${operation}`]),
  'test',
  'test-success',
];

/** Returns the events of a hook, or `undefined` for an ordinary object. One unknown value makes Helm drop the object. */
export function helmEventsOf(object: KubeObject): readonly string[] | undefined {
  if (!(HELM_HOOK in object.annotations) || isInCrdsFolder(object)) return undefined;
  const events = annotationList(object, HELM_HOOK).map((event) => event.toLowerCase());
  return events.every((event) => HELM_EVENTS.includes(event)) ? events : [];
}

export function weightOf(object: KubeObject): number {
  return parseInteger(object.annotations[HELM_WEIGHT]) ?? 0;
}

export function deletedByPolicy(object: KubeObject, policy: string): boolean {
  const stated = annotationList(object, HELM_POLICY).map((value) => value.toLowerCase());
  return object.type !== CRD && (stated.length > 0 ? stated : ['before-hook-creation']).includes(policy);
}

export function isInCrdsFolder({ template, origin, type }: Pick<KubeObject, 'template' | 'origin' | 'type'>): boolean {
  if (type !== CRD) return false;
  const folders = (template ?? origin.file).split('/').slice(0, -1);
  return folders.includes('crds') && !folders.slice(folders.lastIndexOf('charts') + 1).includes('templates');
}

/** Whether the object is an ordinary one, which the release records as its own. */
export function isTemplated(object: KubeObject): boolean {
  return !helmEventsOf(object) && !isInCrdsFolder(object);
}

export const HELM_ANNOTATIONS: readonly AnnotationRule[] = [
  orderNumberRule(HELM_WEIGHT),
  { ...choiceRule(HELM_HOOK, [...HELM_EVENTS, 'test-failure', 'crd-install']), affectsOrder: true },
  choiceRule(HELM_POLICY, HELM_POLICIES),
];
