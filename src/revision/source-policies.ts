// What an Application, a Kustomization or a HelmRelease says about the objects of its source. It holds under `--follow`.
import { APPLICATION, syncOption } from '../deployers/argocd/marks.ts';
import { KUSTOMIZATION } from '../deployers/flux/depends-on.ts';
import { deletionPolicyOf } from '../deployers/flux/flux.ts';
import type { Cause } from '../deployers/own/keep-marks.ts';
import { recordAt, textAt } from '../model/json.ts';
import type { KubeObject, StringMap } from '../model/object.ts';
import type { Entry } from './entry.ts';

const FLUX_RECONCILE = 'kustomize.toolkit.fluxcd.io/reconcile';
const FLUX_SSA = 'kustomize.toolkit.fluxcd.io/ssa';

interface Metadata {
  readonly annotations?: StringMap;
  readonly labels?: StringMap;
}

export type WritePolicy = 'apply' | 'create-only' | 'skip';

/** Whether an entry is written. `live` is the metadata of the object that is there, if any. */
export function writePolicyOf({ object, ensured }: Entry, owner: Entry | undefined, live: Metadata = {}): WritePolicy {
  if (ensured) {
    const replacesCrds = textAt(owner?.object.body, 'spec', 'upgrade', 'crds') === 'CreateReplace';
    return replacesCrds ? 'apply' : 'create-only';
  }
  if (owner?.object.type !== KUSTOMIZATION) return 'apply';
  if (fluxExclusionOn(object) ?? fluxExclusionOn(live)) return 'skip';
  return hasFluxValue(object, FLUX_SSA, 'IfNotPresent') ? 'create-only' : 'apply';
}

/**
 * The setting with which the owner of a source keeps an object, if it has one. The cause is `teardown` when the owner
 * itself goes, and `prune` when the object has left the source.
 */
export function keepSettingOf(
  owner: KubeObject,
  object: KubeObject,
  cause: Cause,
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
  const exclusion = fluxExclusionOn(object) ?? fluxExclusionOn(live);
  if (exclusion) return exclusion;
  if (cause === 'prune') return spec.prune === true ? undefined : 'prune: false';
  if (deletionPolicyOf(owner) !== 'Orphan') return undefined;
  return spec.deletionPolicy === 'Orphan' ? 'deletionPolicy: Orphan' : 'prune: false';
}

function fluxExclusionOn(metadata: Metadata): string | undefined {
  if (hasFluxValue(metadata, FLUX_RECONCILE, 'disabled')) return `${FLUX_RECONCILE}: disabled`;
  return hasFluxValue(metadata, FLUX_SSA, 'Ignore') ? `${FLUX_SSA}: Ignore` : undefined;
}

/** Flux reads its keys from labels and annotations, in any case. */
function hasFluxValue({ annotations, labels }: Metadata, key: string, value: string): boolean {
  return [annotations?.[key], labels?.[key]].some((found) => found?.toLowerCase() === value.toLowerCase());
}
