import { DELETION_STRATEGY, DISABLE_RECONCILIATION, isOn } from '../../model/eno/annotations.ts';
import { annotationList, type KubeObject, type StringMap } from '../../model/object.ts';
import { ARGO_OPTIONS } from '../argocd/annotations.ts';
import { strategyOf } from '../eno/annotations.ts';
import { FLUX_PRUNE } from '../flux/flux.ts';
import { HELM_KEEP } from '../helm/annotations.ts';
import { KAPP_DELETE_STRATEGY } from '../kapp/kapp.ts';
import { DATA_TYPES, KEEP } from './annotations.ts';
import { isArgoHook, isHook } from './hook-annotations.ts';

export type RemovalCause = 'prune' | 'teardown';

export const KEEP_TRUE = `${KEEP}: true`;

const ALWAYS_KEEP: readonly (readonly [string, string])[] = [
  [KEEP, 'true'],
  [HELM_KEEP, 'keep'],
  [KAPP_DELETE_STRATEGY, 'orphan'],
  [FLUX_PRUNE, 'disabled'],
  ['cli-utils.sigs.k8s.io/on-remove', 'keep'],
  ['client.lifecycle.config.k8s.io/deletion', 'detach'],
];

/** Returns the annotation or label that protects an object. Without a cause, only those that always protect count. */
export function keepAnnotationOf(
  metadata: { annotations?: StringMap; labels?: StringMap },
  cause: RemovalCause | undefined,
): string | undefined {
  const { annotations = {}, labels = {} } = metadata;
  const found = ALWAYS_KEEP.find(([key, value]) => (annotations[key] ?? labels[key])?.trim().toLowerCase() === value);
  if (found || !cause) return found?.join(': ');
  if (isOn({ annotations }, DISABLE_RECONCILIATION)) return `${DISABLE_RECONCILIATION}: true`;
  const option = cause === 'prune' ? 'Prune=false' : 'Delete=false';
  if (annotationList({ annotations }, ARGO_OPTIONS).includes(option)) return option;
  if (cause === 'prune') return undefined;
  // `helm uninstall` treats any value as "keep".
  if (HELM_KEEP in annotations) return HELM_KEEP;
  return strategyOf({ annotations }) === 'orphan' ? `${DELETION_STRATEGY}: orphan` : undefined;
}

/** Whether a teardown leaves the hook. Charts make a Secret or a claim a hook so that an uninstall leaves it. */
export function isKeptHook(object: KubeObject): boolean {
  return isHook(object) && !isArgoHook(object) && [...DATA_TYPES, 'Secret'].includes(object.type);
}
