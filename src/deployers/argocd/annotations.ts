import { CRD } from '../../kube/crd.ts';
import { APPLICATION } from '../../kube/gitops-types.ts';
import type { Unmet } from '../../model/graph.ts';
import { listAt, numberAt, textsAt, valueAt } from '../../model/json.ts';
import { annotationList, type KubeObject } from '../../model/object.ts';
import { choiceRule, orderNumberRule, parseInteger, type AnnotationRule } from '../contract/annotation-rule.ts';
import { HELM_ANNOTATIONS, HELM_HOOK, HELM_KEEP, HELM_POLICY, HELM_WEIGHT } from '../helm/annotations.ts';

export const ARGO_HOOK = 'argocd.argoproj.io/hook';
export const ARGO_POLICY = 'argocd.argoproj.io/hook-delete-policy';
export const ARGO_WAVE = 'argocd.argoproj.io/sync-wave';
export const ARGO_OPTIONS = 'argocd.argoproj.io/sync-options';
export const ORDER_ANNOTATIONS = [ARGO_WAVE, HELM_WEIGHT, ARGO_HOOK, HELM_HOOK];

export const PHASES = ['PreSync', 'Sync', 'PostSync'];
const SYNC_TYPES = [...PHASES, 'SyncFail'];
const DELETE_TYPES = ['PreDelete', 'PostDelete'];
const POLICIES = ['BeforeHookCreation', 'HookSucceeded', 'HookFailed'];

const FROM_HELM = new Map([
  ['pre-install', 'PreSync'],
  ['pre-upgrade', 'PreSync'],
  ['post-install', 'PostSync'],
  ['post-upgrade', 'PostSync'],
  ['pre-delete', 'PreDelete'],
  ['post-delete', 'PostDelete'],
  ['before-hook-creation', 'BeforeHookCreation'],
  ['hook-succeeded', 'HookSucceeded'],
  ['hook-failed', 'HookFailed'],
]);

function fromHelm(object: KubeObject, annotation: string): string[] {
  return annotationList(object, annotation).flatMap((value) => FROM_HELM.get(value) ?? []);
}

export function waveOf({ annotations }: KubeObject): number {
  return parseInteger(annotations[ARGO_WAVE]) ?? parseInteger(annotations[HELM_WEIGHT]) ?? 0;
}

export function isSkipped(object: KubeObject): boolean {
  const types = annotationList(object, ARGO_HOOK);
  return types.includes('Skip') && !types.some((type) => SYNC_TYPES.includes(type));
}

/** Returns the phases in which a hook runs, which may be none, or `undefined` for an ordinary object. */
export function hookTypesOf(object: KubeObject): readonly string[] | undefined {
  const { annotations } = object;
  if (!(ARGO_HOOK in annotations) && (annotations[HELM_HOOK] ?? 'crd-install') === 'crd-install') return undefined;
  const own = annotationList(object, ARGO_HOOK);
  const overrides = own.some((type) => type === 'Skip' || SYNC_TYPES.includes(type));
  const helm = fromHelm(object, HELM_HOOK).filter((type) => !overrides || DELETE_TYPES.includes(type));
  return [...SYNC_TYPES, ...DELETE_TYPES].filter((type) => own.includes(type) || helm.includes(type));
}

export function policiesOf(object: KubeObject): readonly string[] {
  const stated = [...annotationList(object, ARGO_POLICY), ...fromHelm(object, HELM_POLICY)];
  const valid = stated.filter((policy) => POLICIES.includes(policy));
  return valid.length > 0 ? valid : ['BeforeHookCreation'];
}

/** Returns the object's own value of a sync option, or else its Application's. */
export function syncOption(name: string, object?: KubeObject, application?: KubeObject): string | undefined {
  const find = (options: readonly string[]): string | undefined =>
    options.find((option) => option.startsWith(`${name}=`))?.slice(name.length + 1);
  const own = object && find(annotationList(object, ARGO_OPTIONS));
  return own ?? (application && find(textsAt(application.body, 'spec', 'syncPolicy', 'syncOptions')));
}

/** Whether a cascading delete leaves the object. The `Delete` option of `application` is the default. */
export function survivesCascade(object: KubeObject, application: KubeObject | undefined): boolean {
  const isKept = syncOption('Delete', object, application) === 'false' || object.annotations[HELM_KEEP] === 'keep';
  const isForeign = isSkipped(object) || listAt(object.body, 'metadata', 'ownerReferences').length > 0;
  return isKept || isForeign || object.type === CRD;
}

export function isSyncedByHand({ type, body }: KubeObject): boolean {
  const automated = valueAt(body, 'spec', 'syncPolicy', 'automated');
  return type === APPLICATION && (!automated || valueAt(automated, 'enabled') === false);
}

/** Returns what follows a refused write. With unlimited retries Argo CD only waits, which is `undefined`. */
export function retriesOf(application: KubeObject | undefined): Unmet | undefined {
  const retry = valueAt(application?.body, 'spec', 'syncPolicy', 'retry');
  if (!application || !retry) return 'retry';
  const limit = numberAt(retry, 'limit') ?? 0;
  // Whoever syncs by hand can sync again, whereas an automated sync never tries a failed revision anew.
  return limit < 0 ? undefined : limit > 0 || isSyncedByHand(application) ? 'retry' : 'fail';
}

export const ARGO_ANNOTATIONS: readonly AnnotationRule[] = [
  orderNumberRule(ARGO_WAVE),
  { ...choiceRule(ARGO_HOOK, [...SYNC_TYPES, ...DELETE_TYPES, 'Skip']), affectsOrder: true },
  choiceRule(ARGO_POLICY, POLICIES),
  ...HELM_ANNOTATIONS,
];
