import { join } from 'node:path';
import { APPLICATION, HELM_RELEASE, KUSTOMIZATION } from '../../kube/gitops-types.ts';
import { isIgnoredByFlux } from '../../model/flux-policies.ts';
import { valueAt } from '../../model/json.ts';
import { typeOf, type Manifest } from '../../model/object.ts';
import type { LoadContext } from '../context/load-context.ts';
import { confined, type Folder } from '../files/confine.ts';
import { isInside, kindOfPath, namesIn, readText } from '../files/files.ts';
import { mappedFolder } from '../remote/remote.ts';
import { UnreadSource } from '../result/result.ts';

const SKIP_RECONCILE = 'argocd.argoproj.io/skip-reconcile';

/** Throws if Flux or Argo CD would leave the objects of this owner, or those of this Flux source, as they are. */
export function refuseSuspended(manifest: Manifest, subject = 'it'): void {
  const cause = causeOfSuspension(manifest);
  if (cause) throw new UnreadSource('suspended', `${subject} ${cause}, so its objects are neither applied nor pruned`);
}

function causeOfSuspension(manifest: Manifest): string | undefined {
  const type = typeOf(manifest);
  if (type === APPLICATION)
    return /^(1|t|true)$/i.test(manifest.annotations[SKIP_RECONCILE] ?? '') ? `has ${SKIP_RECONCILE}` : undefined;
  if (valueAt(manifest.body, 'spec', 'suspend') === true) return 'is suspended';
  const isFluxOwner = type === KUSTOMIZATION || type === HELM_RELEASE;
  return isFluxOwner && isIgnoredByFlux(manifest) ? 'is excluded from reconciliation' : undefined;
}

/** The local files can be used for these tags of an OCI artifact. */
const MOVING_TAGS = ['', 'HEAD', 'latest', 'main', 'master'];

/** Only charts are downloaded from OCI, so on a deploy this throws if local files would replace a pinned artifact. */
export function refusePinnedArtifact(url: string, revision: string, context: LoadContext): void {
  if (!context.options.live || MOVING_TAGS.includes(revision)) return;
  if (mappedFolder({ kind: 'git', url, revision }, context.config)) return;
  throw new UnreadSource(
    'unsupported-source',
    `its artifact is pinned to ${revision}, and the local files may differ; give its folder under \`repositories\` in tideway.yaml`,
  );
}

/** Throws if a folder holds a git submodule that is not checked out, since its objects would seem to be removed. */
export function refuseMissingSubmodules({ path, repository }: Folder): void {
  const list = join(repository, '.gitmodules');
  const text = kindOfPath(list) ? readText(confined(repository, list)) : undefined;
  for (const [, name = ''] of text?.matchAll(/^[ \t]*path[ \t]*=[ \t]*(\S.*)/gm) ?? []) {
    const module = join(repository, name.trim());
    if (!isInside(path, module) && !isInside(module, path)) continue;
    if (namesIn(module).length > 0) continue;
    const remedy = 'check it out, and give that checkout under `repositories` in tideway.yaml';
    throw new UnreadSource('not-fetched', `its submodule ${name.trim()} is not checked out; ${remedy}`);
  }
}
