import type { ChartRelease } from './chart-release.ts';
import { nameOf, type KubeObject } from './object.ts';

export interface StackId {
  readonly namespace: string;
  readonly name: string;
}

export const DEPLOYER_NAMES = ['argocd', 'helm', 'helmfile', 'flux', 'kapp', 'eno', 'kubectl', 'tideway'] as const;
export type DeployerName = (typeof DEPLOYER_NAMES)[number];

export interface Stack {
  readonly name: string;
  readonly deployer: DeployerName;
  /** Where objects that name no namespace go. */
  readonly namespace: string;
  readonly objects: readonly KubeObject[];
  /** The Application or Kustomization that declares it. Loose objects have none. */
  readonly owner?: KubeObject;
  readonly children: readonly Stack[];
  /** The charts that its objects were rendered from, in a load for a cluster. */
  readonly releases?: readonly ChartRelease[];
  /** In an update: the objects that the new revision no longer has, with the stacks that they own. */
  readonly removed?: Stack;
  /** On a root: the names of the releases that another tool installs before it is applied. */
  readonly preinstalled?: readonly string[];
}

/** An object, and the stack that declares it. */
export interface Declaration {
  readonly object: KubeObject;
  readonly stack: Stack;
}

/** An object that one stack gives up in an update, and that the new revision still declares. */
export interface Move {
  /** The earlier manifest, as it stands in `removed`. */
  readonly from: Declaration;
  readonly to: Declaration;
  /** The move of the Application, Kustomization or HelmRelease whose deletion would delete this object. */
  readonly within?: Move;
}

export function allStacks(stacks: readonly Stack[]): Stack[] {
  const all = [...stacks];
  for (const { children, removed } of all) {
    for (const child of children) all.push(child);
    if (removed) all.push(removed);
  }
  return all;
}

export function objectsIn(stacks: readonly Stack[]): KubeObject[] {
  return allStacks(stacks).flatMap((stack) => stack.objects);
}

export function declarationsIn(root: Stack): Declaration[] {
  return allStacks([root]).flatMap((stack) => stack.objects.map((object) => ({ object, stack })));
}

/** Whether the two are one stack, in whichever revision. */
export function isSameStack(one: Stack, other: Stack): boolean {
  return one.owner?.key === other.owner?.key;
}

export function nameOfStack({ owner }: Stack): string {
  return owner ? nameOf(owner) : 'the root';
}

const indexes = new WeakMap<Stack, Map<KubeObject, Stack>>();

export function stacksByObject(root: Stack): ReadonlyMap<KubeObject, Stack> {
  if (!indexes.has(root)) {
    indexes.set(root, new Map(allStacks([root]).flatMap((stack) => stack.objects.map((object) => [object, stack]))));
  }
  return indexes.get(root)!;
}

/** Whether the object is the Namespace that holds the stack's ledger. */
export function isHome({ type, name, cluster }: KubeObject, stack: StackId): boolean {
  return type === 'Namespace' && name === stack.namespace && cluster === undefined;
}
