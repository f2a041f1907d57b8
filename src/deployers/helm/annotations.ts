import { CRD } from '../../kube/crd.ts';
import { annotationList, type KubeObject } from '../../model/object.ts';

export const HELM_HOOK = 'helm.sh/hook';
export const HELM_WEIGHT = 'helm.sh/hook-weight';
export const HELM_POLICY = 'helm.sh/hook-delete-policy';
export const HELM_KEEP = 'helm.sh/resource-policy';

export const HELM_EVENTS = [
  ...['install', 'upgrade', 'rollback', 'delete'].flatMap((operation) => [`pre-${operation}`, `post-${operation}`]),
  'test',
  'test-success',
];
export const HELM_POLICIES = ['before-hook-creation', 'hook-succeeded', 'hook-failed'];

/** As Go's `strconv.Atoi`: a sign and leading zeros are fine; spaces and fractions are not. */
export function parseInteger(text: string | undefined): number | undefined {
  return text !== undefined && /^[-+]?\d{1,15}$/.test(text) ? Number(text) + 0 : undefined;
}

/** The events of a hook; `undefined` for an ordinary object. One unknown value makes Helm drop the whole object. */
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

export function isInCrdsFolder({ template, origin, type }: KubeObject): boolean {
  if (type !== CRD) return false;
  const folders = (template ?? origin.file).split('/').slice(0, -1);
  return folders.includes('crds') && !folders.slice(folders.lastIndexOf('charts') + 1).includes('templates');
}
