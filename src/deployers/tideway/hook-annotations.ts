import { CRD } from '../../kube/crd.ts';
import { annotationList, type KubeObject } from '../../model/object.ts';
import { ARGO_HOOK, ARGO_POLICY, hookTypesOf, isSkipped, policiesOf } from '../argocd/annotations.ts';
import type { Operation } from '../contract/deployer.ts';
import { HELM_HOOK, HELM_POLICY, helmEventsOf } from '../helm/annotations.ts';
import { KAPP_CONFIG } from '../kapp/rules.ts';
import { DATA_TYPES, KEEP } from './annotations.ts';

export type HookStage = 'pre' | 'sync' | 'post' | 'fail' | 'pre-delete' | 'post-delete' | 'test';

const ARGO_STAGES: Readonly<Record<string, HookStage>> = {
  PreSync: 'pre',
  Sync: 'sync',
  PostSync: 'post',
  SyncFail: 'fail',
  PreDelete: 'pre-delete',
  PostDelete: 'post-delete',
};

export function isArgoHook(object: KubeObject): boolean {
  return ARGO_HOOK in object.annotations && !isSkipped(object);
}

export function isHook(object: KubeObject): boolean {
  if (isSkipped(object)) return false;
  return isArgoHook(object) || (object.annotations[HELM_HOOK] !== 'crd-install' && helmEventsOf(object) !== undefined);
}

/** Returns the stages in which a hook runs. Argo CD's hooks run on every revision, and Helm's on their events. */
export function stagesOf(object: KubeObject, operation: Operation): HookStage[] {
  if (!isHook(object)) return [];
  const isDeletion = operation === 'delete';
  if (isArgoHook(object)) {
    const stages = hookTypesOf(object)!.map((type) => ARGO_STAGES[type]!);
    return stages.filter((stage) => stage.endsWith('-delete') === isDeletion);
  }
  const sides = (['pre', 'post'] as const).filter((side) => helmEventsOf(object)!.includes(`${side}-${operation}`));
  return sides.map((side) => (isDeletion ? (`${side}-delete` as const) : side));
}

/** The keys of the objects that are no hooks. Each takes the place of a hook of its name. */
export function ordinaryKeysOf(objects: readonly KubeObject[]): Set<string> {
  return new Set(objects.filter((object) => !isHook(object)).map(({ key }) => key));
}

export function isTestHook(object: KubeObject): boolean {
  return helmEventsOf(object)?.some((event) => event === 'test' || event === 'test-success') ?? false;
}

export function hasPolicy(object: KubeObject, policy: 'BeforeHookCreation' | 'HookSucceeded' | 'HookFailed'): boolean {
  const isStated = [ARGO_POLICY, HELM_POLICY].some((annotation) => annotationList(object, annotation).length > 0);
  if (object.annotations[KEEP] === 'true') return false;
  if (object.type === CRD || (!isStated && DATA_TYPES.includes(object.type))) return false;
  return policiesOf(object).includes(policy);
}

export function isWritten(object: KubeObject): boolean {
  return !isSkipped(object) && object.type !== KAPP_CONFIG;
}
