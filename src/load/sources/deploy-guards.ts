import { APPLICATION, HELM_RELEASE, KUSTOMIZATION } from '../../kube/gitops-types.ts';
import { isIgnoredByFlux } from '../../model/flux-policies.ts';
import { valueAt } from '../../model/json.ts';
import { typeOf, type Manifest } from '../../model/object.ts';
import { Unread } from '../result/content.ts';

const SKIP_RECONCILE = 'argocd.argoproj.io/skip-reconcile';

/** Throws if Flux or Argo CD would leave the objects of this owner, or those of this Flux source, as they are. */
export function refuseSuspended(manifest: Manifest, subject = 'it'): void {
  const cause = causeOfSuspension(manifest);
  if (cause) throw new Unread('suspended', `${subject} ${cause}, so its objects are neither applied nor pruned`);
}

function causeOfSuspension(manifest: Manifest): string | undefined {
  const type = typeOf(manifest);
  if (type === APPLICATION)
    return /^(1|t|true)$/i.test(manifest.annotations[SKIP_RECONCILE] ?? '') ? `has ${SKIP_RECONCILE}` : undefined;
  if (valueAt(manifest.body, 'spec', 'suspend') === true) return 'is suspended';
  const isFluxOwner = type === KUSTOMIZATION || type === HELM_RELEASE;
  return isFluxOwner && isIgnoredByFlux(manifest) ? 'is excluded from reconciliation' : undefined;
}
