import type { Manifest } from '../model/object.ts';
import type { DeployerName, Stack } from '../model/stack.ts';
import { argocd } from './argocd/argocd.ts';
import { EVIDENCE, type Deployer, type TreeOrder } from './contract/deployer.ts';
import { eno } from './eno/eno.ts';
import { flux } from './flux/flux.ts';
import { helm } from './helm/helm.ts';
import { helmfile } from './helmfile/helmfile.ts';
import { kapp } from './kapp/kapp.ts';
import { kubectl } from './kubectl/kubectl.ts';
import { tideway } from './tideway/tideway.ts';

/** Every deployer. The earlier one wins a tie, in detection and among equally small fixes. */
export const DEPLOYERS: Readonly<Record<DeployerName, Deployer>> = {
  argocd,
  flux,
  helm,
  helmfile,
  eno,
  kapp,
  kubectl,
  tideway,
};

export const ALL_DEPLOYERS: readonly Deployer[] = Object.values(DEPLOYERS);

export function detectDeployer(manifests: readonly Manifest[], isChart: boolean): DeployerName {
  for (const evidence of EVIDENCE) {
    const found = ALL_DEPLOYERS.find(({ detect }) => detect[evidence]?.(manifests, isChart));
    if (found) return found.name;
  }
  return tideway.name;
}

/** Returns the order of the root's deployer, if that deploys the child stacks too. */
export function treeOrderOf(root: Stack): TreeOrder | undefined {
  const { order } = DEPLOYERS[root.deployer];
  return 'planTree' in order ? order : undefined;
}

/** Returns the deployer that writes the objects of `stack`, which is in the tree of `root`. */
export function deployerOfStack(root: Stack, stack: Stack): Deployer {
  return DEPLOYERS[(treeOrderOf(root) ? root : stack).deployer];
}
