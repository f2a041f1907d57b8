import { listAt } from '../model/json.ts';
import { identityIn, typeOf, type Identity, type Manifest } from '../model/object.ts';

export const APPLICATION = 'Application.argoproj.io';
export const APPLICATION_SET = 'ApplicationSet.argoproj.io';
export const KUSTOMIZATION = 'Kustomization.kustomize.toolkit.fluxcd.io';
export const HELM_RELEASE = 'HelmRelease.helm.toolkit.fluxcd.io';
/** No cluster has this kind. Tideway makes an object of it for each release of a helmfile. */
export const HELMFILE_RELEASE = 'Release.helmfile.tideway.dev';
export const RESOURCE_SET = 'ResourceSet.fluxcd.controlplane.io';

/** The name or the server by which an Application's destination means Argo CD's own cluster. */
export const IN_CLUSTER = /^(in-cluster|https:\/\/kubernetes\.default(\.svc(\.cluster\.local)?)?(:443)?\/?)$/;

const OWNERS = new Set([APPLICATION, APPLICATION_SET, KUSTOMIZATION, HELM_RELEASE, HELMFILE_RELEASE]);

/** Whether it declares a stack of its own. */
export function isOwner(manifest: Manifest): boolean {
  return OWNERS.has(typeOf(manifest));
}

/** Whether its stack is a Helm release. */
export function isHelmRelease(manifest: Manifest): boolean {
  return typeOf(manifest) === HELM_RELEASE || typeOf(manifest) === HELMFILE_RELEASE;
}

/** Whether it makes its objects from a template of its own, and has no source. */
export function isGenerator(manifest: Manifest): boolean {
  return typeOf(manifest) === APPLICATION_SET || typeOf(manifest) === RESOURCE_SET;
}

export function isFluxObject({ group }: Manifest): boolean {
  return group.endsWith('.toolkit.fluxcd.io');
}

/** The objects in a Kustomization's `healthChecks`. Flux takes one without an `apiVersion` to be in `apps`. */
export function healthChecksOf({ body }: Manifest, namespace = ''): Identity[] {
  return listAt(body, 'spec', 'healthChecks').map((check) => identityIn(check, { group: 'apps', namespace }));
}
