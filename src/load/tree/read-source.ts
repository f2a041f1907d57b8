import {
  APPLICATION,
  APPLICATION_SET,
  HELMFILE_RELEASE,
  KUSTOMIZATION,
  RESOURCE_SET,
} from '../../kube/gitops-types.ts';
import { encryptedFieldOf } from '../../kube/secrets/sops.ts';
import { typeOf, type Manifest } from '../../model/object.ts';
import { renderFailed } from '../result/result.ts';
import { readApplication } from '../sources/argocd/application.ts';
import { refuseSuspended } from '../sources/deploy-guards.ts';
import { readFluxRelease } from '../sources/flux/helm-release.ts';
import { readKustomization } from '../sources/flux/kustomization.ts';
import type { LoadedSource, ParentStack } from '../sources/source.ts';

export async function readSource(owner: Manifest, parent: ParentStack): Promise<LoadedSource> {
  if (parent.context.options.live) {
    refuseSuspended(owner);
    if (encryptedFieldOf(owner)) throw renderFailed('it is encrypted with SOPS; decrypt it first');
  }
  switch (typeOf(owner)) {
    case APPLICATION:
      return readApplication(owner, parent);
    case APPLICATION_SET:
      return (await import('../sources/application-set/application-set.ts')).readApplicationSet(owner, parent);
    case RESOURCE_SET:
      return (await import('../sources/flux/resource-set.ts')).readResourceSet(owner, parent);
    case HELMFILE_RELEASE:
      return (await import('../sources/helmfile/read-release.ts')).readHelmfileRelease(owner, parent);
    case KUSTOMIZATION:
      return readKustomization(owner, parent);
    default:
      return readFluxRelease(owner, parent);
  }
}
