import { CRD } from '../../kube/crd.ts';
import { KUSTOMIZATION } from '../../kube/gitops-types.ts';
import { textAt } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { allStacks, objectsIn, stacksByObject, type Stack } from '../../model/stack.ts';
import { installsDeployer } from '../../needs/bootstrap.ts';
import type { Needs } from '../../needs/find-needs.ts';
import type { Finding } from './finding.ts';

/** An application may bring an operator or two. A root with the kinds of this many projects sets up a cluster. */
const FEWEST_PROJECTS = 3;
/** A stack that itself writes to this many namespaces is a layer of the cluster, and not one application. */
const FEWEST_NAMESPACES = 5;
const FEWEST_LAYERS = 3;

/**
 * Returns a test for the teardown findings that show only when the root that bootstraps a whole cluster is deleted.
 * A finding within one release or one instance does not pass it, since deleting that alone meets the same fault.
 */
export function wholeClusterTest(root: Stack, knowledge: Needs): (finding: Finding) => boolean {
  if (!bootstrapsCluster(root, knowledge)) return () => false;
  const stacks = allStacks([root]);
  const parents = new Map(stacks.flatMap((parent) => parent.children.map((child) => [child, parent])));
  const lineage = (stack: Stack | undefined): Stack[] => (stack ? [stack, ...lineage(parents.get(stack))] : []);
  // The root often has one child that holds nearly everything, or a few layers such as "infrastructure" and "apps".
  const isMostOfRoot = (stack: Stack): boolean =>
    stack.children.length > 0 && allStacks([stack]).length > stacks.length / 2 && bootstrapsCluster(stack, knowledge);
  const isLayer = (stack: Stack): boolean =>
    parents.get(stack) === root &&
    stack.deployer !== 'helm' &&
    new Set(stack.objects.map(({ namespace }) => namespace).filter(Boolean)).size >= FEWEST_NAMESPACES;
  const holdsCluster = (stack: Stack): boolean => stack === root || isLayer(stack) || isMostOfRoot(stack);

  return ({ phase, needers, needed }) => {
    if (phase !== 'teardown') return false;
    const [first = [], ...others] = [...needers, ...needed].map((object) => lineage(stacksByObject(root).get(object)));
    return holdsCluster(first.find((stack) => others.every((line) => line.includes(stack))) ?? root);
  };
}

function bootstrapsCluster(root: Stack, { rulesAbout }: Needs): boolean {
  if (root.deployer === 'helm') return false;
  const objects = objectsIn([root]);
  if (root.preinstalled?.length || objects.some((object) => installsDeployer(object, root.deployer))) return true;
  if (!root.owner && root.objects.filter(readsBootstrapSource).length >= FEWEST_LAYERS) return true;
  const projectsOf = (object: KubeObject): string[] => {
    if (object.type === CRD) return [projectOf(textAt(object.body, 'spec', 'group') ?? '')];
    const installing = rulesAbout.get(object)?.filter(({ source, match }) => source === 'shipped' && match.installs);
    return installing?.flatMap(({ provides }) => provides?.groups?.slice(0, 1).map(projectOf) ?? []) ?? [];
  };
  return new Set(objects.flatMap(projectsOf)).size >= FEWEST_PROJECTS;
}

/** `flux bootstrap` and the Flux Operator both call the cluster's own repository flux-system. */
function readsBootstrapSource({ type, namespace, body }: KubeObject): boolean {
  return (
    type === KUSTOMIZATION && namespace === 'flux-system' && textAt(body, 'spec', 'sourceRef', 'name') === 'flux-system'
  );
}

/** The API groups of one project share a domain, such as istio.io. */
function projectOf(group: string): string {
  return group.split('.').slice(-2).join('.');
}
