import { textAt, valueAt } from '../../model/json.ts';
import { typeOf, type Manifest } from '../../model/object.ts';
import { Unread } from '../content.ts';
import { APPLICATION, KUSTOMIZATION } from '../owners.ts';
import { readFolder } from './folder.ts';
import { repositoryOf, within } from './locate.ts';
import type { Site, Source } from './source.ts';

export async function readSource(owner: Manifest, site: Site): Promise<Source> {
  await Promise.resolve();
  const spec = valueAt(owner.body, 'spec');
  const isFlux = typeOf(owner) === KUSTOMIZATION;
  const path = isFlux ? (textAt(spec, 'path') ?? '.') : textAt(spec, 'source', 'path');
  if (path === undefined || (!isFlux && typeOf(owner) !== APPLICATION)) {
    throw new Unread('not-fetched', 'its source is not a local folder');
  }
  const folder = within(repositoryOf(owner, path, site), path);
  const content = readFolder(folder, isFlux ? { recurse: true } : valueAt(spec, 'source', 'directory'), site.reading);
  const target = textAt(spec, 'destination', 'server') ?? textAt(spec, 'destination', 'name');
  return {
    ...content,
    deployer: isFlux ? 'flux' : 'argocd',
    namespace: textAt(spec, 'targetNamespace') ?? textAt(spec, 'destination', 'namespace') ?? 'default',
    cluster: !target || ['in-cluster', 'https://kubernetes.default.svc'].includes(target) ? site.cluster : target,
  };
}
