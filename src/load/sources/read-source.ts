import { typeOf, type Manifest } from '../../model/object.ts';
import { encryptedFieldOf } from '../../model/sops.ts';
import { Broken } from '../content.ts';
import { APPLICATION, APPLICATION_SET, KUSTOMIZATION } from '../owners.ts';
import { readApplication } from './argocd/application.ts';
import { readHelmRelease } from './flux/helm-release.ts';
import { readKustomization } from './flux/kustomization.ts';
import type { Site, Source } from './source.ts';
import { refuseSuspended } from './suspension.ts';

export async function readSource(owner: Manifest, site: Site): Promise<Source> {
  if (site.reading.options.live) {
    refuseSuspended(owner);
    if (encryptedFieldOf(owner)) throw new Broken('render-failed', 'it is encrypted with SOPS; decrypt it first');
  }
  switch (typeOf(owner)) {
    case APPLICATION:
      return readApplication(owner, site);
    case APPLICATION_SET:
      return (await import('./application-set/application-set.ts')).readApplicationSet(owner, site);
    case KUSTOMIZATION:
      return readKustomization(owner, site);
    default:
      return readHelmRelease(owner, site);
  }
}
