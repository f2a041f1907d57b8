// The settings of an Application, a Kustomization or a HelmRelease that apply to its objects under `--follow`.
import { syncOption } from '../deployers/argocd/annotations.ts';
import { deletionPolicyOf } from '../deployers/flux/flux.ts';
import type { RemovalCause } from '../deployers/tideway/keep-annotations.ts';
import { APPLICATION, KUSTOMIZATION } from '../kube/gitops-types.ts';
import { hasFluxPolicy, isIgnoredByFlux } from '../model/flux-policies.ts';
import { recordAt, textAt } from '../model/json.ts';
import type { KubeObject, StringMap } from '../model/object.ts';
import type { Entry } from './entry.ts';

interface Metadata {
  readonly annotations?: StringMap;
  readonly labels?: StringMap;
}

type WritePolicy = 'apply' | 'create-only' | 'skip';

/** Returns how an entry is written. `live` is the metadata of the existing object, if any. */
export function writePolicyOf({ object, ensured }: Entry, owner: Entry | undefined, live: Metadata = {}): WritePolicy {
  if (ensured) {
    const replacesCrds = textAt(owner?.object.body, 'spec', 'upgrade', 'crds') === 'CreateReplace';
    return replacesCrds ? 'apply' : 'create-only';
  }
  if (owner?.object.type !== KUSTOMIZATION) return 'apply';
  if (isExcluded(object, live)) return 'skip';
  return hasFluxPolicy(object, 'ssa', 'IfNotPresent') ? 'create-only' : 'apply';
}

/**
 * Returns the owner's setting that keeps an object, if any. The cause is `teardown` when the owner itself is deleted,
 * and `prune` when the object has left the source.
 */
export function keepSettingOf(
  owner: KubeObject,
  object: KubeObject,
  cause: RemovalCause,
  live: Metadata = {},
): string | undefined {
  const spec = recordAt(owner.body, 'spec');
  if (owner.type === APPLICATION) {
    const option = cause === 'prune' ? 'Prune' : 'Delete';
    const value = syncOption(option, object, owner);
    return value === 'false' || value === 'confirm' ? `${option}=${value}` : undefined;
  }
  if (spec.suspend === true) return 'suspend: true';
  if (owner.type !== KUSTOMIZATION) return undefined;
  if (isExcluded(object, live)) return 'reconcile: disabled or ssa: Ignore';
  if (cause === 'prune') return spec.prune === true ? undefined : 'prune: false';
  if (deletionPolicyOf(owner) !== 'Orphan') return undefined;
  return spec.deletionPolicy === 'Orphan' ? 'deletionPolicy: Orphan' : 'prune: false';
}

function isExcluded(object: KubeObject, { annotations = {}, labels = {} }: Metadata): boolean {
  return isIgnoredByFlux(object) || isIgnoredByFlux({ annotations, labels });
}
