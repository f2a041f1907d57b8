import { syncOption } from '../deployers/argocd/annotations.ts';
import { isInCrdsFolder } from '../deployers/helm/annotations.ts';
import { isHook } from '../deployers/tideway/hook-annotations.ts';
import { APPLICATION, isHelmRelease, isOwner } from '../kube/gitops-types.ts';
import { isHelmfileRelease, releaseSpecOf } from '../kube/helmfile-release.ts';
import { namespaceObject } from '../kube/placement.ts';
import { groupBy } from '../model/collections.ts';
import { valueAt } from '../model/json.ts';
import type { KubeObject } from '../model/object.ts';
import { allStacks, type Stack } from '../model/stack.ts';
import type { Entry } from './entry.ts';

/** Whether only Argo CD or Flux reads the object. When Tideway follows their sources, it writes none of these. */
function isGitOpsObject(object: KubeObject): boolean {
  const isFluxSource = ['source.toolkit.fluxcd.io', 'source.extensions.fluxcd.io'].includes(object.group);
  return isOwner(object) || isFluxSource || object.type === 'AppProject.argoproj.io';
}

/** Whether the entry stands for a source that was not read, so that its objects are neither written nor pruned. */
export function isUnread({ object, virtual, opens }: Entry): boolean {
  return virtual === true && !opens && isOwner(object);
}

/** Returns the entries of a loaded tree. With `follow`, Tideway does the work of Argo CD and Flux. */
export function entriesOfStack(root: Stack, follow: boolean): Entry[] {
  const entries = declaredEntries(root, follow);
  return [...entries, ...namespacesToEnsure(root, entries)];
}

/** Like `entriesOfStack`, without the Namespaces that Applications and HelmReleases only ask to have created. */
export function declaredEntries(root: Stack, follow: boolean): Entry[] {
  const entries: Entry[] = [];
  const add = (stack: Stack, parent: number | undefined): void => {
    const children = new Map(stack.children.map((child) => [child.owner, child]));
    const overridden = overriddenIn(stack);
    for (const object of stack.objects) {
      if (overridden.has(object)) continue;
      const child = children.get(object);
      const virtual = child || isHelmfileRelease(object) || (follow && isGitOpsObject(object));
      // As under Helm: several releases share what is in a chart's crds/, so it is only ever created.
      const isRelease = stack.owner === undefined || isHelmRelease(stack.owner);
      const ensured = isRelease && object.template !== undefined && isInCrdsFolder(object);
      const role = { ...(virtual && { virtual: true }), ...(child && { opens: true }), ...(ensured && { ensured }) };
      const index = entries.push({ object, parent, ...role });
      if (child) add(child, index - 1);
    }
  };
  add(root, undefined);
  return entries;
}

/** The objects that their chart renders again later, each with the last of them. Helm applies all, so that one wins. */
export function overriddenIn({ objects }: Stack): Map<KubeObject, KubeObject> {
  const rendered = objects.filter((object) => object.template !== undefined && !isHook(object) && !isOwner(object));
  const groups = groupBy(rendered, ({ template, key }) => `${template!.split('/')[0]}|${key}`);
  return new Map([...groups.values()].flatMap((twins) => twins.slice(0, -1).map((twin) => [twin, twins.at(-1)!])));
}

function namespacesToEnsure(root: Stack, entries: readonly Entry[]): Entry[] {
  if (root.children.length === 0) return [];
  const declared = new Set(entries.map(({ object }) => object.key));
  return allStacks([root]).flatMap(({ owner, namespace: name, objects }) => {
    // A release may have its first objects only at its turn.
    if (!owner || !createsNamespace(owner) || (objects.length === 0 && !isLocalRelease(owner))) return [];
    const object = namespaceObject(name, owner.origin, { cluster: objects[0]?.cluster, namespace: root.namespace });
    if (declared.has(object.key)) return [];
    declared.add(object.key);
    return { object, ensured: true };
  });
}

function isLocalRelease(owner: KubeObject): boolean {
  const isRemote = ['kubeConfig', 'kubeContext'].some((field) => valueAt(owner.body, 'spec', field));
  return isHelmRelease(owner) && owner.cluster === undefined && !isRemote;
}

function createsNamespace(owner: KubeObject): boolean {
  if (owner.type === APPLICATION) return syncOption('CreateNamespace', undefined, owner) === 'true';
  if (isHelmfileRelease(owner)) return releaseSpecOf(owner).createNamespace;
  return valueAt(owner.body, 'spec', 'install', 'createNamespace') === true;
}
