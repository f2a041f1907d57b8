import type { Need } from '../model/need.ts';
import { nameOf, type KubeObject } from '../model/object.ts';
import { allStacks, objectsIn, type DeployerName, type Stack } from '../model/stack.ts';
import type { Needs } from './find-needs.ts';
import { installedBy } from './rules/installers.ts';

const OWN_KINDS: Partial<Record<DeployerName, RegExp>> = {
  argocd: /^(Application|ApplicationSet|AppProject)\.argoproj\.io$/,
  flux: /\.fluxcd\.io$/,
};

/** The charts, and the other objects, by which a repository installs its own deployer. */
const INSTALLATIONS: Partial<Record<DeployerName, { charts: readonly string[]; objects: RegExp }>> = {
  argocd: {
    charts: ['argo-cd'],
    objects: /^(CustomResourceDefinition\/applications\.argoproj\.io|StatefulSet\/.*argocd-application-controller)$/,
  },
  flux: {
    charts: ['flux2', 'flux-operator', 'flux-instance'],
    objects: /^(FluxInstance\/.*|Kustomization\/flux-system|Deployment\/kustomize-controller)$/,
  },
};

/** Whether Argo CD or Flux itself provides the kind. */
export function isDeployerKind(type: string): boolean {
  return Object.values(OWN_KINDS).some((kinds) => kinds.test(type));
}

export function installsDeployer(object: KubeObject, deployer: DeployerName): boolean {
  const installation = INSTALLATIONS[deployer];
  if (!installation || object.cluster !== undefined) return false;
  const { charts, objects } = installation;
  return objects.test(`${object.kind}/${object.name}`) || installedBy(object).some((chart) => charts.includes(chart));
}

/** Drops the needs that were met when the cluster was bootstrapped, before the deployer ran. */
export function withoutBootstrap(found: Needs, root: Stack): Needs {
  return withoutPreinstalled(withoutOwnInstallation(found, root), root);
}

function withoutPreinstalled(found: Needs, root: Stack): Needs {
  if (!root.preinstalled?.length) return found;

  const releases = objectsIn([root]).filter(
    (object) => root.preinstalled!.includes(object.name) && installedBy(object).length > 0,
  );
  const contents = allStacks([root])
    .filter(({ owner }) => owner && releases.includes(owner))
    .flatMap(({ objects }) => objects);
  const installed = new Set([...releases, ...contents]);
  const notes = releases.map((object) => {
    const message = `A helmfile names ${nameOf(object)}, so its kinds are taken to be served from the start.`;
    return { code: 'bootstrapped', message, object };
  });
  const isMet = ({ role, targets }: Need): boolean =>
    (role === 'kind' || role === 'other-kind') && targets.some((target) => installed.has(target));
  return { ...found, needs: found.needs.filter((need) => !isMet(need)), assumed: [...found.assumed, ...notes] };
}

/**
 * Argo CD and Flux often manage their own installation. It exists before they apply anything and they cannot remove it,
 * so nothing waits for its CRDs, controllers or namespace.
 */
function withoutOwnInstallation(found: Needs, root: Stack): Needs {
  const isOwn = ({ type, cluster }: KubeObject): boolean =>
    cluster === undefined && OWN_KINDS[root.deployer]?.test(type) === true;
  const own = root.objects.filter(isOwn);
  if (own.length === 0) return found;
  const homes = new Set(own.map(({ home }) => home));
  // Flux's objects may be in any namespace. One that the root itself creates is ordinary, unless Flux runs in it.
  if (root.deployer === 'flux') {
    const installers = objectsIn([root]).filter((object) => installsDeployer(object, 'flux'));
    const running = ['flux-system', ...installers.map(({ home }) => home)];
    for (const { type, name } of root.objects) if (type === 'Namespace' && !running.includes(name)) homes.delete(name);
  }
  const isHome = ({ type, name, cluster }: KubeObject): boolean =>
    type === 'Namespace' && cluster === undefined && homes.has(name);
  const serving = found.needs.filter(({ subject, role }) => isOwn(subject) && (role === 'kind' || role === 'status'));
  const installation = new Set([
    ...found.containments.map(({ container }) => container).filter(isHome),
    ...serving.flatMap(({ targets }) => targets),
  ]);
  const [object] = installation;
  if (!object) return found;
  const isMet = ({ subject, targets }: Need): boolean =>
    targets.length > 0 && targets.every((target) => (isOwn(subject) ? installation.has(target) : isHome(target)));
  const message = `${nameOf(object)} is taken to be part of the deployer's own installation, which is there before and after.`;
  return {
    ...found,
    needs: found.needs.filter((need) => !isMet(need)),
    containments: found.containments.filter(({ container }) => !installation.has(container)),
    assumed: [...found.assumed, { code: 'bootstrapped', message, object }],
  };
}
