import { textAt, valueAt } from '../model/json.ts';
import type { Manifest } from '../model/object.ts';

/** The annotations by which Helm knows the objects of a release. */
export const RELEASE_NAME = 'meta.helm.sh/release-name';
export const RELEASE_NAMESPACE = 'meta.helm.sh/release-namespace';

/** Matches the types of the Secrets in which Helm and Tideway keep their revisions. */
export const RELEASE_RECORD = /^(helm\.sh|tideway\.dev)\//;

/** Returns the name of a HelmRelease's release, before Flux shortens a long one. */
export function releaseNameOf({ body, name }: Manifest): string {
  const target = textAt(body, 'spec', 'targetNamespace');
  return textAt(body, 'spec', 'releaseName') || (target ? `${target}-${name}` : name);
}

/** Whether a HelmRelease leaves out its chart's crds/. */
export function skipsCrds({ body }: Manifest): boolean {
  return textAt(body, 'spec', 'install', 'crds') === 'Skip' || valueAt(body, 'spec', 'install', 'skipCRDs') === true;
}
