import { isOwner } from '../kube/gitops-types.ts';
import type { Manifest } from '../model/object.ts';
import type { DeployerName } from '../model/stack.ts';

type Sign = (manifest: Manifest) => boolean;

const annotated =
  (prefix: string): Sign =>
  ({ annotations }) =>
    Object.keys(annotations).some((key) => key.startsWith(prefix));

/** Strongest first: Argo CD and Flux also run charts, whose Helm marks then say nothing of the deployer. */
const SIGNS: readonly (readonly [DeployerName, Sign])[] = [
  ['argocd', (manifest) => isOwner(manifest) && manifest.group === 'argoproj.io'],
  ['flux', isOwner],
  ['eno', annotated('eno.azure.io/')],
  ['kapp', annotated('kapp.k14s.io/')],
  ['kapp', ({ group }) => group === 'kapp.k14s.io'],
  ['argocd', annotated('argocd.argoproj.io/')],
  ['flux', annotated('kustomize.toolkit.fluxcd.io/')],
  ['helm', annotated('helm.sh/')],
  ['helm', ({ template }) => template !== undefined],
];

export function detectDeployer(manifests: readonly Manifest[], isChart: boolean): DeployerName {
  // Charts often carry the marks of several deployers, so that they work under each.
  if (isChart && !manifests.some(isOwner) && !manifests.some(annotated('argocd.argoproj.io/'))) return 'helm';
  return SIGNS.find(([, sign]) => manifests.some(sign))?.[0] ?? 'tideway';
}
