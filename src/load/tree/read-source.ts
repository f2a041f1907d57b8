import {
  APPLICATION,
  APPLICATION_SET,
  HELMFILE_RELEASE,
  isHelmRelease,
  KUSTOMIZATION,
  RESOURCE_SET,
} from '../../kube/gitops-types.ts';
import { place } from '../../kube/placement.ts';
import { encryptedFieldOf } from '../../kube/secrets/sops.ts';
import { typeOf, type Manifest } from '../../model/object.ts';
import type { ReadRelease } from '../config/load-options.ts';
import { renderFailed } from '../result/result.ts';
import { readApplication } from '../sources/argocd/application.ts';
import { refuseSuspended } from '../sources/deploy-guards.ts';
import { readFluxRelease } from '../sources/flux/helm-release.ts';
import { readKustomization } from '../sources/flux/kustomization.ts';
import type { LoadedSource, ParentStack } from '../sources/source.ts';

export async function readSource(owner: Manifest, parent: ParentStack): Promise<LoadedSource> {
  const { context } = parent;
  const { live } = context.options;
  if (live) {
    refuseSuspended(owner);
    if (encryptedFieldOf(owner)) throw renderFailed('it is encrypted with SOPS; decrypt it first');
  }
  if (!live?.readRelease || !isHelmRelease(owner)) return readByType(owner, parent);
  const read: ReadRelease = (own) => readByType(owner, { ...parent, context: context.with({ live: own }) });
  return {
    ...(await live.readRelease(
      place(owner, parent, () => true),
      read,
      live,
    )),
    deployer: 'helm',
  };
}

async function readByType(owner: Manifest, parent: ParentStack): Promise<LoadedSource> {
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
