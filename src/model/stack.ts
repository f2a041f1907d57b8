import { builtInType } from './built-in-types.ts';
import { isPatch, patchedKindOf } from './eno/patch.ts';
import { textAt } from './json.ts';
import { keyOf, typeOf, type KubeObject, type Manifest } from './object.ts';

export interface StackId {
  readonly namespace: string;
  readonly name: string;
}

export const DEPLOYER_NAMES = ['argocd', 'helm', 'flux', 'kapp', 'eno', 'kubectl', 'tideway'] as const;
export type DeployerName = (typeof DEPLOYER_NAMES)[number];

/** A named set of objects under one deployer. */
export interface Stack {
  readonly name: string;
  readonly deployer: DeployerName;
  /** Where objects that name no namespace go. */
  readonly namespace: string;
  readonly objects: readonly KubeObject[];
  /** The Application or Kustomization that declares it. Loose objects have none. */
  readonly owner?: KubeObject;
  /** The stacks whose owners are among its objects. */
  readonly children: readonly Stack[];
  /** In an update: the objects that the new revision no longer has, with the stacks that they own. */
  readonly removed?: Stack;
  /** On a root: the names of the releases that another tool installs before it is applied. */
  readonly preinstalled?: readonly string[];
}

export function allStacks(stacks: readonly Stack[]): Stack[] {
  const all = [...stacks];
  for (const { children, removed } of all) {
    for (const child of children) all.push(child);
    if (removed) all.push(removed);
  }
  return all;
}

export const CRD = 'CustomResourceDefinition.apiextensions.k8s.io';

export function typeDefinedBy(crd: Manifest): string {
  return typeOf({
    group: textAt(crd.body, 'spec', 'group') ?? '',
    kind: textAt(crd.body, 'spec', 'names', 'kind') ?? '',
  });
}

/** Whether a kind is namespaced, or `undefined` where that is not known. */
export type Scopes = (kind: { group: string; kind: string }) => boolean | undefined;

/** What Kubernetes itself and the CRDs among the manifests tell. */
export function scopesOf(manifests: readonly Manifest[]): Scopes {
  const defined = new Map<string, boolean>();
  for (const manifest of manifests) {
    if (manifest.kind !== 'CustomResourceDefinition') continue;
    defined.set(typeDefinedBy(manifest), textAt(manifest.body, 'spec', 'scope') !== 'Cluster');
  }
  return (kind) => builtInType(kind.group, kind.kind)?.namespaced ?? defined.get(typeOf(kind));
}

export interface Destination {
  readonly namespace: string;
  readonly cluster?: string;
}

/** Gives a manifest its identity. One of an unknown kind keeps the namespace that it names, or none. */
export function place(manifest: Manifest, destination: Destination, scopes: Scopes): KubeObject {
  const { group, version, kind, name, labels, annotations, body, origin, template, lineOf } = manifest;
  const { cluster } = destination;
  const patched = isPatch(manifest) ? patchedKindOf(manifest) : undefined;
  const namespaced = scopes(patched ?? manifest);
  const namespace = namespaced === false ? '' : manifest.namespace || (namespaced ? destination.namespace : '');
  // Patches of a Service and of a Deployment may share a name.
  const key = keyOf({ cluster, group, kind: patched ? `${kind}:${typeOf(patched)}` : kind, namespace, name });
  const type = typeOf(manifest);
  const home = namespace || destination.namespace;
  return {
    cluster,
    group,
    version,
    kind,
    namespace,
    name,
    key,
    type,
    home,
    labels,
    annotations,
    body,
    origin,
    template,
    lineOf,
  };
}
